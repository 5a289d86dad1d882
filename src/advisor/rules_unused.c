// Rules about a TPU that does no work: nothing runs on it, or its job is idle, has stopped or has ended.
#include "rule.h"

#include "model/life.h"

// A job has stopped after a minute without work, and is unused after ten.
#define STOPPED_AFTER_S 60
#define UNUSED_AFTER_MS (10 * MINUTE_MS)
// A job stays listed for about this long after it has let go of its chips, while the end of its log is read.
#define ENDING_MS (10 * SECOND_MS)
#define LONGEST_COMPILE_S 3600
// Stops of one kind differ a little in length.
#define USUAL_STOP_SLACK 1.2
// A job that keeps less than this part of a CPU busy is only waiting.
#define WAITING_CPUS 0.1
// A step shows that a job works if it is at most FRESH_STEP_S old, and came STEP_LAG_S after the gauge fell silent.
#define FRESH_STEP_S 60
#define STEP_LAG_S 30
// A job's cost is that of its whole run if no more than this of the run went unwatched.
#define MOST_UNWATCHED_S 30
// An amount under half a cent is not written as a number, so it takes no "about".
#define LEAST_WRITTEN_USD 0.005

// A runtime that answers, errs or hangs lives in a job, whether or not that job can be seen.
static bool runtime_present(const Host *host) {
    for (int i = 0; i < host->source_count; i++)
        if (host->sources[i].kind == SOURCE_RUNTIME && host->sources[i].health != HEALTH_REFUSED)
            return true;
    return false;
}

// The user should first hear why a job ended, and only then that nothing runs.
static bool a_job_is_ending(const Model *model) {
    for (int i = 0; i < model->job_count; i++) {
        const JobTrack *job = &model->jobs[i];
        bool just_held_chips = job->record.totals.most_devices && model->now.at_ms - job->held_ms < ENDING_MS;
        if (just_held_chips && !job->record.ended)
            return true;
    }
    return false;
}

static bool shows_job(Core core) {
    return core.device->figures[FIGURE_DUTY].quality || core.device->pid || core.track->state == STATE_WORKING;
}

static bool may_be_in_use(Core core) {
    if (shows_job(core) || core.track->suspect)
        return true;
    if (core.host->scan == SCAN_COMPLETE)
        return false;
    // The agent is asked once a minute here, and an unseen job must not come and go with its answers. So a stale
    // reading of MXU counts too.
    bool lately_worked = core.device->figures[FIGURE_MXU].number >= WORK_PCT;
    bool nothing_says_free = core.host->scan == SCAN_NONE && core.track->state != STATE_FREE;
    return lately_worked || nothing_says_free;
}

// `scan` is the least complete of the hosts' scans.
static void describe_no_job(const Model *model, OwnerScan scan, Finding *claim) {
    if (scan == SCAN_COMPLETE && model->now.host_count > 1) {
        TEXT_FORMAT(claim->summary, "Nothing is running on these %d workers", model->now.host_count);
        TEXT_SET(claim->evidence, "No process on any of them holds a chip, and no source gives a duty cycle.");
    } else if (scan == SCAN_COMPLETE) {
        TEXT_FORMAT(claim->summary, "Nothing is running on this %s",
                    model->now.hosts[0].slice_worker ? "worker of the slice" : "TPU");
        TEXT_SET(claim->evidence, "No process on this host holds a chip, and no source gives a duty cycle.");
    } else if (scan == SCAN_CONTAINER) {
        TEXT_SET(claim->summary, "No job visible from this container; sudo on the host would make sure");
        TEXT_SET(claim->evidence, "No source gives a duty cycle, but a container cannot see its host's processes.");
    } else {
        TEXT_FORMAT(claim->summary, "No job visible; %ssudo would make sure",
                    model->now.scope == SCOPE_POD ? "--" : "");
        TEXT_SET(claim->evidence,
                 "No source gives a duty cycle and no owner is seen, but not every process could be checked.");
    }
}

// A worker that is only polled, or is out of sight, may run anything.
static bool shows_no_job(const Model *model, const Host *host) {
    bool is_seen = model->now.scope == SCOPE_HOST || (host->jobs_listed && !host_is_out_of_sight(host));
    if (!is_seen || !host->device_count || evidence_pending(host))
        return false;
    return !host_holding_jobs(host) && !runtime_present(host);
}

// An attempt has all of its pod's chips, even while it holds none.
static bool attempt_runs(const Model *model) {
    const JobTrack *attempt = summary_attempt(model);
    return attempt && !attempt->record.ended;
}

Judgement judge_no_job(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    bool is_one_host = model->now.scope == SCOPE_HOST && model->now.host_count == 1;
    bool is_pod = model->now.scope == SCOPE_POD && model->now.host_count > 0;
    if (!(is_one_host || is_pod) || a_job_is_ending(model) || attempt_runs(model))
        return CLEAR;
    OwnerScan scan = SCAN_COMPLETE;
    for (int h = 0; h < model->now.host_count; h++) {
        if (!shows_no_job(model, &model->now.hosts[h]))
            return CLEAR;
        scan = MIN(scan, model->now.hosts[h].scan);
    }
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);) {
        if (may_be_in_use(core))
            return CLEAR;
        if (core.track->state == STATE_FREE)
            claim->wasted_chips += core.host_track->chip_share;
        finding_add_device(claim, core.h, core.d);
    }
    claim->confirmed = scan == SCAN_COMPLETE;
    claim->signs = claim->confirmed ? SIGN_ALL_SEEN : 0;
    finding_add_value(claim, "chips", summary_now(model).chips);
    describe_no_job(model, scan, claim);
    return HOLDS;
}

static bool is_long_idle(const Model *model, Core core) {
    return model->now.at_ms - core.track->worked_ms >= UNUSED_AFTER_MS;
}

// Whether a device is known to be free, or to be held by a process that can be seen and has long done nothing on it.
static bool is_seen_to_be_idle(const Model *model, Core core) {
    if (!shows_job(core))
        return core.host->scan == SCAN_COMPLETE;
    return is_long_idle(model, core) && host_process(core.host, core.device->pid);
}

// People stop the whole TPU on a confirmed finding, so every job on it must be seen to be idle.
static bool whole_host_idle(const Model *model) {
    const Host *host = &model->now.hosts[0];
    if (model->now.host_count != 1 || life_traffic(host))
        return false;
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);)
        if (!is_seen_to_be_idle(model, core))
            return false;
    for (int i = 0; i < host->process_count; i++)
        if (!life_process_idle(&host->processes[i]))
            return false;
    return true;
}

static bool no_room_for_hidden_job(const RuleInput *input) {
    for (Core core = model_cores(input->job); evidence_next_core(input, &core);) {
        bool is_accounted_for = shows_job(core) || core.host->scan == SCAN_COMPLETE || core.device->unowned;
        if (!is_accounted_for)
            return false;
    }
    return true;
}

// A job that has the host to itself answers for the chips that it has left free too.
static void add_free_devices(const RuleInput *input, Finding *claim) {
    for (Core core = model_cores(input->job); evidence_next_core(input, &core);)
        if (!core.track->job && core.track->state == STATE_FREE) {
            claim->wasted_chips += core.host_track->chip_share;
            finding_add_device(claim, core.h, core.d);
        }
}

static void describe_idle_job(double idle_s, int idle_devices, bool alone, Finding *claim) {
    finding_add_value(claim, "idle_s", idle_s);
    TEXT_FORMAT(claim->summary, "No work for %s", units_duration(idle_s).text);
    TEXT_FORMAT(claim->evidence, "Duty has read 0%% on %d core%s for %s, and HBM has not changed.", idle_devices,
                text_plural(idle_devices), units_duration(idle_s).text);
    if (claim->confirmed) {
        TEXT_APPEND(claim->summary, ", and the job that holds the TPU is idle too");
        TEXT_APPEND(claim->evidence, " The job uses next to no CPU.");
        return;
    }
    if (idle_s >= LONGEST_COMPILE_S)
        TEXT_APPEND(claim->summary, ": likely unused or hung");
    else
        TEXT_APPEND(claim->summary, ": likely unused, but it may be compiling");
    if (alone)
        TEXT_APPEND(claim->evidence, " The job's CPU, the disks or the network are busy, or cannot be seen.");
    else
        TEXT_APPEND(claim->evidence, " Other jobs have the rest of this TPU.");
}

// A job holds devices, and none of them has done anything for a long time.
Judgement judge_idle_job(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    int idle_devices = 0;
    for (Core core = model_cores(input->job); model_next_core(model, input->job, &core);) {
        bool worked_lately = shows_job(core) && !is_long_idle(model, core);
        if (worked_lately || summary_host_failing(core.host))
            return CLEAR;
        if (shows_job(core)) {
            idle_devices++;
            claim->since_ms = MAX(claim->since_ms, core.track->worked_ms);
        }
        if (core.track->state != STATE_UNKNOWN)
            claim->wasted_chips += core.host_track->chip_share;
        finding_add_device(claim, core.h, core.d);
    }
    if (!idle_devices)
        return CLEAR;
    bool alone = evidence_alone(input);
    if (alone)
        add_free_devices(input, claim);
    claim->confirmed = whole_host_idle(model);
    if (claim->confirmed || (alone && no_room_for_hidden_job(input)))
        claim->signs = SIGN_ALL_SEEN;
    describe_idle_job(summary_age_s(model, claim->since_ms), idle_devices, alone, claim);
    return HOLDS;
}

static void say_what_it_does(const Job *job, Finding *claim) {
    double cpus = value_or_nan(job->figures[JOB_CPU]);
    if (job->stopped)
        TEXT_APPEND(claim->evidence, " A signal has stopped it, as Ctrl-Z does.");
    else if (cpus >= WAITING_CPUS)
        TEXT_APPEND(claim->evidence, " It keeps %.1f CPUs busy, so it is likely compiling, saving or loading.", cpus);
    else if (cpus >= 0)
        TEXT_APPEND(claim->evidence, " It uses next to no CPU, so it waits for something: a peer, input or a lock.");
    else
        TEXT_APPEND(claim->evidence, " Its CPU cannot be seen.");
}

// What the job's log says that it has been doing since its work stopped, such as "saving", or NULL.
static const char *logged_activity(const RuleInput *input) {
    const JobTrack *job = input->job;
    const Model *model = input->model;
    return evidence_activity(
        past_events_explain(&model->past_events, job->record.serial, job->stops.quiet_since_ms, model->now.at_ms));
}

static void say_what_it_logs(const Job *job, const char *activity, Finding *claim) {
    if (value_good(job->figures[JOB_LOG_AGE]))
        TEXT_APPEND(claim->evidence, " It last logged progress %s ago.",
                    units_duration(job->figures[JOB_LOG_AGE].number).text);
    if (activity)
        TEXT_APPEND(claim->evidence, " Its log tells of %s.", activity);
    else if (job->log.ending)
        TEXT_APPEND(claim->evidence, " Its log ends in an error.");
}

// Steps that were logged after the gauge fell silent show that it is the gauge that stopped.
static bool steps_go_on(const Job *job, double quiet_s) {
    double age_s = value_or_nan(job->figures[JOB_LOG_AGE]);
    return age_s < FRESH_STEP_S && age_s < quiet_s - STEP_LAG_S;
}

// A stop is a warning only if the log does not explain it and it outlasts the job's earlier stops.
static void weigh_stop(const Stops *stops, double quiet_s, const char *explanation, Finding *claim) {
    TEXT_FORMAT(claim->summary, "No work for %s: ", units_duration(quiet_s).text);
    claim->severity = SEVERITY_INFO;
    if (explanation) {
        TEXT_APPEND(claim->summary, "it is %s", explanation);
    } else if (quiet_s <= stops->longest_s) {
        TEXT_APPEND(claim->summary, "no longer than its earlier stops");
    } else if (quiet_s <= stops->longest_s * USUAL_STOP_SLACK) {
        TEXT_APPEND(claim->summary, "about as long as its earlier stops");
    } else {
        TEXT_APPEND(claim->summary, "likely hung or in a long pause");
        claim->severity = SEVERITY_WARNING;
    }
}

// A job was working, and has now shown no work for a while. A server may simply have no requests.
Judgement judge_stopped(const RuleInput *input, Finding *claim) {
    const Job *job = &input->job->record.job;
    const Stops *stops = &input->job->stops;
    double quiet_s = summary_age_s(input->model, stops->quiet_since_ms);
    bool has_stopped = stops->quiet_since_ms && quiet_s >= STOPPED_AFTER_S;
    if (!has_stopped || job->kind == JOB_SERVING)
        return CLEAR;
    if (evidence_has_finding(input, FINDING_SLICE_ERROR) || steps_go_on(job, quiet_s))
        return CLEAR;
    evidence_add_all(input, claim);
    claim->since_ms = stops->quiet_since_ms;
    claim->wasted_chips = input->job->chips;
    claim->signs = job->stopped ? SIGN_SUSPENDED : 0;
    finding_add_value(claim, "stopped_s", quiet_s);
    finding_add_value(claim, "longest_earlier_s", stops->count ? stops->longest_s : NAN);
    TEXT_FORMAT(claim->evidence, "The job was working, and none of its cores has for %s.",
                units_duration(quiet_s).text);
    if (stops->count)
        TEXT_APPEND(claim->evidence, " Its longest stop so far took %s.", units_duration(stops->longest_s).text);
    const char *activity = logged_activity(input);
    say_what_it_does(job, claim);
    say_what_it_logs(job, activity, claim);
    // After an error, what the job was doing before it no longer explains the stop.
    weigh_stop(stops, quiet_s, job->log.ending ? NULL : activity, claim);
    if (claim->severity == SEVERITY_WARNING)
        evidence_add_comparison(input, claim);
    return HOLDS;
}

static void summarise_ended_job(const Model *model, const JobRecord *record, double usd, Finding *claim) {
    const char *lead = claim->confirmed ? outcome_title(record->outcome) : "Likely ended";
    bool start_is_known = record->seen_starting || value_good(record->job.started_wall_s);
    bool end_is_known = !outcome_end_was_unseen(record);
    TEXT_FORMAT(claim->summary, "%s%s: %s ran for %s%s", lead, end_is_known ? "" : " out of sight",
                job_title(&record->job).text, start_is_known && end_is_known ? "" : "at least ",
                units_duration(record->run_s).text);
    if (isnan(usd) || !end_is_known)
        return;
    TEXT_APPEND(claim->summary, ", and cost %s%s", summary_spell_usd(model, usd).text, summary_cost_scope(model).text);
    if (record->run_s > record->totals.covered_s + MOST_UNWATCHED_S)
        TEXT_APPEND(claim->summary, " while watched");
}

Judgement judge_job_ended(const RuleInput *input, Finding *claim) {
    const JobRecord *record = &input->job->record;
    const Totals *totals = &record->totals;
    // A fleet's series can end for other reasons than the end of a job, unlike a process that a login has shown.
    bool is_only_series = input->model->now.scope == SCOPE_FLEET && !record->holders_seen;
    if (is_only_series || !totals->most_devices)
        return CLEAR;
    HostRange hosts = evidence_hosts(input);
    for (int h = hosts.first; h < hosts.end; h++)
        finding_add_host(claim, h);
    claim->devices = record->devices;
    claim->confirmed = record->holders_seen;
    claim->signs = record->outcome == OUTCOME_ENDED ? 0 : SIGN_OUTCOME_KNOWN;
    double usd = job_usd(record, totals->chip_s);
    finding_add_value(claim, "run_s", record->run_s);
    finding_add_value(claim, "chip_hours", totals->chip_s / 3600);
    finding_add_value(claim, "cost_usd", usd);
    summarise_ended_job(input->model, record, usd, claim);
    TEXT_FORMAT(claim->evidence, "%s. In the %s that it was watched it took %s.",
                claim->confirmed ? "Its processes hold no chip any more" : "Its runtime no longer answers",
                units_duration(totals->covered_s).text, summary_chip_time(input->model, totals->chip_s).text);
    double duty_pct = mean_of(totals->duty);
    if (!isnan(duty_pct))
        TEXT_APPEND(claim->evidence, " It was busy %s.", units_percent(duty_pct).text);
    if (outcome_end_was_unseen(record))
        TEXT_APPEND(claim->evidence, " The link was down at its end, so only its log can tell whether it finished.");
    evidence_add_oom_kill(input, claim);
    return HOLDS;
}
