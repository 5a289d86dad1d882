// Prometheus' query API: which queries to make, and how to read their answers.
#pragma once

#include "../tpu/gauges.h"
#include "base/buf.h"
#include "base/error.h"

// An `ask` says what a query is for. It is one of the main figures, or one of these two series of tputop's own.
enum { ASK_FREE = MAIN_FIGURE_COUNT, ASK_INFO };
#define NO_ASK (-1)

// How one kind of exporter names the same figures. The manual calls the series of one dialect a family.
typedef struct {
    const char *prefix, *suffix; // around GKE's name for a figure; NULL for tputop's own series
    const char *matchers;        // that every query has
    const char *host_label;
    const GaugeStyle *style; // NULL for tputop's own series
    Figure last_probe;       // if the queries up to this one show no series, the server has none of the dialect
    bool in_cloud;           // Cloud Monitoring has it
} PromDialect;

// Of two dialects that report one host, the earlier wins.
#define DIALECT_COUNT 7
extern const PromDialect DIALECTS[];

// Whether it is that of `tputop serve`.
static inline bool dialect_is_own(const PromDialect *dialect) {
    return dialect->prefix == NULL;
}

typedef struct {
    int64_t wall_ms;
    double number;
} PromSample;

// One series of an answer.
typedef struct {
    char *host;
    char *instance; // the Compute Engine instance in its device's id, or empty
    char *node;     // its Kubernetes node, or empty
    char *target;   // the address that was scraped, or empty
    bool in_pod;    // `host` and `target` may be those of a Kubernetes pod, and not of its machine
    int ask;
    int64_t id; // of its device
    const Generation *generation;
    bool simulated;
    PromSample *samples; // at least one, with the oldest first
    int sample_count;
} PromSeries;

// The answers to all of one dialect's queries.
typedef struct {
    PromSeries *items;
    int count;
    char warning[180]; // the server's first, which can mean that series are missing
} PromAnswers;

// What a dialect's query number `turn` asks for, or NO_ASK after the last.
int promql_ask(const PromDialect *dialect, int turn);
// Appends the path of a query for the raw samples of the last `span_s`, whose own times show how late they are.
void promql_path(Buf *out, const PromDialect *dialect, int ask, const char *selector, int span_s);
// Adds the series of an answer to `out`. Fails on any other text, with the server's own error if it gives one.
bool promql_read(const char *text, const PromDialect *dialect, int ask, PromAnswers *out, Error *error);
// Sorts the series by host, then by ask, then by device.
void promql_sort(PromAnswers *answers);
void promql_free(PromAnswers *answers);
