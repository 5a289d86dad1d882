// Keeps a track for each job of the sample, and for a while after it has ended.
#include "tracking.h"

#include "base/mem.h"
#include "model/outcome.h"

#include <stdlib.h>
#include <string.h>

// An ended job stays, for its findings, until another has had its devices for a moment.
#define ENDED_KEPT_MS (10 * MINUTE_MS)
#define SUCCESSOR_MS (10 * SECOND_MS)
// A start time is worked out from two clocks.
#define SAME_START_S 5
#define DYING_MS (3 * SECOND_MS)

ShortText job_title(const Job *job) {
    if (job->pid)
        return text_short("%s (pid %d)", *job->name ? job->name : "a process", job->pid);
    return *job->user ? text_short("a job of user %s", job->user) : text_short("the job");
}

void jobs_free_track(JobTrack *job) {
    graphs_free(&job->graphs);
    free(job->stops.items);
    free(job->active_findings.items);
}

// `before_s` is how long ago it began, or NaN where that is not known.
static void note_event(Model *model, const JobTrack *job, EventKind kind, double before_s, double seconds,
                       double step) {
    int64_t at_ms = model->now.at_ms - llround(fmin(fmax(before_s, 0), 1e8) * 1000);
    double span_s = kind == EVENT_END ? 0 : seconds;
    past_events_add(&model->past_events,
                    (PastEvent){kind, job ? job->record.serial : 0, job ? job->record.job.pid : 0, at_ms,
                                model->now.at_ms, seconds, step, isnan(before_s),
                                model_host_load(model, job ? job->host : 0, at_ms,
                                                at_ms + llround(fmin(fmax(span_s, 0), 1e8) * 1000))});
}

void jobs_note_stop(Model *model, const JobTrack *job, double seconds) {
    note_event(model, job, EVENT_STOP, seconds, seconds, NAN);
}

static int begin_job(Model *model, int host, const Job *listed) {
    JobTrack *job = APPEND(model->jobs, model->job_count);
    bool host_was_there = model->tracks[MAX(host, 0)].totals.first_ms < model->now.at_ms;
    *job = (JobTrack){.host = host,
                      .record = {.serial = ++model->job_serials,
                                 .host_id = host == EVERY_HOST ? NO_HOST_ID : model->tracks[host].id,
                                 .job = *listed,
                                 .first_ms = model->now.at_ms,
                                 .first_wall_ms = model->now.wall_ms,
                                 .seen_starting = model->step_ms && host_was_there,
                                 .price_usd = NAN}};
    windows_start_job(job);
    if (job->record.seen_starting)
        note_event(model, job, EVENT_START, 0, NAN, NAN);
    model->states_changed = true;
    return model->job_count;
}

static void end_job(Model *model, JobTrack *job) {
    job->record.ended = true;
    // Output alone tells neither when a job began nor when it exited.
    bool watched = model->now.timing == TIMING_WATCHED;
    double ago_s = (double)(model->now.at_ms - job->record.last_ms) / 1000;
    note_event(model, job, EVENT_END, watched ? ago_s : NAN, watched ? job->record.run_s : NAN,
               value_or_nan(job->record.job.figures[JOB_STEP]));
}

static void decide_outcomes(Model *model) {
    for (JobTrack *job = model->jobs; job && job < model->jobs + model->job_count; job++) {
        Outcome outcome = outcome_decide(model, &job->record);
        model->states_changed |= outcome != job->record.outcome;
        job->record.outcome = outcome;
    }
}

static bool ends_with_command(const JobRecord *record) {
    return record->job.wrapped && record->job.launch != LAUNCH_BACKGROUND && !value_good(record->exit_status);
}

// A script that went on after its job had finished has failed at something else.
static bool failed_after(const JobRecord *record, Value status) {
    return status.number != 0 && record->job.launch == LAUNCH_SHELL && record->outcome == OUTCOME_FINISHED;
}

const JobRecord *jobs_end_command(Model *model, Value status, double seconds) {
    JobTrack *last = NULL;
    for (JobTrack *job = model->jobs; job && job < model->jobs + model->job_count; job++) {
        JobRecord *record = &job->record;
        if (!ends_with_command(record))
            continue;
        last = job;
        // No job ran longer than its command, though a notebook's kernel is older than the cell that it runs.
        record->run_s = record->job.launch == LAUNCH_DIRECT ? seconds : fmin(record->run_s, seconds);
        if (!record->ended)
            end_job(model, job);
    }
    JobRecord *taker = last && !failed_after(&last->record, status) ? &last->record : NULL;
    if (taker)
        taker->exit_status = status;
    decide_outcomes(model);
    model->states_changed = true;
    // Where nothing tells how the job ended, the command goes by its own status.
    bool is_undecided = taker && (taker->outcome == OUTCOME_ENDED || taker->outcome == OUTCOME_ENDED_EARLY);
    return is_undecided ? NULL : taker;
}

static void add_past_job(Model *model, JobTrack *job) {
    PastJobs *past = &model->past_jobs;
    if (past->count == PAST_JOB_LIMIT) {
        int least = 0;
        for (int i = 1; i < past->count; i++)
            least = past->items[i].totals.chip_s < past->items[least].totals.chip_s ? i : least;
        REMOVE(past->items, past->count, least);
        past->dropped++;
    }
    *APPEND(past->items, past->count) = job->record;
    past->stamp = mem_new_stamp();
}

static bool is_pid_reused(const Job *was, const Job *is) {
    return was->pid == is->pid &&
           fabs(value_or_nan(was->started_wall_s) - value_or_nan(is->started_wall_s)) > SAME_START_S;
}

static bool is_same_job(const Job *was, const Job *is) {
    return was->id == is->id && !is_pid_reused(was, is);
}

// A process that is exiting can be lost and found again between two samples, and is then listed under a new id.
static Job *find_listed_anew(Host *host, const Job *was) {
    const Process *process = was->pid ? host_process(host, was->pid) : NULL;
    for (Job *is = host->jobs; process && is && is < host->jobs + host->job_count; is++)
        if (is->id == process->job && !is->track && is->pid == was->pid && !is_pid_reused(was, is))
            return is;
    return NULL;
}

// The sample's job that a track stands for, or NULL. A pod's job is any of its workers'.
static Job *find_listed(Model *model, JobTrack *job) {
    bool pod = model->now.scope == SCOPE_POD;
    if (job->record.ended || pod != (job->host == EVERY_HOST) || job->restarts >= model->now.host_count)
        return NULL;
    for (int h = 0; pod && h < model->now.host_count; h++)
        if (model->now.hosts[h].job_count)
            return model->now.hosts[h].jobs;
    Host *host = pod || job->host == GONE_HOST ? NULL : &model->now.hosts[job->host];
    for (int i = 0; host && i < host->job_count; i++)
        if (!host->jobs[i].track && is_same_job(&job->record.job, &host->jobs[i]))
            return &host->jobs[i];
    return host && host->jobs_listed ? find_listed_anew(host, &job->record.job) : NULL;
}

static bool has_successor(const Model *model, const JobTrack *job) {
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *other = &model->jobs[i].record;
        bool follows = other->first_ms >= job->record.last_ms && other->serial > job->record.serial &&
                       model->jobs[i].host == job->host &&
                       (job->host == EVERY_HOST || device_set_overlaps(&other->devices, &job->record.devices));
        if (follows && (other->ended || model->now.at_ms - other->first_ms >= SUCCESSOR_MS))
            return true;
    }
    return false;
}

typedef enum { FATE_STAYS, FATE_MOVES_TO_PAST, FATE_FORGOTTEN } TrackFate;

// For a track that the sample no longer lists.
static TrackFate handle_unlisted(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    if (record->ended)
        return job->host != GONE_HOST && model->now.at_ms - record->last_ms < ENDED_KEPT_MS &&
                       !has_successor(model, job)
                   ? FATE_STAYS
                   : FATE_MOVES_TO_PAST;
    model->states_changed = true;
    const Host *host = job->host >= 0 ? &model->now.hosts[job->host] : NULL;
    const Process *process = host ? host_process(host, record->job.pid) : NULL;
    // Its pid may have passed to another process.
    if (process && value_or_nan(process->started_wall_s) - value_or_nan(record->job.started_wall_s) > SAME_START_S)
        process = NULL;
    // A worker that was first seen alone has joined the others.
    if (process && process->job != record->job.id && record->totals.covered_s < 60)
        return FATE_FORGOTTEN;
    // It ended between two samples, and unless it let go of its chips earlier, between the last two.
    int64_t unseen_ms = job_has_let_go(job) ? 0 : model->step_ms;
    record->last_ms += unseen_ms;
    // Nothing says when it ended if that was in a hole, or whether it did if its host has left.
    if (!model->step_ms || job->host == GONE_HOST || (process && process->job != record->job.id))
        return FATE_MOVES_TO_PAST;
    record->run_s += (double)unseen_ms / 1000;
    end_job(model, job);
    return FATE_STAYS;
}

static void remove_finished_tracks(Model *model) {
    int kept = 0;
    TrackFate *fates = mem_alloc((size_t)model->job_count * sizeof *fates + 1);
    for (int i = 0; i < model->job_count; i++) {
        Job *listed = find_listed(model, &model->jobs[i]);
        fates[i] = listed ? FATE_STAYS : handle_unlisted(model, &model->jobs[i]);
        kept += fates[i] == FATE_STAYS;
        if (listed)
            listed->track = kept;
    }
    kept = 0;
    for (int i = 0; i < model->job_count; i++) {
        JobTrack *job = &model->jobs[i];
        if (fates[i] == FATE_STAYS) {
            if (kept++ != i)
                model->jobs[kept - 1] = *job;
            continue;
        }
        active_findings_end_all(&job->active_findings, &model->findings, job->record.findings);
        if (fates[i] == FATE_MOVES_TO_PAST)
            add_past_job(model, job);
        jobs_free_track(job);
    }
    model->job_count = kept;
    free(fates);
}

// The track of the job that this one's process was a moment ago, or NULL.
static const JobTrack *just_ended_track(const Model *model, int host, const Job *listed) {
    for (const JobTrack *job = model->jobs; job && job < model->jobs + model->job_count; job++) {
        const JobRecord *record = &job->record;
        bool same_process = listed->pid && record->job.pid == listed->pid && !is_pid_reused(&record->job, listed);
        bool just_held = record->totals.most_devices && model->now.at_ms - job->held_ms <= DYING_MS;
        if (job->host == host && same_process && just_held)
            return job;
    }
    return NULL;
}

// A process that is exiting can be found holding its chips once more, after its job was taken to have ended.
static void drop_relisted_jobs(Model *model, int host_index) {
    Host *host = &model->now.hosts[host_index];
    for (int i = host->job_count - 1; i >= 0; i--)
        if (!host->jobs[i].track && just_ended_track(model, host_index, &host->jobs[i]))
            REMOVE(host->jobs, host->job_count, i);
}

// Gives each listed job a track, and each device its job's.
static void link_tracks(Model *model) {
    bool pod = model->now.scope == SCOPE_POD;
    int pod_track = 0;
    for (int h = 0; h < model->now.host_count; h++) {
        Host *host = &model->now.hosts[h];
        for (Job *job = host->jobs; job && job < host->jobs + host->job_count; job++) {
            if (!job->track)
                job->track = pod_track ? pod_track : begin_job(model, pod ? EVERY_HOST : h, job);
            pod_track = pod ? job->track : 0;
            if (!pod || job == host->jobs)
                jobs_take_listed(model, &model->jobs[job->track - 1], job, h);
        }
    }
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        for (int d = 0; d < model->tracks[h].device_count; d++) {
            const Job *job = d < host->device_count ? host_job(host, host->devices[d].job) : NULL;
            // A worker that hangs is still the job's.
            model->tracks[h].devices[d].job = pod && d < host->device_count ? pod_track : job ? job->track : 0;
        }
    }
}

static void take_events(Model *model, Host *host) {
    for (int i = 0; i < host->event_count; i++) {
        const Event *event = &host->events[i];
        JobTrack *job = NULL;
        for (int k = 0; event->job && k < model->job_count; k++)
            if (model->jobs[k].host == EVERY_HOST ||
                (model->jobs[k].host == host - model->now.hosts && model->jobs[k].record.job.id == event->job))
                job = &model->jobs[k];
        double seconds = value_or_nan(event->seconds),
               before_s = fmax(value_or_nan(event->age_s), 0) + fmax(seconds, 0);
        bool timed = model->now.timing == TIMING_WATCHED || value_good(event->age_s);
        if (event->kind != EVENT_UNKNOWN)
            note_event(model, job, event->kind, timed ? before_s : NAN, seconds, value_or_nan(event->step));
        if (job)
            stops_explain(model, job);
        model->states_changed = true;
    }
    host->event_count = 0;
}

void jobs_follow(Model *model) {
    for (int h = 0; h < model->now.host_count; h++)
        for (int i = 0; i < model->now.hosts[h].job_count; i++)
            model->now.hosts[h].jobs[i].track = 0;
    remove_finished_tracks(model);
    for (int h = 0; model->now.scope == SCOPE_HOST && h < model->now.host_count; h++)
        if (model->now.hosts[h].jobs_listed)
            drop_relisted_jobs(model, h);
    link_tracks(model);
    for (int h = 0; h < model->now.host_count; h++)
        take_events(model, &model->now.hosts[h]);
    for (int i = 0; i < model->job_count; i++)
        if (!model->jobs[i].record.ended)
            jobs_derive(model, &model->jobs[i]);
    decide_outcomes(model);
}
