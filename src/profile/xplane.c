// Reads an XSpace. A plane's events come before their names, and those before the names of their stats. So three
// tapes go through each plane in turn, each reading one of these, and none ever has to go back.
#include "xplane.h"

#include "core_ops.h"
#include "host_events.h"
#include "ops.h"
#include "readers.h"
#include "steps.h"

#include <errno.h>

enum { SPACE_PLANE = NESTED(1), SPACE_ERROR = NESTED(2), SPACE_HOSTNAME = NESTED(4) };
enum {
    PLANE_NAME = NESTED(2),
    PLANE_LINE = NESTED(3),
    PLANE_EVENT_NAME = NESTED(4),
    PLANE_STAT_NAME = NESTED(5),
    PLANE_STAT = NESTED(6)
};
enum { LINE_NAME = NESTED(2), LINE_TIMESTAMP = NUMBER(3), LINE_EVENT = NESTED(4) };
enum { EVENT_ID = NUMBER(1), EVENT_OFFSET = NUMBER(2), EVENT_DURATION = NUMBER(3), EVENT_STAT = NESTED(4) };

typedef struct {
    TraceTally *tally;
    TraceInput *outline, names, events;
    int threads;
    HashIndex cores; // those met so far
} XSpaceReader;

typedef struct {
    TraceLineKind kind;
    int thread;
    int64_t origin_ps;
} XLine;

bool xplane_recognises(const TraceInput *file) {
    WireBytes head = {file->at, file->end};
    WireField field;
    if (!wire_head(&head, &field) || field.tag != SPACE_PLANE || !wire_next(&head, &field))
        return false;
    if (field.tag == NUMBER(1) && !wire_next(&head, &field))
        return false;
    for (const uint8_t *at = field.bytes.at; at < field.bytes.end; at++)
        if (*at < ' ')
            return false;
    return field.tag == PLANE_NAME && field.value > 0;
}

static bool read_event(XPlane *plane, const XLine *line, WireBytes message) {
    uint64_t id = 0;
    TraceTime when = {line->origin_ps, 0, -1, -1};
    double flops = NAN;
    for (WireField field; wire_next(&message, &field);) {
        if (field.tag == EVENT_STAT && plane->core) {
            XStat stat = xplane_stat(field.bytes);
            int kind = xplane_stat_kind(plane, stat.id);
            if (kind == STAT_DEVICE_OFFSET || kind == STAT_DEVICE_DURATION)
                *(kind == STAT_DEVICE_OFFSET ? &when.device_start : &when.device_duration) =
                    stat.tag == NUMBER(3) || stat.tag == NUMBER(4) ? (int64_t)stat.value : -1;
            else if (kind == STAT_FLOPS || (kind == STAT_MODEL_FLOPS && !(flops > 0)))
                flops = xplane_number(stat);
        } else if (field.tag == EVENT_ID) {
            id = field.value;
        } else if (field.tag == EVENT_OFFSET) {
            when.start = line->origin_ps + CLAMP((int64_t)field.value, -4 * TIME_LIMIT_PS, 4 * TIME_LIMIT_PS);
        } else if (field.tag == EVENT_DURATION) {
            when.duration = (int64_t)field.value;
        }
    }
    if (message.at != message.end)
        return false;
    TraceTally *tally = plane->tally;
    int meaning = index_get(&plane->meanings, id);
    if (!plane->core)
        host_events_add(tally, line->thread, meaning, &when);
    else if (index_get(&plane->drops, id) > 0)
        core_add_drop(tally, plane->core, &when);
    else if (line->kind == LINE_OPS)
        core_add_op(tally, plane->core, meaning < 0 ? ops_unnamed(tally) : meaning, &when, flops);
    else if (line->kind == LINE_STEPS || (line->kind == LINE_PROGRAMS && meaning >= 0))
        steps_add(tally, plane->core, line->kind == LINE_STEPS ? 0 : tally->ops[meaning].name, &when);
    return true;
}

static void read_line(XSpaceReader *space, XPlane *plane, int64_t end_offset) {
    TraceInput *file = &space->events;
    XLine line = {.thread = space->threads++};
    for (WireField field = {0}; wire_read(file, end_offset, &field);) {
        if (field.tag == LINE_EVENT) {
            if (plane->core && line.kind == LINE_OTHER && !plane->drops.count)
                return;
            // An op that was passed over would look like idle time.
            if (field.value > TRACE_PIECE_LIMIT_BYTES)
                trace_input_fail(file, FAULT_LARGE_EVENT);
            else if (wire_load(file, &field) && !read_event(plane, &line, field.bytes))
                trace_input_fail(file, FAULT_DAMAGED);
            if (file->fault >= FAULT_DAMAGED || space->tally->past_limit)
                return;
        } else if (field.tag == LINE_TIMESTAMP) {
            line.origin_ps = tally_time(space->tally, (int64_t)field.value);
        } else if (field.tag == LINE_NAME && wire_load(file, &field)) {
            line.kind = tally_line_kind(xplane_text(field.bytes, &plane->name));
            host_events_add_thread(space->tally, plane->name.data);
        }
    }
}

// False for a plane that is of no use.
static bool read_plane_outline(XSpaceReader *space, XPlane *plane, int64_t end_offset) {
    bool named = false;
    for (WireField field = {0}; !space->tally->past_limit && wire_read(space->outline, end_offset, &field);) {
        if (field.tag == PLANE_NAME && !named && wire_load(space->outline, &field)) {
            named = true;
            plane->kind = tally_plane(space->tally, xplane_text(field.bytes, &plane->name), &plane->core);
            if (plane->kind != PLANE_TPU)
                break;
        } else if (field.tag == PLANE_STAT_NAME && wire_load(space->outline, &field)) {
            xplane_add_stat_name(plane, field.bytes);
        }
    }
    return plane->kind != PLANE_OTHER;
}

static void read_plane(XSpaceReader *space, XPlane *plane, Interval bytes) {
    if (!read_plane_outline(space, plane, bytes.end))
        return;
    if (plane->core) {
        // Files that were joined are valid protobuf, but their clocks have nothing to do with each other.
        space->tally->joined = index_get(&space->cores, (uint64_t)plane->core->index) >= 0;
        if (space->tally->joined)
            return;
        index_put(&space->cores, (uint64_t)plane->core->index, 1);
    }
    // A device that has lost its names is better than none, but would only blur others.
    bool whole = trace_input_offset(space->outline) >= bytes.end;
    for (int i = 0; plane->core && !whole && i < space->tally->core_count; i++)
        if (space->tally->cores[i]->busy_ps)
            return;
    WireField field = {.end_offset = bytes.start};
    while (!space->tally->past_limit && wire_read(&space->names, bytes.end, &field))
        if (field.tag == PLANE_EVENT_NAME && (whole || !plane->core) && wire_load(&space->names, &field))
            xplane_add_event_name(plane, field.bytes);
        else if (field.tag == PLANE_STAT && plane->core && wire_load(&space->names, &field))
            xplane_add_plane_stat(plane, field.bytes);
    field = (WireField){.end_offset = bytes.start};
    while (!space->tally->past_limit && space->events.fault < FAULT_DAMAGED &&
           wire_read(&space->events, bytes.end, &field))
        if (field.tag == PLANE_LINE)
            read_line(space, plane, field.end_offset);
    if (plane->core)
        core_end_sweep(space->tally, plane->core);
    else
        space->tally->host_events.whole = trace_input_offset(&space->events) >= bytes.end;
}

static void read_space(XSpaceReader *space) {
    TraceTally *tally = space->tally;
    TraceInput *file = space->outline;
    Buf text = {0};
    for (WireField field = {0}; !tally->past_limit && !tally->joined && wire_read(file, INT64_MAX, &field);) {
        if (field.tag == SPACE_PLANE) {
            XPlane plane = {.tally = tally};
            read_plane(space, &plane, (Interval){trace_input_offset(file), field.end_offset});
            xplane_free_plane(&plane);
        } else if (field.tag == SPACE_HOSTNAME && wire_load(file, &field)) {
            tally->hosts[tally->host_count - 1] = tally_text(tally, xplane_text(field.bytes, &text), 64);
        } else if (field.tag == SPACE_ERROR && tally->profile->notes.count < 4 && wire_load(file, &field)) {
            notes_add(&tally->profile->notes, "The profiler reported: %.300s", xplane_text(field.bytes, &text));
        }
        trace_input_fail(file, MAX(space->names.fault, space->events.fault));
        file->read_errno = MAX(file->read_errno, MAX(space->names.read_errno, space->events.read_errno));
        if (file->fault >= FAULT_DAMAGED)
            break;
    }
    buf_free(&text);
}

void xplane_read(TraceTally *tally, TraceInput *file, const char *path) {
    XSpaceReader space = {tally, .outline = file};
    if (trace_input_open(&space.names, path) && trace_input_open(&space.events, path)) {
        read_space(&space);
    } else {
        file->read_errno = errno;
        trace_input_fail(file, FAULT_READ);
    }
    index_free(&space.cores);
    trace_input_close(&space.names);
    trace_input_close(&space.events);
}
