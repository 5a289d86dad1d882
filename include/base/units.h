// Quantities as people read and type them. Shortening never changes a magnitude.
#pragma once

#include "base/text.h"

#define MIB (1024.0 * 1024)
#define GIB (1024 * MIB)

// Reads "500ms", "5s", "10m", "2h", "7d", "1h30m" or bare seconds.
bool units_parse_duration(const char *text, int64_t *duration_ms);

// Rounds to so many digits, but never to less than a whole number.
double units_significant(double number, int digits);

// "45s", "2m 05s", "2h 14m", "3d 04h".
ShortText units_duration(double seconds);
// "45s", "2m", "2h", "3d".
ShortText units_age(double seconds);
// "0%", "<1%", "52%": a tiny value is not zero, and nearly full is not 100.
ShortText units_percent(double percent);
// "18.4 GiB".
ShortText units_bytes(double bytes);
// "182 ms".
ShortText units_microseconds(double microseconds);
// Three significant digits or more, with k, M, G from a hundred thousand up.
ShortText units_count(double number);
// "$0.42", "$23".
ShortText units_usd(double usd);
// "2026-12-25T14:02:11.000Z".
ShortText units_iso_time(int64_t wall_ms);
// "14:02:11" or "2026-12-25 14:02:11", in the local zone.
ShortText units_local_time(int64_t wall_ms, bool with_date);
