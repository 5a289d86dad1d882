// The metadata of a plane: its stats' names, its ops, and its chip's peaks. Ids hold for one plane only.
#include "host_events.h"
#include "model/generation.h"
#include "ops.h"
#include "readers.h"
#include "xplane.h"

#include <stdlib.h>

static const char *const STAT_NAMES[STAT_COUNT] = {
    "device_offset_ps",
    "device_duration_ps",
    "flops",
    "model_flops",
    "bytes_accessed",
    "program_id",
    "memory_access_breakdown",
    "hlo_category",
    "source",
    "source_stack",
    "tf_op",
    "shape_with_layout",
    "device_type_string",
    "dropped_traces",
    "peak_teraflops_per_second",
    "peak_hbm_bw_gigabytes_per_second",
    "peak_cmem_rd_bw_gigabytes_per_second",
    "peak_cmem_wr_bw_gigabytes_per_second",
    "peak_vmem_rd_bw_gigabytes_per_second",
    "peak_vmem_wr_bw_gigabytes_per_second",
};

double xplane_number(XStat stat) {
    double number = stat.tag == NUMBER(3) || stat.tag == NUMBER(4) ? (double)(int64_t)stat.value : 0;
    if (stat.tag == WIRE_TAG(2, WIRE_FIXED64))
        memcpy(&number, &stat.value, sizeof number);
    return number > 0 && number < 1e24 ? number : 0;
}

const char *xplane_text(WireBytes bytes, Buf *out) {
    buf_truncate(out, 0);
    if (bytes.at != bytes.end)
        buf_add(out, bytes.at, (size_t)(bytes.end - bytes.at));
    return buf_string(out);
}

static const char *stat_text(const XPlane *plane, XStat stat, Buf *out) {
    if (stat.tag == NUMBER(7))
        return texts_get(&plane->stat_names, MAX(index_get(&plane->stat_texts, stat.value), 0));
    return stat.tag == NESTED(5) ? xplane_text(stat.bytes, out) : "";
}

static WireBytes split_entry(WireBytes entry, uint64_t *key) {
    WireBytes value = {entry.end, entry.end};
    *key = 0;
    for (WireField field; wire_next(&entry, &field);)
        if (field.tag == NUMBER(1))
            *key = field.value;
        else if (field.tag == NESTED(2))
            value = field.bytes;
    return value;
}

static bool plane_has_room(const XPlane *plane) {
    size_t stats = index_bytes(&plane->stat_kinds) + index_bytes(&plane->stat_texts) + texts_bytes(&plane->stat_names);
    plane->tally->reader_bytes = stats + index_bytes(&plane->meanings) + index_bytes(&plane->drops);
    return tally_has_room(plane->tally);
}

void xplane_add_stat_name(XPlane *plane, WireBytes entry) {
    uint64_t id;
    WireBytes metadata = split_entry(entry, &id);
    for (WireField field; plane_has_room(plane) && wire_next(&metadata, &field);) {
        if (field.tag != NESTED(2))
            continue;
        const char *name = xplane_text(field.bytes, &plane->name);
        int kind = text_find(STAT_NAMES, STAT_COUNT, name);
        if (id < sizeof plane->low_stat_kinds)
            plane->low_stat_kinds[id] = (uint8_t)(kind + 1);
        else if (kind >= 0)
            index_put(&plane->stat_kinds, id, kind);
        index_put(&plane->stat_texts, id, texts_add(&plane->stat_names, name, 16384));
    }
}

static void add_flows(WireBytes breakdown, OpFacts *facts) {
    enum { READ = 1, HBM = 1, CMEM, VMEM };
    for (WireField access; wire_next(&breakdown, &access);) {
        uint64_t values[4] = {0}; // by field: operation, space, bytes
        for (WireField field; wire_next(&access.bytes, &field);)
            if (field.tag >> 3 < COUNT_OF(values))
                values[field.tag >> 3] = field.value;
        int writes = values[1] != READ;
        if (values[2] >= HBM && values[2] <= VMEM && values[3] < INT64_MAX)
            facts->flows[values[2] == HBM    ? FLOW_HBM
                         : values[2] == CMEM ? FLOW_CMEM_READ + writes
                                             : FLOW_VMEM_READ + writes] += (double)values[3];
        facts->has_flows = true;
    }
}

static int add_op(XPlane *plane, const XStat *stats, const char *name, const char *expression) {
    const char *texts[STAT_COUNT];
    for (XStatKind kind = STAT_CATEGORY; kind <= STAT_SHAPE; kind++)
        texts[kind] = stat_text(plane, stats[kind], &plane->scratch[kind]);
    double flops = xplane_number(stats[STAT_FLOPS]);
    OpFacts facts = {name,
                     expression,
                     texts[STAT_CATEGORY],
                     texts[STAT_SOURCE],
                     texts[STAT_STACK],
                     texts[STAT_SCOPE],
                     texts[STAT_SHAPE],
                     stats[STAT_PROGRAM].value,
                     flops > 0 ? flops : xplane_number(stats[STAT_MODEL_FLOPS]),
                     .bytes = xplane_number(stats[STAT_BYTES])};
    if (stats[STAT_FLOWS].tag)
        add_flows(stats[STAT_FLOWS].bytes, &facts);
    return ops_add(plane->tally, &facts);
}

void xplane_add_event_name(XPlane *plane, WireBytes entry) {
    uint64_t id;
    WireBytes metadata = split_entry(entry, &id), long_name = {0}, short_name = {0};
    XStat stats[STAT_COUNT] = {{0}};
    for (WireField field; wire_next(&metadata, &field);) {
        XStat stat = field.tag == NESTED(5) ? xplane_stat(field.bytes) : (XStat){0};
        int kind = stat.tag ? xplane_stat_kind(plane, stat.id) : -1;
        if (kind >= 0)
            stats[kind] = stat;
        else if (field.tag == NESTED(2))
            long_name = field.bytes;
        else if (field.tag == NESTED(4))
            short_name = field.bytes;
    }
    const char *name = xplane_text(short_name, &plane->name), *expression = xplane_text(long_name, &plane->expression);
    if (!plane_has_room(plane))
        return;
    if (plane->kind == PLANE_HOST) {
        index_put(&plane->meanings, id, host_events_add_name(plane->tally, *expression ? expression : name));
    } else if (text_equal(expression, DROPPED_EVENT)) {
        index_put(&plane->drops, id, 1);
    } else {
        index_put(&plane->meanings, id, add_op(plane, stats, name, expression));
    }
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
