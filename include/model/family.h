// Raw metrics as a source gave them, with any name, labels and kind of value. As in Prometheus, a family is all that
// has one name, and a point is the value for one set of labels.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FAMILY_POINT_LIMIT 4096
#define FAMILY_LABEL_LIMIT 64
#define FAMILY_BUCKET_LIMIT 1024
#define FAMILY_LIST_LIMIT 2048

typedef struct {
    char *key, *value;
} Label;

// Counts the observations from the bound of the bucket before, or from 0, up to `upper`, which may be infinite.
typedef struct {
    double upper, count;
} Bucket;

typedef enum {
    POINT_NONE, // only its labels say anything
    POINT_GAUGE,
    POINT_COUNTER,
    POINT_TEXT,
    POINT_BOOL,
    POINT_DISTRIBUTION, // libtpu's
    POINT_HISTOGRAM,    // Prometheus'
    POINT_SUMMARY,      // each bucket is a quantile: `count` is its rank from 0 to 1, `upper` its value
    POINT_KIND_COUNT
} PointKind;
extern const char *const POINT_KINDS[POINT_KIND_COUNT];

typedef struct {
    PointKind kind;
    Label *labels;
    int label_count;
    double value; // the mean, for the kinds with buckets; NaN where there is none
    char *text;   // a text's value, or every digit of an integer too long for `value`
    double count;
    Bucket *buckets;
    int bucket_count;
} Point;

// A family never changes once it is shared, so threads and snapshots can share it by counting references.
typedef struct {
    atomic_int references;
    char *name, *description;
    Point *points;
    int point_count;
} Family;

// A family and when it was read.
typedef struct {
    Family *family;
    int64_t read_ms;
    const char *source; // the kind of source, in static memory; NULL in a replay
} Series;

typedef struct {
    Series *items;
    int count;
} SeriesList;

// The runtime's status reply is kept as three families. Each row of the reply is a point, with its fields as labels.
#define FAMILY_CORES "core_state"
#define FAMILY_SEQUENCERS "sequencer_state"
#define FAMILY_QUEUED "queued_programs"

// Makes a family without points. The caller holds its one reference.
Family *family_new(const char *name, const char *description);
Family *family_retain(Family *family);
void family_release(Family *family);
// Whether two families have the same points in the same order. Their names are not compared.
bool family_equal(const Family *a, const Family *b);
// Whether a counter or a distribution's count is lower than in an earlier reading.
bool family_fell(const Family *earlier, const Family *later);
// Whether a family of this name is Grain's or Orbax's.
bool family_is_loader(const char *name);
// Adds a point without a value. Its address holds until the next one is added.
Point *family_add_point(Family *family, PointKind kind);
// The point with the same labels as `like`, or NULL.
const Point *family_find_point(const Family *family, const Point *like);

// Copies the key and the value. A label past FAMILY_LABEL_LIMIT is dropped.
void point_add_label(Point *point, const char *key, const char *value);
// NULL when the point has no such label.
const char *point_label(const Point *point, const char *key);
bool point_has_buckets(const Point *point);
void point_free(Point *point);

// Adds a family to the list, in place of any with the same name. The list takes over the caller's reference.
Series *series_put(SeriesList *list, Family *family, int64_t read_ms);
// The series with this name, or NULL.
const Series *series_find(const SeriesList *list, const char *name);
void series_copy(SeriesList *to, const SeriesList *from);
void series_clear(SeriesList *list);
