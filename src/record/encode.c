// A line holds only what changed. A full line is the change from nothing.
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
    size_t before, inside;
} Container;

static Container open_container(Buf *out, const char *key, char bracket) {
    size_t before = out->length;
    json_open(out, key, bracket);
    return (Container){before, out->length};
}

static void close_container(Buf *out, Container container, char bracket) {
    if (out->length == container.inside)
        buf_truncate(out, container.before);
    else
        json_close(out, bracket);
}

static void encode_list(Buf *out, const char *key, const RecordShape *shape, const void *before, int before_count,
                        const void *now, int count) {
    Container list = open_container(out, key, '[');
    bool changed = count != before_count;
    for (int i = 0; i < count; i++) {
        size_t at = (size_t)i * shape->struct_bytes, inside = open_container(out, NULL, '{').inside;
        fields_encode(shape, i < before_count ? (const char *)before + at : NULL, (const char *)now + at, out);
        changed |= out->length != inside;
        json_close(out, '}');
    }
    json_close(out, ']');
    if (!changed)
        buf_truncate(out, list.before);
}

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
        bool changed = false, stale = false;
        for (int i = 0; i < host->device_count; i++) {
            Value value = host->devices[i].figures[figure];
            changed |= !value_same(value, i < before->device_count ? before->devices[i].figures[figure] : (Value){0});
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
static void encode_ages(Buf *out, const Host *before, const Host *host, int64_t now_ms) {
    Buf read = {0};
    Container ages = open_container(out, "age_s", '{');
    for (int i = 0; i < FIGURE_COUNT + host->source_count; i++) {
        int source = i - FIGURE_COUNT;
        int64_t is = source < 0 ? host->origins[i].read_ms : host->sources[source].answered_ms;
        int64_t was = source < 0                      ? before->origins[i].read_ms
                      : source < before->source_count ? before->sources[source].answered_ms
                                                      : 0;
        if (is == was)
            continue;
        ShortText numbered = source < 0 ? (ShortText){""} : text_short("source%d", source);
        const char *name = source < 0 ? FIGURES[i].key : numbered.text;
        if (is != now_ms) {
            json_number(out, name, age_s(now_ms, is));
            continue;
        }
        buf_text(&read, read.length ? " " : "");
        buf_text(&read, name);
    }
    close_container(out, ages, '}');
    if (read.length)
        json_text(out, "read", read.data);
    buf_free(&read);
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
    if (point_has_buckets(point)) {
        json_number(out, "count", point->count);
        for (int counts = 0; counts <= 1; counts++) {
            json_open(out, counts ? "counts" : "bounds", '[');
            for (int i = 0; i < point->bucket_count; i++)
                json_number(out, NULL, counts ? point->buckets[i].count : point->buckets[i].upper);
            json_close(out, ']');
        }
    }
    json_close(out, '}');
}

static void encode_series(Buf *out, const SeriesList *before, const SeriesList *list, int64_t now_ms) {
    bool changed = before->count != list->count;
    for (int i = 0; !changed && i < list->count; i++)
        changed =
            before->items[i].family != list->items[i].family || before->items[i].read_ms != list->items[i].read_ms;
    if (!changed)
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
    encode_ages(out, before, host, now_ms);
    encode_list(out, "processes", &PROCESS_SHAPE, before->processes, before->process_count, host->processes,
                host->process_count);
    encode_list(out, "jobs", &JOB_SHAPE, before->jobs, before->job_count, host->jobs, host->job_count);
    encode_list(out, "reserves", &CAPACITY_SHAPE, before->capacities, before->capacity_count, host->capacities,
                host->capacity_count);
    encode_list(out, "events", &EVENT_SHAPE, NULL, 0, host->events, host->event_count);
    encode_series(out, &before->series, &host->series, now_ms);
}

static bool stretch_is_over(const Encoder *encoder, const Sample *sample) {
    int64_t longest_ms = CLAMP((sample->at_ms - encoder->first_ms) / 4, SHORTEST_STRETCH_MS, LONGEST_STRETCH_MS);
    return sample->at_ms - encoder->stretch_ms >= longest_ms || sample->host_count != encoder->before.host_count ||
           sample_is_hole(sample->at_ms - encoder->before.at_ms, encoder->before.interval_ms) ||
           encoder->change_bytes > MAX(STRETCH_CHANGE_BYTES, 2 * encoder->full_bytes);
}

bool codec_encode(Encoder *encoder, const Sample *sample, bool force_full, Buf *out) {
    static const Host nothing;
    if (force_full || !encoder->first_ms)
        encoder->first_ms = sample->at_ms;
    bool full = sample->at_ms == encoder->first_ms || stretch_is_over(encoder, sample);
    size_t start = out->length;
    json_open(out, NULL, '{');
    json_number(out, "time", (double)sample->wall_ms / 1000);
    json_number(out, "mono", (double)(sample->at_ms - CLOCK_ORIGIN_MS) / 1000);
    if (full)
        json_flag(out, "full", true);
    fields_encode(&SAMPLE_SHAPE, full ? NULL : &encoder->before, sample, out);
    Container hosts = open_container(out, "hosts", '[');
    for (int i = 0; i < sample->host_count; i++) {
        Container host = open_container(out, NULL, '{');
        if (sample->host_count > 1)
            json_number(out, "host", i);
        host.inside = full ? 0 : out->length;
        encode_host(out, full ? &nothing : &encoder->before.hosts[i], &sample->hosts[i], sample->at_ms);
        close_container(out, host, '}');
    }
    close_container(out, hosts, ']');
    buf_text(out, "}\n");

    sample_copy(&encoder->before, sample);
    encoder->change_bytes = full ? 0 : encoder->change_bytes + out->length - start;
    if (full) {
        encoder->stretch_ms = sample->at_ms;
        encoder->full_bytes = out->length - start;
    }
    return full;
}
