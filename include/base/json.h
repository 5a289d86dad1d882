// Streams JSON into a buffer, and reads json-c's trees without surprises about types.
#pragma once

#include "base/buf.h"

#include <json-c/json_types.h>

// In every writer `key` is NULL for an array's element. Commas place themselves.
void json_open(Buf *out, const char *key, char bracket);
void json_close(Buf *out, char bracket);
void json_null(Buf *out, const char *key);
void json_flag(Buf *out, const char *key, bool value);
// NaN and the infinities are written as null.
void json_number(Buf *out, const char *key, double value);
void json_rounded(Buf *out, const char *key, double value, int decimals);
// NULL is written as null.
void json_text(Buf *out, const char *key, const char *text);
// An empty text is written as null too.
void json_text_or_null(Buf *out, const char *key, const char *text);
// Text that is already valid JSON.
void json_literal(Buf *out, const char *key, const char *literal);

// Each reader gives NULL, 0 or NaN for a missing value or one of another type.
json_object *json_member(json_object *object, const char *key);
int json_length(json_object *array);
json_object *json_element(json_object *array, int index);
const char *json_as_text(json_object *value);
double json_as_number(json_object *value);
