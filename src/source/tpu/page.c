#include "page.h"

#include "base/mem.h"
#include "base/text.h"
#include "faults.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:"
#define NAME_LIMIT 200
#define BLANKS " \t"

typedef struct {
    SeriesList *out;
    int64_t read_ms;
    char typed[NAME_LIMIT + 1], helped[NAME_LIMIT + 1], help[256]; // from the latest TYPE and HELP lines
    PointKind type;
} PageParser;

// A sample's line up to its value. The texts lie in the line.
typedef struct {
    char name[NAME_LIMIT + 1];
    Label labels[FAMILY_LABEL_LIMIT + 1]; // one may be a bucket's bound
    int label_count;
} SampleHead;

static char *skip_blanks(char *at) {
    return at + strspn(at, BLANKS);
}

// Undoes the escapes up to `end`, where it ends the text. Returns what follows, or NULL if that never comes.
static char *unescape(char *at, char end) {
    char *to = at;
    for (; *at != end; at++) {
        if (!*at)
            return NULL;
        bool escaped = *at == '\\' && at[1] && strchr("\\\"n", at[1]);
        at += escaped;
        *to++ = (char)(escaped && *at == 'n' ? ' ' : *at);
    }
    *to = '\0';
    return at + 1;
}

// Reads a name, bare or in quotes, and returns what follows it, or NULL. A bare one is not yet ended.
static char *read_name(char *at, char **name, size_t *length) {
    bool quoted = *at == '"';
    *name = at + quoted;
    at = quoted ? unescape(at + 1, '"') : at + strspn(at, NAME_CHARACTERS);
    *length = !at ? 0 : quoted ? strlen(*name) : (size_t)(at - *name);
    return *length && *length <= NAME_LIMIT ? at : NULL;
}

static void read_comment(PageParser *page, char *line) {
    static const char *const types[POINT_KIND_COUNT] = {
        [POINT_COUNTER] = "counter", [POINT_HISTOGRAM] = "histogram", [POINT_SUMMARY] = "summary"};
    line = skip_blanks(line + 1);
    const char *keyword = strsep(&line, BLANKS);
    char *name;
    size_t length;
    line = line ? read_name(skip_blanks(line), &name, &length) : NULL;
    if (!line || !strspn(line, BLANKS))
        return;
    line = skip_blanks(line);
    name[length] = '\0';
    if (text_equal(keyword, "TYPE")) {
        int type = text_find(types, POINT_KIND_COUNT, line);
        TEXT_SET(page->typed, name);
        page->type = type < 0 ? POINT_GAUGE : (PointKind)type;
    } else if (text_equal(keyword, "HELP")) {
        unescape(line, '\0');
        TEXT_SET(page->helped, name);
        TEXT_SET(page->help, line);
    }
}

// Reads from after the opening brace, and returns what follows the closing one, or NULL.
// A metric's name that needs quotes stands among its labels, without a value.
static char *read_labels(char *at, SampleHead *head) {
    while (*(at += strspn(at, BLANKS ",")) != '}') {
        bool quoted = *at == '"';
        char *key;
        size_t length;
        if (!(at = read_name(at, &key, &length)))
            return NULL;
        at = skip_blanks(at);
        if (quoted && !*head->name && *at != '=') {
            TEXT_SET(head->name, key);
            continue;
        }
        if (*at != '=' || *(at = skip_blanks(at + 1)) != '"')
            return NULL;
        key[length] = '\0';
        if (head->label_count < COUNT_OF(head->labels))
            head->labels[head->label_count++] = (Label){key, at + 1};
        if (!(at = unescape(at + 1, '"')))
            return NULL;
    }
    return at + 1;
}

// As Go reads one: NaN and the infinities may be in any case.
static bool read_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end;
}

static Family *family_named(PageParser *page, const char *name) {
    const Series *series = series_find(page->out, name);
    if (series || page->out->count > FAMILY_LIST_LIMIT)
        return series ? series->family : NULL;
    const char *suffix = text_starts(name, page->helped) ? name + strlen(page->helped) : "?";
    Family *family = family_new(name, !*suffix || text_equal(suffix, "_total") ? page->help : NULL);
    series_put(page->out, family, page->read_ms);
    return family;
}

// Until the page ends, `value` holds the sum and a histogram's counts are cumulative.
static void add_part(Point *point, const char *suffix, const char *bound, double number) {
    double upper;
    if (text_equal(suffix, "_sum"))
        point->value = number;
    else if (text_equal(suffix, "_count"))
        point->count = number;
    else if (bound && isfinite(number) && point->bucket_count <= FAMILY_BUCKET_LIMIT && read_number(bound, &upper) &&
             (isfinite(upper) || (upper > 0 && point->kind == POINT_HISTOGRAM)))
        *APPEND(point->buckets, point->bucket_count) =
            point->kind == POINT_SUMMARY ? (Bucket){number, upper} : (Bucket){upper, number};
}

static void add_sample(PageParser *page, const SampleHead *head, double number) {
    static const char *const parts[] = {"", "_sum", "_count", "_bucket"};
    const char *name = head->name, *bound = NULL;
    const char *suffix = text_starts(name, page->typed) ? name + strlen(page->typed) : "?";
    bool part = (page->type == POINT_HISTOGRAM || page->type == POINT_SUMMARY) &&
                text_find(parts, COUNT_OF(parts), suffix) >= 0;
    bool counter =
        text_ends(name, "_total") ? page->type != POINT_GAUGE || *suffix : page->type == POINT_COUNTER && !*suffix;
    Point point = {.kind = part      ? page->type
                           : counter ? POINT_COUNTER
                                     : POINT_GAUGE,
                   .value = NAN,
                   .count = part ? NAN : 0};
    for (const Label *label = head->labels; label < head->labels + head->label_count; label++) {
        if (part && text_equal(label->key, page->type == POINT_HISTOGRAM ? "le" : "quantile"))
            bound = label->value;
        else if (*label->value) // an empty label is the same as none
            point_add_label(&point, label->key, label->value);
    }
    Family *family = family_named(page, part ? page->typed : name);
    Point *kept = family && part ? (Point *)family_find_point(family, &point) : NULL;
    if (family && !kept && family->point_count <= FAMILY_POINT_LIMIT) {
        kept = family_add_point(family, point.kind);
        *kept = point;
    } else {
        point_free(&point);
    }
    if (kept && part)
        add_part(kept, suffix, bound, number);
    else if (kept)
        kept->value = number;
}

static bool is_skipped(const char *name, bool (*wanted)(const char *name)) {
    return *name && ((wanted && !wanted(name)) || text_ends(name, "_created"));
}

static bool read_sample(PageParser *page, char *line, bool (*wanted)(const char *name)) {
    SampleHead head;
    size_t length = strspn(line, NAME_CHARACTERS);
    if (length > NAME_LIMIT || !line[length] || !strchr("{" BLANKS, line[length]))
        return false;
    memcpy(head.name, line, length);
    head.name[length] = '\0';
    head.label_count = 0;
    if (is_skipped(head.name, wanted))
        return true;
    char *rest = skip_blanks(line + length);
    rest = *rest == '{' ? read_labels(rest + 1, &head) : rest;
    rest = rest ? skip_blanks(rest) : NULL;
    double number;
    if (!rest || !*head.name || !read_number(strsep(&rest, BLANKS), &number))
        return false;
    if (length || !is_skipped(head.name, wanted))
        add_sample(page, &head, isfinite(number) ? number : NAN);
    return true;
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
    PageParser page = {.out = out, .read_ms = read_ms, .helped = "?"};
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

const char *page_excess(const SeriesList *page) {
    if (page->count > FAMILY_LIST_LIMIT)
        return FAULT_METRICS;
    for (int i = 0; i < page->count; i++) {
        const Family *family = page->items[i].family;
        if (family->point_count > FAMILY_POINT_LIMIT)
            return FAULT_POINTS;
        for (int p = 0; p < family->point_count; p++)
            if (family->points[p].bucket_count > FAMILY_BUCKET_LIMIT)
                return FAULT_BUCKETS;
    }
    return NULL;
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
