#include "tracking.h"

#include "base/mem.h"

const char *const CAPACITY_KINDS[CAPACITY_KIND_COUNT] = {"unknown", "memory", "cgroup", "disk"};

void capacity_set(Capacity *capacity, double free_mib, double total_mib) {
    double step = exp2(floor(log2(fmax(fmin(free_mib / 100, total_mib / 1000), 1))));
    bool sound = total_mib >= 1 && !isnan(free_mib);
    capacity->total_mib = value_of(sound ? round(total_mib) : NAN);
    capacity->free_mib = value_of(sound ? CLAMP(round(free_mib / step) * step, 0, round(total_mib)) : NAN);
}

double capacity_free_pct(const Capacity *capacity) {
    double free_mib = value_or_nan(capacity->free_mib), total_mib = value_or_nan(capacity->total_mib);
    return total_mib > 0 && free_mib >= 0 && free_mib <= total_mib ? 100 * free_mib / total_mib : NAN;
}

CapacityTrend *trend_find(CapacityTrend *trends, int count, const Capacity *capacity) {
    for (int i = 0; i < count; i++)
        if (trends[i].kind == capacity->kind && text_equal(trends[i].name, capacity->name))
            return &trends[i];
    return NULL;
}

void capacities_derive(Host *host) {
    double least_pct = NAN;
    bool memory_listed = false;
    for (int i = 0; i < host->capacity_count; i++) {
        memory_listed |= host->capacities[i].kind == CAPACITY_MEMORY;
        if (host->capacities[i].kind == CAPACITY_DISK)
            least_pct = fmin(least_pct, capacity_free_pct(&host->capacities[i]));
    }
    host->signals[SIGNAL_DISK_USED] = value_of(round(10 * (100 - least_pct)) / 10);
    // Early recordings have only the signals.
    Value used = host->signals[SIGNAL_MEMORY_USED], total = host->signals[SIGNAL_MEMORY_TOTAL];
    if (memory_listed || !value_good(used) || !value_good(total))
        return;
    Capacity *memory = APPEND(host->capacities, host->capacity_count);
    memory->kind = CAPACITY_MEMORY;
    capacity_set(memory, total.number - used.number, total.number);
}

static void note_free(CapacityTrend *trend, int64_t minute, float free_mib) {
    for (; trend->minute < minute; trend->whole = MIN(trend->whole + 1, TREND_MINUTES))
        trend->ranges[++trend->minute % COUNT_OF(trend->ranges)] = (FreeRange){NAN, NAN};
    FreeRange *range = &trend->ranges[minute % COUNT_OF(trend->ranges)];
    *range = (FreeRange){fminf(range->least_mib, free_mib), fmaxf(range->most_mib, free_mib)};
}

void capacities_observe(const Model *model, const Host *host, HostTrack *track) {
    int64_t minute = model->now.at_ms / MINUTE_MS;
    for (int i = track->trend_count - 1; i >= 0; i--) {
        bool listed = false;
        for (int k = 0; !listed && k < host->capacity_count; k++)
            listed = trend_find(&track->trends[i], 1, &host->capacities[k]);
        if (!listed || !model->step_ms)
            REMOVE(track->trends, track->trend_count, i);
    }
    for (int i = 0; i < host->capacity_count; i++) {
        const Capacity *capacity = &host->capacities[i];
        CapacityTrend *trend = trend_find(track->trends, track->trend_count, capacity);
        if (!trend) {
            trend = APPEND(track->trends, track->trend_count);
            *trend = (CapacityTrend){.kind = capacity->kind, .minute = minute - 1, .whole = -1};
            TEXT_SET(trend->name, capacity->name);
        }
        note_free(trend, minute, isnan(capacity_free_pct(capacity)) ? NAN : (float)capacity->free_mib.number);
    }
}
