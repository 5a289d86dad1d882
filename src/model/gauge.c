// Detects a duty cycle gauge that is stuck: it keeps one reading while other figures show that the work goes on.
#include "tracking.h"

#include "base/mem.h"

#include <string.h>

// The reading must stand still this long before changes in HBM use count against it.
#define STUCK_MS MINUTE_MS
// MXU or the count of programs must show work this long while duty reads 0.
#define CONTRADICTED_MS (30 * SECOND_MS)
// Three changes in HBM use that are hours apart come from a notebook at rest, not from a job at work.
#define HBM_CHANGES_WITHIN_MS (5 * MINUTE_MS)
// A job that wakes allocates memory for a few windows before it computes.
#define WAKING_MS (20 * SECOND_MS)

void gauge_forget_reading(DeviceTrack *track) {
    track->still_since_ms = 0;
    track->contradicted_since_ms = 0;
    memset(track->still_use_s, 0, sizeof track->still_use_s);
    memset(track->hbm_changed_ms, 0, sizeof track->hbm_changed_ms);
}

// Keeps the times of three changes. Once there are three they stay until the oldest is too old, so that a run of
// frequent changes can outlast WAKING_MS.
static void note_hbm_change(DeviceTrack *track, int64_t now_ms) {
    int64_t *changes_ms = track->hbm_changed_ms;
    if (changes_ms[0] && now_ms - changes_ms[0] <= HBM_CHANGES_WITHIN_MS)
        return;
    changes_ms[0] = changes_ms[1];
    changes_ms[1] = changes_ms[2];
    changes_ms[2] = now_ms;
}

static bool hbm_contradicts_gauge(const Model *model, const DeviceTrack *track) {
    int64_t now_ms = model->now.at_ms;
    int64_t oldest_ms = track->hbm_changed_ms[0];
    int64_t newest_ms = track->hbm_changed_ms[2];
    // A job that keeps its device busy reads a steady 100%.
    bool stands_still = track->still_duty != 100 && now_ms - track->still_since_ms >= STUCK_MS;
    if (!stands_still || !oldest_ms)
        return false;
    int64_t widest_ms = MAX(HBM_CHANGES_WITHIN_MS, 3 * (int64_t)model->now.interval_ms);
    return newest_ms - oldest_ms <= widest_ms && now_ms - oldest_ms >= WAKING_MS;
}

void gauge_observe(Model *model, const Core *core, double duty, bool hbm_changed, bool counters_show_work) {
    DeviceTrack *track = core->track;
    int64_t now_ms = model->now.at_ms;
    if (isnan(duty)) {
        if (!track->suspect)
            gauge_forget_reading(track);
        return;
    }
    bool is_new_reading = !track->still_since_ms || duty != track->still_duty;
    if (is_new_reading) {
        gauge_forget_reading(track);
        track->suspect = false;
        track->still_duty = duty;
        track->still_since_ms = now_ms;
    } else if (hbm_changed) {
        note_hbm_change(track, now_ms);
    }
    track_since(&track->contradicted_since_ms, counters_show_work && duty == 0, now_ms);
    if (track->suspect)
        return;

    bool by_counters = track->contradicted_since_ms && now_ms - track->contradicted_since_ms >= CONTRADICTED_MS;
    if (!by_counters && !hbm_contradicts_gauge(model, track))
        return;
    track->suspect = true;
    track->stuck_by_counters = by_counters;
    track->spell_since_ms = 0;
    totals_retract(model, core->h, core->d);
}
