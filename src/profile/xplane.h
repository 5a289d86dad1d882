// A plane of an XSpace, and the names that its events refer to.
#pragma once

#include "tally.h"
#include "wire.h"

#define NUMBER(field) WIRE_TAG(field, WIRE_VARINT)
#define NESTED(field) WIRE_TAG(field, WIRE_BYTES)

typedef enum {
    STAT_DEVICE_OFFSET,
    STAT_DEVICE_DURATION,
    STAT_FLOPS,
    STAT_MODEL_FLOPS,
    STAT_BYTES,
    STAT_PROGRAM,
    STAT_FLOWS,
    STAT_CATEGORY,
    STAT_SOURCE,
    STAT_STACK,
    STAT_SCOPE,
    STAT_SHAPE,
    STAT_DEVICE_TYPE,
    STAT_DROPPED,
    STAT_PEAK_TFLOPS,
    STAT_PEAK_FLOWS, // one for each Flow
    STAT_COUNT = STAT_PEAK_FLOWS + FLOW_COUNT
} XStatKind;

typedef struct {
    uint64_t id, tag, value;
    WireBytes bytes;
} XStat;

typedef struct {
    TraceTally *tally;
    PlaneKind kind;
    CoreOps *core;
    HashIndex stat_kinds, stat_texts; // by id
    uint8_t low_stat_kinds[128];      // plus 1, for the ids that nearly all stats have
    TextPool stat_names;
    HashIndex meanings; // by an event's id: an op of a TPU's, or a name of the host's
    HashIndex drops;    // the ids that mark dropped events
    Buf scratch[STAT_COUNT], name, expression;
} XPlane;

__attribute__((always_inline)) static inline XStat xplane_stat(WireBytes message) {
    XStat stat = {0};
    for (WireField field; wire_next(&message, &field);)
        if (field.tag == NUMBER(1))
            stat.id = field.value;
        else
            stat = (XStat){stat.id, field.tag, field.value, field.bytes};
    return stat;
}

// -1 for a stat that is of no use.
static inline int xplane_stat_kind(const XPlane *plane, uint64_t id) {
    return id < sizeof plane->low_stat_kinds ? plane->low_stat_kinds[id] - 1 : index_get(&plane->stat_kinds, id);
}

// xplane_names.c
double xplane_number(XStat stat);
const char *xplane_text(WireBytes bytes, Buf *out);
// Each takes an entry of the plane's map.
void xplane_add_stat_name(XPlane *plane, WireBytes entry);
void xplane_add_event_name(XPlane *plane, WireBytes entry);
void xplane_add_plane_stat(XPlane *plane, WireBytes message);
void xplane_free_plane(XPlane *plane);
