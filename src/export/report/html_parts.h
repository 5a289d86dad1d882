// The styles of the HTML report, and the only ways in which outside text gets into it.
#pragma once

#include "base/buf.h"

extern const char HTML_STYLE[];
// Writes text in ASCII, escaped so that it can never be taken for markup.
void html_text(Buf *out, const char *text);
// Writes a whole element around `text`. `attributes` is trusted, and is empty or starts with a space.
void html_element(Buf *out, const char *tag, const char *attributes, const char *text);
// Writes all of a page up to its heading, which says so if the figures are simulated.
void html_begin_page(Buf *out, const char *title, bool simulated);
void html_end_page(Buf *out);
