// The rule that names the workers which hold up a pod. It gathers each worker's signs for model/holdup.c to compare.
#include "advisor/advisor.h"

#include "model/holdup.h"
#include "model/wants.h"
#include "rule.h"

#include <stdlib.h>

// The cores' state is asked for each minute, and says nothing of now once it is older than the first of these.
// Two readings must be as far apart as the second.
#define CORES_FRESH_MS (3 * MINUTE_MS)
#define CORES_STILL_MS (30 * SECOND_MS)
// One look at a slow pod can fall on a save or an evaluation that only one worker makes.
#define LEAST_LOOKS_IN_SLOWDOWN 2

// The finding that says that the attempt has hung, or NULL. A pause that may be harmless is no hang.
static const Finding *hang_of(const JobTrack *job) {
    const Finding *hang = active_findings_find(&job->active_findings, FINDING_NO_PROGRESS);
    if (!hang)
        hang = active_findings_find(&job->active_findings, FINDING_STOPPED);
    return hang && hang->severity == SEVERITY_WARNING ? hang : NULL;
}

// Only the job's own log can show that its steps have become slower.
static const Finding *slowdown_of(const JobTrack *job) {
    bool log_gives_speed = job->speed.best > 0 && !progress_stale(job->record.job.figures);
    return log_gives_speed ? active_findings_find(&job->active_findings, FINDING_SLOWDOWN) : NULL;
}

// Once a worker has failed or gone, where the others wait says nothing of the cause.
static bool can_compare(const Model *model, const JobTrack *job) {
    if (job->host != EVERY_HOST || job->record.ended || job->record.failure.cause || model->now.host_count < 2)
        return false;
    for (int h = 0; h < model->track_count; h++)
        if (model->tracks[h].worker.state == WORKER_ENDED)
            return false;
    return !finding_set_has(model->settings.ignored, FINDING_WORKER_STUCK);
}

unsigned advisor_holdup_wants(const Model *model) {
    const JobTrack *attempt = summary_attempt(model);
    if (!attempt || !can_compare(model, attempt))
        return 0;
    if (hang_of(attempt))
        return WANT_HANG_SIGNS;
    return slowdown_of(attempt) ? WANT_SLOW_SIGNS : 0;
}

// It is unknown unless all the TensorCores agree.
static CoreStanding read_standing(const Family *cores) {
    CoreStanding standing = {0};
    for (int i = 0; i < cores->point_count; i++) {
        const Point *core = &cores->points[i];
        if (!text_equal(point_label(core, "type"), "TensorCore"))
            continue;
        CoreStanding own = {.known = true, .program = point_label(core, "fingerprint")};
        if (!own.program || !text_to_integer(point_label(core, "launch_id"), &own.launch))
            return (CoreStanding){0};
        if (standing.known && (standing.launch != own.launch || !text_equal(standing.program, own.program)))
            return (CoreStanding){0};
        standing = own;
    }
    return standing;
}

// Workers are read at different moments, so only cores that have not moved since the hang began can be compared.
static CoreStanding standing_since(const Model *model, int h, int64_t since_ms) {
    const Host *host = &model->now.hosts[h];
    const Series *latest = series_find(&host->series, FAMILY_CORES);
    const Series *earlier = series_find(&model->tracks[h].earlier, FAMILY_CORES);
    const Series *queued = series_find(&host->series, FAMILY_QUEUED);
    if (!latest || !earlier || !queued)
        return (CoreStanding){0};
    bool was_read_twice = earlier->read_ms >= since_ms && latest->read_ms - earlier->read_ms >= CORES_STILL_MS;
    bool is_fresh = model->now.at_ms - latest->read_ms <= CORES_FRESH_MS;
    if (!was_read_twice || !is_fresh || !family_equal(earlier->family, latest->family))
        return (CoreStanding){0};
    CoreStanding standing = read_standing(latest->family);
    standing.has_queue = queued->family->point_count > 0 || host_mean(host, FIGURE_HLO_QUEUE) > 0;
    return standing;
}

static WorkerSigns signs_of(const Model *model, int h, const Finding *hang) {
    const Job *job = &model->tracks[h].worker.job;
    WorkerSigns signs = {.number = worker_number(&model->now, h),
                         .suspended = job->stopped,
                         .input_wait_pct = model->now.hosts[h].signals[SIGNAL_INPUT_WAIT]};
    bool fits_slowdown = !job->stack.in_hang && job->stack.looks >= LEAST_LOOKS_IN_SLOWDOWN;
    if (hang ? job->stack.in_hang : fits_slowdown)
        signs.stack = job->stack;
    if (hang)
        signs.cores = standing_since(model, h, hang->since_ms);
    return signs;
}

// Gives the signs of each host, which the caller frees. `hang` is NULL in a slowdown. A worker whose job is not seen
// is left without a number, and so is one whose number another has, since nothing could say which is meant.
static WorkerSigns *gather_signs(const Model *model, const Finding *hang) {
    WorkerSigns *workers = mem_alloc((size_t)model->now.host_count * sizeof *workers);
    WorkerSet taken = {0}, shared = {0};
    for (int h = 0; h < model->now.host_count; h++) {
        int number = worker_number(&model->now, h);
        if (model->tracks[h].worker.state == WORKER_RUNNING)
            worker_set_add(worker_set_has(&taken, number) ? &shared : &taken, number);
    }
    for (int h = 0; h < model->now.host_count; h++) {
        bool is_seen = model->tracks[h].worker.state == WORKER_RUNNING;
        bool counts = is_seen && !worker_set_has(&shared, worker_number(&model->now, h));
        workers[h] = counts ? signs_of(model, h, hang) : (WorkerSigns){.number = -1};
    }
    return workers;
}

// The signs that choose the advice on how to get the stacks that are missing.
static uint64_t why_stacks_are_missing(const Model *model) {
    uint64_t signs = 0;
    for (int h = 0; h < model->now.host_count; h++) {
        StackAccess access = model->tracks[h].worker.job.stack.access;
        if (!host_source(&model->now.hosts[h], SOURCE_REMOTE))
            signs |= SIGN_POLLED_POD;
        else if (access == STACK_NO_SPY)
            signs |= SIGN_NO_SPY;
        else if (access == STACK_DENIED)
            signs |= SIGN_STACKS_DENIED;
    }
    return signs;
}

void evidence_add_comparison(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    if (!can_compare(model, input->job))
        return;
    claim->signs |= SIGN_WORKERS_COMPARED | why_stacks_are_missing(model);
    WorkerSigns *workers = gather_signs(model, claim);
    Holdup holdup = holdup_in_hang(workers, model->now.host_count);
    free(workers);
    if (!holdup.cause && *holdup.evidence)
        TEXT_APPEND(claim->evidence, " %s", holdup.evidence);
}

static void describe(const Model *model, const Finding *trouble, const Holdup *holdup, Finding *claim) {
    // The log's silence may have begun before tputop did.
    const JobTrack *attempt = summary_attempt(model);
    if (trouble->id == FINDING_NO_PROGRESS)
        TEXT_FORMAT(claim->summary, "No step for %s", units_duration(attempt->record.silence.overdue_s).text);
    else if (trouble->id == FINDING_STOPPED)
        TEXT_FORMAT(claim->summary, "No work for %s", units_duration(summary_age_s(model, trouble->since_ms)).text);
    else
        TEXT_SET(claim->summary, "Slower than it was");
    TEXT_APPEND(claim->summary, ": %s", holdup->words);
    char hosts[sizeof claim->evidence];
    evidence_places(model, claim, hosts, sizeof hosts);
    TEXT_FORMAT(claim->evidence, "%s The odd %s %s.", holdup->evidence,
                claim->host_count == 1 ? "host is" : "hosts are", hosts);
    finding_add_value(claim, "waiting_workers", holdup->waiting.count);
}

static uint64_t signs_for_advice(const Model *model, const Holdup *holdup) {
    if (holdup->sign == HOLDUP_BY_SUSPENSION)
        return SIGN_SUSPENDED;
    if (holdup->sign == HOLDUP_BY_CORES)
        return why_stacks_are_missing(model);
    return SIGN_STACKS_SEEN | (holdup->cause == CAUSE_SLOW ? SIGN_STRAGGLES : 0);
}

// The finding that it explains already counts the chip time that is lost.
Judgement judge_worker_stuck(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    const Finding *hang = hang_of(input->job);
    const Finding *trouble = hang ? hang : slowdown_of(input->job);
    bool trouble_has_changed = input->raised && (input->raised->cause == CAUSE_BLOCKED) != (hang != NULL);
    if (!trouble || trouble_has_changed || !can_compare(model, input->job))
        return CLEAR;
    int count = model->now.host_count;
    WorkerSigns *workers = gather_signs(model, hang);
    Holdup holdup = hang ? holdup_in_hang(workers, count) : holdup_in_slowdown(workers, count);
    for (int h = 0; h < count; h++)
        if (worker_set_has(&holdup.workers, workers[h].number))
            finding_add_host(claim, h);
    free(workers);
    if (!holdup.cause)
        return ABSTAIN;
    claim->cause = holdup.cause;
    claim->workers = holdup.workers;
    TEXT_SET(claim->where, holdup.where);
    claim->confirmed = holdup.confirmed;
    claim->since_ms = trouble->since_ms;
    claim->signs = signs_for_advice(model, &holdup);
    describe(model, trouble, &holdup, claim);
    return HOLDS;
}
