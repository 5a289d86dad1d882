// Rules about a job that has died, cannot start or learns nothing. They go by its output and its exit status.
#include "rule.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

// A running job may catch an error and go on, so an error is final only once it has been the log's last word for this
// long. A tuner runs out of VMEM again and again, which takes a longer wait.
#define FINAL_ERROR_S 10
#define FINAL_VMEM_ERROR_S 120

// Whether the job's log ends in this kind of error for good: the job has failed, or has been silent for `lasting_s`.
static bool ends_in(const RuleInput *input, EventKind kind, double lasting_s) {
    const JobRecord *record = &input->job->record;
    const OutputFacts *facts = &record->job.log;
    if (facts->ending != kind)
        return false;
    if (record->ended)
        return outcome_is_failure(record->outcome);
    // A log that is read alone has no more to come.
    if (input->model->now.timing != TIMING_WATCHED && kind == EVENT_OUT_OF_MEMORY)
        return true;
    double silent_s = (double)input->model->now.wall_ms / 1000 - value_or_nan(facts->ending_wall_s);
    return silent_s >= lasting_s;
}

// Makes a claim a confirmed one about all the job's devices.
static void claim_job(const RuleInput *input, Finding *claim) {
    claim->confirmed = true;
    evidence_add_all(input, claim);
}

// Adds to the evidence the step that the job reached, and the chip time that it took.
static void say_how_far(const RuleInput *input, Finding *claim) {
    const JobRecord *record = &input->job->record;
    Value step = record->job.figures[JOB_STEP];
    Value total = record->job.figures[JOB_TOTAL_STEPS];
    if (value_good(step)) {
        finding_add_value(claim, "step", step.number);
        TEXT_APPEND(claim->evidence, " Its last step was %s", progress_spell(JOB_STEP, step).text);
        if (record->outcome == OUTCOME_LIKELY_FAILED && value_good(total))
            TEXT_APPEND(claim->evidence, " %s", progress_phrase(JOB_TOTAL_STEPS, total).text);
        TEXT_APPEND(claim->evidence, ".");
    }
    if (record->totals.chip_s > 0)
        TEXT_APPEND(claim->evidence, " While watched it took %s.",
                    summary_chip_time(input->model, record->totals.chip_s).text);
}

// Gives "HBM" or "VMEM", or NULL if the log does not end in running out of either.
static const char *memory_that_ran_out(const RuleInput *input) {
    if (ends_in(input, EVENT_OUT_OF_MEMORY, FINAL_ERROR_S))
        return "HBM";
    if (ends_in(input, EVENT_VMEM_OUT_OF_MEMORY, FINAL_VMEM_ERROR_S))
        return "VMEM";
    return NULL;
}

Judgement judge_out_of_memory(const RuleInput *input, Finding *claim) {
    const char *memory = memory_that_ran_out(input);
    const OutputFacts *facts = &input->job->record.job.log;
    if (!memory)
        return CLEAR;
    claim_job(input, claim);
    claim->cause = CAUSE_OUT_OF_MEMORY;
    claim->signs = facts->ending == EVENT_VMEM_OUT_OF_MEMORY ? SIGN_VMEM : 0;
    double asked = value_or_nan(facts->asked_bytes);
    double available = value_or_nan(facts->available_bytes);
    finding_add_value(claim, "asked_bytes", asked);
    finding_add_value(claim, "available_bytes", available);
    TEXT_FORMAT(claim->summary, "Out of %s", memory);
    if (!isnan(asked))
        TEXT_APPEND(claim->summary, ": it asked for %s", units_bytes(asked).text);
    if (!isnan(asked) && !isnan(available))
        TEXT_APPEND(claim->summary, ", and %s was available%s", units_bytes(available).text,
                    asked <= available ? ", but not in one piece" : "");
    TEXT_FORMAT(claim->evidence, "The log ends in the compiler's or the runtime's error for %s%s.", memory,
                input->job->record.ended ? ", and the job has ended" : "");
    say_how_far(input, claim);
    return HOLDS;
}

// The one job that has devices on the host, or NULL if there are none or several.
static const Job *only_job_with_devices(const Host *host) {
    const Job *only = NULL;
    for (int d = 0; d < host->device_count; d++) {
        const Job *job = host_job(host, host->devices[d].job);
        if (!job)
            continue;
        if (only && job != only)
            return NULL;
        only = job;
    }
    return only;
}

// The job that had the TPU, or NULL: that of the pid in the log, or else the only other job that has devices.
static const Job *find_holder(const RuleInput *input) {
    const Job *own = &input->job->record.job;
    const Host *host = &input->model->now.hosts[MAX(input->job->host, 0)];
    if (own->log.holder_pid) {
        const Process *process = host_process(host, own->log.holder_pid);
        return process ? host_job(host, process->job) : NULL;
    }
    const Job *holder = only_job_with_devices(host);
    return holder && holder->id != own->id ? holder : NULL;
}

static bool was_kept_from_tpu(const RuleInput *input) {
    const JobRecord *record = &input->job->record;
    const OutputFacts *facts = &record->job.log;
    if (record->ended && ends_in(input, EVENT_TPU_IN_USE, 0))
        return true;
    // A loader's worker also says that the TPU is in use, while the job itself has the chips.
    bool never_had_devices = !record->totals.most_devices;
    bool gave_up = facts->on_cpu || facts->ending;
    return facts->found_in_use && never_had_devices && gave_up;
}

Judgement judge_tpu_in_use(const RuleInput *input, Finding *claim) {
    if (evidence_is_running_attempt(input))
        return judge_workers_kept_out(input, claim);
    if (!was_kept_from_tpu(input))
        return CLEAR;
    const Job *job = &input->job->record.job;
    const Job *holder = find_holder(input);
    int pid = job->log.holder_pid;
    if (!pid && holder)
        pid = holder->pid;
    claim_job(input, claim);
    claim->cause = CAUSE_TPU_IN_USE;
    finding_add_value(claim, "holder_pid", pid ? (double)pid : NAN);
    TEXT_FORMAT(claim->summary, "Cannot start %s: the TPU is in use", job_title(job).text);
    if (holder)
        TEXT_APPEND(claim->summary, " by %s", job_title(holder).text);
    else if (pid)
        TEXT_APPEND(claim->summary, " by pid %d", pid);
    TEXT_SET(claim->evidence, "Its log says that another process had the TPU.");
    if (holder && holder->pid && *holder->user)
        TEXT_APPEND(claim->evidence, " That job belongs to %s%s.", holder->user,
                    holder->orphaned ? ", and its parent has gone" : "");
    return HOLDS;
}

Judgement judge_on_cpu(const RuleInput *input, Finding *claim) {
    if (evidence_is_running_attempt(input))
        return judge_workers_on_cpu(input, claim);
    const JobRecord *record = &input->job->record;
    if (!record->job.log.on_cpu || record->totals.most_devices)
        return CLEAR;
    claim_job(input, claim);
    TEXT_SET(claim->summary, "It runs on the CPU, not on the TPU");
    TEXT_SET(claim->evidence,
             "Its log says that the framework fell back to the CPU, and it is not seen to hold a chip.");
    return HOLDS;
}

Judgement judge_nan_loss(const RuleInput *input, Finding *claim) {
    const Value *figures = input->job->record.job.figures;
    if (!value_good(figures[JOB_LOSS]) || isfinite(figures[JOB_LOSS].number))
        return CLEAR;
    claim_job(input, claim);
    claim->wasted_chips = input->job->record.ended ? 0 : input->job->chips;
    const PastEvent *onset = past_events_last(&input->model->past_events, input->job->record.serial, EVENT_NAN_LOSS);
    double step = onset ? onset->step : NAN;
    finding_add_value(claim, "first_step", step);
    TEXT_FORMAT(claim->summary, "The loss is %s", progress_spell(JOB_LOSS, figures[JOB_LOSS]).text);
    if (!isnan(step))
        TEXT_APPEND(claim->summary, " since step %s", progress_spell_step(step).text);
    TEXT_APPEND(claim->summary, ": it learns nothing");
    TEXT_SET(claim->evidence,
             "The last training loss in its log is not a finite number. That seldom stops a job, or slows it.");
    return HOLDS;
}

Judgement judge_loss_diverged(const RuleInput *input, Finding *claim) {
    const JobRecord *record = &input->job->record;
    const Value *figures = record->job.figures;
    bool is_over = record->ended || progress_is_complete(figures);
    double level = divergence_level(&record->divergence, figures, is_over);
    if (isnan(level))
        return record->divergence.recovered ? DISPROVED : CLEAR;
    claim_job(input, claim);
    claim->wasted_chips = record->ended ? 0 : input->job->chips;
    double step = record->divergence.holds ? record->divergence.since_step : NAN;
    finding_add_value(claim, "loss", figures[JOB_LOSS].number);
    finding_add_value(claim, "earlier_loss", level);
    finding_add_value(claim, "first_step", step);
    TEXT_FORMAT(claim->summary, "The loss has diverged: it went from %s to %s",
                progress_spell(JOB_LOSS, value_of(level)).text, progress_spell(JOB_LOSS, figures[JOB_LOSS]).text);
    TEXT_SET(claim->evidence, "The training loss in its log is many times what it was");
    if (!isnan(step))
        TEXT_APPEND(claim->evidence, ", and has been since step %s", progress_spell_step(step).text);
    TEXT_APPEND(claim->evidence, ". That seldom stops a job, or slows it.");
    return HOLDS;
}

// Begins the evidence with the exit status, and with the signal where the status stands for one.
static void say_status(const char *who, int status, Finding *claim) {
    TEXT_FORMAT(claim->evidence, "%s ended with status %d", who, status);
    const char *signal = status > SIGNAL_STATUS ? sigabbrev_np(status - SIGNAL_STATUS) : NULL;
    if (signal)
        TEXT_APPEND(claim->evidence, ", which usually means SIG%s", signal);
    TEXT_APPEND(claim->evidence, ".");
}

// A sentence on why the job failed, or NULL where only its exit status says that it did.
static const char *why_it_failed(const RuleInput *input) {
    const JobRecord *record = &input->job->record;
    const OutputFacts *facts = &record->job.log;
    if (memory_that_ran_out(input))
        return "It ran out of the TPU's memory.";
    if (facts->ending == EVENT_TPU_IN_USE)
        return "The TPU was in use.";
    if (facts->ending == EVENT_TERMINATED)
        return facts->signal == SIGKILL ? "It was killed." : "A signal ended it.";
    if (facts->ending == EVENT_NAN_LOSS)
        return "It gave up on a loss that is not finite.";
    if (facts->ending)
        return "Its log ends in an error.";
    if (record->outcome == OUTCOME_LIKELY_FAILED)
        return "It ended with no error in its log, so it may have been killed.";
    return NULL;
}

// Whether the verdict says more than the kind of the log's ending does.
static bool tells_more_than_ending(const JobRecord *record) {
    const Failure *failure = &record->failure;
    const LogFailure *log = &failure->log;
    if (failure->worker_count > 1)
        return true;
    bool is_bare_error = log->cause == CAUSE_EXCEPTION && !*log->error && !*log->where;
    return record->job.log.ending == EVENT_ERROR && log->cause && !is_bare_error;
}

static void say_verdict(const Failure *failure, Finding *claim) {
    bool doubts_culprit = failure->workers.count && !failure->confirmed;
    TEXT_SET(claim->evidence, doubts_culprit ? "Likely, " : "");
    failure_tell_cause(failure, claim->evidence, sizeof claim->evidence);
    claim->evidence[0] = (char)toupper((unsigned char)claim->evidence[0]);
    TEXT_APPEND(claim->evidence, ".");
    failure_tell_evidence(failure, claim->evidence, sizeof claim->evidence);
}

static void say_why_it_failed(const RuleInput *input, Finding *claim) {
    const JobRecord *record = &input->job->record;
    const char *reason = why_it_failed(input);
    const char *who = record->job.launch == LAUNCH_SHELL ? "The script that ran it" : "It";
    if (tells_more_than_ending(record))
        say_verdict(&record->failure, claim);
    else if (reason)
        TEXT_SET(claim->evidence, reason);
    else
        say_status(who, (int)record->exit_status.number, claim);
}

// Gives a claim the cause and the workers, which also choose its cures.
static void take_verdict(const Failure *failure, Finding *claim) {
    claim->cause = failure->cause;
    claim->workers = failure->workers;
    if (!failure->workers.count && failure->log.blame == BLAME_OTHER)
        claim->signs |= SIGN_ONLY_VICTIMS;
}

// One or a few workers have broken the attempt. The others may wait for them for minutes, and are billed meanwhile.
Judgement judge_worker_failed(const RuleInput *input, Finding *claim) {
    const Sample *now = &input->model->now;
    const JobRecord *record = &input->job->record;
    const Failure *failure = &record->failure;
    if (input->job->host != EVERY_HOST || !failure->workers.count)
        return DISPROVED;
    take_verdict(failure, claim);
    claim->confirmed = failure->confirmed;
    for (int h = 0; h < now->host_count; h++)
        if (worker_set_has(&failure->workers, worker_number(now, h)))
            finding_add_host(claim, h);
    finding_add_value(claim, "step", value_or_nan(failure->step));
    failure_tell(failure, claim->summary, sizeof claim->summary);
    // A summary has no full stop at its end.
    if (text_ends(claim->summary, "."))
        claim->summary[strlen(claim->summary) - 1] = '\0';
    failure_tell_evidence(failure, claim->evidence, sizeof claim->evidence);
    if (record->ended || now->timing != TIMING_WATCHED)
        return HOLDS;
    claim->wasted_chips = input->job->chips;
    claim->signs |= SIGN_OTHERS_WAIT;
    TEXT_APPEND(claim->evidence, " The job still holds the pod's chips.");
    return HOLDS;
}

Judgement judge_job_failed(const RuleInput *input, Finding *claim) {
    const JobRecord *record = &input->job->record;
    if (!outcome_is_failure(record->outcome))
        return record->ended ? CLEAR : DISPROVED;
    claim_job(input, claim);
    claim->confirmed = record->outcome == OUTCOME_FAILED;
    take_verdict(&record->failure, claim);
    double status = value_or_nan(record->exit_status);
    bool watched = input->model->now.timing == TIMING_WATCHED;
    finding_add_value(claim, "run_s", watched ? record->run_s : NAN);
    finding_add_value(claim, "status", status);
    finding_add_value(claim, "cost_usd", watched ? job_usd(record, record->totals.chip_s) : NAN);
    if (record->job.pid)
        TEXT_FORMAT(claim->summary, "%s: %s", outcome_title(record->outcome), job_title(&record->job).text);
    else
        TEXT_FORMAT(claim->summary, "The job %sfailed", claim->confirmed ? "" : "likely ");
    bool start_is_known = record->seen_starting || value_good(record->job.started_wall_s);
    if (start_is_known)
        TEXT_APPEND(claim->summary, " after %s", units_duration(record->run_s).text);
    if (status > 0)
        TEXT_APPEND(claim->summary, ", with status %.0f", status);
    say_why_it_failed(input, claim);
    if (status == 0)
        TEXT_APPEND(claim->evidence, " The status of 0 is that of the script that ran it.");
    evidence_add_oom_kill(input, claim);
    say_how_far(input, claim);
    return HOLDS;
}

// This speaks for a wrapped command that has failed where none of its jobs has taken its status.
Judgement judge_command_failed(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    bool command_has_ended = model->run_count && value_good(model->now.command_status);
    if (!command_has_ended)
        return CLEAR;
    const CommandRun *run = &model->runs[model->run_count - 1];
    if (run->has_job || !outcome_is_failure(outcome_of_status(run->status)))
        return CLEAR;
    claim->confirmed = true;
    if (model->now.host_count == 1)
        finding_add_host(claim, 0);
    finding_add_value(claim, "run_s", run->seconds);
    finding_add_value(claim, "status", run->status);
    TEXT_FORMAT(claim->summary, "Failed: the command ended with status %d after %s", run->status,
                units_duration(run->seconds).text);
    say_status("The command", run->status, claim);
    return HOLDS;
}
