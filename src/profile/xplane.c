// Reads an .xplane.pb file. It holds an XSpace of planes, each with lines of events. A plane's events come before their
// names, and those before the names of their stats, which is the reverse of the order in which they are needed. So the
// file is opened three times. The three inputs go through each plane in turn, and none ever has to go back.
#include "xplane.h"

#include "core_ops.h"
#include "host_events.h"
#include "ops.h"
#include "readers.h"
#include "steps.h"

#include <errno.h>

// The profiler's own errors become notes, but only while there are fewer notes than this.
#define MOST_ERROR_NOTES 4

// The fields of XSpace, XPlane, XLine and XEvent.
enum { SPACE_PLANE = BYTES_FIELD(1), SPACE_ERROR = BYTES_FIELD(2), SPACE_HOSTNAME = BYTES_FIELD(4) };
enum {
    PLANE_ID = INTEGER_FIELD(1),
    PLANE_NAME = BYTES_FIELD(2),
    PLANE_LINE = BYTES_FIELD(3),
    PLANE_EVENT_NAME = BYTES_FIELD(4),
    PLANE_STAT_NAME = BYTES_FIELD(5),
    PLANE_STAT = BYTES_FIELD(6),
};
enum { LINE_NAME = BYTES_FIELD(2), LINE_TIMESTAMP = INTEGER_FIELD(3), LINE_EVENT = BYTES_FIELD(4) };
enum {
    EVENT_ID = INTEGER_FIELD(1),
    EVENT_OFFSET = INTEGER_FIELD(2),
    EVENT_DURATION = INTEGER_FIELD(3),
    EVENT_STAT = BYTES_FIELD(4),
};

typedef struct {
    TraceTally *tally;
    TraceInput *outline; // finds the planes, and reads the names of their stats
    TraceInput names;    // reads the names of their events
    TraceInput events;
    int line_count;
    HashIndex cores; // the numbers of those met so far
} XSpaceReader;

typedef struct {
    TraceLineKind kind;
    int thread;        // a number that no other line of the file has
    int64_t origin_ps; // The offsets of its events count from here.
} XLine;

typedef struct {
    uint64_t id;
    TraceTime when;
    double flops; // NaN unless the event has its own
} XEvent;

static bool has_control_bytes(WireBytes bytes) {
    for (const uint8_t *at = bytes.at; at < bytes.end; at++)
        if (*at < ' ')
            return true;
    return false;
}

// Protobuf has no magic number. A trace is known by starting with a plane that has a readable name, after its id if
// any.
bool xplane_recognises(const TraceInput *file) {
    WireBytes head = {file->at, file->end};
    WireField field;
    if (!wire_head(&head, &field) || field.tag != SPACE_PLANE)
        return false;
    if (!wire_next(&head, &field))
        return false;
    if (field.tag == PLANE_ID && !wire_next(&head, &field))
        return false;
    return field.tag == PLANE_NAME && field.value > 0 && !has_control_bytes(field.bytes);
}

// A device's time, or -1 if the stat holds none.
static inline int64_t device_time_of(XStat stat) {
    return xplane_stat_is_integer(stat) ? (int64_t)stat.value : -1;
}

WIRE_INLINE void take_event_stat(const XPlane *plane, XStat stat, XEvent *event) {
    int kind = xplane_stat_kind(plane, stat.id);
    // A model's FLOPs count only where the compiler gives none.
    bool gives_flops = kind == STAT_FLOPS || (kind == STAT_MODEL_FLOPS && !(event->flops > 0));
    if (kind == STAT_DEVICE_OFFSET)
        event->when.device_start = device_time_of(stat);
    else if (kind == STAT_DEVICE_DURATION)
        event->when.device_duration = device_time_of(stat);
    else if (gives_flops)
        event->flops = xplane_number(stat);
}

// Returns false if the message is damaged.
WIRE_INLINE bool parse_event(const XPlane *plane, const XLine *line, WireBytes message, XEvent *event) {
    *event = (XEvent){.when = {.start = line->origin_ps, .device_start = -1, .device_duration = -1}, .flops = NAN};
    WireField field;
    while (wire_next(&message, &field)) {
        if (field.tag == EVENT_STAT && plane->core)
            take_event_stat(plane, xplane_stat(field.bytes), event);
        else if (field.tag == EVENT_ID)
            event->id = field.value;
        else if (field.tag == EVENT_OFFSET)
            event->when.start = line->origin_ps + CLAMP((int64_t)field.value, -4 * TIME_LIMIT_PS, 4 * TIME_LIMIT_PS);
        else if (field.tag == EVENT_DURATION)
            event->when.duration = (int64_t)field.value;
    }
    return message.at == message.end;
}

WIRE_INLINE void add_event(const XPlane *plane, const XLine *line, const XEvent *event) {
    TraceTally *tally = plane->tally;
    int meaning = index_get(&plane->meanings, event->id);
    if (!plane->core)
        host_events_add(tally, line->thread, meaning, &event->when);
    else if (index_get(&plane->drops, event->id) > 0)
        core_add_drop(tally, plane->core, &event->when);
    else if (line->kind == LINE_OPS)
        core_add_op(tally, plane->core, meaning < 0 ? ops_unnamed(tally) : meaning, &event->when, event->flops);
    else if (line->kind == LINE_STEPS)
        steps_add(tally, plane->core, 0, &event->when);
    else if (line->kind == LINE_PROGRAMS && meaning >= 0)
        steps_add(tally, plane->core, tally->ops[meaning].name, &event->when);
}

WIRE_INLINE void read_event(TraceInput *file, WireField *field, const XPlane *plane, const XLine *line) {
    // An event that is too large is a fault, since an op that was passed over would look like idle time.
    if (field->value > TRACE_PIECE_LIMIT_BYTES) {
        trace_input_fail(file, FAULT_LARGE_EVENT);
        return;
    }
    if (!wire_load(file, field))
        return;
    XEvent event;
    if (parse_event(plane, line, field->bytes, &event))
        add_event(plane, line, &event);
    else
        trace_input_fail(file, FAULT_DAMAGED);
}

static bool may_read_more_events(const XSpaceReader *reader) {
    return reader->events.fault < FAULT_DAMAGED && !reader->tally->past_limit;
}

// A TPU's other lines are of no use, unless one of them may mark dropped events.
static bool is_worth_reading(const XPlane *plane, const XLine *line) {
    return !plane->core || line->kind != LINE_OTHER || plane->drops.count;
}

static void read_line(XSpaceReader *reader, XPlane *plane, int64_t end_offset) {
    TraceInput *file = &reader->events;
    XLine line = {.thread = reader->line_count};
    reader->line_count++;
    WireField field = {0};
    while (wire_read(file, end_offset, &field)) {
        if (field.tag == LINE_EVENT) {
            if (!is_worth_reading(plane, &line))
                return;
            read_event(file, &field, plane, &line);
            if (!may_read_more_events(reader))
                return;
        } else if (field.tag == LINE_TIMESTAMP) {
            line.origin_ps = tally_time(reader->tally, (int64_t)field.value);
        } else if (field.tag == LINE_NAME && wire_load(file, &field)) {
            const char *name = xplane_text(field.bytes, &plane->name);
            line.kind = tally_line_kind(name);
            host_events_add_thread(reader->tally, name);
        }
    }
}

// Reads a plane's name, which gives its kind, and for a TPU's the names of its stats.
static void read_plane_outline(XSpaceReader *reader, XPlane *plane, int64_t end_offset) {
    bool named = false;
    WireField field = {0};
    while (!reader->tally->past_limit && wire_read(reader->outline, end_offset, &field)) {
        if (field.tag == PLANE_NAME && !named && wire_load(reader->outline, &field)) {
            named = true;
            plane->kind = tally_plane(reader->tally, xplane_text(field.bytes, &plane->name), &plane->core);
            if (plane->kind != PLANE_TPU)
                return;
        } else if (field.tag == PLANE_STAT_NAME && wire_load(reader->outline, &field)) {
            xplane_add_stat_name(plane, field.bytes);
        }
    }
}

// Reads the stats of a TPU's plane as a whole, and if `with_event_names` is set what the ids of its events stand for.
static void read_plane_names(XSpaceReader *reader, XPlane *plane, Interval offsets, bool with_event_names) {
    TraceInput *file = &reader->names;
    WireField field = {.end_offset = offsets.start};
    while (!reader->tally->past_limit && wire_read(file, offsets.end, &field)) {
        if (field.tag == PLANE_EVENT_NAME && with_event_names && wire_load(file, &field))
            xplane_add_event_name(plane, field.bytes);
        else if (field.tag == PLANE_STAT && plane->core && wire_load(file, &field))
            xplane_add_plane_stat(plane, field.bytes);
    }
}

static void read_plane_lines(XSpaceReader *reader, XPlane *plane, Interval offsets) {
    WireField field = {.end_offset = offsets.start};
    while (may_read_more_events(reader) && wire_read(&reader->events, offsets.end, &field))
        if (field.tag == PLANE_LINE)
            read_line(reader, plane, field.end_offset);
}

static bool any_core_has_ops(const TraceTally *tally) {
    for (int i = 0; i < tally->core_count; i++)
        if (tally->cores[i]->busy_ps)
            return true;
    return false;
}

static void read_tpu_plane(XSpaceReader *reader, XPlane *plane, Interval offsets) {
    // Two files that were joined are valid protobuf, but their clocks have nothing to do with each other. The second is
    // known by a core that comes again.
    uint64_t core_number = (uint64_t)plane->core->index;
    reader->tally->joined = index_get(&reader->cores, core_number) >= 0;
    if (reader->tally->joined)
        return;
    index_put(&reader->cores, core_number, 1);

    // A plane that is cut short has lost its names. Such a core is better than none, but would only blur others.
    bool is_whole = trace_input_offset(reader->outline) >= offsets.end;
    if (!is_whole && any_core_has_ops(reader->tally))
        return;
    read_plane_names(reader, plane, offsets, is_whole);
    read_plane_lines(reader, plane, offsets);
    core_end_sweep(reader->tally, plane->core);
}

static void read_host_plane(XSpaceReader *reader, XPlane *plane, Interval offsets) {
    read_plane_names(reader, plane, offsets, true);
    read_plane_lines(reader, plane, offsets);
    reader->tally->host_events.whole = trace_input_offset(&reader->events) >= offsets.end;
}

// `offsets` says where in the file the plane's fields are.
static void read_plane(XSpaceReader *reader, Interval offsets) {
    XPlane plane = {.tally = reader->tally};
    read_plane_outline(reader, &plane, offsets.end);
    if (plane.kind == PLANE_TPU)
        read_tpu_plane(reader, &plane, offsets);
    else if (plane.kind == PLANE_HOST)
        read_host_plane(reader, &plane, offsets);
    xplane_free_plane(&plane);
}

// The caller sees only the first input, so that one takes on the faults of the other two.
static void take_on_fault(TraceInput *outline, const TraceInput *other) {
    trace_input_fail(outline, other->fault);
    outline->read_errno = MAX(outline->read_errno, other->read_errno);
}

static void read_space(XSpaceReader *reader) {
    TraceTally *tally = reader->tally;
    Notes *notes = &tally->profile->notes;
    TraceInput *file = reader->outline;
    Buf text = {0};
    WireField field = {0};
    while (!tally->past_limit && !tally->joined && wire_read(file, WIRE_FILE_END, &field)) {
        if (field.tag == SPACE_PLANE)
            read_plane(reader, (Interval){trace_input_offset(file), field.end_offset});
        else if (field.tag == SPACE_HOSTNAME && wire_load(file, &field))
            tally->hosts[tally->host_count - 1] =
                tally_text(tally, xplane_text(field.bytes, &text), TRACE_HOST_NAME_LIMIT);
        else if (field.tag == SPACE_ERROR && notes->count < MOST_ERROR_NOTES && wire_load(file, &field))
            notes_add(notes, "The profiler reported: %.300s", xplane_text(field.bytes, &text));
        take_on_fault(file, &reader->names);
        take_on_fault(file, &reader->events);
        if (file->fault >= FAULT_DAMAGED)
            break;
    }
    buf_free(&text);
}

void xplane_read(TraceTally *tally, TraceInput *file, const char *path) {
    XSpaceReader reader = {.tally = tally, .outline = file};
    if (trace_input_open(&reader.names, path) && trace_input_open(&reader.events, path)) {
        read_space(&reader);
    } else {
        file->read_errno = errno;
        trace_input_fail(file, FAULT_READ);
    }
    index_free(&reader.cores);
    trace_input_close(&reader.names);
    trace_input_close(&reader.events);
}
