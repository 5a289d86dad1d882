// One plane of an .xplane.pb file, which is a device or a host. Its events give their names and their "stats", which
// are named values, only as ids. xplane_names.c reads what those ids stand for.
#pragma once

#include "tally.h"
#include "wire.h"

// The tag of a field with this number that holds an integer, or that holds a text or a message.
#define INTEGER_FIELD(number) WIRE_TAG(number, WIRE_VARINT)
#define BYTES_FIELD(number) WIRE_TAG(number, WIRE_BYTES)

// The fields of an XStat. It has an id and one of the others, and a reference is the id of a stat's name.
enum {
    XSTAT_ID = INTEGER_FIELD(1),
    XSTAT_DOUBLE = WIRE_TAG(2, WIRE_FIXED64),
    XSTAT_UNSIGNED = INTEGER_FIELD(3),
    XSTAT_SIGNED = INTEGER_FIELD(4),
    XSTAT_TEXT = BYTES_FIELD(5),
    XSTAT_REFERENCE = INTEGER_FIELD(7),
};

// The stats that are of use here.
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
    STAT_PEAK_FLOWS, // the first of one for each MemoryFlow
    STAT_COUNT = STAT_PEAK_FLOWS + FLOW_COUNT
} XStatKind;

typedef struct {
    uint64_t id;
    // These are of the field that holds its value. The tag is 0 if it has none.
    uint64_t tag, value;
    WireBytes bytes;
} XStat;

typedef struct {
    TraceTally *tally;
    PlaneKind kind;
    CoreOps *core; // NULL unless it is a TPU's

    // Nearly all stats have a low id, so those are looked up in an array, which holds the kind plus 1.
    uint8_t low_stat_kinds[128];
    HashIndex stat_kinds; // from any other id to its kind
    HashIndex stat_texts; // from an id to its name in `stat_names`
    TextPool stat_names;

    HashIndex meanings; // from an event's id to its op on a TPU, or to its name on a host
    HashIndex drops;    // the ids of the events that mark dropped events

    // These hold texts that have been copied out of the file, until the next are.
    Buf scratch[STAT_COUNT], name, expression;
} XPlane;

WIRE_INLINE XStat xplane_stat(WireBytes message) {
    XStat stat = {0};
    WireField field;
    while (wire_next(&message, &field)) {
        if (field.tag == XSTAT_ID)
            stat.id = field.value;
        else
            stat = (XStat){.id = stat.id, .tag = field.tag, .value = field.value, .bytes = field.bytes};
    }
    return stat;
}

static inline bool xplane_stat_is_integer(XStat stat) {
    return stat.tag == XSTAT_UNSIGNED || stat.tag == XSTAT_SIGNED;
}

// Gives the XStatKind of an id, or -1 for a stat that is of no use.
static inline int xplane_stat_kind(const XPlane *plane, uint64_t id) {
    return id < sizeof plane->low_stat_kinds ? plane->low_stat_kinds[id] - 1 : index_get(&plane->stat_kinds, id);
}

// Gives a stat's value as an amount, or 0 if it is no number, is negative or is absurdly large.
double xplane_number(XStat stat);
// Copies bytes into `out` in place of what it held, and returns them as a string.
const char *xplane_text(WireBytes bytes, Buf *out);
// These two each take one entry of the plane's map from ids to names. The stats' names must come first.
void xplane_add_stat_name(XPlane *plane, WireBytes entry);
void xplane_add_event_name(XPlane *plane, WireBytes entry);
// Takes a stat of a TPU's plane as a whole, such as its kind of chip or one of its peaks.
void xplane_add_plane_stat(XPlane *plane, WireBytes message);
void xplane_free_plane(XPlane *plane);
