#include "record/codec.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/mem.h"
#include "decode_host.h"
#include "fields.h"
#include "parse.h"

#include <stdlib.h>
#include <string.h>

// Lines are changes, so small ones can add up to a sample of any size.
#define SAMPLE_LIMIT_BYTES (32 << 20)
// With the two allocations for its texts.
#define LABEL_BYTES (sizeof(Label) + 64)

static size_t family_bytes(const Family *family) {
    size_t bytes = sizeof *family + strlen(family->name);
    for (int p = 0; p < family->point_count; p++) {
        const Point *point = &family->points[p];
        bytes += sizeof *point + (size_t)point->bucket_count * sizeof(Bucket) + (point->text ? strlen(point->text) : 0);
        for (int i = 0; i < point->label_count; i++)
            bytes += LABEL_BYTES + strlen(point->labels[i].key) + strlen(point->labels[i].value);
    }
    return bytes;
}

static size_t list_bytes(const Host *host, bool with_series) {
    size_t bytes = (size_t)host->device_count * sizeof(Device) + (size_t)host->source_count * sizeof(Source) +
                   (size_t)host->process_count * sizeof(Process) + (size_t)host->event_count * sizeof(Event) +
                   (size_t)host->capacity_count * (sizeof(Capacity) + sizeof(CapacityTrend));
    for (int i = 0; with_series && i < host->series.count; i++)
        bytes += family_bytes(host->series.items[i].family);
    return bytes;
}

static bool past_limit(Decoded *decoded, const char *limit) {
    decoded->limit = limit;
    return false;
}

static bool decode_hosts(Decoded *decoded, const JsonNode *hosts) {
    Sample *sample = &decoded->sample;
    for (const JsonNode *object = node_first(hosts, NODE_ARRAY); object; object = node_next(object)) {
        const JsonNode *number = node_member(object, "host");
        double index = number ? node_number(number) : 0;
        if (!node_is(object, NODE_OBJECT) || !(index >= 0 && index < sample->host_count))
            return false;
        if (node_length(node_member(object, "devices")) > HOST_DEVICE_LIMIT)
            return past_limit(decoded, "the limit of 1,024 devices a host");
        Host *host = &sample->hosts[(int)index];
        bool with_series = node_member(object, "series") != NULL;
        decoded->list_bytes -= list_bytes(host, with_series);
        decode_host(host, object, sample->at_ms);
        decoded->list_bytes += list_bytes(host, with_series);
        if (decoded->list_bytes > SAMPLE_LIMIT_BYTES)
            return past_limit(decoded, "the limit of 32 MiB for a sample in memory");
    }
    int devices = 0;
    for (int i = 0; i < sample->host_count; i++)
        devices += sample->hosts[i].device_count;
    return devices <= SAMPLE_DEVICE_LIMIT || past_limit(decoded, "the limit of 65,536 devices");
}

// Changes fit only if no line since the full one was lost, which the step in time shows.
static bool follows_on(const Decoded *decoded, int64_t at_ms) {
    int64_t step_ms = at_ms - decoded->splice.last.at_ms;
    int interval_ms = decoded->sample.interval_ms;
    return decoded->whole && step_ms > 0 &&
           (decoded->after_damage ? step_ms < interval_ms + interval_ms / 2 : !sample_is_hole(step_ms, interval_ms));
}

static bool open_stretch(Decoded *decoded, Stamp stamp, int host_count) {
    if (host_count > HOST_LIMIT)
        return decoded->whole = past_limit(decoded, "the limit of 4,096 hosts");
    Splice before = decoded->splice;
    if (!splice_open_stretch(&decoded->splice, stamp))
        return false;
    decoded->new_run |= before.last.at_ms && (before.after_header || stamp.at_ms <= before.last.at_ms);
    sample_free(&decoded->sample);
    sample_resize(&decoded->sample, host_count);
    decoded->list_bytes = 0;
    return true;
}

static LineKind decode_sample(Decoded *decoded, Stamp stamp, const JsonNode *object) {
    Sample *sample = &decoded->sample;
    const JsonNode *hosts = node_member(object, "hosts");
    if (stamp.full ? !open_stretch(decoded, stamp, node_length(hosts)) : !follows_on(decoded, stamp.at_ms))
        return LINE_DAMAGED;
    for (int i = 0; !stamp.full && i < sample->host_count; i++) {
        sample->hosts[i].unchanged = true;
        sample->hosts[i].event_count = 0;
    }
    sample->new_run = decoded->new_run;
    decoded->new_run = false;
    decoded->splice.last.at_ms = stamp.at_ms;
    sample->at_ms = stamp.at_ms + decoded->splice.shift_ms;
    sample->wall_ms = decoded->splice.last.wall_ms = stamp.wall_ms;
    fields_decode_object(&SAMPLE_SHAPE, sample, object);
    sample->interval_ms = CLAMP(sample->interval_ms, 1, CODEC_INTERVAL_LIMIT_MS);
    decoded->whole = decode_hosts(decoded, hosts);
    return decoded->whole ? LINE_SAMPLE : LINE_DAMAGED;
}

static LineKind decode_object(Decoded *decoded, const JsonNode *object) {
    if (text_equal(node_text(node_member(object, "format")), "tputop-recording")) {
        const JsonNode *version = node_member(object, "version");
        decoded->version = node_text(version) ? strtod(node_text(version), NULL) : node_number(version);
        decoded->splice.after_header = true;
        decoded->whole = false;
        return decoded->version >= CODEC_VERSION + 1 ? LINE_NEWER : LINE_HEADER;
    }
    Stamp stamp;
    if (parse_stamp(object, &stamp))
        return decode_sample(decoded, stamp, object);
    decoded->new_run |= node_flag(node_member(object, "new_run"));
    return node_member(object, "mono") || node_member(object, "time") ? LINE_DAMAGED : LINE_OTHER;
}

static LineKind decode_line(Decoded *decoded, const char *line, size_t length) {
    if (strspn(line, " \t\r") == length)
        return LINE_OTHER;
    Stamp stamp;
    if (parse_bare_stamp(line, length, &stamp))
        return decode_sample(decoded, stamp, NULL);
    if (!decoded->tree)
        decoded->tree = mem_alloc(sizeof(JsonTree));
    const JsonNode *object = parse_line(decoded->tree, line, length, &decoded->limit);
    return object ? decode_object(decoded, object) : LINE_DAMAGED;
}

LineKind codec_decode(Decoded *decoded, const char *line, size_t length) {
    size_t mark = text_starts(line, ENCODING_UTF8_MARK) ? strlen(ENCODING_UTF8_MARK) : 0;
    LineKind kind = decode_line(decoded, line + mark, length - mark);
    if (kind == LINE_DAMAGED || kind == LINE_SAMPLE)
        decoded->after_damage = kind == LINE_DAMAGED;
    return kind;
}

void codec_free(Decoded *decoded) {
    if (decoded->tree)
        tree_free(decoded->tree);
    free(decoded->tree);
    sample_free(&decoded->sample);
    *decoded = (Decoded){0};
}
