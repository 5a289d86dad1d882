#include "episodes.h"

bool episode_is_momentary(FindingId id) {
    return id == FINDING_JOB_ENDED || id == FINDING_JOB_FAILED || id == FINDING_OUT_OF_MEMORY ||
           id == FINDING_TPU_IN_USE;
}

bool episode_counts_stops(FindingId id) {
    return id == FINDING_STALLS || id == FINDING_CHECKPOINT_STALL;
}

bool episode_is_stop(const Finding *episode) {
    return episode->job && (episode->id == FINDING_STOPPED || episode->id == FINDING_UNUSED);
}

const PastEvent *episode_ended_stop(const Report *report, const Finding *episode) {
    const PastEvents *list = &report->model->past_events;
    for (int i = 0; episode_is_stop(episode) && i < list->count; i++)
        if (list->items[i].kind == EVENT_STOP && list->items[i].job == episode->job &&
            list->items[i].at_ms <= episode->raised_ms && episode->raised_ms <= list->items[i].noted_ms)
            return &list->items[i];
    return NULL;
}

// A finding that counts stops is shown long after the last of them.
double episode_length_s(const Report *report, const Finding *episode) {
    const PastEvents *list = &report->model->past_events;
    for (int i = list->count - 1; episode_counts_stops(episode->id) && i >= 0; i--) {
        const PastEvent *stop = &list->items[i];
        if (stop->kind == EVENT_STOP && stop->job == episode->job && stop->noted_ms <= episode->held_ms &&
            stop->at_ms >= episode->since_ms)
            return (double)(past_event_end_ms(stop) - episode->since_ms) / 1000;
    }
    return episode->seconds;
}
