#include "runtime_metrics.h"

#include "base/mem.h"
#include "model/distribution.h"

#include <stdlib.h>
#include <string.h>

// Uptime is in whole seconds, and is read a little after it was true.
#define UPTIME_SLACK_MS (5 * SECOND_MS)

static bool device_id(const Point *point, int64_t *id) {
    const char *label = point_label(point, "device-id");
    return text_to_integer(label ? label : point_label(point, "device_ordinal"), id);
}

// The HLO metrics have a point for each type of core, and a device's figures are its TensorCore's.
static bool of_sparse_core(const Point *point) {
    const char *type = point_label(point, "core_type");
    return type && strcasestr(type, "sparse");
}

static double point_number(const Point *point, Figure figure) {
    if (figure == FIGURE_HLO_COUNT)
        return point->kind == POINT_DISTRIBUTION ? point->count : NAN;
    if (figure == FIGURE_HLO_MEAN)
        return distribution_mean(point);
    if (figure > FIGURE_HLO_MEAN)
        return distribution_percentile(point, RUNTIME_PERCENTILES[figure - FIGURE_HLO_P50].rank);
    return point->kind == POINT_GAUGE || point->kind == POINT_COUNTER ? point->value : NAN;
}

// Two points with one id, a 7x chip's, can change places. Each stays with the reading that it is nearer to.
static void keep_twins_in_place(ReadingList *list, const ReadingList *before) {
    for (int i = 0; list->count == before->count && i + 1 < list->count; i++) {
        Reading *is = &list->items[i];
        const Reading *was = &before->items[i];
        double kept = fabs(is[0].number - was[0].number) + fabs(is[1].number - was[1].number);
        double swapped = fabs(is[1].number - was[0].number) + fabs(is[0].number - was[1].number);
        if (is[0].id == is[1].id && swapped < kept / 2) {
            Reading first = is[0];
            is[0] = is[1];
            is[1] = first;
        }
    }
}

static bool take_list(Runtime *runtime, Figure figure, const Family *family) {
    ReadingList *list = &runtime->readings.figures[figure], before = *list;
    *list = (ReadingList){.read_ms = runtime->polling->tick_ms};
    for (int i = 0; family && i < family->point_count; i++) {
        int64_t id;
        if (device_id(&family->points[i], &id) && !of_sparse_core(&family->points[i]))
            readings_add(list, id, point_number(&family->points[i], figure));
    }
    keep_twins_in_place(list, &before);
    bool changed = list->count != before.count;
    for (int i = 0; !changed && i < list->count; i++)
        changed = fabs(list->items[i].number - before.items[i].number) > 0;
    free(before.items);
    return changed;
}

static bool take_figure(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    return take_list(runtime, (Figure)query->slot, family);
}

static bool take_timing(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    for (int figure = query->slot; figure <= FIGURE_HLO_P999; figure++)
        take_list(runtime, (Figure)figure, family);
    return false;
}

bool runtime_query_is_by_device(const RuntimeQuery *query) {
    return query->take == take_figure || query->take == take_timing;
}

static bool take_uptime(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    (void)query;
    const Point *point = family && family->point_count ? family->points : NULL;
    if (!point || !(point->value >= 0 && point->value < 1e9))
        return false;
    int64_t started_ms = clock_steady_ms() - (int64_t)(point->value * 1000);
    // Only an uptime that has fallen is a restart: one that lags behind the clock is merely refreshed seldom.
    if (runtime->started_ms && point->value < runtime->uptime_s && started_ms > runtime->started_ms + UPTIME_SLACK_MS)
        runtime_forget_job(runtime);
    runtime->uptime_s = point->value;
    if (!runtime->started_ms)
        runtime->started_ms = started_ms ? started_ms : -1;
    TEXT_SET(runtime->framework, point_label(point, "ml_framework_name"));
    TEXT_SET(runtime->framework_version, point_label(point, "ml_framework_version"));
    return false;
}

static bool take_error(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    static const char *const keys[] = {"error_type", "type", "error_message"};
    char *error = runtime->errors[query->slot];
    *error = '\0';
    for (int i = 0; family && i < family->point_count && !*error; i++) {
        if (!(fabs(family->points[i].value) > 0))
            continue;
        text_copy(error, sizeof *runtime->errors, query->slot ? "a multislice error" : "a slice error");
        for (int k = 0; k < COUNT_OF(keys); k++) {
            const char *label = point_label(&family->points[i], keys[k]);
            if (label && *label)
                text_append(error, sizeof *runtime->errors, ": %s", label);
        }
    }
    return false;
}

const char *runtime_error(const Runtime *runtime) {
    return runtime->errors[!*runtime->errors[0]];
}

static bool take_series(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    series_put(&runtime->series, family ? family_retain(family) : family_new(query->name, NULL),
               runtime->polling->tick_ms);
    return false;
}

#define NETWORK(name)                                                                                                  \
    { "megascale." name ".cumulative.distribution", take_series, 0, 0, 0, WANT_NETWORK }

const RuntimeQuery RUNTIME_QUERIES[] = {
    [QUERY_DUTY] = {"tpu.runtime.tensorcore.dutycycle.percent", take_figure, FIGURE_DUTY, 5, 5, 0},
    [QUERY_HBM_USED] = {"tpu.runtime.hbm.memory.usage.bytes", take_figure, FIGURE_HBM_USED, 5, 5, 0},
    [QUERY_HBM_TOTAL] = {"tpu.runtime.hbm.memory.total.bytes", take_figure, FIGURE_HBM_TOTAL, 300, 600, 0},
    [QUERY_UPTIME] = {"tpu.runtime.uptime.seconds.gauge", take_uptime, 0, 30, 60, 0},
    [QUERY_STATUS] = {NULL, NULL, 0, 0, 0, WANT_CORES},
    [QUERY_LIST] = {NULL, NULL, 0, 0, 0, 0},
    {"tpu.runtime.hbm.utilization.percent", take_figure, FIGURE_BANDWIDTH, 5, 0, WANT_DEVICE},
    {"slice.error.detected.gauge", take_error, 0, 15, 60, 0},
    {"megascale.error.detected.gauge", take_error, 1, 15, 60, 0},
    {"hlo.queue.size.gauge", take_figure, FIGURE_HLO_QUEUE, 30, 0, WANT_DEVICE},
    {"hlo.execution.timing.distribution.microseconds", take_timing, FIGURE_HLO_COUNT, 30, 0, WANT_DEVICE},
    {"tpu.runtime.tensorcore.idle_duration.seconds", take_figure, FIGURE_IDLE_DURATION, 0, 0, WANT_DEVICE},
    NETWORK("dcn_transfer_latencies.microsecond"),
    NETWORK("dcn_inbound_transfer_latencies.microsecond"),
    NETWORK("host_to_device_transfer_latencies.microsecond"),
    NETWORK("device_to_host_transfer_latencies.microsecond"),
    NETWORK("collective_end_to_end_latencies.microsecond"),
    NETWORK("mxla_compute_latencies.microsecond"),
    NETWORK("grpc_tcp_min_rtt.microsecond"),
    NETWORK("grpc_tcp_delivery_rate.Mbps"),
};
const int RUNTIME_QUERY_COUNT = COUNT_OF(RUNTIME_QUERIES);
_Static_assert(COUNT_OF(RUNTIME_QUERIES) <= RUNTIME_QUERY_LIMIT, "a Runtime has no room for its queries");

void runtime_forget_job(Runtime *runtime) {
    runtime->jobs++;
    runtime->started_ms = runtime->confirmed_ms = 0;
    runtime->working_ms = runtime->polling->tick_ms;
    *runtime->framework = *runtime->framework_version = '\0';
    // Duty and HBM are read first in every round, so they are the new job's already.
    for (Figure figure = FIGURE_IDLE_DURATION; figure < FIGURE_COUNT; figure++)
        runtime->readings.figures[figure].count = 0;
    series_clear(&runtime->series);
    memset(runtime->errors, 0, sizeof runtime->errors);
    memset(runtime->asked_ms, 0, sizeof runtime->asked_ms);
    memset(runtime->barred_until_ms, 0, sizeof runtime->barred_until_ms);
}
