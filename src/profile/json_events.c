#include "json_events.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/mem.h"

#include <stdio.h>
#include <string.h>

#define EVENTS_KEY "traceEvents"
#define QUOTED_EVENTS_KEY "\"" EVENTS_KEY "\""
// An event may have this many values. json-c takes up to 900 bytes for one, which can be 300 times its text.
#define VALUE_LIMIT 50000
// json-c is given this much at a time, so that it can build little before the values are counted.
#define CHUNK_BYTES 16384

static const uint8_t *after_byte_order_mark(const TraceInput *file) {
    size_t length = strlen(ENCODING_UTF8_MARK);
    bool has_mark = trace_input_available(file) >= length && memcmp(file->at, ENCODING_UTF8_MARK, length) == 0;
    return has_mark ? file->at + length : file->at;
}

static bool is_one_of(uint8_t byte, const char *characters) {
    return byte && strchr(characters, byte);
}

static const uint8_t *after_space(const TraceInput *file, const uint8_t *at) {
    while (at < file->end && is_one_of(*at, " \t\r\n"))
        at++;
    return at;
}

// Whether an object starts at `at`, and the window has `key` somewhere after that.
static bool starts_object_with(const TraceInput *file, const uint8_t *at, const char *key) {
    return at < file->end && *at == '{' && memmem(at, (size_t)(file->end - at), key, strlen(key));
}

bool json_events_recognise(const TraceInput *file) {
    const uint8_t *at = after_space(file, after_byte_order_mark(file));
    bool is_bare_list = at < file->end && *at == '[';
    if (is_bare_list)
        return starts_object_with(file, after_space(file, at + 1), "\"ph\"");
    return starts_object_with(file, at, QUOTED_EVENTS_KEY);
}

// Skips spaces, commas and colons, and gives the byte after them without taking it. At the end of the file it records
// that the file is cut short, and gives EOF.
static int peek(TraceInput *file) {
    while (trace_input_need(file, 1)) {
        if (!is_one_of(*file->at, " \t\r\n,:"))
            return *file->at;
        file->at++;
    }
    trace_input_fail(file, FAULT_CUT);
    return EOF;
}

// How many values a piece of JSON has so far, at most.
typedef struct {
    int values;
    uint8_t quote; // the one that opened the string that is being read, or 0 outside of strings
    bool escaped;
    bool has_comment; // json-c allows comments, and a quote in one means nothing, so from there on every mark counts.
} ValueCount;

static bool starts_a_value(uint8_t byte) {
    return byte == ',' || byte == '{' || byte == '[';
}

static void count_values(ValueCount *count, const uint8_t *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = bytes[i];
        bool may_be_syntax = !count->quote || count->has_comment;
        if (may_be_syntax && starts_a_value(byte))
            count->values++;
        if (count->escaped)
            count->escaped = false;
        else if (count->quote && byte == '\\')
            count->escaped = true;
        else if (count->quote && byte == count->quote)
            count->quote = 0;
        else if (!count->quote && (byte == '"' || byte == '\''))
            count->quote = byte;
        else if (!count->quote && byte == '/')
            count->has_comment = true;
    }
}

// Parses one value, a chunk at a time, and gives up on one that is too long, has too many values or nests too deeply.
static bool parse_value(TraceInput *file, json_tokener *tokener, json_object **value) {
    ValueCount count = {0};
    json_tokener_reset(tokener);
    int64_t start = trace_input_offset(file);
    while (trace_input_offset(file) - start <= TRACE_PIECE_LIMIT_BYTES && count.values <= VALUE_LIMIT) {
        if (!trace_input_need(file, 1))
            return trace_input_fail(file, FAULT_CUT);
        const uint8_t *chunk = file->at;
        *value =
            json_tokener_parse_ex(tokener, (const char *)chunk, (int)MIN(trace_input_available(file), CHUNK_BYTES));
        enum json_tokener_error outcome = json_tokener_get_error(tokener);
        size_t used = json_tokener_get_parse_end(tokener);
        file->at += used;
        if (outcome == json_tokener_success && trace_input_offset(file) > start)
            return true;
        if (outcome == json_tokener_error_depth)
            break;
        if (outcome != json_tokener_continue || !used)
            return trace_input_fail(file, FAULT_DAMAGED);
        count_values(&count, chunk, used);
    }
    return trace_input_fail(file, FAULT_LARGE_EVENT);
}

bool json_events_next(TraceInput *file, json_tokener *tokener, json_object **event) {
    return peek(file) != EOF && parse_value(file, tokener, event);
}

// Reads the keys and values of the outer object, up to and including the key of the events.
static bool skip_past_events_key(TraceInput *file, json_tokener *tokener) {
    for (bool is_key = true;; is_key = !is_key) {
        json_object *value = NULL;
        if (!json_events_next(file, tokener, &value))
            return false;
        const char *text = json_as_text(value);
        bool found = is_key && text && text_equal(text, EVENTS_KEY);
        json_object_put(value);
        if (found)
            return true;
    }
}

bool json_events_open(TraceInput *file, json_tokener *tokener) {
    trace_input_need(file, strlen(ENCODING_UTF8_MARK));
    file->at = after_byte_order_mark(file);
    if (peek(file) == '{') {
        file->at++;
        if (!skip_past_events_key(file, tokener))
            return false;
    }
    int next = peek(file);
    if (next != '[')
        return trace_input_fail(file, next == EOF ? FAULT_CUT : FAULT_DAMAGED);
    file->at++;
    return true;
}

bool json_events_at_end(TraceInput *file) {
    return peek(file) == ']';
}

bool json_events_read_rest(TraceInput *file) {
    bool has_another_trace = false;
    while (trace_input_need(file, 1)) {
        if (memmem(file->at, trace_input_available(file), QUOTED_EVENTS_KEY, strlen(QUOTED_EVENTS_KEY)))
            has_another_trace = true;
        file->at = file->end;
    }
    return has_another_trace;
}
