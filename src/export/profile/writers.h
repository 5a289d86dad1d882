// The writers behind profile.h.
#pragma once

#include "../shared/formats.h"
#include "export/profile.h"

void profile_json(const Profile *profile, const char *key, Buf *out);
// Six significant digits, however small it is.
void profile_json_amount(Buf *out, const char *key, double amount);

// "PATH: v6e x4, JAX", and whether it is partial.
void profile_text_title(const Profile *profile, Buf *out);
// "--" where it is not known.
ShortText profile_text_time(double seconds);
// Text in a column of so many characters, cut with "..." if it is longer. A negative width puts it on the left.
void profile_text_cell(const char *text, int width, Buf *out);
void profile_text_end_line(Buf *out);
