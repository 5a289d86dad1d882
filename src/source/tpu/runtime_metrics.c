#include "runtime_metrics.h"

#include "base/mem.h"
#include "model/distribution.h"

#include <stdlib.h>
#include <string.h>

// Uptime is in whole seconds, and is read a little after it was true.
#define UPTIME_SLACK_MS (5 * SECOND_MS)
#define LONGEST_UPTIME_S 1e9

static bool read_device_id(const Point *point, int64_t *id) {
    const char *label = point_label(point, "device-id");
    return text_to_integer(label ? label : point_label(point, "device_ordinal"), id);
}

// The HLO metrics have a point for each type of core, and a device's figures are its TensorCore's.
static bool is_of_sparse_core(const Point *point) {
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

// A 7x chip has two points with one id, and they can change places. Each stays with the reading that it is nearer to.
static void keep_twins_in_place(ReadingList *list, const ReadingList *before) {
    if (list->count != before->count)
        return;
    for (int i = 0; i + 1 < list->count; i++) {
        Reading first = list->items[i];
        Reading second = list->items[i + 1];
        if (first.id != second.id)
            continue;
        double old_first = before->items[i].number;
        double old_second = before->items[i + 1].number;
        double change_if_kept = fabs(first.number - old_first) + fabs(second.number - old_second);
        double change_if_swapped = fabs(second.number - old_first) + fabs(first.number - old_second);
        if (change_if_swapped < change_if_kept / 2) {
            list->items[i] = second;
            list->items[i + 1] = first;
        }
    }
}

// A number that is NaN on either side does not count as a change.
static bool numbers_differ(const ReadingList *list, const ReadingList *before) {
    if (list->count != before->count)
        return true;
    for (int i = 0; i < list->count; i++)
        if (fabs(list->items[i].number - before->items[i].number) > 0)
            return true;
    return false;
}

// Replaces a figure's readings with those of the family, which may be NULL. Returns whether they changed.
static bool take_list(Runtime *runtime, Figure figure, const Family *family) {
    ReadingList *list = &runtime->readings.figures[figure];
    ReadingList before = *list;
    *list = (ReadingList){.read_ms = runtime->polling->tick_ms};
    int point_count = family ? family->point_count : 0;
    for (int i = 0; i < point_count; i++) {
        const Point *point = &family->points[i];
        int64_t id;
        if (read_device_id(point, &id) && !is_of_sparse_core(point))
            readings_add(list, id, point_number(point, figure));
    }
    keep_twins_in_place(list, &before);
    bool changed = numbers_differ(list, &before);
    free(before.items);
    return changed;
}

static bool take_figure(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    return take_list(runtime, (Figure)query->slot, family);
}

// One distribution gives the count, the mean and the percentiles.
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
    if (!family || !family->point_count)
        return false;
    const Point *point = &family->points[0];
    bool is_plausible = point->value >= 0 && point->value < LONGEST_UPTIME_S;
    if (!is_plausible)
        return false;
    int64_t started_ms = clock_steady_ms() - (int64_t)(point->value * 1000);
    // Only an uptime that has fallen shows a restart. One that lags behind the clock is merely refreshed seldom.
    bool has_fallen = runtime->started_ms && point->value < runtime->uptime_s;
    if (has_fallen && started_ms > runtime->started_ms + UPTIME_SLACK_MS)
        runtime_forget_job(runtime);
    runtime->uptime_s = point->value;
    // A start of 0 would mean that it is not known.
    if (!runtime->started_ms)
        runtime->started_ms = started_ms ? started_ms : -1;
    TEXT_SET(runtime->framework, point_label(point, "ml_framework_name"));
    TEXT_SET(runtime->framework_version, point_label(point, "ml_framework_version"));
    return false;
}

// The first point whose value is not 0, or NULL. The family may be NULL.
static const Point *first_raised_point(const Family *family) {
    if (!family)
        return NULL;
    for (int i = 0; i < family->point_count; i++)
        if (fabs(family->points[i].value) > 0)
            return &family->points[i];
    return NULL;
}

static bool take_error(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    static const char *const DETAIL_KEYS[] = {"error_type", "type", "error_message"};
    char *error = runtime->errors[query->slot];
    size_t size = sizeof runtime->errors[0];
    *error = '\0';
    const Point *point = first_raised_point(family);
    if (!point)
        return false;
    text_copy(error, size, query->slot == RUNTIME_SLICE_ERROR ? "a slice error" : "a multislice error");
    for (int i = 0; i < COUNT_OF(DETAIL_KEYS); i++) {
        const char *detail = point_label(point, DETAIL_KEYS[i]);
        if (detail && *detail)
            text_append(error, size, ": %s", detail);
    }
    return false;
}

const char *runtime_error(const Runtime *runtime) {
    const char *slice_error = runtime->errors[RUNTIME_SLICE_ERROR];
    return *slice_error ? slice_error : runtime->errors[RUNTIME_MULTISLICE_ERROR];
}

// Keeps the whole family, for a view to show.
static bool take_series(Runtime *runtime, const RuntimeQuery *query, Family *family) {
    series_put(&runtime->series, family ? family_retain(family) : family_new(query->name, NULL),
               runtime->polling->tick_ms);
    return false;
}

#define NETWORK(metric)                                                                                                \
    { "megascale." metric ".cumulative.distribution", take_series, .wanted_by = WANT_NETWORK }

const RuntimeQuery RUNTIME_QUERIES[] = {
    [QUERY_DUTY] = {"tpu.runtime.tensorcore.dutycycle.percent", take_figure, FIGURE_DUTY, .local_s = 5, .remote_s = 5},
    [QUERY_HBM_USED] = {"tpu.runtime.hbm.memory.usage.bytes", take_figure, FIGURE_HBM_USED, .local_s = 5,
                        .remote_s = 5},
    [QUERY_HBM_TOTAL] = {"tpu.runtime.hbm.memory.total.bytes", take_figure, FIGURE_HBM_TOTAL, .local_s = 300,
                         .remote_s = 600},
    [QUERY_UPTIME] = {"tpu.runtime.uptime.seconds.gauge", take_uptime, .local_s = 30, .remote_s = 60},
    [QUERY_STATUS] = {.wanted_by = WANT_CORES},
    [QUERY_LIST] = {0},
    {"tpu.runtime.hbm.utilization.percent", take_figure, FIGURE_BANDWIDTH, .local_s = 5, .wanted_by = WANT_DEVICE},
    {"slice.error.detected.gauge", take_error, RUNTIME_SLICE_ERROR, .local_s = 15, .remote_s = 60},
    {"megascale.error.detected.gauge", take_error, RUNTIME_MULTISLICE_ERROR, .local_s = 15, .remote_s = 60},
    {"hlo.queue.size.gauge", take_figure, FIGURE_HLO_QUEUE, .local_s = 30, .wanted_by = WANT_DEVICE},
    {"hlo.execution.timing.distribution.microseconds", take_timing, FIGURE_HLO_COUNT, .local_s = 30,
     .wanted_by = WANT_DEVICE},
    {"tpu.runtime.tensorcore.idle_duration.seconds", take_figure, FIGURE_IDLE_DURATION, .wanted_by = WANT_DEVICE},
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
    runtime->started_ms = 0;
    runtime->confirmed_ms = 0;
    runtime->working_ms = runtime->polling->tick_ms;
    *runtime->framework = '\0';
    *runtime->framework_version = '\0';
    // Duty and HBM are read first in every round, so they are the new job's already.
    for (Figure figure = FIGURE_IDLE_DURATION; figure < FIGURE_COUNT; figure++)
        runtime->readings.figures[figure].count = 0;
    series_clear(&runtime->series);
    memset(runtime->errors, 0, sizeof runtime->errors);
    memset(runtime->asked_ms, 0, sizeof runtime->asked_ms);
    memset(runtime->barred_until_ms, 0, sizeof runtime->barred_until_ms);
}
