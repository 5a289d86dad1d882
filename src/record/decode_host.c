#include "decode_host.h"

#include "base/mem.h"
#include "fields.h"

#include <stdlib.h>
#include <string.h>

#define LIST_LIMIT 256
// A log that is read afterwards can give all its events in one sample.
#define EVENT_LIMIT 65536
#define AGE_LIMIT_S 1e9

// The figure whose key is the first `length` bytes of a text, or -1. Comparing one letter first saves most calls.
static int find_figure(const char *key, size_t length) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const char *known = FIGURES[figure].key;
        if (*known == *key && strncmp(known, key, length) == 0 && !known[length])
            return figure;
    }
    return -1;
}

// The name is a figure's key, or "source" and a number.
static void set_read_time(Host *host, const char *name, size_t length, int64_t at_ms) {
    int figure = find_figure(name, length);
    if (figure >= 0) {
        host->origins[figure].read_ms = at_ms;
        return;
    }
    long source = text_starts(name, "source") ? strtol(name + strlen("source"), NULL, 10) : -1;
    if (source >= 0 && source < host->source_count)
        host->sources[source].answered_ms = at_ms;
}

// The names are parted by spaces.
static void set_read_times(Host *host, const char *names, int64_t at_ms) {
    while (*names) {
        size_t length = strcspn(names, " ");
        set_read_time(host, names, length, at_ms);
        names += length;
        if (*names)
            names++;
    }
}

// Returns 0, which means never, for an age that is missing or absurd.
static int64_t time_of_age(const JsonNode *age, int64_t now_ms) {
    double seconds = node_number(age);
    return fabs(seconds) < AGE_LIMIT_S ? now_ms - llround(seconds * 1000) : 0;
}

// The array has a number or null for each device. The good values come first and set every device, and the stale ones
// then fill in some of the nulls.
static void decode_values(Host *host, Figure figure, const JsonNode *numbers, Quality quality) {
    const JsonNode *number = node_first(numbers, NODE_ARRAY);
    for (int i = 0; i < host->device_count; i++) {
        Value value = figure_value(figure, node_number(number));
        if (value.quality)
            value.quality = quality;
        if (value.quality || quality == QUALITY_GOOD)
            host->devices[i].figures[figure] = value;
        number = node_next(number);
    }
}

static void decode_buckets(Point *point, const JsonNode *object) {
    const JsonNode *count = node_first(node_member(object, "counts"), NODE_ARRAY);
    const JsonNode *bound = node_first(node_member(object, "bounds"), NODE_ARRAY);
    for (int i = 0; count && i < FAMILY_BUCKET_LIMIT; i++) {
        // JSON has no infinity, so the last bound is written as null.
        double upper = node_number(bound);
        *APPEND(point->buckets, point->bucket_count) =
            (Bucket){.upper = isnan(upper) ? INFINITY : upper, .count = fmax(node_number(count), 0)};
        count = node_next(count);
        bound = node_next(bound);
    }
}

static void decode_point(Family *family, const JsonNode *object) {
    int kind = text_find(POINT_KINDS, POINT_KIND_COUNT, node_text(node_member(object, "kind")));
    Point *point = family_add_point(family, (PointKind)MAX(kind, 0));
    const JsonNode *labels = node_member(object, "labels");
    for (const JsonNode *label = node_first(labels, NODE_OBJECT); label; label = node_next(label))
        point_add_label(point, label->key, node_text(label));
    const char *text = node_text(node_member(object, "text"));
    point->text = text ? text_printable_dup(text) : NULL;
    point->value = node_number(node_member(object, "value"));
    point->count = fmax(node_number(node_member(object, "count")), 0);
    decode_buckets(point, object);
}

static Family *decode_family(const char *name, const JsonNode *points) {
    Family *family = family_new(name, NULL);
    const JsonNode *point = node_first(points, NODE_ARRAY);
    for (int i = 0; point && i < FAMILY_POINT_LIMIT; i++) {
        if (node_is(point, NODE_OBJECT))
            decode_point(family, point);
        point = node_next(point);
    }
    return family;
}

// The list names all of the host's series. An entry leaves out its points or its age if they have not changed.
static void decode_series(Host *host, const JsonNode *list, int64_t now_ms) {
    SeriesList series = {0};
    const JsonNode *entry = node_first(list, NODE_ARRAY);
    for (int i = 0; entry && i < FAMILY_LIST_LIMIT; i++) {
        const char *name = node_text(node_member(entry, "name"));
        const JsonNode *points = node_member(entry, "points");
        const JsonNode *age = node_member(entry, "age_s");
        const Series *was = series_find(&host->series, name);
        Family *family = was && !points ? family_retain(was->family) : decode_family(name, points);
        int64_t read_ms = was && !age ? was->read_ms : time_of_age(age, now_ms);
        series_put(&series, family, read_ms);
        entry = node_next(entry);
    }
    series_clear(&host->series);
    host->series = series;
}

// Takes "age_s", "stale" or "from", each of which is an object whose members are named after figures.
static void decode_by_figure(Host *host, const JsonNode *object, int64_t now_ms) {
    for (const JsonNode *value = node_first(object, NODE_OBJECT); value; value = node_next(value)) {
        const char *name = value->key;
        if (text_equal(object->key, "age_s")) {
            set_read_time(host, name, strlen(name), time_of_age(value, now_ms));
            continue;
        }
        int figure = find_figure(name, strlen(name));
        if (figure < 0)
            continue;
        if (text_equal(object->key, "stale")) {
            decode_values(host, (Figure)figure, value, QUALITY_STALE);
        } else if (text_equal(object->key, "from")) {
            int kind = text_find(SOURCE_KINDS, SOURCE_KIND_COUNT, node_text(value));
            host->origins[figure].kind = (SourceKind)MAX(kind, 0);
        }
    }
}

// Returns the list's items, which may have moved. They keep what the line does not change.
static void *decode_list(const RecordShape *shape, void *items, int *count, int limit, const JsonNode *list) {
    if (!list)
        return items;
    items = mem_resize_array(items, count, MIN(node_length(list), limit), shape->struct_bytes);
    const JsonNode *item = node_first(list, NODE_ARRAY);
    for (int i = 0; i < *count; i++) {
        fields_decode_object(shape, (char *)items + (size_t)i * shape->struct_bytes, item);
        item = node_next(item);
    }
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

// Takes a figure's values, the series, the names of what was read just now, or a plain field.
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
            set_read_times(host, names, now_ms);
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
