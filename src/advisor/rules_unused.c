// Is anything running, and has it hung or ended?
#include "rule.h"

#include "model/life.h"

#define UNUSED_AFTER_MS (10 * MINUTE_MS)
#define ENDING_MS (10 * SECOND_MS)
#define STOPPED_AFTER_MS MINUTE_MS
#define LONGEST_COMPILE_S 3600
// Stops of one kind differ a little in length.
#define USUAL_STOP_SLACK 1.2

// A runtime that answers, errs or hangs lives in a job, whether or not that job can be seen.
static bool runtime_present(const Host *host) {
    for (int i = 0; i < host->source_count; i++)
        if (host->sources[i].kind == SOURCE_RUNTIME && host->sources[i].health != HEALTH_REFUSED)
            return true;
    return false;
}

// A job stays listed while its last words are read. Why it ended is to be said before that nothing runs.
static bool a_job_is_ending(const Model *model) {
    for (const JobTrack *job = model->jobs; job && job < model->jobs + model->job_count; job++)
        if (!job->record.ended && job->record.totals.most_devices && model->now.at_ms - job->held_ms < ENDING_MS)
            return true;
    return false;
}

Judgement judge_no_job(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    const Host *host = model->now.hosts;
    if (model->now.scope != SCOPE_HOST || model->now.host_count != 1 || !host->device_count ||
        host_holding_jobs(host) || evidence_pending(host) || runtime_present(host) || a_job_is_ending(model))
        return CLEAR;
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);) {
        const Device *device = core.device;
        const DeviceTrack *track = core.track;
        // The agent is asked once a minute here, and an unseen job must not come and go with its answers.
        bool lately_worked = host->scan != SCAN_COMPLETE && device->figures[FIGURE_MXU].number >= WORK_PCT;
        if (device->pid || device->figures[FIGURE_DUTY].quality || track->state == STATE_WORKING || track->suspect ||
            lately_worked || (host->scan == SCAN_NONE && track->state != STATE_FREE))
            return CLEAR;
        claim->wasted_chips += track->state == STATE_FREE ? model->tracks->chip_share : 0;
        finding_add_device(claim, 0, core.d);
    }
    claim->confirmed = host->scan == SCAN_COMPLETE;
    finding_add_value(claim, "chips", model->tracks->chips);
    if (claim->confirmed) {
        TEXT_FORMAT(claim->summary, "Nothing is running on this %s",
                    host->slice_worker ? "worker of the slice" : "TPU");
        TEXT_SET(claim->evidence, "No process on this host holds a chip, and no source gives a duty cycle.");
    } else if (host->scan == SCAN_CONTAINER) {
        TEXT_SET(claim->summary, "No job visible from this container; sudo on the host would make sure");
        TEXT_SET(claim->evidence, "No source gives a duty cycle, but a container cannot see its host's processes.");
    } else {
        TEXT_SET(claim->summary, "No job visible; sudo would make sure");
        TEXT_SET(claim->evidence,
                 "No source gives a duty cycle and no owner is seen, but not every process could be checked.");
    }
    claim->signs = claim->confirmed ? SIGN_ALL_SEEN : 0;
    return HOLDS;
}

static bool shows_job(Core core) {
    return core.device->figures[FIGURE_DUTY].quality || core.device->pid || core.track->state == STATE_WORKING;
}

static bool long_idle(const Model *model, Core core) {
    return model->now.at_ms - core.track->worked_ms >= UNUSED_AFTER_MS;
}

// People stop the whole TPU on a confirmed finding, so every job on it must be seen to be idle.
static bool whole_host_idle(const Model *model) {
    const Host *host = model->now.hosts;
    bool idle = model->now.host_count == 1 && !life_traffic(host);
    for (Core core = model_cores(NULL); idle && model_next_core(model, NULL, &core);)
        idle = shows_job(core) ? long_idle(model, core) && host_process(host, core.device->pid)
                               : host->scan == SCAN_COMPLETE;
    for (int i = 0; idle && i < host->process_count; i++)
        idle = life_process_idle(&host->processes[i]);
    return idle;
}

static bool no_room_for_hidden_job(const RuleInput *input) {
    for (Core core = model_cores(input->job); evidence_next_core(input, &core);)
        if (!shows_job(core) && core.host->scan != SCAN_COMPLETE && !core.device->unowned)
            return false;
    return true;
}

Judgement judge_idle_job(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    int at_zero = 0;
    for (Core core = model_cores(input->job); model_next_core(model, input->job, &core);) {
        if ((shows_job(core) && !long_idle(model, core)) || summary_host_failing(core.host))
            return CLEAR;
        at_zero += shows_job(core);
        claim->since_ms = MAX(claim->since_ms, shows_job(core) ? core.track->worked_ms : 0);
        claim->wasted_chips += core.track->state == STATE_UNKNOWN ? 0 : core.host_track->chip_share;
        finding_add_device(claim, core.h, core.d);
    }
    if (!at_zero)
        return CLEAR;
    bool alone = evidence_alone(input);
    for (Core core = model_cores(input->job); alone && evidence_next_core(input, &core);)
        if (!core.track->job && core.track->state == STATE_FREE) {
            claim->wasted_chips += core.host_track->chip_share;
            finding_add_device(claim, core.h, core.d);
        }
    double idle_s = summary_age_s(model, claim->since_ms);
    claim->confirmed = whole_host_idle(model);
    finding_add_value(claim, "idle_s", idle_s);
    TEXT_FORMAT(claim->summary, "No work for %s%s", units_duration(idle_s).text,
                claim->confirmed              ? ", and the job that holds the TPU is idle too"
                : idle_s >= LONGEST_COMPILE_S ? ": likely unused or hung"
                                              : ": likely unused, but it may be compiling");
    TEXT_FORMAT(claim->evidence, "Duty has read 0%% on %d core%s for %s, and HBM has not changed. %s", at_zero,
                text_plural(at_zero), units_duration(idle_s).text,
                claim->confirmed ? "The job uses next to no CPU."
                : alone          ? "The job's CPU, the disks or the network are busy, or cannot be seen."
                                 : "Other jobs have the rest of this TPU.");
    claim->signs = claim->confirmed || (alone && no_room_for_hidden_job(input)) ? SIGN_ALL_SEEN : 0;
    return HOLDS;
}

static void say_what_it_does(const Job *job, Finding *claim) {
    double cores = value_or_nan(job->figures[JOB_CPU]);
    if (job->stopped)
        TEXT_APPEND(claim->evidence, " A signal has stopped it, as Ctrl-Z does.");
    else if (cores >= 0.1)
        TEXT_APPEND(claim->evidence, " It keeps %.1f CPUs busy, so it is likely compiling, saving or loading.", cores);
    else if (cores >= 0)
        TEXT_APPEND(claim->evidence, " It uses next to no CPU, so it waits for something: a peer, input or a lock.");
    else
        TEXT_APPEND(claim->evidence, " Its CPU cannot be seen.");
}

static const char *say_what_it_logs(const RuleInput *input, Finding *claim) {
    const Value *figures = input->job->record.job.figures;
    const char *cause =
        evidence_activity(past_events_explain(&input->model->past_events, input->job->record.serial,
                                              input->job->stops.quiet_since_ms, input->model->now.at_ms));
    if (value_good(figures[JOB_LOG_AGE]))
        TEXT_APPEND(claim->evidence, " It last logged progress %s ago.",
                    units_duration(figures[JOB_LOG_AGE].number).text);
    if (cause)
        TEXT_APPEND(claim->evidence, " Its log tells of %s.", cause);
    else if (input->job->record.job.log.ending)
        TEXT_APPEND(claim->evidence, " Its log ends in an error.");
    return input->job->record.job.log.ending ? NULL : cause;
}

// Steps that were logged after the gauge fell silent show that it is the gauge that stopped.
static bool steps_go_on(const RuleInput *input, double quiet_s) {
    double age_s = value_or_nan(input->job->record.job.figures[JOB_LOG_AGE]);
    return age_s < 60 && age_s < quiet_s - 30;
}

Judgement judge_stopped(const RuleInput *input, Finding *claim) {
    const Stops *stops = &input->job->stops;
    double quiet_s = summary_age_s(input->model, stops->quiet_since_ms);
    if (!stops->quiet_since_ms || quiet_s * 1000 < STOPPED_AFTER_MS || input->job->record.job.kind == JOB_SERVING)
        return CLEAR;
    if (active_findings_find(&input->job->active_findings, FINDING_SLICE_ERROR) || steps_go_on(input, quiet_s))
        return CLEAR;
    bool usual = quiet_s <= stops->longest_s * USUAL_STOP_SLACK;
    evidence_add_all(input, claim);
    claim->since_ms = stops->quiet_since_ms;
    claim->wasted_chips = input->job->chips;
    finding_add_value(claim, "stopped_s", quiet_s);
    finding_add_value(claim, "longest_earlier_s", stops->count ? stops->longest_s : NAN);
    TEXT_FORMAT(claim->evidence, "The job was working, and none of its cores has for %s.",
                units_duration(quiet_s).text);
    if (stops->count)
        TEXT_APPEND(claim->evidence, " Its longest stop so far took %s.", units_duration(stops->longest_s).text);
    say_what_it_does(&input->job->record.job, claim);
    const char *cause = say_what_it_logs(input, claim);
    claim->severity = usual || cause ? SEVERITY_INFO : SEVERITY_WARNING;
    TEXT_FORMAT(claim->summary, "No work for %s: %s%s", units_duration(quiet_s).text, cause ? "it is " : "",
                cause   ? cause
                : usual ? (quiet_s > stops->longest_s ? "about as long as its earlier stops"
                                                      : "no longer than its earlier stops")
                        : "likely hung or in a long pause");
    claim->signs = input->job->record.job.stopped ? SIGN_SUSPENDED : 0;
    return HOLDS;
}

Judgement judge_job_ended(const RuleInput *input, Finding *claim) {
    const JobRecord *record = &input->job->record;
    // A fleet's series can end for other reasons.
    if (input->model->now.scope == SCOPE_FLEET || !record->totals.most_devices)
        return CLEAR;
    for (int h = MAX(input->job->host, 0);
         h < (input->job->host == EVERY_HOST ? input->model->now.host_count : input->job->host + 1); h++)
        finding_add_host(claim, h);
    claim->devices = record->devices;
    claim->confirmed = record->job.pid != 0;
    double usd = job_usd(record, record->totals.chip_s);
    bool whole = record->run_s <= record->totals.covered_s + 30;
    finding_add_value(claim, "run_s", record->run_s);
    finding_add_value(claim, "chip_hours", record->totals.chip_s / 3600);
    finding_add_value(claim, "cost_usd", usd);
    bool known_start = record->seen_starting || value_good(record->job.started_wall_s);
    TEXT_FORMAT(claim->summary, "%s: %s ran for %s%s",
                claim->confirmed ? outcome_title(record->outcome) : "Likely ended", job_title(&record->job).text,
                known_start ? "" : "at least ", units_duration(record->run_s).text);
    if (!isnan(usd))
        TEXT_APPEND(claim->summary, ", and cost %s%s%s", usd >= 0.005 ? "about " : "", units_usd(usd).text,
                    whole ? "" : " while watched");
    TEXT_FORMAT(claim->evidence, "%s. In the %s that it was watched it took %s.",
                claim->confirmed ? "Its processes hold no chip any more" : "Its runtime no longer answers",
                units_duration(record->totals.covered_s).text,
                summary_chip_time(input->model, record->totals.chip_s).text);
    if (!isnan(mean_of(record->totals.duty)))
        TEXT_APPEND(claim->evidence, " It was busy %s.", units_percent(mean_of(record->totals.duty)).text);
    evidence_add_oom_kill(input, claim);
    claim->signs = record->outcome == OUTCOME_ENDED ? 0 : SIGN_OUTCOME_KNOWN;
    return HOLDS;
}
