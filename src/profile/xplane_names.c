// Reads the metadata of a plane: its stats' names, its ops, and its chip's peaks. Ids hold for one plane only.
#include "host_events.h"
#include "model/generation.h"
#include "ops.h"
#include "readers.h"
#include "xplane.h"

#include <stdlib.h>

// A stat's name may serve as another stat's value, such as a whole stack, so this much of it is kept.
#define STAT_NAME_LIMIT_BYTES 16384
#define LARGEST_AMOUNT 1e24

// The fields of an entry of a map, and of the XStatMetadata or XEventMetadata that is its value.
enum { ENTRY_KEY = INTEGER_FIELD(1), ENTRY_VALUE = BYTES_FIELD(2) };
enum { METADATA_NAME = BYTES_FIELD(2), METADATA_DISPLAY_NAME = BYTES_FIELD(4), METADATA_STAT = BYTES_FIELD(5) };

static const char *const STAT_NAMES[STAT_COUNT] = {
    [STAT_DEVICE_OFFSET] = "device_offset_ps",
    [STAT_DEVICE_DURATION] = "device_duration_ps",
    [STAT_FLOPS] = "flops",
    [STAT_MODEL_FLOPS] = "model_flops",
    [STAT_BYTES] = "bytes_accessed",
    [STAT_PROGRAM] = "program_id",
    [STAT_FLOWS] = "memory_access_breakdown",
    [STAT_CATEGORY] = "hlo_category",
    [STAT_SOURCE] = "source",
    [STAT_STACK] = "source_stack",
    [STAT_SCOPE] = "tf_op",
    [STAT_SHAPE] = "shape_with_layout",
    [STAT_DEVICE_TYPE] = "device_type_string",
    [STAT_DROPPED] = "dropped_traces",
    [STAT_PEAK_TFLOPS] = "peak_teraflops_per_second",
    [STAT_PEAK_FLOWS + FLOW_HBM] = "peak_hbm_bw_gigabytes_per_second",
    [STAT_PEAK_FLOWS + FLOW_CMEM_READ] = "peak_cmem_rd_bw_gigabytes_per_second",
    [STAT_PEAK_FLOWS + FLOW_CMEM_WRITE] = "peak_cmem_wr_bw_gigabytes_per_second",
    [STAT_PEAK_FLOWS + FLOW_VMEM_READ] = "peak_vmem_rd_bw_gigabytes_per_second",
    [STAT_PEAK_FLOWS + FLOW_VMEM_WRITE] = "peak_vmem_wr_bw_gigabytes_per_second",
};

double xplane_number(XStat stat) {
    double number = 0;
    if (xplane_stat_is_integer(stat))
        number = (double)(int64_t)stat.value;
    else if (stat.tag == XSTAT_DOUBLE)
        memcpy(&number, &stat.value, sizeof number);
    return number > 0 && number < LARGEST_AMOUNT ? number : 0;
}

const char *xplane_text(WireBytes bytes, Buf *out) {
    buf_truncate(out, 0);
    if (bytes.at != bytes.end)
        buf_add(out, bytes.at, (size_t)(bytes.end - bytes.at));
    return buf_string(out);
}

// Gives a stat's value as a text, or "" if it is none. It may use `out` to hold the text.
static const char *stat_text(const XPlane *plane, XStat stat, Buf *out) {
    if (stat.tag == XSTAT_TEXT)
        return xplane_text(stat.bytes, out);
    if (stat.tag != XSTAT_REFERENCE)
        return "";
    int text = index_get(&plane->stat_texts, stat.value);
    return text < 0 ? "" : texts_get(&plane->stat_names, text);
}

// Gives the value of an entry of a map, and sets its key.
static WireBytes split_entry(WireBytes entry, uint64_t *key) {
    WireBytes value = {entry.end, entry.end};
    *key = 0;
    WireField field;
    while (wire_next(&entry, &field)) {
        if (field.tag == ENTRY_KEY)
            *key = field.value;
        else if (field.tag == ENTRY_VALUE)
            value = field.bytes;
    }
    return value;
}

// Tells the tally how much memory the plane's tables take, and returns whether that is within its limit.
static bool plane_has_room(const XPlane *plane) {
    size_t stats = index_bytes(&plane->stat_kinds) + index_bytes(&plane->stat_texts) + texts_bytes(&plane->stat_names);
    plane->tally->reader_bytes = stats + index_bytes(&plane->meanings) + index_bytes(&plane->drops);
    return tally_has_room(plane->tally);
}

void xplane_add_stat_name(XPlane *plane, WireBytes entry) {
    uint64_t id;
    WireBytes metadata = split_entry(entry, &id);
    WireField field;
    while (plane_has_room(plane) && wire_next(&metadata, &field)) {
        if (field.tag != METADATA_NAME)
            continue;
        const char *name = xplane_text(field.bytes, &plane->name);
        int kind = text_find(STAT_NAMES, STAT_COUNT, name);
        if (id < sizeof plane->low_stat_kinds)
            plane->low_stat_kinds[id] = (uint8_t)(kind + 1);
        else if (kind >= 0)
            index_put(&plane->stat_kinds, id, kind);
        index_put(&plane->stat_texts, id, texts_add(&plane->stat_names, name, STAT_NAME_LIMIT_BYTES));
    }
}

// The numbers of the fields in one entry of an op's memory_access_breakdown, and the values of the first two.
enum { ACCESS_OPERATION = 1, ACCESS_MEMORY = 2, ACCESS_BYTES = 3 };
enum { OPERATION_READ = 1 };
enum { MEMORY_HBM = 1, MEMORY_CMEM = 2, MEMORY_VMEM = 3 };

static void add_memory_access(WireBytes message, OpFacts *facts) {
    uint64_t values[ACCESS_BYTES + 1] = {0};
    WireField field;
    while (wire_next(&message, &field))
        if (WIRE_NUMBER_OF(field.tag) <= ACCESS_BYTES)
            values[WIRE_NUMBER_OF(field.tag)] = field.value;
    bool is_negative = values[ACCESS_BYTES] >= INT64_MAX;
    if (is_negative)
        return;
    bool reads = values[ACCESS_OPERATION] == OPERATION_READ;
    double bytes = (double)values[ACCESS_BYTES];
    switch (values[ACCESS_MEMORY]) {
    case MEMORY_HBM: facts->flows[FLOW_HBM] += bytes; break;
    case MEMORY_CMEM: facts->flows[reads ? FLOW_CMEM_READ : FLOW_CMEM_WRITE] += bytes; break;
    case MEMORY_VMEM: facts->flows[reads ? FLOW_VMEM_READ : FLOW_VMEM_WRITE] += bytes; break;
    default: break;
    }
}

static void add_flows(WireBytes breakdown, OpFacts *facts) {
    WireField access;
    while (wire_next(&breakdown, &access)) {
        add_memory_access(access.bytes, facts);
        facts->has_flows = true;
    }
}

static const char *text_of_kind(XPlane *plane, const XStat *stats, XStatKind kind) {
    return stat_text(plane, stats[kind], &plane->scratch[kind]);
}

// `stats` has an entry for each XStatKind.
static int add_op(XPlane *plane, const XStat *stats, const char *name, const char *expression) {
    double flops = xplane_number(stats[STAT_FLOPS]);
    OpFacts facts = {.name = name,
                     .expression = expression,
                     .category = text_of_kind(plane, stats, STAT_CATEGORY),
                     .source = text_of_kind(plane, stats, STAT_SOURCE),
                     .stack = text_of_kind(plane, stats, STAT_STACK),
                     .scope = text_of_kind(plane, stats, STAT_SCOPE),
                     .shape = text_of_kind(plane, stats, STAT_SHAPE),
                     .program = stats[STAT_PROGRAM].value,
                     .flops = flops > 0 ? flops : xplane_number(stats[STAT_MODEL_FLOPS]),
                     .bytes = xplane_number(stats[STAT_BYTES])};
    if (stats[STAT_FLOWS].tag)
        add_flows(stats[STAT_FLOWS].bytes, &facts);
    return ops_add(plane->tally, &facts);
}

// Puts a stat into `stats` under its kind, if it has a value and is of use.
static void keep_stat(const XPlane *plane, XStat stat, XStat *stats) {
    int kind = xplane_stat_kind(plane, stat.id);
    if (stat.tag && kind >= 0)
        stats[kind] = stat;
}

void xplane_add_event_name(XPlane *plane, WireBytes entry) {
    uint64_t id;
    WireBytes metadata = split_entry(entry, &id);
    WireBytes long_name = {0};
    WireBytes short_name = {0};
    XStat stats[STAT_COUNT] = {{0}};
    WireField field;
    while (wire_next(&metadata, &field)) {
        if (field.tag == METADATA_STAT)
            keep_stat(plane, xplane_stat(field.bytes), stats);
        else if (field.tag == METADATA_NAME)
            long_name = field.bytes;
        else if (field.tag == METADATA_DISPLAY_NAME)
            short_name = field.bytes;
    }
    // An op's long name is its HLO text.
    const char *name = xplane_text(short_name, &plane->name);
    const char *expression = xplane_text(long_name, &plane->expression);
    if (!plane_has_room(plane))
        return;
    if (plane->kind == PLANE_HOST)
        index_put(&plane->meanings, id, host_events_add_name(plane->tally, *expression ? expression : name));
    else if (text_equal(expression, DROPPED_EVENT))
        index_put(&plane->drops, id, 1);
    else
        index_put(&plane->meanings, id, add_op(plane, stats, name, expression));
}

void xplane_add_plane_stat(XPlane *plane, WireBytes message) {
    TraceTally *tally = plane->tally;
    XStat stat = xplane_stat(message);
    int kind = xplane_stat_kind(plane, stat.id);
    if (kind == STAT_DEVICE_TYPE) {
        const char *type = stat_text(plane, stat, &plane->name);
        // The profiler calls a v5p "TPU v5".
        const Generation *generation = generation_by_name(text_equal(type, "TPU v5") ? "v5p" : type);
        TEXT_SET(tally->profile->accelerator, generation ? generation->name : type);
    } else if (kind == STAT_DROPPED) {
        plane->core->drops_unplaced = xplane_number(stat) > 0 && !plane->drops.count;
    } else if (kind == STAT_PEAK_TFLOPS) {
        tally->peak_tflops = xplane_number(stat);
    } else if (kind >= STAT_PEAK_FLOWS) {
        tally->peak_flows[kind - STAT_PEAK_FLOWS] = 1e9 * xplane_number(stat);
    }
}

void xplane_free_plane(XPlane *plane) {
    plane->tally->reader_bytes = 0;
    index_free(&plane->stat_kinds);
    index_free(&plane->stat_texts);
    index_free(&plane->meanings);
    index_free(&plane->drops);
    texts_free(&plane->stat_names);
    for (XStatKind kind = 0; kind < STAT_COUNT; kind++)
        buf_free(&plane->scratch[kind]);
    buf_free(&plane->name);
    buf_free(&plane->expression);
}
