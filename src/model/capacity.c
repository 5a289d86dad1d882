#include "tracking.h"

#include "base/mem.h"

const char *const CAPACITY_KINDS[CAPACITY_KIND_COUNT] = {"unknown", "memory", "cgroup", "disk"};

void capacity_set(Capacity *capacity, double free_mib, double total_mib) {
    bool is_valid = total_mib >= 1 && !isnan(free_mib);
    if (!is_valid) {
        capacity->total_mib = value_of(NAN);
        capacity->free_mib = value_of(NAN);
        return;
    }
    // The step is a power of two, so that it stays the same while the free amount drifts.
    double coarsest_mib = fmax(fmin(free_mib / 100, total_mib / 1000), 1);
    double step_mib = exp2(floor(log2(coarsest_mib)));
    double rounded_mib = round(free_mib / step_mib) * step_mib;
    capacity->total_mib = value_of(round(total_mib));
    capacity->free_mib = value_of(CLAMP(rounded_mib, 0, round(total_mib)));
}

double capacity_free_pct(const Capacity *capacity) {
    double free_mib = value_or_nan(capacity->free_mib);
    double total_mib = value_or_nan(capacity->total_mib);
    bool is_possible = total_mib > 0 && free_mib >= 0 && free_mib <= total_mib;
    return is_possible ? 100 * free_mib / total_mib : NAN;
}

static bool is_trend_of(const CapacityTrend *trend, const Capacity *capacity) {
    return trend->kind == capacity->kind && text_equal(trend->name, capacity->name);
}

CapacityTrend *trend_find(CapacityTrend *trends, int count, const Capacity *capacity) {
    for (int i = 0; i < count; i++)
        if (is_trend_of(&trends[i], capacity))
            return &trends[i];
    return NULL;
}

// The disk signal is that of the fullest disk, to a tenth of a percent.
static void derive_disk_signal(Host *host) {
    double least_free_pct = NAN;
    for (int i = 0; i < host->capacity_count; i++)
        if (host->capacities[i].kind == CAPACITY_DISK)
            least_free_pct = fmin(least_free_pct, capacity_free_pct(&host->capacities[i]));
    host->signals[SIGNAL_DISK_USED] = value_of(round(10 * (100 - least_free_pct)) / 10);
}

// Early recordings give the host's memory only as signals.
static void derive_memory_capacity(Host *host) {
    for (int i = 0; i < host->capacity_count; i++)
        if (host->capacities[i].kind == CAPACITY_MEMORY)
            return;
    Value used = host->signals[SIGNAL_MEMORY_USED];
    Value total = host->signals[SIGNAL_MEMORY_TOTAL];
    if (!value_good(used) || !value_good(total))
        return;
    Capacity *memory = APPEND(host->capacities, host->capacity_count);
    memory->kind = CAPACITY_MEMORY;
    capacity_set(memory, total.number - used.number, total.number);
}

void capacities_derive(Host *host) {
    derive_disk_signal(host);
    derive_memory_capacity(host);
}

// Moves the trend on to `minute`, and widens that minute's range to hold the reading.
static void note_free(CapacityTrend *trend, int64_t minute, float free_mib) {
    while (trend->minute < minute) {
        trend->minute++;
        trend->whole = MIN(trend->whole + 1, TREND_MINUTES);
        trend->ranges[trend->minute % COUNT_OF(trend->ranges)] = (FreeRange){NAN, NAN};
    }
    FreeRange *range = &trend->ranges[minute % COUNT_OF(trend->ranges)];
    range->least_mib = fminf(range->least_mib, free_mib);
    range->most_mib = fmaxf(range->most_mib, free_mib);
}

static bool is_still_listed(const Host *host, const CapacityTrend *trend) {
    for (int i = 0; i < host->capacity_count; i++)
        if (is_trend_of(trend, &host->capacities[i]))
            return true;
    return false;
}

void capacities_observe(const Model *model, const Host *host, HostTrack *track) {
    int64_t minute = model->now.at_ms / MINUTE_MS;
    bool after_hole = !model->step_ms;
    for (int i = track->trend_count - 1; i >= 0; i--)
        if (after_hole || !is_still_listed(host, &track->trends[i]))
            REMOVE(track->trends, track->trend_count, i);
    for (int i = 0; i < host->capacity_count; i++) {
        const Capacity *capacity = &host->capacities[i];
        CapacityTrend *trend = trend_find(track->trends, track->trend_count, capacity);
        if (!trend) {
            // A new trend starts a minute early, so that note_free opens its first minute like any other.
            trend = APPEND(track->trends, track->trend_count);
            *trend = (CapacityTrend){.kind = capacity->kind, .minute = minute - 1, .whole = -1};
            TEXT_SET(trend->name, capacity->name);
        }
        bool has_reading = !isnan(capacity_free_pct(capacity));
        note_free(trend, minute, has_reading ? (float)capacity->free_mib.number : NAN);
    }
}
