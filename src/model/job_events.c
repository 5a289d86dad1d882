// Adds what happens to a job to the model's list of past events, with its time and the host's load at that time.
#include "tracking.h"

#include "base/mem.h"
#include "model/outcome.h"

// The workers of a pod tell of one save or compilation within this time of each other.
#define SAME_EVENT_MS (10 * SECOND_MS)

// `began_ago_s` is NaN where the event's time is not known. `job` is NULL for an event that is no job's.
static PastEvent make_event(const Model *model, const JobTrack *job, EventKind kind, double began_ago_s, double seconds,
                            double step) {
    PastEvent event = {.kind = kind,
                       .host_id = job ? job->record.host_id : NO_HOST_ID,
                       .at_ms = model->now.at_ms - bounded_ms(began_ago_s),
                       .noted_ms = model->now.at_ms,
                       .seconds = seconds,
                       .step = step,
                       .untimed = isnan(began_ago_s)};
    if (job) {
        event.job = job->record.serial;
        event.pid = job->record.job.pid;
    }
    // The seconds of an end are the job's run time, and not the length of the event.
    int64_t until_ms = kind == EVENT_END ? event.at_ms : past_event_end_ms(&event);
    event.host_load = model_host_load(model, job ? job->host : 0, event.at_ms, until_ms);
    return event;
}

static void note_event(Model *model, const JobTrack *job, EventKind kind, double began_ago_s, double seconds,
                       double step) {
    past_events_add(&model->past_events, make_event(model, job, kind, began_ago_s, seconds, step));
}

// Buffered output tells of an event late, so its step is the better sign. A worker that prints no steps has only times.
static bool is_same_moment(const PastEvent *a, const PastEvent *b) {
    if (a->step == b->step)
        return true;
    return a->at_ms <= past_event_end_ms(b) + SAME_EVENT_MS && b->at_ms <= past_event_end_ms(a) + SAME_EVENT_MS;
}

// Whether another worker has already told of this event of their attempt. Each kill by a kernel is an event of its own.
static bool was_told_by_peer(const Model *model, const PastEvent *event) {
    if (model->now.scope != SCOPE_POD || event->kind == EVENT_OOM_KILL)
        return false;
    for (int i = model->past_events.count - 1; i >= 0; i--) {
        const PastEvent *told = &model->past_events.items[i];
        bool is_alike = told->kind == event->kind && told->job == event->job;
        if (is_alike && told->host_id != event->host_id && is_same_moment(told, event))
            return true;
    }
    return false;
}

void jobs_note_start(Model *model, const JobTrack *job) {
    note_event(model, job, EVENT_START, 0, NAN, NAN);
}

void jobs_note_stop(Model *model, const JobTrack *job, double seconds) {
    note_event(model, job, EVENT_STOP, seconds, seconds, NAN);
}

void jobs_note_end(Model *model, const JobTrack *job) {
    const JobRecord *record = &job->record;
    double step = value_or_nan(record->job.figures[JOB_STEP]);
    // A log that is read alone tells neither when its job began nor when it exited.
    if (model->now.timing != TIMING_WATCHED) {
        note_event(model, job, EVENT_END, NAN, NAN, step);
        return;
    }
    // Of an end that was out of sight, it is known only that it has come by now.
    if (outcome_end_was_unseen(record)) {
        note_event(model, job, EVENT_END, 0, NAN, NAN);
        return;
    }
    double ago_s = (double)(model->now.at_ms - record->last_ms) / 1000;
    note_event(model, job, EVENT_END, ago_s, record->run_s, step);
}

// The newest track of the job that an event names, or NULL. On a pod, every worker's events are the one job's.
static JobTrack *track_of_event(Model *model, int host_index, const Event *event) {
    if (!event->job)
        return NULL;
    for (int i = model->job_count - 1; i >= 0; i--) {
        JobTrack *job = &model->jobs[i];
        bool is_named = job->host == host_index && job->record.job.id == event->job;
        if (is_named || job->host == EVERY_HOST)
            return job;
    }
    return NULL;
}

// How long before the sample the event began, or NaN where that is not known.
static double began_ago_s(const Model *model, const Event *event) {
    bool is_timed = model->now.timing == TIMING_WATCHED || value_good(event->age_s);
    if (!is_timed)
        return NAN;
    return fmax(value_or_nan(event->age_s), 0) + fmax(value_or_nan(event->seconds), 0);
}

void jobs_take_events(Model *model, int host_index) {
    Host *host = &model->now.hosts[host_index];
    for (int i = 0; i < host->event_count; i++) {
        const Event *event = &host->events[i];
        JobTrack *job = track_of_event(model, host_index, event);
        PastEvent past = make_event(model, job, event->kind, began_ago_s(model, event), value_or_nan(event->seconds),
                                    value_or_nan(event->step));
        past.host_id = model->tracks[host_index].id;
        if (event->kind != EVENT_UNKNOWN && !was_told_by_peer(model, &past))
            past_events_add(&model->past_events, past);
        if (job)
            stops_explain(model, job);
        model->states_changed = true;
    }
    host->event_count = 0;
}
