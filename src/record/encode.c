// Encodes samples as a recording's lines. A line holds only what changed, and a full line is the change from nothing.
#include "record/codec.h"

#include "base/clock.h"
#include "base/mem.h"
#include "fields.h"

// A stretch is the unit of seeking and of damage. Early ones are short, so damage takes a small share of any file.
#define SHORTEST_STRETCH_MS (5 * SECOND_MS)
#define LONGEST_STRETCH_MS (10 * MINUTE_MS)
#define STRETCH_CHANGE_BYTES (1 << 20)

// A container that is taken back if nothing goes into it.
typedef struct {
    size_t before, inside; // the output's length before and after its opening
} Container;

static Container open_container(Buf *out, const char *key, char bracket) {
    size_t before = out->length;
    json_open(out, key, bracket);
    return (Container){.before = before, .inside = out->length};
}

static void close_container(Buf *out, Container container, char bracket) {
    if (out->length == container.inside)
        buf_truncate(out, container.before);
    else
        json_close(out, bracket);
}

// Writes an object for each item, with the members that changed. A list in which nothing changed is left out.
static void encode_list(Buf *out, const char *key, const RecordShape *shape, const void *before, int before_count,
                        const void *now, int count) {
    Container list = open_container(out, key, '[');
    bool changed = count != before_count;
    for (int i = 0; i < count; i++) {
        size_t offset = (size_t)i * shape->struct_bytes;
        const void *was = i < before_count ? (const char *)before + offset : NULL;
        Container item = open_container(out, NULL, '{');
        fields_encode(shape, was, (const char *)now + offset, out);
        changed |= out->length != item.inside;
        json_close(out, '}');
    }
    json_close(out, ']');
    if (!changed)
        buf_truncate(out, list.before);
}

// Writes a number for each device whose value has that quality, and null for the others.
static void encode_values(Buf *out, const Host *host, Figure figure, Quality quality) {
    json_open(out, FIGURES[figure].key, '[');
    for (int i = 0; i < host->device_count; i++) {
        Value value = host->devices[i].figures[figure];
        json_number(out, NULL, value.quality == quality ? value.number : NAN);
    }
    json_close(out, ']');
}

static void encode_figures(Buf *out, const Host *before, const Host *host) {
    bool with_stale[FIGURE_COUNT];
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        bool changed = false;
        bool stale = false;
        for (int i = 0; i < host->device_count; i++) {
            Value value = host->devices[i].figures[figure];
            Value was = i < before->device_count ? before->devices[i].figures[figure] : (Value){0};
            changed |= !value_same(value, was);
            stale |= value.quality == QUALITY_STALE;
        }
        if (changed)
            encode_values(out, host, figure, QUALITY_GOOD);
        with_stale[figure] = changed && stale;
    }
    Container stale = open_container(out, "stale", '{');
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (with_stale[figure])
            encode_values(out, host, figure, QUALITY_STALE);
    close_container(out, stale, '}');
}

static void encode_origins(Buf *out, const Host *before, const Host *host) {
    Container from = open_container(out, "from", '{');
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (host->origins[figure].kind != before->origins[figure].kind)
            json_text(out, FIGURES[figure].key, SOURCE_KINDS[host->origins[figure].kind]);
    close_container(out, from, '}');
}

static double age_s(int64_t now_ms, int64_t at_ms) {
    return at_ms ? (double)(now_ms - at_ms) / 1000 : NAN;
}

// What was read just now goes in one string, which compresses to almost nothing. Anything older gets its age.
static void encode_age(Buf *out, Buf *read_just_now, const char *name, int64_t read_ms, int64_t now_ms) {
    if (read_ms != now_ms) {
        json_number(out, name, age_s(now_ms, read_ms));
        return;
    }
    if (read_just_now->length)
        buf_char(read_just_now, ' ');
    buf_text(read_just_now, name);
}

// Writes when each figure was read and each source answered, where that has changed.
static void encode_ages(Buf *out, const Host *before, const Host *host, int64_t now_ms) {
    Buf read_just_now = {0};
    Container ages = open_container(out, "age_s", '{');
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        int64_t read_ms = host->origins[figure].read_ms;
        if (read_ms != before->origins[figure].read_ms)
            encode_age(out, &read_just_now, FIGURES[figure].key, read_ms, now_ms);
    }
    for (int i = 0; i < host->source_count; i++) {
        int64_t answered_ms = host->sources[i].answered_ms;
        int64_t was_ms = i < before->source_count ? before->sources[i].answered_ms : 0;
        if (answered_ms != was_ms)
            encode_age(out, &read_just_now, text_short("source%d", i).text, answered_ms, now_ms);
    }
    close_container(out, ages, '}');
    if (read_just_now.length)
        json_text(out, "read", read_just_now.data);
    buf_free(&read_just_now);
}

static void encode_buckets(Buf *out, const Point *point) {
    json_number(out, "count", point->count);
    json_open(out, "bounds", '[');
    for (int i = 0; i < point->bucket_count; i++)
        json_number(out, NULL, point->buckets[i].upper);
    json_close(out, ']');
    json_open(out, "counts", '[');
    for (int i = 0; i < point->bucket_count; i++)
        json_number(out, NULL, point->buckets[i].count);
    json_close(out, ']');
}

static void encode_point(Buf *out, const Point *point) {
    json_open(out, NULL, '{');
    json_text(out, "kind", POINT_KINDS[point->kind]);
    Container labels = open_container(out, "labels", '{');
    for (int i = 0; i < point->label_count; i++)
        json_text(out, point->labels[i].key, point->labels[i].value);
    close_container(out, labels, '}');
    if (!isnan(point->value))
        json_number(out, "value", point->value);
    if (point->text)
        json_text(out, "text", point->text);
    if (point_has_buckets(point))
        encode_buckets(out, point);
    json_close(out, '}');
}

static bool series_changed(const SeriesList *before, const SeriesList *list) {
    if (before->count != list->count)
        return true;
    for (int i = 0; i < list->count; i++)
        if (before->items[i].family != list->items[i].family || before->items[i].read_ms != list->items[i].read_ms)
            return true;
    return false;
}

// If any series changed, all are named, each with its age and its points only where those changed.
static void encode_series(Buf *out, const SeriesList *before, const SeriesList *list, int64_t now_ms) {
    if (!series_changed(before, list))
        return;
    json_open(out, "series", '[');
    for (int i = 0; i < list->count; i++) {
        const Family *family = list->items[i].family;
        const Series *was = series_find(before, family->name);
        json_open(out, NULL, '{');
        json_text(out, "name", family->name);
        if (!was || was->read_ms != list->items[i].read_ms)
            json_number(out, "age_s", age_s(now_ms, list->items[i].read_ms));
        if (!was || !family_equal(was->family, family)) {
            json_open(out, "points", '[');
            for (int p = 0; p < family->point_count; p++)
                encode_point(out, &family->points[p]);
            json_close(out, ']');
        }
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void encode_host(Buf *out, const Host *before, const Host *host, int64_t now_ms) {
    fields_encode(&HOST_SHAPE, before, host, out);
    encode_list(out, "devices", &DEVICE_SHAPE, before->devices, before->device_count, host->devices,
                host->device_count);
    encode_list(out, "sources", &SOURCE_SHAPE, before->sources, before->source_count, host->sources,
                host->source_count);
    encode_figures(out, before, host);
    encode_origins(out, before, host);
    encode_ages(out, before, host, now_ms);
    encode_list(out, "processes", &PROCESS_SHAPE, before->processes, before->process_count, host->processes,
                host->process_count);
    encode_list(out, "jobs", &JOB_SHAPE, before->jobs, before->job_count, host->jobs, host->job_count);
    encode_list(out, "reserves", &CAPACITY_SHAPE, before->capacities, before->capacity_count, host->capacities,
                host->capacity_count);
    encode_list(out, "events", &EVENT_SHAPE, NULL, 0, host->events, host->event_count);
    encode_series(out, &before->series, &host->series, now_ms);
}

// A line of changes lists only the hosts that changed. A full line, for which `before` is NULL, lists them all.
static void encode_hosts(Buf *out, const Sample *before, const Sample *sample) {
    static const Host NOTHING;
    Container hosts = open_container(out, "hosts", '[');
    for (int i = 0; i < sample->host_count; i++) {
        Container host = open_container(out, NULL, '{');
        if (sample->host_count > 1)
            json_number(out, "host", i);
        // The host's number alone is no reason to keep it.
        host.inside = out->length;
        encode_host(out, before ? &before->hosts[i] : &NOTHING, &sample->hosts[i], sample->at_ms);
        if (before)
            close_container(out, host, '}');
        else
            json_close(out, '}');
    }
    close_container(out, hosts, ']');
}

static bool stretch_is_over(const Encoder *encoder, const Sample *sample) {
    const Sample *before = &encoder->before;
    int64_t longest_ms = CLAMP((sample->at_ms - encoder->first_ms) / 4, SHORTEST_STRETCH_MS, LONGEST_STRETCH_MS);
    bool is_too_long = sample->at_ms - encoder->stretch_ms >= longest_ms;
    bool is_too_large = encoder->change_bytes > MAX(STRETCH_CHANGE_BYTES, 2 * encoder->full_bytes);
    bool follows_on =
        sample->host_count == before->host_count && !sample_is_hole(sample->at_ms - before->at_ms, before->interval_ms);
    return is_too_long || is_too_large || !follows_on;
}

bool codec_encode(Encoder *encoder, const Sample *sample, bool force_full, Buf *out) {
    if (force_full || !encoder->first_ms)
        encoder->first_ms = sample->at_ms;
    bool full = sample->at_ms == encoder->first_ms || stretch_is_over(encoder, sample);
    const Sample *before = full ? NULL : &encoder->before;
    size_t start = out->length;
    json_open(out, NULL, '{');
    json_number(out, "time", (double)sample->wall_ms / 1000);
    json_number(out, "mono", (double)(sample->at_ms - CLOCK_ORIGIN_MS) / 1000);
    if (full)
        json_flag(out, "full", true);
    fields_encode(&SAMPLE_SHAPE, before, sample, out);
    encode_hosts(out, before, sample);
    buf_text(out, "}\n");

    sample_copy(&encoder->before, sample);
    size_t line_bytes = out->length - start;
    if (full) {
        encoder->stretch_ms = sample->at_ms;
        encoder->full_bytes = line_bytes;
        encoder->change_bytes = 0;
    } else {
        encoder->change_bytes += line_bytes;
    }
    return full;
}
