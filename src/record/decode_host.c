#include "decode_host.h"

#include "base/mem.h"
#include "fields.h"

#include <stdlib.h>
#include <string.h>

#define LIST_LIMIT 256
// A log that is read afterwards can give all its events in one sample.
#define EVENT_LIMIT 65536

static int find_figure(const char *key, size_t length) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (*FIGURES[figure].key == *key && strncmp(FIGURES[figure].key, key, length) == 0 &&
            !FIGURES[figure].key[length])
            return figure;
    return -1;
}

static void set_read_time(Host *host, const char *name, size_t length, int64_t at_ms) {
    int figure = find_figure(name, length);
    long source = text_starts(name, "source") ? strtol(name + strlen("source"), NULL, 10) : -1;
    if (figure >= 0)
        host->origins[figure].read_ms = at_ms;
    else if (source >= 0 && source < host->source_count)
        host->sources[source].answered_ms = at_ms;
}

static void set_read_times(Host *host, const char *names, size_t length, int64_t at_ms) {
    for (const char *end = names + length; names < end;) {
        size_t name_length = MIN(strcspn(names, " "), (size_t)(end - names));
        set_read_time(host, names, name_length, at_ms);
        names += name_length + 1;
    }
}

static int64_t time_of_age(const JsonNode *age, int64_t now_ms) {
    double seconds = node_number(age);
    return fabs(seconds) < 1e9 ? now_ms - llround(seconds * 1000) : 0;
}

static void decode_values(Host *host, Figure figure, const JsonNode *numbers, Quality quality) {
    const JsonNode *number = node_first(numbers, NODE_ARRAY);
    for (int i = 0; i < host->device_count; i++, number = node_next(number)) {
        Value value = figure_value(figure, node_number(number));
        if (value.quality || quality == QUALITY_GOOD)
            host->devices[i].figures[figure] = (Value){value.number, value.quality ? quality : QUALITY_UNAVAILABLE};
    }
}

static void decode_point(Family *family, const JsonNode *object) {
    int kind = text_find(POINT_KINDS, POINT_KIND_COUNT, node_text(node_member(object, "kind")));
    Point *point = family_add_point(family, (PointKind)MAX(kind, 0));
    const JsonNode *labels = node_member(object, "labels"), *counts = node_member(object, "counts");
    for (const JsonNode *label = node_first(labels, NODE_OBJECT); label; label = node_next(label))
        point_add_label(point, label->key, node_text(label));
    const char *text = node_text(node_member(object, "text"));
    point->text = text ? text_printable_dup(text) : NULL;
    point->value = node_number(node_member(object, "value"));
    point->count = fmax(node_number(node_member(object, "count")), 0);
    const JsonNode *count = node_first(counts, NODE_ARRAY),
                   *bound = node_first(node_member(object, "bounds"), NODE_ARRAY);
    for (int i = 0; count && i < FAMILY_BUCKET_LIMIT; i++, count = node_next(count), bound = node_next(bound)) {
        double upper = node_number(bound);
        *APPEND(point->buckets, point->bucket_count) =
            (Bucket){isnan(upper) ? INFINITY : upper, fmax(node_number(count), 0)};
    }
}

static void decode_series(Host *host, const JsonNode *list, int64_t now_ms) {
    SeriesList series = {0};
    const JsonNode *entry = node_first(list, NODE_ARRAY);
    for (int i = 0; entry && i < FAMILY_LIST_LIMIT; i++, entry = node_next(entry)) {
        const JsonNode *points = node_member(entry, "points"), *age = node_member(entry, "age_s");
        const char *name = node_text(node_member(entry, "name"));
        const Series *was = series_find(&host->series, name);
        Family *family = was && !points ? family_retain(was->family) : family_new(name, NULL);
        const JsonNode *point = node_first(points, NODE_ARRAY);
        for (int p = 0; point && p < FAMILY_POINT_LIMIT; p++, point = node_next(point))
            if (node_is(point, NODE_OBJECT))
                decode_point(family, point);
        series_put(&series, family, was && !age ? was->read_ms : time_of_age(age, now_ms));
    }
    series_clear(&host->series);
    host->series = series;
}

// Members that are an object with a name for each figure.
static void decode_by_figure(Host *host, const JsonNode *object, int64_t now_ms) {
    for (const JsonNode *value = node_first(object, NODE_OBJECT); value; value = node_next(value)) {
        const char *key = object->key, *name = value->key;
        int figure = find_figure(name, strlen(name));
        if (text_equal(key, "age_s")) {
            set_read_time(host, name, strlen(name), time_of_age(value, now_ms));
        } else if (figure >= 0 && text_equal(key, "stale")) {
            decode_values(host, (Figure)figure, value, QUALITY_STALE);
        } else if (figure >= 0 && text_equal(key, "from")) {
            int kind = text_find(SOURCE_KINDS, SOURCE_KIND_COUNT, node_text(value));
            host->origins[figure].kind = (SourceKind)MAX(kind, 0);
        }
    }
}

// Gives the list's items, which keep what the line does not change.
static void *decode_list(const RecordShape *shape, void *items, int *count, int limit, const JsonNode *list) {
    if (!list)
        return items;
    items = mem_resize_array(items, count, MIN(node_length(list), limit), shape->struct_bytes);
    const JsonNode *item = node_first(list, NODE_ARRAY);
    for (int i = 0; i < *count; i++, item = node_next(item))
        fields_decode_object(shape, (char *)items + (size_t)i * shape->struct_bytes, item);
    return items;
}

static void decode_lists(Host *host, const JsonNode *object) {
    host->devices = decode_list(&DEVICE_SHAPE, host->devices, &host->device_count, HOST_DEVICE_LIMIT,
                                node_member(object, "devices"));
    host->sources =
        decode_list(&SOURCE_SHAPE, host->sources, &host->source_count, LIST_LIMIT, node_member(object, "sources"));
    host->processes = decode_list(&PROCESS_SHAPE, host->processes, &host->process_count, LIST_LIMIT,
                                  node_member(object, "processes"));
    host->jobs = decode_list(&JOB_SHAPE, host->jobs, &host->job_count, LIST_LIMIT, node_member(object, "jobs"));
    host->capacities = decode_list(&CAPACITY_SHAPE, host->capacities, &host->capacity_count, LIST_LIMIT,
                                   node_member(object, "reserves"));
    host->events =
        decode_list(&EVENT_SHAPE, host->events, &host->event_count, EVENT_LIMIT, node_member(object, "events"));
}

static void decode_member(Host *host, const JsonNode *value, int64_t now_ms) {
    const char *key = value->key;
    if (node_is(value, NODE_ARRAY)) {
        int figure = find_figure(key, strlen(key));
        if (figure >= 0)
            decode_values(host, (Figure)figure, value, QUALITY_GOOD);
        else if (text_equal(key, "series"))
            decode_series(host, value, now_ms);
    } else if (text_equal(key, "read")) {
        const char *names = node_text(value);
        if (names)
            set_read_times(host, names, strlen(names), now_ms);
    } else {
        fields_decode(&HOST_SHAPE, host, value);
    }
}

// The order of members means nothing in JSON, so what others build on is taken first.
void decode_host(Host *host, const JsonNode *object, int64_t now_ms) {
    host->unchanged = false;
    decode_lists(host, object);
    for (const JsonNode *member = node_first(object, NODE_OBJECT); member; member = node_next(member))
        decode_member(host, member, now_ms);
    for (const JsonNode *member = node_first(object, NODE_OBJECT); member; member = node_next(member))
        if (member->type == NODE_OBJECT)
            decode_by_figure(host, member, now_ms);
}
