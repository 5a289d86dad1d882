#include "model/family.h"

#include "base/mem.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

const char *const POINT_KINDS[POINT_KIND_COUNT] = {"row",  "gauge",        "counter",   "text",
                                                   "bool", "distribution", "histogram", "summary"};

Family *family_new(const char *name, const char *description) {
    Family *family = mem_alloc(sizeof *family);
    atomic_init(&family->references, 1);
    family->name = text_printable_dup(name);
    family->description = text_printable_dup(description);
    return family;
}

Family *family_retain(Family *family) {
    atomic_fetch_add(&family->references, 1);
    return family;
}

void family_release(Family *family) {
    if (!family || atomic_fetch_sub(&family->references, 1) > 1)
        return;
    for (int i = 0; i < family->point_count; i++)
        point_free(&family->points[i]);
    free(family->points);
    free(family->name);
    free(family->description);
    free(family);
}

static bool same_number(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

// The order of the labels does not matter.
static bool same_labels(const Point *a, const Point *b) {
    if (a->label_count != b->label_count)
        return false;
    for (int i = 0; i < a->label_count; i++)
        if (!text_equal(point_label(b, a->labels[i].key), a->labels[i].value))
            return false;
    return true;
}

static bool same_buckets(const Point *a, const Point *b) {
    if (a->bucket_count != b->bucket_count)
        return false;
    for (int i = 0; i < a->bucket_count; i++)
        if (a->buckets[i].upper != b->buckets[i].upper || a->buckets[i].count != b->buckets[i].count)
            return false;
    return true;
}

static bool same_point(const Point *a, const Point *b) {
    bool same_value = a->kind == b->kind && same_number(a->value, b->value) && same_number(a->count, b->count);
    if (!same_value)
        return false;
    bool same_text = a->text == b->text || text_equal(a->text, b->text);
    return same_text && same_labels(a, b) && same_buckets(a, b);
}

bool family_equal(const Family *a, const Family *b) {
    if (a == b)
        return true;
    if (a->point_count != b->point_count)
        return false;
    for (int i = 0; i < a->point_count; i++)
        if (!same_point(&a->points[i], &b->points[i]))
            return false;
    return true;
}

static bool point_fell(const Point *was, const Point *is) {
    return is->kind == POINT_COUNTER ? is->value < was->value : is->count < was->count;
}

bool family_fell(const Family *earlier, const Family *later) {
    if (earlier == later)
        return false;
    for (int i = 0; i < later->point_count; i++) {
        const Point *is = &later->points[i];
        // Points usually keep their order, which saves a search.
        bool kept_its_place = i < earlier->point_count && same_labels(&earlier->points[i], is);
        const Point *was = kept_its_place ? &earlier->points[i] : family_find_point(earlier, is);
        if (was && point_fell(was, is))
            return true;
    }
    return false;
}

Point *family_add_point(Family *family, PointKind kind) {
    Point *point = APPEND(family->points, family->point_count);
    point->kind = kind;
    point->value = NAN;
    return point;
}

const Point *family_find_point(const Family *family, const Point *like) {
    for (int i = family->point_count - 1; i >= 0; i--)
        if (same_labels(&family->points[i], like))
            return &family->points[i];
    return NULL;
}

void point_add_label(Point *point, const char *key, const char *value) {
    if (point->label_count < FAMILY_LABEL_LIMIT)
        *APPEND(point->labels, point->label_count) =
            (Label){.key = text_printable_dup(key), .value = text_printable_dup(value)};
}

const char *point_label(const Point *point, const char *key) {
    for (int i = 0; i < point->label_count; i++)
        if (text_equal(point->labels[i].key, key))
            return point->labels[i].value;
    return NULL;
}

bool point_has_buckets(const Point *point) {
    return point->kind == POINT_DISTRIBUTION || point->kind == POINT_HISTOGRAM || point->kind == POINT_SUMMARY;
}

void point_free(Point *point) {
    for (int i = 0; i < point->label_count; i++) {
        free(point->labels[i].key);
        free(point->labels[i].value);
    }
    free(point->labels);
    free(point->text);
    free(point->buckets);
    *point = (Point){0};
}

const Series *series_find(const SeriesList *list, const char *name) {
    for (int i = list->count - 1; i >= 0; i--)
        if (text_equal(list->items[i].family->name, name))
            return &list->items[i];
    return NULL;
}

Series *series_put(SeriesList *list, Family *family, int64_t read_ms) {
    Series *slot = (Series *)series_find(list, family->name);
    if (!slot)
        slot = APPEND(list->items, list->count);
    family_release(slot->family);
    *slot = (Series){.family = family, .read_ms = read_ms};
    return slot;
}

void series_copy(SeriesList *to, const SeriesList *from) {
    // Both lists may hold the same family, so the new references are taken before the old ones are dropped.
    for (int i = 0; i < from->count; i++)
        family_retain(from->items[i].family);
    for (int i = 0; i < to->count; i++)
        family_release(to->items[i].family);
    ASSIGN(to->items, to->count, from->items, from->count);
}

void series_clear(SeriesList *list) {
    for (int i = 0; i < list->count; i++)
        family_release(list->items[i].family);
    free(list->items);
    *list = (SeriesList){0};
}

bool family_is_loader(const char *name) {
    return text_starts(name, "grain_python_") || text_starts(name, "jax_orbax_") ||
           text_starts(name, "jax_checkpoint_");
}
