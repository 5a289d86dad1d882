// Decodes a recording's lines: tells what kind each is, checks that it follows on from those before and keeps to the
// limits, and applies it to the sample.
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
// A label's size includes the overhead of the two allocations for its texts.
#define LABEL_BYTES (sizeof(Label) + 64)

static size_t family_bytes(const Family *family) {
    size_t bytes = sizeof *family + strlen(family->name);
    for (int p = 0; p < family->point_count; p++) {
        const Point *point = &family->points[p];
        bytes += sizeof *point + (size_t)point->bucket_count * sizeof(Bucket);
        if (point->text)
            bytes += strlen(point->text);
        for (int i = 0; i < point->label_count; i++)
            bytes += LABEL_BYTES + strlen(point->labels[i].key) + strlen(point->labels[i].value);
    }
    return bytes;
}

// The memory that a host's lists take. Its series are slow to add up, so they are counted only when a line has them.
static size_t list_bytes(const Host *host, bool with_series) {
    size_t bytes = (size_t)host->device_count * sizeof(Device) + (size_t)host->source_count * sizeof(Source) +
                   (size_t)host->process_count * sizeof(Process) + (size_t)host->event_count * sizeof(Event) +
                   (size_t)host->capacity_count * (sizeof(Capacity) + sizeof(CapacityTrend));
    for (int i = 0; with_series && i < host->series.count; i++)
        bytes += family_bytes(host->series.items[i].family);
    return bytes;
}

// Keeps the name of a limit that the line went past, and returns false.
static bool past_limit(Decoder *decoded, const char *limit) {
    decoded->limit = limit;
    return false;
}

static bool decode_hosts(Decoder *decoded, const JsonNode *hosts) {
    Sample *sample = &decoded->sample;
    for (const JsonNode *object = node_first(hosts, NODE_ARRAY); object; object = node_next(object)) {
        const JsonNode *number = node_member(object, "host");
        double index = number ? node_number(number) : 0;
        bool is_known_host = index >= 0 && index < sample->host_count;
        if (!node_is(object, NODE_OBJECT) || !is_known_host)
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
static bool follows_on(const Decoder *decoded, int64_t at_ms) {
    int64_t step_ms = at_ms - decoded->splice.last.at_ms;
    int interval_ms = decoded->sample.interval_ms;
    if (!decoded->whole || step_ms <= 0)
        return false;
    if (decoded->after_damage)
        return step_ms < interval_ms + interval_ms / 2;
    return !sample_is_hole(step_ms, interval_ms);
}

// Empties the sample for a full line. Returns false if the line cannot be used.
static bool open_stretch(Decoder *decoded, Stamp stamp, int host_count) {
    if (host_count > HOST_LIMIT) {
        decoded->whole = false;
        return past_limit(decoded, "the limit of 4,096 hosts");
    }
    RunJoiner before = decoded->splice;
    if (!splice_open_stretch(&decoded->splice, stamp))
        return false;
    bool starts_another_run = before.last.at_ms && (before.after_header || stamp.at_ms <= before.last.at_ms);
    if (starts_another_run)
        decoded->new_run = true;
    sample_free(&decoded->sample);
    sample_resize(&decoded->sample, host_count);
    decoded->list_bytes = 0;
    return true;
}

// Readies the sample for a line of changes. Events are the one thing that does not carry over.
static void carry_over_hosts(Sample *sample) {
    for (int i = 0; i < sample->host_count; i++) {
        sample->hosts[i].unchanged = true;
        sample->hosts[i].event_count = 0;
    }
}

// `object` is NULL for a line that holds only its times.
static LineKind decode_sample(Decoder *decoded, Stamp stamp, const JsonNode *object) {
    Sample *sample = &decoded->sample;
    const JsonNode *hosts = node_member(object, "hosts");
    if (stamp.full) {
        if (!open_stretch(decoded, stamp, node_length(hosts)))
            return LINE_DAMAGED;
    } else {
        if (!follows_on(decoded, stamp.at_ms))
            return LINE_DAMAGED;
        carry_over_hosts(sample);
    }
    sample->new_run = decoded->new_run;
    decoded->new_run = false;
    decoded->splice.last.at_ms = stamp.at_ms;
    decoded->splice.last.wall_ms = stamp.wall_ms;
    sample->at_ms = stamp.at_ms + decoded->splice.shift_ms;
    sample->wall_ms = stamp.wall_ms;
    fields_decode_object(&SAMPLE_SHAPE, sample, object);
    sample->interval_ms = CLAMP(sample->interval_ms, 1, CODEC_INTERVAL_LIMIT_MS);
    decoded->whole = decode_hosts(decoded, hosts);
    return decoded->whole ? LINE_SAMPLE : LINE_DAMAGED;
}

static LineKind decode_header(Decoder *decoded, const JsonNode *object) {
    const JsonNode *version = node_member(object, "version");
    decoded->version = node_text(version) ? strtod(node_text(version), NULL) : node_number(version);
    decoded->splice.after_header = true;
    decoded->whole = false;
    return decoded->version >= CODEC_VERSION + 1 ? LINE_NEWER : LINE_HEADER;
}

static LineKind decode_object(Decoder *decoded, const JsonNode *object) {
    if (text_equal(node_text(node_member(object, "format")), "tputop-recording"))
        return decode_header(decoded, object);
    Stamp stamp;
    if (parse_stamp(object, &stamp))
        return decode_sample(decoded, stamp, object);
    if (node_flag(node_member(object, "new_run")))
        decoded->new_run = true;
    bool was_a_sample = node_member(object, "mono") || node_member(object, "time");
    return was_a_sample ? LINE_DAMAGED : LINE_OTHER;
}

static LineKind decode_line(Decoder *decoded, const char *line, size_t length) {
    bool is_blank = strspn(line, " \t\r") == length;
    if (is_blank)
        return LINE_OTHER;
    Stamp stamp;
    if (parse_bare_stamp(line, length, &stamp))
        return decode_sample(decoded, stamp, NULL);
    if (!decoded->tree)
        decoded->tree = mem_alloc(sizeof(JsonTree));
    const JsonNode *object = parse_line(decoded->tree, line, length, &decoded->limit);
    return object ? decode_object(decoded, object) : LINE_DAMAGED;
}

LineKind codec_decode(Decoder *decoded, const char *line, size_t length) {
    size_t mark = text_starts(line, ENCODING_UTF8_MARK) ? strlen(ENCODING_UTF8_MARK) : 0;
    LineKind kind = decode_line(decoded, line + mark, length - mark);
    if (kind == LINE_DAMAGED || kind == LINE_SAMPLE)
        decoded->after_damage = kind == LINE_DAMAGED;
    return kind;
}

void codec_free(Decoder *decoded) {
    if (decoded->tree)
        tree_free(decoded->tree);
    free(decoded->tree);
    sample_free(&decoded->sample);
    *decoded = (Decoder){0};
}
