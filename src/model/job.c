// Keeps a track for each job of the sample, and for a while after the job has ended.
#include "tracking.h"

#include "base/mem.h"
#include "model/outcome.h"

#include <stdlib.h>

// An ended job keeps its track, so that its findings stay in view. It does so for ENDED_KEPT_MS, or until another job
// has had its devices for SUCCESSOR_MS.
#define ENDED_KEPT_MS (10 * MINUTE_MS)
#define SUCCESSOR_MS (10 * SECOND_MS)
// A process's start time is worked out from two clocks, so two readings of it can differ by this much.
#define SAME_START_S 5
// A process that is exiting can be listed again this long after it last held its chips.
#define DYING_MS (3 * SECOND_MS)
// A process that joins another job within this time was a worker of that job all along.
#define JOINING_S 60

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

static bool host_was_seen(const Model *model, const HostTrack *track) {
    return track->totals.first_ms < model->now.at_ms && !track->was_unseen;
}

// Whether the hosts that list a new job were watched in the sample before, so that it has only now begun.
static bool hosts_were_seen(const Model *model, int host) {
    if (host != EVERY_HOST)
        return host_was_seen(model, &model->tracks[host]);
    for (int h = 0; h < model->track_count; h++)
        if (model->now.hosts[h].job_count && !host_was_seen(model, &model->tracks[h]))
            return false;
    return true;
}

// Adds a track, and returns its number as Job.track has it: one more than its index.
static int begin_job(Model *model, int host, const Job *listed) {
    model->job_serials++;
    JobTrack *job = APPEND(model->jobs, model->job_count);
    *job = (JobTrack){.host = host,
                      .record = {.serial = model->job_serials,
                                 .host_id = host == EVERY_HOST ? NO_HOST_ID : model->tracks[host].id,
                                 .job = *listed,
                                 .first_ms = model->now.at_ms,
                                 .first_wall_ms = model->now.wall_ms,
                                 .seen_starting = model->step_ms && hosts_were_seen(model, host),
                                 .price_usd = NAN}};
    windows_start_job(job);
    if (job->record.seen_starting)
        jobs_note_start(model, job);
    model->states_changed = true;
    return model->job_count;
}

static void decide_outcome(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    Outcome was = record->outcome;
    record->outcome = outcome_decide(model, record);
    if (job->host == EVERY_HOST) {
        failure_judge_attempt(model, record);
        record->outcome = outcome_of_attempt(model, record);
    } else {
        failure_judge_job(model, record);
    }
    model->states_changed |= was != record->outcome;
}

// The workers are of the latest attempt, so an earlier one keeps the verdict that it had at its end.
static void decide_outcomes(Model *model) {
    for (int i = 0; i < model->job_count; i++)
        if (model->jobs[i].host != EVERY_HOST || i == model->job_count - 1)
            decide_outcome(model, &model->jobs[i]);
}

static void end_job(Model *model, JobTrack *job) {
    job->record.ended = true;
    jobs_note_end(model, job);
    if (job->host == EVERY_HOST)
        decide_outcome(model, job);
}

static bool ends_with_command(const JobRecord *record) {
    return record->job.wrapped && record->job.launch != LAUNCH_BACKGROUND && !value_good(record->exit_status);
}

// A script that went on after its job had finished has failed at something else.
static bool script_failed_after_job(const JobRecord *record, Value status) {
    return status.number != 0 && record->job.launch == LAUNCH_SHELL && record->outcome == OUTCOME_FINISHED;
}

const JobRecord *jobs_end_command(Model *model, Value status, double seconds) {
    JobRecord *last = NULL;
    for (int i = 0; i < model->job_count; i++) {
        JobRecord *record = &model->jobs[i].record;
        if (!ends_with_command(record))
            continue;
        last = record;
        // No job ran longer than its command, though a notebook's kernel is older than the cell that it runs.
        record->run_s = record->job.launch == LAUNCH_DIRECT ? seconds : fmin(record->run_s, seconds);
        if (!record->ended)
            end_job(model, &model->jobs[i]);
    }
    bool last_takes_status = last && !script_failed_after_job(last, status);
    if (last_takes_status)
        last->exit_status = status;
    decide_outcomes(model);
    model->states_changed = true;
    if (!last_takes_status)
        return NULL;
    // Where nothing tells how the job ended, the command goes by its own status.
    bool is_undecided = last->outcome == OUTCOME_ENDED || last->outcome == OUTCOME_ENDED_EARLY;
    return is_undecided ? NULL : last;
}

static void drop_smallest_past_job(PastJobs *past) {
    int smallest = 0;
    for (int i = 1; i < past->count; i++)
        if (past->items[i].totals.chip_s < past->items[smallest].totals.chip_s)
            smallest = i;
    REMOVE(past->items, past->count, smallest);
    past->dropped++;
}

static void add_past_job(PastJobs *past, const JobRecord *record) {
    if (past->count == PAST_JOB_LIMIT)
        drop_smallest_past_job(past);
    *APPEND(past->items, past->count) = *record;
    past->stamp = mem_new_stamp();
}

static bool is_pid_reused(const Job *was, const Job *is) {
    return was->pid == is->pid &&
           fabs(value_or_nan(was->started_wall_s) - value_or_nan(is->started_wall_s)) > SAME_START_S;
}

bool jobs_are_same(const Job *was, const Job *is) {
    return was->id == is->id && !is_pid_reused(was, is);
}

static bool is_same_process(const Job *was, const Job *is) {
    return was->pid && was->pid == is->pid && !is_pid_reused(was, is);
}

// A process that is exiting can be lost and found again between two samples, and is then listed under a new id.
static Job *find_under_new_id(Host *host, const Job *was) {
    const Process *process = host_process(host, was->pid);
    if (!process)
        return NULL;
    for (int i = 0; i < host->job_count; i++) {
        Job *is = &host->jobs[i];
        if (is->id == process->job && !is->track && is_same_process(was, is))
            return is;
    }
    return NULL;
}

static Job *find_on_host(Host *host, const Job *was) {
    for (int i = 0; i < host->job_count; i++)
        if (!host->jobs[i].track && jobs_are_same(was, &host->jobs[i]))
            return &host->jobs[i];
    return host->jobs_listed ? find_under_new_id(host, was) : NULL;
}

// The job of the sample's host that a track stands for, or NULL.
static Job *find_listed(Model *model, const JobTrack *job) {
    bool has_own_host = job->host != EVERY_HOST && job->host != GONE_HOST;
    if (job->record.ended || !has_own_host || model->now.scope == SCOPE_POD)
        return NULL;
    return find_on_host(&model->now.hosts[job->host], &job->record.job);
}

static bool is_open_attempt(const Model *model, const JobTrack *job) {
    return job->host == EVERY_HOST && !job->record.ended && model->now.scope == SCOPE_POD;
}

static bool share_devices(const JobTrack *a, const JobTrack *b) {
    if (a->host != b->host)
        return false;
    return a->host == EVERY_HOST || device_set_overlaps(&a->record.devices, &b->record.devices);
}

// Whether a later job has taken this one's devices, and has kept them for a moment or has ended in its turn.
static bool has_successor(const Model *model, const JobTrack *job) {
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *other = &model->jobs[i].record;
        bool is_later = other->first_ms >= job->record.last_ms && other->serial > job->record.serial;
        bool is_established = other->ended || model->now.at_ms - other->first_ms >= SUCCESSOR_MS;
        if (is_later && is_established && share_devices(&model->jobs[i], job))
            return true;
    }
    return false;
}

// Whether the job's process lives on as a part of another job.
static bool has_joined_another_job(const Model *model, const JobTrack *job) {
    if (job->host == EVERY_HOST || job->host == GONE_HOST)
        return false;
    const Job *was = &job->record.job;
    const Process *process = host_process(&model->now.hosts[job->host], was->pid);
    if (!process)
        return false;
    bool pid_was_reused = value_or_nan(process->started_wall_s) - value_or_nan(was->started_wall_s) > SAME_START_S;
    return !pid_was_reused && process->job != was->id;
}

typedef enum { FATE_STAYS, FATE_MOVES_TO_PAST, FATE_FORGOTTEN } TrackFate;

static TrackFate fate_of_ended(const Model *model, const JobTrack *job) {
    bool ended_lately = model->now.at_ms - job->record.last_ms < ENDED_KEPT_MS;
    bool stays = job->host != GONE_HOST && ended_lately && !has_successor(model, job);
    return stays ? FATE_STAYS : FATE_MOVES_TO_PAST;
}

// Remote workers may turn out to run one job, or several. Their jobs are then followed anew, and have not ended.
static bool is_of_other_scope(const Model *model, const JobTrack *job) {
    return (job->host == EVERY_HOST) != (model->now.scope == SCOPE_POD);
}

// A job of a fleet keeps its track while its host is out of sight, since it may well run on.
static bool is_out_of_sight(const Model *model, const JobTrack *job) {
    bool has_own_host = job->host != EVERY_HOST && job->host != GONE_HOST;
    if (job->record.ended || !has_own_host || model->now.scope == SCOPE_POD)
        return false;
    return host_is_out_of_sight(&model->now.hosts[job->host]);
}

// An attempt that ended while all its workers were out of sight is known to have run only until they were last seen.
static void end_where_last_seen(const Model *model, JobRecord *record) {
    int64_t seen_ms = record->first_ms;
    for (int h = 0; h < model->track_count; h++)
        seen_ms = MAX(seen_ms, model->tracks[h].worker.last_ms + model->step_ms);
    if (seen_ms >= record->last_ms)
        return;
    record->run_s = fmax(record->run_s - (double)(record->last_ms - seen_ms) / 1000, 0);
    record->last_ms = seen_ms;
}

// Decides what becomes of a track whose job the sample does not list, and ends the job if it has just gone.
static TrackFate handle_unlisted(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    if (record->ended)
        return fate_of_ended(model, job);
    model->states_changed = true;
    bool joined_another = has_joined_another_job(model, job) || is_of_other_scope(model, job);
    if (joined_another && record->totals.covered_s < JOINING_S)
        return FATE_FORGOTTEN;
    // The job ran on for a part of the time since the last sample, unless it had already let go of its chips.
    int64_t unseen_ms = job_has_let_go(job) ? 0 : model->step_ms;
    record->last_ms += unseen_ms;
    // After a hole nothing says when the job ended. If its host has left, nothing says whether it did.
    bool end_was_seen = model->step_ms && job->host != GONE_HOST && !joined_another;
    if (!end_was_seen)
        return FATE_MOVES_TO_PAST;
    record->run_s += (double)unseen_ms / 1000;
    if (job->host == EVERY_HOST)
        end_where_last_seen(model, record);
    if (job->output_unseen)
        outcome_note_unseen_end(record);
    end_job(model, job);
    return FATE_STAYS;
}

// Decides each track's fate, and gives each listed job the number that its track will have once the others are gone.
static void match_tracks(Model *model, TrackFate *fates) {
    int kept = 0;
    for (int i = 0; i < model->job_count; i++) {
        JobTrack *job = &model->jobs[i];
        Job *listed = find_listed(model, job);
        bool is_unseen = !listed && is_out_of_sight(model, job);
        job->output_unseen |= is_unseen;
        bool goes_on = listed || is_unseen || (is_open_attempt(model, job) && attempt_goes_on(model));
        fates[i] = goes_on ? FATE_STAYS : handle_unlisted(model, job);
        if (fates[i] == FATE_STAYS)
            kept++;
        if (listed)
            listed->track = kept;
    }
}

static void remove_finished_tracks(Model *model, const TrackFate *fates) {
    int kept = 0;
    for (int i = 0; i < model->job_count; i++) {
        JobTrack *job = &model->jobs[i];
        if (fates[i] == FATE_STAYS) {
            if (kept != i)
                model->jobs[kept] = *job;
            kept++;
            continue;
        }
        active_findings_end_all(&job->active_findings, &model->findings, job->record.findings);
        runs_lose_job(model, &job->record, fates[i] == FATE_FORGOTTEN);
        if (fates[i] == FATE_MOVES_TO_PAST)
            add_past_job(&model->past_jobs, &job->record);
        jobs_free_track(job);
    }
    model->job_count = kept;
}

// The track of the job that this one's process was a moment ago, or NULL.
static const JobTrack *just_ended_track(const Model *model, int host, const Job *listed) {
    for (int i = 0; i < model->job_count; i++) {
        const JobTrack *job = &model->jobs[i];
        bool just_held_chips = job->record.totals.most_devices && model->now.at_ms - job->held_ms <= DYING_MS;
        if (job->host == host && just_held_chips && is_same_process(&job->record.job, listed))
            return job;
    }
    return NULL;
}

// A process that is exiting can be found holding its chips once more, after its job was taken to have ended. That
// second listing must not begin a new job.
static void drop_relisted_jobs(Model *model, int host_index) {
    Host *host = &model->now.hosts[host_index];
    if (model->now.scope != SCOPE_HOST || !host->jobs_listed)
        return;
    for (int i = host->job_count - 1; i >= 0; i--)
        if (!host->jobs[i].track && just_ended_track(model, host_index, &host->jobs[i]))
            REMOVE(host->jobs, host->job_count, i);
}

// Gives each of a host's jobs a track of its own, and each device the track of its job.
static void link_host(Model *model, int host_index) {
    Host *host = &model->now.hosts[host_index];
    HostTrack *track = &model->tracks[host_index];
    for (int i = 0; i < host->job_count; i++) {
        Job *job = &host->jobs[i];
        if (!job->track)
            job->track = begin_job(model, host_index, job);
        jobs_take_listed(model, &model->jobs[job->track - 1], job);
    }
    for (int d = 0; d < track->device_count; d++) {
        const Job *job = d < host->device_count ? host_job(host, host->devices[d].job) : NULL;
        track->devices[d].job = job ? job->track : 0;
    }
}

// Updates the attempt that goes on, or else begins one if any worker has a job. Returns its track's number, or 0.
static int follow_attempt(Model *model) {
    bool is_open = model->job_count && is_open_attempt(model, &model->jobs[model->job_count - 1]);
    if (!is_open && !attempt_begin(model))
        return 0;
    AttemptFacts facts = attempt_join_workers(model);
    int track = is_open ? model->job_count : begin_job(model, EVERY_HOST, &facts.job);
    jobs_take_attempt(model, &model->jobs[track - 1], &facts);
    return track;
}

// Gives the jobs and the devices of all a pod's workers the track of their attempt.
static void link_pod(Model *model) {
    int track = follow_attempt(model);
    for (int h = 0; h < model->now.host_count; h++) {
        Host *host = &model->now.hosts[h];
        // No job is listed without a track, and one on a worker that is out of sight begins no attempt.
        if (!track)
            host->job_count = 0;
        for (int i = 0; i < host->job_count; i++)
            host->jobs[i].track = track;
        // A worker that hangs lists no job, but its devices are still the attempt's.
        for (int d = 0; d < model->tracks[h].device_count; d++)
            model->tracks[h].devices[d].job = d < host->device_count ? track : 0;
    }
}

static void link_tracks(Model *model) {
    if (model->now.scope == SCOPE_POD) {
        link_pod(model);
        return;
    }
    for (int h = 0; h < model->now.host_count; h++) {
        drop_relisted_jobs(model, h);
        link_host(model, h);
    }
}

static void unlink_tracks(Sample *sample) {
    for (int h = 0; h < sample->host_count; h++)
        for (int i = 0; i < sample->hosts[h].job_count; i++)
            sample->hosts[h].jobs[i].track = 0;
}

void jobs_follow(Model *model) {
    unlink_tracks(&model->now);
    TrackFate *fates = mem_alloc((size_t)model->job_count * sizeof *fates + 1);
    match_tracks(model, fates);
    remove_finished_tracks(model, fates);
    free(fates);
    link_tracks(model);
    for (int h = 0; h < model->now.host_count; h++)
        jobs_take_events(model, h);
    for (int i = 0; i < model->job_count; i++)
        if (!model->jobs[i].record.ended)
            jobs_derive(model, &model->jobs[i]);
    decide_outcomes(model);
}
