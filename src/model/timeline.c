#include "model/timeline.h"

#include "base/mem.h"

#include <math.h>

double mean_of(Mean mean) {
    // Time that was taken back can leave a rounding error in either field, which must not pass for a measurement.
    return mean.seconds > 1e-6 ? fmax(mean.sum / mean.seconds, 0) : NAN;
}

static void merge_slot(TimelineSlot *to, const TimelineSlot *from) {
    for (int i = 0; i < CURVE_COUNT; i++) {
        to->means[i].sum += from->means[i].sum;
        to->means[i].seconds += from->means[i].seconds;
    }
    if (!to->mark_ms)
        to->mark_ms = from->mark_ms;
}

// Joins the slots in pairs until the timeline reaches `at_ms`.
static void widen_to_fit(Timeline *timeline, int64_t at_ms) {
    while (at_ms - timeline->start_ms >= TIMELINE_SLOTS * timeline->slot_ms) {
        for (int i = 0; i < TIMELINE_SLOTS; i++) {
            TimelineSlot slot = timeline->slots[i];
            timeline->slots[i] = (TimelineSlot){0};
            merge_slot(&timeline->slots[i / 2], &slot);
        }
        timeline->slot_ms *= 2;
    }
}

void timeline_add(Timeline *timeline, int64_t from_ms, int64_t to_ms, const Mean per_second[CURVE_COUNT]) {
    widen_to_fit(timeline, to_ms);
    while (from_ms < to_ms) {
        int64_t index = (from_ms - timeline->start_ms) / timeline->slot_ms;
        int64_t end_ms = MIN(to_ms, timeline->start_ms + (index + 1) * timeline->slot_ms);
        double seconds = (double)(end_ms - from_ms) / 1000;
        for (int i = 0; i < CURVE_COUNT; i++) {
            timeline->slots[index].means[i].sum += per_second[i].sum * seconds;
            timeline->slots[index].means[i].seconds += per_second[i].seconds * seconds;
        }
        from_ms = end_ms;
    }
}

void timeline_mark(Timeline *timeline, int64_t at_ms) {
    widen_to_fit(timeline, at_ms);
    TimelineSlot *slot = &timeline->slots[(at_ms - timeline->start_ms) / timeline->slot_ms];
    if (!slot->mark_ms)
        slot->mark_ms = at_ms;
}

TimelineSlot timeline_span(const Timeline *timeline, int64_t from_ms, int64_t to_ms) {
    TimelineSlot span = {0};
    if (!timeline->slot_ms || to_ms <= timeline->start_ms)
        return span;
    int64_t first = MAX(from_ms - timeline->start_ms, 0) / timeline->slot_ms;
    int64_t last = MIN((to_ms - 1 - timeline->start_ms) / timeline->slot_ms, TIMELINE_SLOTS - 1);
    for (int64_t i = first; i <= last; i++) {
        TimelineSlot slot = timeline->slots[i];
        // A slot can reach beyond the span, and its mark counts only for the span in which it lies.
        if (slot.mark_ms < from_ms || slot.mark_ms >= to_ms)
            slot.mark_ms = 0;
        merge_slot(&span, &slot);
    }
    return span;
}
