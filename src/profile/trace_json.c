// Reads the Chrome trace that XProf writes beside an XSpace. json-c parses one event at a time.
#include "core_ops.h"
#include "host_events.h"
#include "ops.h"
#include "readers.h"
#include "steps.h"

#include "base/encoding.h"
#include "base/json.h"

#include <errno.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

// XProf leaves out the events past this many, and does not say so.
#define WRITTEN_EVENT_LIMIT 1000000
// json-c takes up to 900 bytes for a value, which can be 300 times its text.
#define VALUE_LIMIT 50000
// It is given this much at a time, so that little can be built before the values are counted.
#define BITE_BYTES 16384
#define EVENTS_KEY "\"traceEvents\""

typedef struct {
    PlaneKind kind;
    CoreOps *core;
} TracePlane;

typedef struct {
    TraceTally *tally;
    TraceInput *file;
    json_tokener *tokener;
    TracePlane *planes;
    int plane_count;
    HashIndex plane_index, line_kinds, threads;
    int64_t events;
    bool named, names_come_last, second_pass;
} JsonTraceReader;

static const uint8_t *after_mark(const TraceInput *file) {
    size_t mark = strlen(ENCODING_UTF8_MARK);
    bool marked = (size_t)(file->end - file->at) >= mark && memcmp(file->at, ENCODING_UTF8_MARK, mark) == 0;
    return file->at + (marked ? mark : 0);
}

static const uint8_t *after_space(const TraceInput *file, const uint8_t *at) {
    while (at < file->end && *at && strchr(" \t\r\n", *at))
        at++;
    return at;
}

bool trace_json_recognises(const TraceInput *file) {
    const uint8_t *at = after_space(file, after_mark(file));
    bool bare_list = at < file->end && *at == '[';
    at = bare_list ? after_space(file, at + 1) : at;
    const char *sign = bare_list ? "\"ph\"" : EVENTS_KEY;
    return at < file->end && *at == '{' && memmem(at, (size_t)(file->end - at), sign, strlen(sign));
}

static const char *text_of(json_object *object, const char *key) {
    const char *text = json_as_text(json_member(object, key));
    return text ? text : "";
}

// Numbers among the arguments are written as strings. -1 for none.
static int64_t integer_of(json_object *object, const char *key) {
    json_object *value = json_member(object, key);
    return value ? json_object_get_int64(value) : -1;
}

static TraceTime when_of(TraceTally *tally, json_object *event, json_object *arguments) {
    json_object *stamp = json_member(event, "ts");
    double duration_us = json_as_number(json_member(event, "dur")), start_us = json_as_number(stamp);
    TraceTime when = {TIME_LIMIT_PS, fabs(duration_us) < 1e12 ? llround(duration_us * 1e6) : 0,
                      integer_of(arguments, "device_offset_ps"), integer_of(arguments, "device_duration_ps")};
    if (fabs(start_us) < 9e15) {
        // Since 1970, a double cannot hold the nanoseconds.
        long double start_ns = 1000 * (start_us > 1e12 ? strtold(json_object_get_string(stamp), NULL) : start_us);
        when.start = tally_time(tally, (int64_t)start_ns) + llroundl(1000 * (start_ns - truncl(start_ns)));
    }
    return when;
}

static void add_op(TraceTally *tally, CoreOps *core, const char *name, json_object *arguments, TraceTime when) {
    int64_t flops = integer_of(arguments, "flops");
    OpFacts facts = {name,
                     text_of(arguments, "long_name"),
                     text_of(arguments, "hlo_category"),
                     text_of(arguments, "source"),
                     text_of(arguments, "source_stack"),
                     text_of(arguments, "tf_op"),
                     text_of(arguments, "shape_with_layout"),
                     .bytes = (double)integer_of(arguments, "bytes_accessed")};
    core_add_op(tally, core, ops_add(tally, &facts), &when,
                (double)(flops > 0 ? flops : integer_of(arguments, "model_flops")));
}

static bool reader_has_room(const JsonTraceReader *reader) {
    reader->tally->reader_bytes = (size_t)reader->plane_count * sizeof(TracePlane) + index_bytes(&reader->plane_index) +
                                  index_bytes(&reader->line_kinds) + index_bytes(&reader->threads);
    return tally_has_room(reader->tally);
}

static void add_name(JsonTraceReader *reader, json_object *record, uint64_t process, uint64_t thread) {
    const char *kind = text_of(record, "name"), *name = text_of(json_member(record, "args"), "name");
    reader->named = true;
    if (!reader_has_room(reader))
        return;
    if (text_equal(kind, "process_name") && index_get(&reader->plane_index, process) < 0) {
        index_put(&reader->plane_index, process, reader->plane_count);
        TracePlane *plane = APPEND(reader->planes, reader->plane_count);
        plane->kind = tally_plane(reader->tally, name, &plane->core);
    } else if (text_equal(kind, "thread_name")) {
        index_put(&reader->line_kinds, thread, (int)tally_line_kind(name));
        host_events_add_thread(reader->tally, name);
    }
}

static void add_event(JsonTraceReader *reader, json_object *event, const TracePlane *plane, uint64_t thread) {
    TraceTally *tally = reader->tally;
    json_object *arguments = json_member(event, "args");
    const char *name = text_of(event, "name");
    TraceTime when = when_of(tally, event, arguments);
    int line = index_get(&reader->line_kinds, thread);
    if (plane->kind == PLANE_HOST) {
        if (index_get(&reader->threads, thread) < 0 && reader_has_room(reader))
            index_put(&reader->threads, thread, (int)reader->threads.count);
        host_events_add(tally, index_get(&reader->threads, thread), host_events_add_name(tally, name), &when);
    } else if (text_equal(name, DROPPED_EVENT)) {
        core_add_drop(tally, plane->core, &when);
    } else if (line == LINE_OPS) {
        add_op(tally, plane->core, name, arguments, when);
    } else if (line == LINE_STEPS || (line == LINE_PROGRAMS && *name)) {
        steps_add(tally, plane->core, line == LINE_STEPS ? 0 : tally_text(tally, name, 127), &when);
    }
}

static void add_record(JsonTraceReader *reader, json_object *record) {
    const char *phase = text_of(record, "ph");
    uint64_t process = (uint64_t)integer_of(record, "pid"),
             thread = process << 40 ^ (uint64_t)integer_of(record, "tid");
    if (text_equal(phase, "M")) {
        add_name(reader, record, process, thread);
        return;
    }
    if (!text_equal(phase, "X"))
        return;
    reader->names_come_last |= !reader->named;
    if (reader->names_come_last && !reader->second_pass)
        return;
    int plane = index_get(&reader->plane_index, process);
    reader->events++;
    if (plane >= 0 && reader->planes[plane].kind != PLANE_OTHER)
        add_event(reader, record, &reader->planes[plane], thread);
}

// The next character that is no separator, or 0 at the end.
static int peek(TraceInput *file) {
    for (; trace_input_need(file, 1); file->at++)
        if (!*file->at || !strchr(" \t\r\n,:", *file->at))
            return *file->at ? *file->at : '?';
    return trace_input_fail(file, FAULT_CUT);
}

// How many values a piece of JSON has so far, at most.
typedef struct {
    int values;
    uint8_t quote; // that opened the text that it is in, or 0
    bool escaped;
    bool has_comment; // json-c allows them, and a quote in one means nothing, so from there on every mark counts
} ValueCount;

static void count_values(ValueCount *count, const uint8_t *bytes, size_t length) {
    for (const uint8_t *at = bytes; at < bytes + length; at++) {
        bool may_be_syntax = !count->quote || count->has_comment;
        if (may_be_syntax && (*at == ',' || *at == '{' || *at == '['))
            count->values++;
        if (count->escaped)
            count->escaped = false;
        else if (count->quote && *at == '\\')
            count->escaped = true;
        else if (count->quote && *at == count->quote)
            count->quote = 0;
        else if (!count->quote && (*at == '"' || *at == '\''))
            count->quote = *at;
        else if (!count->quote && *at == '/')
            count->has_comment = true;
    }
}

static bool parse_value(JsonTraceReader *reader, json_object **value) {
    TraceInput *file = reader->file;
    ValueCount count = {0};
    json_tokener_reset(reader->tokener);
    int64_t start = trace_input_offset(file);
    while (trace_input_offset(file) - start <= TRACE_PIECE_LIMIT_BYTES && count.values <= VALUE_LIMIT) {
        if (!trace_input_need(file, 1))
            return trace_input_fail(file, FAULT_CUT);
        const uint8_t *bite = file->at;
        *value = json_tokener_parse_ex(reader->tokener, (const char *)bite, (int)MIN(file->end - bite, BITE_BYTES));
        enum json_tokener_error outcome = json_tokener_get_error(reader->tokener);
        size_t used = json_tokener_get_parse_end(reader->tokener);
        file->at += used;
        if (outcome == json_tokener_success && trace_input_offset(file) > start)
            return true;
        if (outcome == json_tokener_error_depth)
            break;
        if (outcome != json_tokener_continue || !used)
            return trace_input_fail(file, FAULT_DAMAGED);
        count_values(&count, bite, used);
    }
    return trace_input_fail(file, FAULT_LARGE_EVENT);
}

static bool read_events(JsonTraceReader *reader) {
    json_object *record = NULL;
    reader->file->at++;
    for (int next; (next = peek(reader->file)) != ']'; json_object_put(record)) {
        if (!next || reader->tally->past_limit || !parse_value(reader, &record))
            return false;
        add_record(reader, record);
    }
    return true;
}

static bool find_events(JsonTraceReader *reader) {
    TraceInput *file = reader->file;
    trace_input_need(file, strlen(ENCODING_UTF8_MARK));
    file->at = after_mark(file);
    if (peek(file) == '{') {
        file->at++;
        bool found = false;
        for (int values = 0; !found; values++) {
            json_object *value = NULL;
            if (!peek(file) || !parse_value(reader, &value))
                return false;
            found = values % 2 == 0 && json_as_text(value) && text_equal(json_as_text(value), "traceEvents");
            json_object_put(value);
        }
    }
    int next = peek(file);
    return next == '[' || trace_input_fail(file, next ? FAULT_DAMAGED : FAULT_CUT);
}

// gzip's checksum is at the very end.
static void read_rest(TraceTally *tally, TraceInput *file) {
    for (; trace_input_need(file, 1); file->at = file->end)
        tally->joined |= memmem(file->at, (size_t)(file->end - file->at), EVENTS_KEY, strlen(EVENTS_KEY)) != NULL;
}

void trace_json_read(TraceTally *tally, TraceInput *file, const char *path) {
    JsonTraceReader reader = {tally, file, .tokener = json_tokener_new()};
    tally->host_events.whole = find_events(&reader) && read_events(&reader);
    if (tally->host_events.whole)
        read_rest(tally, file);
    if (reader.names_come_last && reader.named) {
        TraceInput again;
        reader.file = &again;
        reader.second_pass = true;
        if (!trace_input_open(&again, path)) {
            file->read_errno = errno;
            trace_input_fail(file, FAULT_READ);
        } else if (find_events(&reader)) {
            read_events(&reader);
        }
        trace_input_fail(file, again.fault);
        trace_input_close(&again);
    }
    if (llabs(reader.events - WRITTEN_EVENT_LIMIT) < WRITTEN_EVENT_LIMIT / 1000) {
        tally->profile->partial = true;
        notes_add(&tally->profile->notes, "XProf cuts a JSON trace at a million events, which this one has. The "
                                          ".xplane.pb file of the same run is whole.");
    }
    json_tokener_free(reader.tokener);
    free(reader.planes);
    index_free(&reader.plane_index);
    index_free(&reader.line_kinds);
    index_free(&reader.threads);
}
