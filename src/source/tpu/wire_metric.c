// Reads the runtime's replies about its metrics: one metric, with any kind of value or buckets, or the list of names.
#include "wire.h"

#include "base/mem.h"
#include "telemetry.pb-c.h"

#include <inttypes.h>
#include <stdlib.h>

#define NESTING_LIMIT 4
// A double cannot hold every integer above this, so such a number is also kept as text.
#define EXACT_INTEGER_LIMIT 9e15

// Appends an attribute's value as text.
// NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it
static void spell_value(WireArena *arena, const Pb__AttributeValue *value, Buf *out, int depth) {
    if (value->text) {
        buf_text(out, value->text);
    } else if (value->has_flag) {
        buf_text(out, value->flag ? "true" : "false");
    } else if (value->has_integer) {
        buf_format(out, "%" PRId64, value->integer);
    } else if (value->has_real) {
        buf_format(out, "%.15g", value->real);
    } else if (value->has_blob) {
        wire_hex(out, value->blob);
    } else if (value->has_array && depth < NESTING_LIMIT) {
        const Pb__AttributeArray *array =
            wire_unpack(arena, &pb__attribute_array__descriptor, value->array.data, value->array.len);
        buf_char(out, '[');
        for (size_t i = 0; array && i < array->n_values; i++) {
            buf_text(out, i ? "," : "");
            spell_value(arena, array->values[i], out, depth + 1);
        }
        buf_char(out, ']');
    }
}

// A list's members become labels of their own, under dotted names where lists nest.
// NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it
static void add_attribute(WireArena *arena, Point *point, const Pb__Attribute *attribute, const char *prefix,
                          int depth) {
    const Pb__AttributeValue *value = attribute->value;
    if (!value)
        return;
    const char *dot = *prefix ? "." : "";
    char key[128];
    TEXT_FORMAT(key, "%s%s%s", prefix, dot, attribute->key ? attribute->key : "");
    if (value->has_list && depth < NESTING_LIMIT) {
        const Pb__AttributeList *list =
            wire_unpack(arena, &pb__attribute_list__descriptor, value->list.data, value->list.len);
        for (size_t i = 0; list && i < MIN(list->n_attributes, FAMILY_LABEL_LIMIT); i++)
            add_attribute(arena, point, list->attributes[i], depth ? key : "", depth + 1);
    } else {
        Buf spelled = {0};
        spell_value(arena, value, &spelled, depth);
        point_add_label(point, key, buf_string(&spelled));
        buf_free(&spelled);
    }
}

static void read_gauge(Point *point, const Pb__Gauge *gauge) {
    point->kind = POINT_GAUGE;
    if (gauge->text) {
        point->kind = POINT_TEXT;
        point->text = text_printable_dup(gauge->text);
    } else if (gauge->has_flag) {
        point->kind = POINT_BOOL;
        point->value = gauge->flag ? 1 : 0;
    } else if (gauge->has_real) {
        point->value = gauge->real;
    } else if (gauge->has_integer) {
        point->value = (double)gauge->integer;
        if (fabs(point->value) > EXACT_INTEGER_LIMIT)
            point->text = mem_strdup(text_short("%" PRId64, gauge->integer).text);
    }
}

static void read_counter(Point *point, const Pb__Counter *counter) {
    point->kind = POINT_COUNTER;
    if (counter->has_real) {
        point->value = counter->real;
    } else if (counter->has_integer) {
        point->value = (double)counter->integer;
        if (point->value > EXACT_INTEGER_LIMIT)
            point->text = mem_strdup(text_short("%" PRIu64, counter->integer).text);
    }
}

// Bucket 0 is the underflow. An exponential overflow bucket is taken to be one more step wide, as tpu-info takes it.
static double upper_bound(const Pb__Buckets *buckets, size_t index) {
    if (!buckets)
        return NAN;
    if (buckets->exponential)
        return buckets->exponential->scale * pow(buckets->exponential->growth, (double)index);
    if (buckets->linear) {
        bool is_overflow = buckets->linear->n < 0 || index > (size_t)buckets->linear->n;
        return is_overflow ? INFINITY : buckets->linear->offset + buckets->linear->width * (double)index;
    }
    if (buckets->bounds)
        return index < buckets->bounds->n_bounds ? buckets->bounds->bounds[index] : INFINITY;
    return NAN;
}

static void read_distribution(Point *point, const Pb__Distribution *distribution) {
    point->kind = POINT_DISTRIBUTION;
    point->count = (double)MAX(distribution->count, 0);
    point->value = point->count > 0 ? distribution->mean : NAN;
    double lower = -INFINITY;
    for (size_t i = 0; i < distribution->n_counts; i++) {
        Bucket bucket = {.upper = upper_bound(distribution->buckets, i), .count = (double)distribution->counts[i]};
        bool is_sound = i < FAMILY_BUCKET_LIMIT && bucket.count >= 0 && bucket.upper > lower;
        // Without sound buckets there is still a count and a mean, but no percentile.
        if (!is_sound) {
            point->bucket_count = 0;
            return;
        }
        *APPEND(point->buckets, point->bucket_count) = bucket;
        lower = bucket.upper;
    }
}

// Each of a summary's buckets is a quantile, with its rank in place of a count.
static void read_summary(Point *point, const Pb__Summary *summary) {
    point->kind = POINT_SUMMARY;
    point->count = (double)summary->count;
    point->value = summary->count ? summary->sum / point->count : NAN;
    for (size_t i = 0; i < MIN(summary->n_quantiles, FAMILY_BUCKET_LIMIT); i++) {
        double value = summary->quantiles[i]->value;
        double rank = summary->quantiles[i]->rank;
        if (isfinite(value) && rank >= 0 && rank <= 1)
            *APPEND(point->buckets, point->bucket_count) = (Bucket){.upper = value, .count = rank};
    }
}

static void read_point(WireArena *arena, Family *family, const Pb__Point *message) {
    Point *point = family_add_point(family, POINT_NONE);
    if (message->attribute)
        add_attribute(arena, point, message->attribute, "", 0);
    if (message->gauge)
        read_gauge(point, message->gauge);
    else if (message->counter)
        read_counter(point, message->counter);
    else if (message->distribution)
        read_distribution(point, message->distribution);
    else if (message->summary)
        read_summary(point, message->summary);
    if (!isfinite(point->value))
        point->value = NAN;
}

static Family *read_metric(WireArena *arena, const Pb__Metric *metric, const char *name) {
    Family *family = family_new(name, metric->description);
    for (size_t i = 0; i < MIN(metric->n_points, FAMILY_POINT_LIMIT + 1); i++)
        read_point(arena, family, metric->points[i]);
    return family;
}

Family *wire_read_metric(const Buf *body, const char *name) {
    WireArena arena = {0};
    const Pb__MetricReply *reply = wire_unpack_reply(&arena, &pb__metric_reply__descriptor, body);
    Family *family = NULL;
    if (reply && reply->metric)
        family = read_metric(&arena, reply->metric, name);
    else if (reply && body->length < EMPTY_REPLY_LIMIT_BYTES)
        family = family_new(name, NULL);
    wire_free(&arena);
    return family;
}

static const char *read_names(const Pb__ListReply *reply, SeriesList *out) {
    if (!reply)
        return FAULT_MALFORMED;
    if (reply->n_metrics > FAMILY_LIST_LIMIT)
        return FAULT_METRICS;
    for (size_t i = 0; i < reply->n_metrics; i++) {
        const char *name = reply->metrics[i]->name;
        if (name && !series_find(out, name))
            series_put(out, family_new(name, NULL), 0);
    }
    return NULL;
}

const char *wire_read_names(const Buf *body, SeriesList *out) {
    WireArena arena = {0};
    const char *fault = read_names(wire_unpack_reply(&arena, &pb__list_reply__descriptor, body), out);
    wire_free(&arena);
    return fault;
}
