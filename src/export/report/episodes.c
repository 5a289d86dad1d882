#include "episodes.h"

bool episode_is_momentary(FindingId id) {
    switch (id) {
    case FINDING_JOB_ENDED:
    case FINDING_PREEMPTED:
    case FINDING_WORKER_FAILED:
    case FINDING_JOB_FAILED:
    case FINDING_OUT_OF_MEMORY:
    case FINDING_TPU_IN_USE: return true;
    default: return false;
    }
}

bool episode_counts_stops(FindingId id) {
    return id == FINDING_STALLS || id == FINDING_CHECKPOINT_STALL;
}

bool episode_is_stop(const Finding *episode) {
    return episode->job && (episode->id == FINDING_STOPPED || episode->id == FINDING_UNUSED);
}

static bool is_stop_of_job(const PastEvent *event, int job) {
    return event->kind == EVENT_STOP && event->job == job;
}

const PastEvent *episode_ended_stop(const Report *report, const Finding *episode) {
    if (!episode_is_stop(episode))
        return NULL;
    const PastEvents *events = &report->model->past_events;
    for (int i = 0; i < events->count; i++) {
        const PastEvent *event = &events->items[i];
        bool raised_during_it = event->at_ms <= episode->raised_ms && episode->raised_ms <= event->noted_ms;
        if (is_stop_of_job(event, episode->job) && raised_during_it)
            return event;
    }
    return NULL;
}

const Finding *episode_of_stuck_worker(const Report *report, const Finding *episode) {
    bool is_hang = episode->id == FINDING_NO_PROGRESS || episode_is_stop(episode);
    if (!is_hang && episode->id != FINDING_SLOWDOWN)
        return NULL;
    for (int i = report->episodes.count - 1; i >= 0; i--) {
        const Finding *stuck = report->episodes.items[i];
        bool overlaps = stuck->since_ms <= episode->held_ms && episode->since_ms <= stuck->held_ms;
        bool is_of_its_kind = stuck->id == FINDING_WORKER_STUCK && (stuck->cause == CAUSE_BLOCKED) == is_hang;
        if (is_of_its_kind && stuck->job == episode->job && overlaps)
            return stuck;
    }
    return NULL;
}

double episode_length_s(const Report *report, const Finding *episode) {
    if (!episode_counts_stops(episode->id))
        return episode->seconds;
    // A finding that counts stops is shown long after the last of them, so its trouble ends with that stop.
    const PastEvents *events = &report->model->past_events;
    for (int i = events->count - 1; i >= 0; i--) {
        const PastEvent *event = &events->items[i];
        bool is_within_episode = event->at_ms >= episode->since_ms && event->noted_ms <= episode->held_ms;
        if (is_stop_of_job(event, episode->job) && is_within_episode)
            return (double)(past_event_end_ms(event) - episode->since_ms) / 1000;
    }
    return episode->seconds;
}
