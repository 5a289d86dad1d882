#include "page.h"

#include "base/mem.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:"
#define NAME_LIMIT 200

typedef struct {
    SeriesList *out;
    int64_t read_ms;
    char typed[NAME_LIMIT + 1], helped[NAME_LIMIT + 1], help[256]; // from the latest TYPE and HELP lines
    PointKind type;
} Page;

static void read_comment(Page *page, char *line) {
    static const char *const types[POINT_KIND_COUNT] = {
        [POINT_COUNTER] = "counter", [POINT_HISTOGRAM] = "histogram", [POINT_SUMMARY] = "summary"};
    line = text_trim(line + 1);
    const char *keyword = strsep(&line, " "), *name = line ? strsep(&line, " ") : NULL;
    if (line && text_equal(keyword, "TYPE")) {
        int type = text_find(types, POINT_KIND_COUNT, line);
        TEXT_SET(page->typed, name);
        page->type = type < 0 ? POINT_GAUGE : (PointKind)type;
    } else if (line && text_equal(keyword, "HELP")) {
        TEXT_SET(page->helped, name);
        TEXT_SET(page->help, line);
    }
}

// Reads from after the opening brace, and returns what follows the closing one, or NULL.
// The bucket's bound or the quantile is no label of the point, so it goes to `bound`.
static char *read_labels(char *at, Point *point, const char **bound) {
    while (*(at += strspn(at, " ,")) != '}') {
        char *key = at, *key_end = at += strspn(at, NAME_CHARACTERS);
        at += strspn(at, " ");
        if (key == key_end || *at++ != '=' || *(at += strspn(at, " ")) != '"')
            return NULL;
        *key_end = '\0';
        char *value = ++at, *to = value;
        for (; *at != '"'; at++) {
            bool escaped = *at == '\\';
            at += escaped;
            if (!*at)
                return NULL;
            *to++ = (char)(escaped && *at == 'n' ? ' ' : *at);
        }
        *to = '\0';
        at++;
        if (bound && (text_equal(key, "le") || text_equal(key, "quantile")))
            *bound = value;
        else
            point_add_label(point, key, value);
    }
    return at + 1;
}

static Family *family_named(Page *page, const char *name) {
    const Series *series = series_find(page->out, name);
    if (series || page->out->count == FAMILY_LIST_LIMIT)
        return series ? series->family : NULL;
    Family *family = family_new(name, text_starts(name, page->helped) ? page->help : NULL);
    series_put(page->out, family, page->read_ms);
    return family;
}

// Until the page ends, `value` holds the sum and a histogram's counts are cumulative.
static void add_part(Point *point, const char *suffix, const char *bound, double number) {
    double upper = INFINITY;
    if (text_equal(suffix, "_sum"))
        point->value = number;
    else if (text_equal(suffix, "_count"))
        point->count = number;
    else if (bound && isfinite(number) && point->bucket_count < FAMILY_BUCKET_LIMIT &&
             (text_to_number(bound, &upper) || text_equal(bound, "+Inf")))
        *APPEND(point->buckets, point->bucket_count) =
            point->kind == POINT_SUMMARY ? (Bucket){number, upper}
                                         : (Bucket){text_equal(bound, "+Inf") ? INFINITY : upper, number};
}

static bool read_sample(Page *page, char *line, bool (*wanted)(const char *name)) {
    static const char *const parts[] = {"", "_sum", "_count", "_bucket"};
    size_t length = strspn(line, NAME_CHARACTERS);
    if (!length || length > NAME_LIMIT || !line[length] || !strchr("{ \t", line[length]))
        return false;
    char name[NAME_LIMIT + 1];
    memcpy(name, line, length);
    name[length] = '\0';
    if ((wanted && !wanted(name)) || text_ends(name, "_created"))
        return true;
    const char *suffix = text_starts(name, page->typed) ? name + strlen(page->typed) : "?", *bound = NULL;
    bool part = (page->type == POINT_HISTOGRAM || page->type == POINT_SUMMARY) &&
                text_find(parts, COUNT_OF(parts), suffix) >= 0;
    bool counter =
        text_ends(name, "_total") ? page->type != POINT_GAUGE || *suffix : page->type == POINT_COUNTER && !*suffix;
    Point point = {.kind = part      ? page->type
                           : counter ? POINT_COUNTER
                                     : POINT_GAUGE,
                   .value = NAN,
                   .count = part ? NAN : 0};
    char *rest = line + length + strspn(line + length, " \t");
    rest = *rest == '{' ? read_labels(rest + 1, &point, part ? &bound : NULL) : rest;
    rest = rest ? text_trim(rest) : NULL;
    const char *spelled = rest ? strsep(&rest, " \t") : "";
    double number;
    bool finite = text_to_number(spelled, &number),
         sound = finite || text_equal(spelled, "NaN") || text_ends(spelled, "Inf");
    Family *family = sound ? family_named(page, part ? page->typed : name) : NULL;
    Point *kept = family && part ? (Point *)family_find_point(family, &point) : NULL;
    if (family && !kept && family->point_count < FAMILY_POINT_LIMIT) {
        kept = family_add_point(family, point.kind);
        *kept = point;
    } else {
        point_free(&point);
    }
    if (kept && part)
        add_part(kept, suffix, bound, finite ? number : NAN);
    else if (kept && finite)
        kept->value = number;
    return sound;
}

static int by_bound(const void *left, const void *right) {
    const Bucket *a = left, *b = right;
    return (a->upper > b->upper) - (a->upper < b->upper);
}

static void finish_point(Point *point) {
    if (point->kind == POINT_HISTOGRAM && point->bucket_count) {
        qsort(point->buckets, (size_t)point->bucket_count, sizeof(Bucket), by_bound);
        if (isnan(point->count))
            point->count = point->buckets[point->bucket_count - 1].count;
        bool sound = point->buckets->count >= 0;
        for (int i = point->bucket_count - 1; i > 0; i--)
            sound &= (point->buckets[i].count -= point->buckets[i - 1].count) >= 0;
        point->bucket_count *= sound;
    }
    if (!(point->count >= 0)) {
        point->kind = POINT_COUNTER;
        point->count = point->bucket_count = 0;
    } else {
        point->value = point->count > 0 ? point->value / point->count : NAN;
    }
}

bool page_read(char *text, bool (*wanted)(const char *name), int64_t read_ms, SeriesList *out) {
    Page page = {.out = out, .read_ms = read_ms, .helped = "?"};
    long sound = 0, malformed = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        line = text_trim(line);
        if (*line == '#')
            read_comment(&page, line);
        else if (*line)
            ++*(read_sample(&page, line, wanted) ? &sound : &malformed);
    }
    for (int i = 0; i < out->count; i++)
        for (int p = 0; p < out->items[i].family->point_count; p++)
            if (point_has_buckets(&out->items[i].family->points[p]))
                finish_point(&out->items[i].family->points[p]);
    return sound || !malformed;
}

static double sum_points(const SeriesList *page, const char *name, const char *suffix, bool counts) {
    char suffixed[NAME_LIMIT];
    TEXT_FORMAT(suffixed, "%s%s", name, suffix);
    const Series *series = series_find(page, suffixed);
    series = series ? series : series_find(page, name);
    double total = series && series->family->point_count ? 0 : NAN;
    for (int i = 0; series && i < series->family->point_count; i++) {
        const Point *point = &series->family->points[i];
        if (!point_has_buckets(point))
            total += point->value;
        else if (point->count > 0)
            total += counts ? point->count : point->value * point->count;
    }
    return total;
}

double page_total(const SeriesList *page, const char *name) {
    return sum_points(page, name, "_sum", false);
}

double page_count(const SeriesList *page, const char *name) {
    return sum_points(page, name, "_count", true);
}
