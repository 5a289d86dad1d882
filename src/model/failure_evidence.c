// Gathers from the model what the rule in failure.c needs, and gives a job the rule's verdict once it has settled.
#include "tracking.h"

#include "base/median.h"
#include "base/mem.h"
#include "model/named_hosts.h"
#include "model/outcome.h"

#include <stdlib.h>

// A worker's output is read once a window, each at its own moment. So an error that every worker has reaches tputop
// from all of them within this time of being written.
#define SETTLE_MS (WINDOW_MS + 2 * SECOND_MS)
// Steps that were taken before a worker's trouble can reach tputop this long after it.
#define LATE_STEPS_MS (2 * WINDOW_MS + 2 * SECOND_MS)
// A worker has gone first if it leads the others by this much, or by less where some have logged an error.
#define LEAD_MS (8 * SECOND_MS)
#define LEAD_WITH_ERRORS_MS (4 * SECOND_MS)
// A job that takes steps tells of one at least this often, unless its lines are further apart.
#define FRESH_STEPS_MS (7 * SECOND_MS)
// With no error to go by, the others must also have been silent for this many of their usual gaps.
#define SILENT_GAPS 3

static bool is_watched(const Model *model) {
    return model->now.timing == TIMING_WATCHED;
}

// Whether no more evidence is to come, as the job has ended or its log is read afterwards.
static bool is_final(const Model *model, const JobRecord *record) {
    return record->ended || !is_watched(model);
}

static bool is_read(const Job *job) {
    return job->log.output >= OUTPUT_FILE && job->log.output <= OUTPUT_RELAY;
}

static bool has_left(const WorkerJob *worker) {
    return worker->state == WORKER_UNSEEN || worker->state == WORKER_ENDED;
}

static bool has_trouble(const WorkerJob *worker) {
    return has_left(worker) || worker->job.log.ending || worker->job.log.failure.cause;
}

static bool has_same_error(const OutputFacts *a, const OutputFacts *b) {
    const LogFailure *x = &a->failure, *y = &b->failure;
    bool kinds_are_same = x->cause == y->cause && x->blame == y->blame && !a->ending == !b->ending;
    return kinds_are_same && x->line == y->line && text_equal(x->error, y->error) && text_equal(x->where, y->where);
}

// When an error that has just arrived was written. A wrong clock can move that by no more than a window.
static int64_t error_written_ms(const Model *model, const OutputFacts *log) {
    double age_s = (double)model->now.wall_ms / 1000 - value_or_nan(log->ending_wall_s);
    return MAX(model->now.at_ms - MIN(bounded_ms(age_s), WINDOW_MS), 1);
}

void failure_note_change(Model *model, WorkerJob *worker, WorkerState was, const OutputFacts *log_was) {
    bool has_just_left = was == WORKER_RUNNING && worker->state != WORKER_RUNNING;
    bool has_new_error = !has_same_error(log_was, &worker->job.log);
    model->states_changed |= has_new_error || !log_failure_same(&log_was->failure, &worker->job.log.failure);
    // An error that the job has long got over does not explain why it has gone.
    if (has_just_left && worker->outlived && !worker->job.log.failure.followed) {
        worker->job.log.ending = EVENT_UNKNOWN;
        worker->job.log.failure.cause = CAUSE_NONE;
    }
    bool begins_anew = has_new_error || (has_just_left && worker->outlived) || !worker->trouble_ms;
    if (!begins_anew && has_trouble(worker))
        return;
    int64_t began_ms = has_new_error ? error_written_ms(model, &worker->job.log) : model->now.at_ms;
    worker->trouble_ms = has_trouble(worker) ? began_ms : 0;
    worker->trouble_step = NAN;
    worker->outlived = false;
}

// The furthest step of the workers that run with no trouble.
static double untroubled_step(const Model *model) {
    double step = NAN;
    for (int h = 0; h < model->track_count; h++) {
        const WorkerJob *worker = &model->tracks[h].worker;
        if (worker->state == WORKER_RUNNING && !worker->job.log.ending)
            step = fmax(step, value_or_nan(worker->job.figures[JOB_STEP]));
    }
    return step;
}

// Only the hosts' clocks can place an error that was in a log before the log was watched.
static bool had_old_error(const WorkerJob *worker, const JobRecord *record) {
    double logged_s = value_or_nan(record->job.figures[JOB_LOGGED_AT]);
    double since_error_ms = (logged_s - value_or_nan(worker->job.log.ending_wall_s)) * SECOND_MS;
    bool was_there_at_first = worker->trouble_ms - worker->first_ms <= LATE_STEPS_MS;
    return was_there_at_first && !value_good(worker->job.figures[JOB_STEP]) && since_error_ms > LATE_STEPS_MS;
}

// Workers train in step, so one whose trouble the others have trained on past has not broken the attempt.
static void note_who_is_outlived(Model *model, const JobRecord *record) {
    double step = untroubled_step(model);
    for (int h = 0; h < model->track_count; h++) {
        WorkerJob *worker = &model->tracks[h].worker;
        if (!worker->trouble_ms || isnan(step))
            continue;
        // A worker's own last step can be ahead of what the others' buffers have let out so far.
        double reached = fmax(worker->trouble_step, value_or_nan(worker->job.figures[JOB_STEP]));
        worker->outlived |= had_old_error(worker, record);
        if (model->now.at_ms - worker->trouble_ms <= LATE_STEPS_MS)
            worker->trouble_step = step;
        else if (!(step <= reached + 1))
            worker->outlived = true;
    }
}

static bool was_oom_killed(const Model *model, const HostTrack *track) {
    const PastEvents *list = &model->past_events;
    const WorkerJob *worker = &track->worker;
    for (int i = list->count - 1; i >= 0 && list->items[i].at_ms >= worker->last_ms - MINUTE_MS; i--) {
        const PastEvent *kill = &list->items[i];
        bool is_on_its_host = kill->kind == EVENT_OOM_KILL && kill->host_id == track->id;
        if (is_on_its_host && kill->at_ms <= worker->last_ms + 2 * WINDOW_MS)
            return true;
    }
    return false;
}

// How long ago half of the workers were last seen to run.
static double usual_absence_ms(const Model *model) {
    float *lasts_ms = mem_alloc((size_t)model->track_count * sizeof *lasts_ms + 1);
    int count = 0;
    for (int h = 0; h < model->track_count; h++) {
        const WorkerJob *worker = &model->tracks[h].worker;
        if (worker->state != WORKER_JOBLESS)
            lasts_ms[count++] = worker->state == WORKER_RUNNING ? 0 : (float)(worker->last_ms - model->now.at_ms);
    }
    double absence_ms = -median_of(lasts_ms, count);
    free(lasts_ms);
    return absence_ms;
}

// A worker's clock may be ahead, so the time since its last step arrived counts too.
static bool takes_steps(const Model *model, const JobRecord *record) {
    bool logged_lately = jobs_log_age_s(model, &record->job) * SECOND_MS < FRESH_STEPS_MS;
    int64_t arrived_ms = MAX(record->silence.arrived_ms, record->first_ms);
    return !record->ended && logged_lately && model->now.at_ms - arrived_ms < FRESH_STEPS_MS;
}

// By how much a worker must have gone before the others for that to count. Without steps, nothing shows whether the
// others have stopped.
static double least_lead_ms(const Model *model, const JobRecord *record) {
    for (int h = 0; h < model->track_count; h++) {
        const WorkerJob *worker = &model->tracks[h].worker;
        if (worker->job.log.failure.fatal && !worker->outlived)
            return LEAD_WITH_ERRORS_MS;
    }
    const Value *figures = record->job.figures;
    if (!value_good(figures[JOB_STEP]))
        return INFINITY;
    double gaps_ms = SILENT_GAPS * silence_usual_gap_s(&record->silence, figures) * SECOND_MS;
    return takes_steps(model, record) ? INFINITY : fmax(LEAD_MS, gaps_ms);
}

static WorkerEvidence evidence_of_worker(const Model *model, const JobRecord *record, int place, double lead_ms) {
    const WorkerJob *worker = &model->tracks[place].worker;
    const Host *host = &model->now.hosts[place];
    // Nothing says that a worker has no job, unless it is in sight and lists its jobs.
    bool may_have_job = worker->state == WORKER_JOBLESS && (host_is_out_of_sight(host) || !host->jobs_listed);
    bool went_first = has_left(worker) && is_watched(model) && (double)(model->now.at_ms - worker->last_ms) >= lead_ms;
    // A long evaluation takes no steps either, but its chips compute.
    bool computes = value_or_nan(record->job.figures[JOB_MXU]) >= WORK_PCT;
    bool error_has_stood = worker->job.log.ending && silence_is_overdue(&record->silence) && !computes;
    return (WorkerEvidence){.number = worker_number(&model->now, place),
                            .state = may_have_job ? WORKER_UNSEEN : worker->state,
                            .job = &worker->job,
                            .exit_status = worker->job.log.failure.exit_status,
                            .output_read = is_read(&worker->job),
                            .went_first = went_first,
                            .outlived = worker->outlived,
                            .oom_killed = worker->oom_killed,
                            .given_notice = vm_is_going(&host->vm),
                            .is_final = is_final(model, record) || error_has_stood};
}

// Gives a worker of a later slice a copy of its job, in which the hosts that it names have the numbers that verdicts
// use. Returns the copy, which the caller frees, or NULL where none is needed.
static Job *renumber_named_hosts(WorkerEvidence *worker, const Host *host) {
    double first_of_slice = worker->number - value_or_nan(host->worker);
    if (worker->job->log.failure.naming != NAMING_HOST || !(first_of_slice > 0))
        return NULL;
    Job *copy = mem_alloc(sizeof *copy);
    *copy = *worker->job;
    failure_count_hosts_from(&copy->log.failure, (int)fmin(first_of_slice, HOST_LIMIT));
    worker->job = copy;
    return copy;
}

static Failure decide_for_attempt(Model *model, const JobRecord *record) {
    Job **copies = mem_alloc((size_t)model->track_count * sizeof(Job *) + 1);
    WorkerEvidence *workers = mem_alloc((size_t)model->track_count * sizeof *workers + 1);
    double lead_ms = usual_absence_ms(model) + least_lead_ms(model, record);
    for (int h = 0; h < model->track_count; h++) {
        HostTrack *track = &model->tracks[h];
        if (track->worker.state == WORKER_ENDED && !track->worker.oom_killed)
            track->worker.oom_killed = was_oom_killed(model, track);
        workers[h] = evidence_of_worker(model, record, h, lead_ms);
        copies[h] = renumber_named_hosts(&workers[h], &model->now.hosts[h]);
    }
    Failure failure = failure_decide(workers, model->track_count);
    for (int h = 0; h < model->track_count; h++)
        free(copies[h]);
    free((void *)copies);
    free(workers);
    return failure;
}

// When the earliest trouble began that the attempt has not got over, or 0.
static int64_t first_trouble_ms(const Model *model) {
    int64_t first_ms = 0;
    for (int h = 0; h < model->track_count; h++) {
        const WorkerJob *worker = &model->tracks[h].worker;
        bool is_in_trouble = worker->trouble_ms && !worker->outlived;
        if (is_in_trouble && (!first_ms || worker->trouble_ms < first_ms))
            first_ms = worker->trouble_ms;
    }
    return first_ms;
}

// The job of the worker whose log tells most of the failure, or NULL.
static const Job *job_of_witness(const Model *model, const Failure *failure) {
    for (int h = 0; failure->log.cause && h < model->track_count; h++)
        if (worker_number(&model->now, h) == failure->witness)
            return &model->tracks[h].worker.job;
    return NULL;
}

static void take_ending(OutputFacts *facts, const OutputFacts *witness) {
    facts->ending = witness->ending;
    facts->ending_wall_s = witness->ending_wall_s;
    facts->asked_bytes = witness->asked_bytes;
    facts->available_bytes = witness->available_bytes;
    facts->signal = witness->signal;
    facts->holder_pid = witness->holder_pid;
    facts->failure = witness->failure;
}

static void take_failure(Model *model, JobRecord *record, const Failure *failure) {
    const Failure *was = &record->failure;
    bool workers_differ = was->workers.count != failure->workers.count || was->witness != failure->witness;
    model->states_changed |= was->cause != failure->cause || was->confirmed != failure->confirmed || workers_differ;
    record->failure = *failure;
    if (!failure->cause)
        return;
    record->job.figures[JOB_ETA] = (Value){0};
    record->job.figures[JOB_COST_TO_FINISH] = (Value){0};
}

bool failure_is_pending(const Model *model) {
    return model->now.scope == SCOPE_POD && is_watched(model) && first_trouble_ms(model) &&
           model->now.at_ms - first_trouble_ms(model) <= 2 * LATE_STEPS_MS;
}

// All the workers have gone together short of their last step, and none has said why.
static Failure unexplained_failure(const Model *model, const JobRecord *record) {
    Cause logged = outcome_cause_of_ending(record->job.log.ending, record->job.log.signal);
    Cause unlogged = outcome_oom_kill(model, record) ? CAUSE_HOST_OUT_OF_MEMORY : CAUSE_VANISHED;
    return (Failure){
        .cause = logged ? logged : unlogged, .step = record->job.figures[JOB_STEP], .worker_count = model->track_count};
}

// Whether more evidence is unlikely to overturn a verdict on an attempt that still runs.
static bool has_settled(const Model *model, const JobRecord *record, const Failure *failure) {
    if (model->now.at_ms - first_trouble_ms(model) < SETTLE_MS)
        return false;
    // A worker's next step takes its error back. For one that prints no steps, only the others' steps can.
    const Job *witness = job_of_witness(model, failure);
    bool speaks_for_itself = witness && value_good(witness->figures[JOB_STEP]);
    return speaks_for_itself || failure->seen & SEEN_VICTIMS || !takes_steps(model, record);
}

void failure_judge_attempt(Model *model, JobRecord *record) {
    if (is_watched(model))
        note_who_is_outlived(model, record);
    bool is_worth_deciding = record->ended || first_trouble_ms(model);
    Failure failure = is_worth_deciding ? decide_for_attempt(model, record) : (Failure){0};
    const Job *witness = job_of_witness(model, &failure);
    if (witness && witness->log.ending)
        take_ending(&record->job.log, &witness->log);
    if (!failure.cause && outcome_is_failure(record->outcome))
        failure = unexplained_failure(model, record);
    if (!is_final(model, record) && !record->failure.cause && !has_settled(model, record, &failure))
        failure = (Failure){0};
    take_failure(model, record, &failure);
}

// A job that runs on has failed once its error has stood for a moment, as it does while the job waits for its peers.
static bool may_have_failed(const Model *model, const JobRecord *record) {
    const OutputFacts *facts = &record->job.log;
    if (record->ended) {
        bool was_preempted = record->outcome != OUTCOME_FINISHED && facts->failure.given_notice;
        return outcome_is_failure(record->outcome) || record->outcome == OUTCOME_INTERRUPTED || was_preempted;
    }
    // A tuner runs out of VMEM again and again, and catches that.
    bool may_be_tuning = facts->ending == EVENT_VMEM_OUT_OF_MEMORY && !facts->failure.fatal;
    if (!is_watched(model))
        return facts->failure.cause && record->outcome != OUTCOME_FINISHED && !may_be_tuning;
    return (double)model->now.wall_ms - value_or_nan(facts->ending_wall_s) * SECOND_MS >= SETTLE_MS;
}

void failure_judge_job(Model *model, JobRecord *record) {
    Failure failure = {0};
    if (may_have_failed(model, record)) {
        WorkerEvidence job = {.state = record->ended ? WORKER_ENDED : WORKER_RUNNING,
                              .job = &record->job,
                              .exit_status = record->exit_status,
                              .output_read = is_read(&record->job),
                              .oom_killed = record->ended && outcome_oom_kill(model, record),
                              .is_final = is_final(model, record)};
        failure = failure_decide(&job, 1);
    }
    take_failure(model, record, &failure);
}
