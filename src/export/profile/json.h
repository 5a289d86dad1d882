// Writes an analysed trace as JSON, on its own or as one side of a comparison.
#pragma once

#include "../shared/json_parts.h"
#include "model/profile.h"

// Writes the whole profile as an object. `key` is NULL at the top level.
void profile_json(const Profile *profile, const char *key, Buf *out);
// Writes a number with six significant digits, however small it is.
void profile_json_amount(Buf *out, const char *key, double amount);
