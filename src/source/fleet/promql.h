// Prometheus' query API: what to ask, and what its answers mean.
#pragma once

#include "../tpu/gauges.h"
#include "base/buf.h"
#include "base/error.h"

// The first of these are the main figures, under their own numbers. The others are tputop's own series.
enum { ASK_FREE = MAIN_FIGURE_COUNT, ASK_INFO, ASK_COUNT };

// One exporter's way to name the same figures. Its series are a family.
typedef struct {
    const char *prefix, *suffix; // around GKE's names; NULL for tputop's own
    const char *matchers;
    const char *host_label;
    const GaugeStyle *style; // NULL for tputop's own
    Figure last_probe;       // if the queries up to this one show no series, the server has none of the dialect
    bool in_cloud;
} PromDialect;

// Of two that report one host, the earlier wins.
#define DIALECT_COUNT 7
extern const PromDialect DIALECTS[];

typedef struct {
    int64_t wall_ms;
    double number;
} PromSample;

// One series of an answer.
typedef struct {
    char *host;
    char *instance;      // the Compute Engine instance in its device's id, or empty
    char *node, *target; // its Kubernetes node and the address that was scraped, or empty
    bool in_pod;         // `host` and `target` may be a pod's, and not its machine's
    int ask;
    int64_t id;
    const Generation *generation;
    bool simulated;
    PromSample *samples; // oldest first, and never none
    int sample_count;
} PromSeries;

typedef struct {
    PromSeries *items;
    int count;
    char warning[180]; // the server's first, which can mean that series are missing
} PromAnswers;

// A dialect's queries in turn. -1 after the last.
int promql_ask(const PromDialect *dialect, int turn);
// Appends the path of a query for the raw samples of the last `span_s`, whose own times show how late they are.
void promql_path(Buf *out, const PromDialect *dialect, int ask, const char *selector, int span_s);
// Adds the series of an answer. False, with its error if it names one, for any other text.
bool promql_read(const char *text, const PromDialect *dialect, int ask, PromAnswers *out, Error *error);
// Puts the series of each host together.
void promql_sort(PromAnswers *answers);
void promql_free(PromAnswers *answers);
