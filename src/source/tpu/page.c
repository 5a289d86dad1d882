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
    MetricNameTest *wanted;
    // What the latest TYPE line has said.
    char typed_name[NAME_LIMIT + 1];
    PointKind type;
    // What the latest HELP line has said.
    char helped_name[NAME_LIMIT + 1];
    char help[256];
} PageParser;

// A sample's line up to its value. The labels point into the line.
typedef struct {
    char name[NAME_LIMIT + 1];
    Label labels[FAMILY_LABEL_LIMIT + 1]; // one may be a bucket's bound
    int label_count;
} SampleHead;

static char *skip_blanks(char *at) {
    return at + strspn(at, BLANKS);
}

// Undoes the escapes in place up to the character `end`, and ends the text there. An escaped newline becomes a space.
// Returns what follows `end`, or NULL if that never comes.
static char *unescape(char *at, char end) {
    char *to = at;
    for (; *at != end; at++) {
        if (!*at)
            return NULL;
        char character = *at;
        bool is_escape = character == '\\' && at[1] && strchr("\\\"n", at[1]);
        if (is_escape) {
            at++;
            character = (char)(*at == 'n' ? ' ' : *at);
        }
        *to++ = character;
    }
    *to = '\0';
    return at + 1;
}

// Reads a name, bare or in quotes, and returns what follows it, or NULL. The caller ends a bare name with a NUL, once
// it has looked at the character that follows.
static char *read_name(char *at, char **name, size_t *length) {
    char *rest;
    if (*at == '"') {
        *name = at + 1;
        rest = unescape(*name, '"');
        *length = rest ? strlen(*name) : 0;
    } else {
        *name = at;
        *length = strspn(at, NAME_CHARACTERS);
        rest = at + *length;
    }
    return *length > 0 && *length <= NAME_LIMIT ? rest : NULL;
}

// Takes in "# TYPE NAME KIND" or "# HELP NAME TEXT", and ignores any other comment.
static void read_comment(PageParser *parser, char *line) {
    static const char *const TYPES[POINT_KIND_COUNT] = {
        [POINT_COUNTER] = "counter", [POINT_HISTOGRAM] = "histogram", [POINT_SUMMARY] = "summary"};
    char *rest = skip_blanks(line + 1);
    const char *keyword = strsep(&rest, BLANKS);
    if (!rest)
        return;
    char *name;
    size_t length;
    rest = read_name(skip_blanks(rest), &name, &length);
    if (!rest || !strspn(rest, BLANKS))
        return;
    rest = skip_blanks(rest);
    name[length] = '\0';
    if (text_equal(keyword, "TYPE")) {
        int type = text_find(TYPES, POINT_KIND_COUNT, rest);
        TEXT_SET(parser->typed_name, name);
        parser->type = type < 0 ? POINT_GAUGE : (PointKind)type;
    } else if (text_equal(keyword, "HELP")) {
        unescape(rest, '\0');
        TEXT_SET(parser->helped_name, name);
        TEXT_SET(parser->help, rest);
    }
}

// Reads one KEY="VALUE", and returns what follows it, or NULL. A metric's name that needs quotes stands among its
// labels, without a value.
static char *read_label(char *at, SampleHead *head) {
    bool is_quoted = *at == '"';
    char *key;
    size_t key_length;
    at = read_name(at, &key, &key_length);
    if (!at)
        return NULL;
    at = skip_blanks(at);
    if (*at != '=') {
        if (!is_quoted || *head->name)
            return NULL;
        TEXT_SET(head->name, key);
        return at;
    }
    at = skip_blanks(at + 1);
    if (*at != '"')
        return NULL;
    key[key_length] = '\0';
    char *value = at + 1;
    if (head->label_count < COUNT_OF(head->labels))
        head->labels[head->label_count++] = (Label){.key = key, .value = value};
    return unescape(value, '"');
}

// Reads from after the opening brace, and returns what follows the closing one, or NULL.
static char *read_labels(char *at, SampleHead *head) {
    while (at) {
        at += strspn(at, BLANKS ",");
        if (*at == '}')
            return at + 1;
        at = read_label(at, head);
    }
    return NULL;
}

// This reads a number as Go does, so NaN and the infinities may be in upper or lower case.
static bool read_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end;
}

// What follows the prefix in the name, or NULL if the name does not begin with it.
static const char *suffix_after(const char *name, const char *prefix) {
    return text_starts(name, prefix) ? name + strlen(prefix) : NULL;
}

// Finds the family or adds it. Returns NULL once the page is past the limit of families.
static Family *family_named(PageParser *parser, const char *name) {
    const Series *series = series_find(parser->out, name);
    if (series)
        return series->family;
    if (parser->out->count > FAMILY_LIST_LIMIT)
        return NULL;
    const char *suffix = suffix_after(name, parser->helped_name);
    bool has_help = suffix && (!*suffix || text_equal(suffix, "_total"));
    Family *family = family_new(name, has_help ? parser->help : NULL);
    series_put(parser->out, family, parser->read_ms);
    return family;
}

// Moves the point into the family, which may be NULL, and returns it there. If there is no room, it frees the point and
// returns NULL.
static Point *keep_point(Family *family, Point *point) {
    if (!family || family->point_count > FAMILY_POINT_LIMIT) {
        point_free(point);
        return NULL;
    }
    Point *kept = family_add_point(family, point->kind);
    *kept = *point;
    return kept;
}

// An empty label is the same as none.
static void add_label(Point *point, const Label *label) {
    if (*label->value)
        point_add_label(point, label->key, label->value);
}

// `bound` is the text of a histogram's `le` or of a summary's `quantile`.
static void add_bucket(Point *point, const char *bound, double number) {
    double upper;
    if (!isfinite(number) || point->bucket_count > FAMILY_BUCKET_LIMIT || !read_number(bound, &upper))
        return;
    bool is_overflow_bucket = point->kind == POINT_HISTOGRAM && upper == INFINITY;
    if (!isfinite(upper) && !is_overflow_bucket)
        return;
    // Each of a summary's buckets is a quantile, with its rank in place of a count.
    if (point->kind == POINT_SUMMARY)
        *APPEND(point->buckets, point->bucket_count) = (Bucket){.upper = number, .count = upper};
    else
        *APPEND(point->buckets, point->bucket_count) = (Bucket){.upper = upper, .count = number};
}

// Adds one line of a histogram or a summary to the point that has its labels. Until the page ends, that point's `value`
// holds the sum, and a histogram's counts are cumulative.
static void add_distribution_part(PageParser *parser, const SampleHead *head, const char *suffix, double number) {
    const char *bound_key = parser->type == POINT_HISTOGRAM ? "le" : "quantile";
    const char *bound = NULL;
    Point labelled = {.kind = parser->type, .value = NAN, .count = NAN};
    for (int i = 0; i < head->label_count; i++) {
        if (text_equal(head->labels[i].key, bound_key))
            bound = head->labels[i].value;
        else
            add_label(&labelled, &head->labels[i]);
    }
    Family *family = family_named(parser, parser->typed_name);
    Point *point = family ? (Point *)family_find_point(family, &labelled) : NULL;
    if (point)
        point_free(&labelled);
    else
        point = keep_point(family, &labelled);
    if (!point)
        return;
    if (text_equal(suffix, "_sum"))
        point->value = number;
    else if (text_equal(suffix, "_count"))
        point->count = number;
    else if (bound)
        add_bucket(point, bound, number);
}

static bool is_distribution_part(const PageParser *parser, const char *suffix) {
    static const char *const PARTS[] = {"", "_sum", "_count", "_bucket"};
    bool is_distribution = parser->type == POINT_HISTOGRAM || parser->type == POINT_SUMMARY;
    return is_distribution && suffix && text_find(PARTS, COUNT_OF(PARTS), suffix) >= 0;
}

// A name that ends in _total is a counter's, unless its own TYPE line says that it is a gauge.
static PointKind plain_kind(const PageParser *parser, const char *name, bool has_own_type) {
    if (has_own_type && (parser->type == POINT_COUNTER || parser->type == POINT_GAUGE))
        return parser->type;
    return text_ends(name, "_total") ? POINT_COUNTER : POINT_GAUGE;
}

static void add_sample(PageParser *parser, const SampleHead *head, double number) {
    const char *suffix = suffix_after(head->name, parser->typed_name);
    if (is_distribution_part(parser, suffix)) {
        add_distribution_part(parser, head, suffix, number);
        return;
    }
    bool has_own_type = suffix && !*suffix;
    Point point = {.kind = plain_kind(parser, head->name, has_own_type), .value = number};
    for (int i = 0; i < head->label_count; i++)
        add_label(&point, &head->labels[i]);
    keep_point(family_named(parser, head->name), &point);
}

static bool is_skipped(const PageParser *parser, const char *name) {
    bool is_unwanted = parser->wanted && !parser->wanted(name);
    return is_unwanted || text_ends(name, "_created");
}

// Reads NAME{LABELS} VALUE. Returns false if the line is malformed.
static bool read_sample(PageParser *parser, char *line) {
    size_t length = strspn(line, NAME_CHARACTERS);
    if (length > NAME_LIMIT || !line[length] || !strchr("{" BLANKS, line[length]))
        return false;
    SampleHead head;
    memcpy(head.name, line, length);
    head.name[length] = '\0';
    head.label_count = 0;
    // Most lines of a large page are not wanted, so a bare name is tested before its labels are parsed.
    bool has_bare_name = length > 0;
    if (has_bare_name && is_skipped(parser, head.name))
        return true;
    char *rest = skip_blanks(line + length);
    if (*rest == '{')
        rest = read_labels(rest + 1, &head);
    if (!rest || !*head.name)
        return false;
    rest = skip_blanks(rest);
    double number;
    if (!read_number(strsep(&rest, BLANKS), &number))
        return false;
    if (has_bare_name || !is_skipped(parser, head.name))
        add_sample(parser, &head, isfinite(number) ? number : NAN);
    return true;
}

static int compare_bounds(const void *left, const void *right) {
    const Bucket *a = left;
    const Bucket *b = right;
    if (a->upper == b->upper)
        return 0;
    return a->upper < b->upper ? -1 : 1;
}

// Turns cumulative counts into each bucket's own. The buckets are dropped if a count would be negative.
static void finish_histogram(Point *point) {
    qsort(point->buckets, (size_t)point->bucket_count, sizeof(Bucket), compare_bounds);
    if (isnan(point->count))
        point->count = point->buckets[point->bucket_count - 1].count;
    bool is_sound = point->buckets[0].count >= 0;
    for (int i = point->bucket_count - 1; i > 0; i--) {
        point->buckets[i].count -= point->buckets[i - 1].count;
        is_sound &= point->buckets[i].count >= 0;
    }
    if (!is_sound)
        point->bucket_count = 0;
}

// Turns the sum into a mean. Without a count there is only the sum, and the point becomes a counter.
static void finish_distribution(Point *point) {
    if (point->kind == POINT_HISTOGRAM && point->bucket_count)
        finish_histogram(point);
    if (point->count >= 0) {
        point->value = point->count > 0 ? point->value / point->count : NAN;
    } else {
        point->kind = POINT_COUNTER;
        point->count = 0;
        point->bucket_count = 0;
    }
}

static void finish_family(Family *family) {
    for (int i = 0; i < family->point_count; i++)
        if (point_has_buckets(&family->points[i]))
            finish_distribution(&family->points[i]);
}

bool page_read(char *text, MetricNameTest *wanted, int64_t read_ms, SeriesList *out) {
    // No bare name begins with "?", so none has help before the first HELP line.
    PageParser parser = {.out = out, .read_ms = read_ms, .wanted = wanted, .helped_name = "?"};
    bool any_sound = false;
    bool any_malformed = false;
    while (text) {
        char *line = text_trim(strsep(&text, "\n"));
        if (!*line)
            continue;
        if (*line == '#')
            read_comment(&parser, line);
        else if (read_sample(&parser, line))
            any_sound = true;
        else
            any_malformed = true;
    }
    for (int i = 0; i < out->count; i++)
        finish_family(out->items[i].family);
    return any_sound || !any_malformed;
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

// A page without TYPE lines has a histogram's `_sum` and `_count` as families of their own, so those are tried first.
static double sum_points(const SeriesList *page, const char *name, const char *suffix, bool sums_counts) {
    char suffixed[NAME_LIMIT];
    TEXT_FORMAT(suffixed, "%s%s", name, suffix);
    const Series *series = series_find(page, suffixed);
    if (!series)
        series = series_find(page, name);
    if (!series || !series->family->point_count)
        return NAN;
    double total = 0;
    for (int i = 0; i < series->family->point_count; i++) {
        const Point *point = &series->family->points[i];
        if (!point_has_buckets(point))
            total += point->value;
        else if (point->count > 0)
            total += sums_counts ? point->count : point->value * point->count;
    }
    return total;
}

double page_total(const SeriesList *page, const char *name) {
    return sum_points(page, name, "_sum", false);
}

double page_count(const SeriesList *page, const char *name) {
    return sum_points(page, name, "_count", true);
}
