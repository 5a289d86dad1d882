// The pieces of text that a profile and a comparison of two profiles both use.
#pragma once

#include "../shared/text_parts.h"
#include "model/profile_words.h"

// Writes a line such as "PATH: v6e x4, JAX", which also says if the trace is partial.
void profile_text_title(const Profile *profile, Buf *out);
// Writes a space and then `text` in a column of `width` characters, cut with "..." if it is longer. As in printf, a
// negative width puts the text on the left.
void profile_text_cell(const char *text, int width, Buf *out);
