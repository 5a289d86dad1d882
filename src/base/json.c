#include "base/json.h"

#include <json-c/json_object.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add_quoted(Buf *out, const char *text) {
    char *printable = text_printable_dup(text);
    json_object *string = json_object_new_string(printable);
    buf_text(out, json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(string);
    free(printable);
}

// Output is streamed, and only outside text goes through json-c. Passing it the program's own keys as well made a
// conversion to JSON take half as many instructions again.
static void add_key(Buf *out, const char *key) {
    size_t plain = strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (key[plain]) {
        add_quoted(out, key);
    } else {
        buf_char(out, '"');
        buf_add(out, key, plain);
        buf_char(out, '"');
    }
    buf_char(out, ':');
}

// Writes the comma and the key that come before a value, where they are needed.
static void begin_value(Buf *out, const char *key) {
    bool follows_a_value = out->length && !strchr("{[\n", out->data[out->length - 1]);
    if (follows_a_value)
        buf_char(out, ',');
    if (key)
        add_key(out, key);
}

void json_open(Buf *out, const char *key, char bracket) {
    begin_value(out, key);
    buf_char(out, bracket);
}

void json_close(Buf *out, char bracket) {
    buf_char(out, bracket);
}

void json_literal(Buf *out, const char *key, const char *literal) {
    begin_value(out, key);
    buf_text(out, literal);
}

void json_null(Buf *out, const char *key) {
    json_literal(out, key, "null");
}

void json_flag(Buf *out, const char *key, bool value) {
    json_literal(out, key, value ? "true" : "false");
}

void json_number(Buf *out, const char *key, double value) {
    begin_value(out, key);
    if (isfinite(value))
        buf_number(out, value);
    else
        buf_text(out, "null");
}

void json_rounded(Buf *out, const char *key, double value, int decimals) {
    double scale = pow(10, decimals);
    json_number(out, key, round(value * scale) / scale);
}

void json_text(Buf *out, const char *key, const char *text) {
    begin_value(out, key);
    if (text)
        add_quoted(out, text);
    else
        buf_text(out, "null");
}

void json_text_or_null(Buf *out, const char *key, const char *text) {
    json_text(out, key, text && *text ? text : NULL);
}

json_object *json_member(json_object *object, const char *key) {
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key) : NULL;
}

int json_length(json_object *array) {
    return json_object_is_type(array, json_type_array) ? (int)json_object_array_length(array) : 0;
}

json_object *json_element(json_object *array, int index) {
    return index < json_length(array) ? json_object_array_get_idx(array, (size_t)index) : NULL;
}

const char *json_as_text(json_object *value) {
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

double json_as_number(json_object *value) {
    json_type type = json_object_get_type(value);
    if (type != json_type_double && type != json_type_int)
        return NAN;
    double number = json_object_get_double(value);
    return isfinite(number) ? number : NAN;
}
