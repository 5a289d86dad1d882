// Reads the Chrome trace that XProf writes beside an .xplane.pb. In it a plane is a "process" and a line is a "thread".
// Records of phase "M" give their names, and those of phase "X" are the events.
#include "base/json.h"
#include "core_ops.h"
#include "host_events.h"
#include "json_events.h"
#include "ops.h"
#include "readers.h"
#include "steps.h"

#include <errno.h>
#include <stdlib.h>

// XProf leaves out the events past about this many, and does not say so.
#define WRITTEN_EVENT_LIMIT 1000000
#define PROGRAM_NAME_LIMIT_BYTES 127
// Larger times are out of range, and could not be turned into integers.
#define DURATION_LIMIT_US 1e12
#define TIMESTAMP_LIMIT_US 9e15
// A timestamp past this counts from 1970.
#define EPOCH_US 1e12

typedef struct {
    PlaneKind kind;
    CoreOps *core; // NULL unless it is a TPU's
} TracePlane;

typedef struct {
    TraceTally *tally;
    json_tokener *tokener;
    TracePlane *planes;
    int plane_count;
    HashIndex plane_index;    // from a process to its place in `planes`
    HashIndex line_kinds;     // from a thread to its TraceLineKind
    HashIndex thread_numbers; // from a host's thread to a small number
    int64_t event_count;
    bool has_names;
    // An event means nothing without the names. If they come after it, the file is read a second time for its events.
    bool names_come_last, is_second_pass;
} JsonTraceReader;

bool trace_json_recognises(const TraceInput *file) {
    return json_events_recognise(file);
}

// Gives "" for a member that is missing or is no text.
static const char *text_of(json_object *object, const char *key) {
    const char *text = json_as_text(json_member(object, key));
    return text ? text : "";
}

// Gives -1 for a member that is missing. XProf writes the numbers among an event's arguments as strings, which count
// too.
static int64_t integer_of(json_object *object, const char *key) {
    json_object *value = json_member(object, key);
    return value ? json_object_get_int64(value) : -1;
}

// Gives TIME_LIMIT_PS for a timestamp that is missing or out of range, so that the tally leaves its event out.
static int64_t start_ps_of(TraceTally *tally, json_object *timestamp) {
    double start_us = json_as_number(timestamp);
    if (!(fabs(start_us) < TIMESTAMP_LIMIT_US))
        return TIME_LIMIT_PS;
    // A double cannot hold the nanoseconds of a time since 1970, so such a time is read again from its text.
    long double exact_us = start_us > EPOCH_US ? strtold(json_object_get_string(timestamp), NULL) : start_us;
    long double start_ns = 1000 * exact_us;
    int64_t fraction_ps = llroundl(1000 * (start_ns - truncl(start_ns)));
    return tally_time(tally, (int64_t)start_ns) + fraction_ps;
}

static TraceTime time_of(TraceTally *tally, json_object *event, json_object *arguments) {
    double duration_us = json_as_number(json_member(event, "dur"));
    return (TraceTime){.start = start_ps_of(tally, json_member(event, "ts")),
                       .duration = fabs(duration_us) < DURATION_LIMIT_US ? llround(duration_us * 1e6) : 0,
                       .device_start = integer_of(arguments, "device_offset_ps"),
                       .device_duration = integer_of(arguments, "device_duration_ps")};
}

static void add_op(TraceTally *tally, CoreOps *core, const char *name, json_object *arguments, const TraceTime *when) {
    OpFacts facts = {.name = name,
                     .expression = text_of(arguments, "long_name"),
                     .category = text_of(arguments, "hlo_category"),
                     .source = text_of(arguments, "source"),
                     .stack = text_of(arguments, "source_stack"),
                     .scope = text_of(arguments, "tf_op"),
                     .shape = text_of(arguments, "shape_with_layout"),
                     .bytes = (double)integer_of(arguments, "bytes_accessed")};
    int64_t flops = integer_of(arguments, "flops");
    if (flops <= 0)
        flops = integer_of(arguments, "model_flops");
    int op = ops_add(tally, &facts);
    core_add_op(tally, core, op, when, (double)flops);
}

// Tells the tally how much memory the reader's tables take, and returns whether that is within its limit.
static bool reader_has_room(const JsonTraceReader *reader) {
    reader->tally->reader_bytes = (size_t)reader->plane_count * sizeof(TracePlane) + index_bytes(&reader->plane_index) +
                                  index_bytes(&reader->line_kinds) + index_bytes(&reader->thread_numbers);
    return tally_has_room(reader->tally);
}

static void add_name(JsonTraceReader *reader, json_object *record, uint64_t process, uint64_t thread) {
    reader->has_names = true;
    if (!reader_has_room(reader))
        return;
    const char *kind = text_of(record, "name");
    const char *name = text_of(json_member(record, "args"), "name");
    if (text_equal(kind, "process_name") && index_get(&reader->plane_index, process) < 0) {
        index_put(&reader->plane_index, process, reader->plane_count);
        TracePlane *plane = APPEND(reader->planes, reader->plane_count);
        plane->kind = tally_plane(reader->tally, name, &plane->core);
    } else if (text_equal(kind, "thread_name")) {
        index_put(&reader->line_kinds, thread, (int)tally_line_kind(name));
        host_events_add_thread(reader->tally, name);
    }
}

// Numbers the host's threads as they are met. It gives -1 if there is no room for a new one.
static int number_thread(JsonTraceReader *reader, uint64_t thread) {
    if (index_get(&reader->thread_numbers, thread) < 0 && reader_has_room(reader))
        index_put(&reader->thread_numbers, thread, (int)reader->thread_numbers.count);
    return index_get(&reader->thread_numbers, thread);
}

static void add_event(JsonTraceReader *reader, json_object *event, const TracePlane *plane, uint64_t thread) {
    TraceTally *tally = reader->tally;
    json_object *arguments = json_member(event, "args");
    const char *name = text_of(event, "name");
    TraceTime when = time_of(tally, event, arguments);
    if (plane->kind == PLANE_HOST) {
        int thread_number = number_thread(reader, thread);
        host_events_add(tally, thread_number, host_events_add_name(tally, name), &when);
        return;
    }
    int line_kind = index_get(&reader->line_kinds, thread);
    if (text_equal(name, DROPPED_EVENT))
        core_add_drop(tally, plane->core, &when);
    else if (line_kind == LINE_OPS)
        add_op(tally, plane->core, name, arguments, &when);
    else if (line_kind == LINE_STEPS)
        steps_add(tally, plane->core, 0, &when);
    else if (line_kind == LINE_PROGRAMS && *name)
        steps_add(tally, plane->core, tally_text(tally, name, PROGRAM_NAME_LIMIT_BYTES), &when);
}

static void add_record(JsonTraceReader *reader, json_object *record) {
    const char *phase = text_of(record, "ph");
    uint64_t process = (uint64_t)integer_of(record, "pid");
    // A thread's id holds only within its process, so its key is made of both.
    uint64_t thread = (process << 40) ^ (uint64_t)integer_of(record, "tid");
    if (text_equal(phase, "M")) {
        add_name(reader, record, process, thread);
        return;
    }
    if (!text_equal(phase, "X"))
        return;
    if (!reader->has_names)
        reader->names_come_last = true;
    if (reader->names_come_last && !reader->is_second_pass)
        return;
    reader->event_count++;
    int plane = index_get(&reader->plane_index, process);
    if (plane >= 0 && reader->planes[plane].kind != PLANE_OTHER)
        add_event(reader, record, &reader->planes[plane], thread);
}

// Reads a file from its start, and returns whether it got to the end of the events.
static bool read_records(JsonTraceReader *reader, TraceInput *file) {
    if (!json_events_open(file, reader->tokener))
        return false;
    while (!json_events_at_end(file)) {
        json_object *record = NULL;
        if (reader->tally->past_limit || !json_events_next(file, reader->tokener, &record))
            return false;
        add_record(reader, record);
        json_object_put(record);
    }
    return true;
}

// Any fault is left in `first`, the input of the first pass.
static void read_second_pass(JsonTraceReader *reader, TraceInput *first, const char *path) {
    TraceInput again;
    if (!trace_input_open(&again, path)) {
        first->read_errno = errno;
        trace_input_fail(first, FAULT_READ);
        return;
    }
    reader->is_second_pass = true;
    read_records(reader, &again);
    trace_input_fail(first, again.fault);
    trace_input_close(&again);
}

void trace_json_read(TraceTally *tally, TraceInput *file, const char *path) {
    JsonTraceReader reader = {.tally = tally, .tokener = json_tokener_new()};
    bool is_whole = read_records(&reader, file);
    tally->host_events.whole = is_whole;
    if (is_whole)
        tally->joined = json_events_read_rest(file);
    if (reader.names_come_last && reader.has_names)
        read_second_pass(&reader, file, path);
    bool is_at_xprofs_limit = llabs(reader.event_count - WRITTEN_EVENT_LIMIT) < WRITTEN_EVENT_LIMIT / 1000;
    if (is_at_xprofs_limit) {
        tally->profile->partial = true;
        notes_add(&tally->profile->notes, "XProf cuts a JSON trace at a million events, which this one has. The "
                                          ".xplane.pb file of the same run is whole.");
    }
    json_tokener_free(reader.tokener);
    free(reader.planes);
    index_free(&reader.plane_index);
    index_free(&reader.line_kinds);
    index_free(&reader.thread_numbers);
}
