// Writes the four sentences that open a report: how the job ended, what went wrong, what that cost, and what to do.
// Each say_ function appends to a `line` of ANSWER_SIZE bytes.
#include "../shared/text_parts.h"
#include "build_steps.h"
#include "episodes.h"
#include "model/job_lookup.h"
#include "model/outcome.h"
#include "model/progress.h"
#include "run_words.h"
#include "words.h"

#include <string.h>

// A smaller share of the time that was not recorded is left to the notes.
#define NOTABLE_HOLES_SHARE 0.05
// With more of the chip time unknown, the share that was busy would mislead.
#define MOST_UNKNOWN_SHARE 0.05

#define SAY(line, ...) text_append(line, ANSWER_SIZE, __VA_ARGS__)

// Says a time after a word, as in " at 03:12". It says nothing if the time is not known.
static void say_time(const Report *report, const char *word, int64_t at_ms, char *line) {
    ShortText clock = report_clock(report, at_ms, false);
    if (*clock.text)
        SAY(line, " %s %s", word, clock.text);
}

// Says when something began. What already holds as the report starts may have begun before.
static void say_start(const Report *report, const char *word, int64_t at_ms, char *line) {
    say_time(report, word, at_ms, line);
    bool has_time = *report_clock(report, at_ms, false).text != '\0';
    bool held_from_start = at_ms < report->model->start_ms + WINDOW_MS && !report_is_log_only(report);
    if (has_time && held_from_start)
        SAY(line, " or earlier");
}

// When the stop began that the job is still in, or 0 if it is in none.
static int64_t idle_since_ms(const Report *report, const JobRecord *job) {
    const JobTrack *track = model_find_track(report->model, job->serial);
    if (job->ended || !track)
        return 0;
    const Finding *idle = active_findings_find(&track->active_findings, FINDING_UNUSED);
    if (!idle)
        idle = active_findings_find(&track->active_findings, FINDING_STOPPED);
    return idle && idle->severity != SEVERITY_INFO ? idle->since_ms : 0;
}

// Whether the recording breaks off while the job runs, so that nothing is known of its end.
static bool is_cut_off(const Report *report, const JobRecord *job) {
    return !job->ended && (job->last_ms < report->model->now.at_ms || report->input->history_stopped_s > 0);
}

// Scripts match these first words of a report.
static const char *outcome_words(const Report *report, const JobRecord *job) {
    if (job->outcome != OUTCOME_RUNNING)
        return outcome_title(job->outcome);
    if (report_is_log_only(report))
        return job->findings[FINDING_OUT_OF_MEMORY].episodes ? "The log ends in an error" : "The log stops";
    return is_cut_off(report, job) ? "Last seen" : outcome_title(OUTCOME_RUNNING);
}

static void say_if_idle(const Report *report, const JobRecord *job, char *line) {
    int64_t idle_ms = idle_since_ms(report, job);
    if (idle_ms)
        say_start(report, "but idle since", idle_ms, line);
    else if (!job->ended && job->silence.overdue_s > 0)
        SAY(line, " but with no step for %s", units_duration(job->silence.overdue_s).text);
}

static void say_when_and_who(const Report *report, const JobRecord *job, char *line) {
    bool end_is_known = !outcome_end_was_unseen(job);
    if (!end_is_known)
        SAY(line, " out of sight");
    say_time(report, end_is_known ? "at" : "after", job->last_ms, line);
    say_if_idle(report, job, line);
    if (job->job.pid || *job->job.user)
        SAY(line, ": %s", job_title(&job->job).text);
    bool start_is_known = job->seen_starting || value_good(job->job.started_wall_s);
    SAY(line, ", after %s%s", start_is_known && end_is_known ? "" : "at least ", units_duration(job->run_s).text);
}

// Whether the job still runs at the pace that its time left was worked out from.
static bool keeps_its_pace(const Report *report, const JobRecord *job) {
    return !job->job.log.ending && !progress_stale(job->job.figures) && !idle_since_ms(report, job);
}

static void say_progress(const Report *report, const JobRecord *job, char *line) {
    const Value *figures = job->job.figures;
    if (value_good(figures[JOB_STEP])) {
        bool follows_outcome = report_is_log_only(report) && !report_has_restarts(report);
        const char *when = outcome_end_was_unseen(job) ? "last seen at" : "at";
        SAY(line, "%s %s step %s", follows_outcome ? "" : ",", when, progress_spell(JOB_STEP, figures[JOB_STEP]).text);
        if (value_good(figures[JOB_TOTAL_STEPS]))
            SAY(line, " %s", progress_phrase(JOB_TOTAL_STEPS, figures[JOB_TOTAL_STEPS]).text);
    }
    if (job->job.log.done && value_good(figures[JOB_TOTAL_STEPS]) && !progress_may_be_complete(figures))
        SAY(line, ", where it stopped early");
    if (value_or_nan(figures[JOB_ETA]) >= 60 && keeps_its_pace(report, job))
        SAY(line, ", with %s", progress_phrase(JOB_ETA, figures[JOB_ETA]).text);
}

static void say_other_jobs(const Report *report, const JobRecord *job, char *line) {
    int others = 0;
    int failed = 0;
    for (int i = 0; i < report->job_count; i++) {
        if (report->jobs[i].run == job->run)
            continue;
        others++;
        if (outcome_is_failure(report->jobs[i].outcome))
            failed++;
    }
    if (!others)
        return;
    SAY(line, ". %d other job%s ran", others, text_plural(others));
    if (failed == others)
        SAY(line, " and failed");
    else if (failed)
        SAY(line, " and %d of them failed", failed);
}

// If no worker has ever answered, gives the link to the first that says why, or else to any. Otherwise it gives NULL.
static const Source *link_that_never_worked(const Report *report) {
    const Sample *now = &report->model->now;
    const Source *telling = NULL;
    for (int h = 0; h < now->host_count; h++) {
        const Source *link = host_source(&now->hosts[h], SOURCE_REMOTE);
        if (!link || link->answered_ms || !host_is_out_of_sight(&now->hosts[h]))
            return NULL;
        if (!telling || !*telling->error)
            telling = link;
    }
    return report->totals.most_devices ? NULL : telling;
}

static void say_no_job(const Report *report, char *line) {
    const Model *model = report->model;
    const Source *link = link_that_never_worked(report);
    if (link) {
        SAY(line, "No job was seen, as no worker was ever in sight.");
        if (*link->error)
            SAY(line, " %s: %s.", link->address, link->error);
        return;
    }
    if (!model->run_count) {
        SAY(line, "No job was seen.");
        return;
    }
    int status = model->runs[model->run_count - 1].status;
    SAY(line, "%s: the command ended with status %d, and was not seen to use the TPU.",
        outcome_title(outcome_of_status(status)), status);
}

// A run that has finished needs no word on how far it got.
static void say_outcome_of_run(const Report *report, const JobRecord *job, char *line) {
    report_say_attempts(report, line);
    if (job->outcome != OUTCOME_FINISHED) {
        say_progress(report, job, line);
        say_if_idle(report, job, line);
    }
    report_say_restarts(report, line);
}

// Whoever gives the logs of a failed pod asks first of all which worker broke it.
static bool opens_with_culprit(const Report *report) {
    const JobRecord *job = report->focus.job;
    bool has_culprit =
        job && outcome_is_failure(job->outcome) && job->failure.workers.count && job->failure.worker_count > 1;
    return has_culprit && report_is_log_only(report) && !report_has_restarts(report);
}

static void say_outcome(const Report *report, char *line) {
    const JobRecord *job = report->focus.job;
    if (!job) {
        say_no_job(report, line);
        return;
    }
    if (opens_with_culprit(report)) {
        char others[ANSWER_SIZE] = "";
        failure_tell(&job->failure, line, ANSWER_SIZE);
        say_other_jobs(report, job, others);
        if (*others)
            SAY(line, "%s.", others + strlen("."));
        return;
    }
    SAY(line, "%s", outcome_words(report, job));
    if (report_has_restarts(report)) {
        say_outcome_of_run(report, job, line);
    } else {
        if (!report_is_log_only(report))
            say_when_and_who(report, job, line);
        say_progress(report, job, line);
    }
    if (job->outcome == OUTCOME_ENDED && value_good(job->exit_status))
        SAY(line, ". The status of 0 is that of the script that ran it");
    say_other_jobs(report, job, line);
    SAY(line, ".");
}

static void say_what_is_missing(const Report *report, char *line) {
    double duration_s = report->numbers[NUMBER_DURATION];
    double holes_s = duration_s - report->totals.covered_s;
    if (report->totals.holes && holes_s >= fmax(NOTABLE_HOLES_SHARE * duration_s, 60))
        SAY(line, " Nothing was recorded for %s of the report's %s.", units_duration(holes_s).text,
            units_duration(duration_s).text);
    if (report->input->history_stopped_s > 0)
        SAY(line, " The history stopped %s ago: tputop history start resumes it.",
            units_duration(report->input->history_stopped_s).text);
}

// Whether the run has enough readings for the lack of a finding to mean that all was well.
static bool could_be_judged(const Report *report) {
    return !isnan(report->numbers[NUMBER_DUTY]) && report->totals.covered_s >= LEAST_JUDGED_S;
}

static bool ended_early(const JobRecord *job) {
    return job && job->outcome == OUTCOME_ENDED_EARLY;
}

static bool was_interrupted(const Report *report) {
    return report->focus.run && report->focus.run->interruptions;
}

static bool has_unexplained_restart(const Report *report) {
    const Run *run = report->focus.run;
    for (int i = 0; run && i < run->attempt_count - 1; i++) {
        Outcome outcome = run->attempts[i].outcome;
        if (run->attempts[i].cause == CAUSE_NONE && (outcome == OUTCOME_ENDED || outcome == OUTCOME_ENDED_EARLY))
            return true;
    }
    return false;
}

static const char *words_for_no_trouble(const Report *report) {
    if (ended_early(report->focus.job))
        return "It stopped before its last step, and seems to have done so on purpose.";
    if (has_unexplained_restart(report))
        return "An earlier attempt was cut short, and nothing says why.";
    if (was_interrupted(report))
        return "Nothing else went wrong that tputop can see.";
    return could_be_judged(report) ? "Nothing went wrong that tputop can see." : report_no_findings(report);
}

static const char *opening_words(const Report *report, const Trouble *trouble) {
    if (trouble->relation == TROUBLE_EARLIER && trouble->job && trouble->job->run == report->focus.job->run)
        return "In an earlier attempt";
    if (trouble->relation == TROUBLE_EARLIER)
        return "Before that job";
    if (trouble->relation == TROUBLE_OTHER_USER)
        return "Another user's job";
    return trouble->episode->severity == SEVERITY_INFO ? "Worth a look" : "Went wrong";
}

// The stop that the trouble was, if there was only one and the work went on after it. Otherwise it gives NULL.
static const PastEvent *lone_pause(const Trouble *trouble) {
    return trouble->sum.episodes == 1 ? trouble->pause : NULL;
}

static bool summary_gives_length(const Finding *episode, ShortText length) {
    return episode_is_stop(episode) || episode->id == FINDING_NO_PROGRESS ||
           strstr(episode->summary, text_short("for %s:", length.text).text);
}

static void say_when_and_how_long(const Report *report, const Trouble *trouble, char *line) {
    const Finding *episode = trouble->episode;
    bool has_length = !episode_is_momentary(episode->id) && trouble->sum.seconds >= 1;
    const PastEvent *pause = lone_pause(trouble);
    int64_t from_ms = pause ? pause->at_ms : trouble->sum.first_ms;
    if (has_length)
        say_start(report, "from", from_ms, line);
    else
        say_time(report, "at", from_ms, line);

    ShortText length = units_duration(trouble->sum.seconds);
    if (trouble->sum.episodes > 1) {
        SAY(line, ", %d times", trouble->sum.episodes);
        if (!episode_counts_stops(episode->id))
            SAY(line, ", for %s in all", length.text);
    } else if (has_length && !summary_gives_length(episode, length)) {
        SAY(line, ", for %s", length.text);
    }
}

static void say_trouble(const Report *report, char *line) {
    const Trouble *trouble = &report->focus.trouble;
    const Finding *episode = trouble->episode;
    if (!episode && report_has_open_verdict(report)) {
        failure_tell(&report->focus.job->failure, line, ANSWER_SIZE);
        return;
    }
    if (!episode) {
        SAY(line, "%s", words_for_no_trouble(report));
        return;
    }
    if (episode->id == FINDING_WORKER_FAILED && trouble->job == report->focus.job && opens_with_culprit(report)) {
        SAY(line, "%s", episode->evidence);
        return;
    }
    char when[ANSWER_SIZE] = "";
    say_when_and_how_long(report, trouble, when);
    bool needs_comma = trouble->relation != TROUBLE_PRESENT && *when;
    SAY(line, "%s%s%s", opening_words(report, trouble), needs_comma ? "," : "", when);

    bool is_main_jobs = trouble->job == report->focus.job;
    const PastEvent *pause = lone_pause(trouble);
    const Finding *stuck = episode_of_stuck_worker(report, episode);
    ShortText pid = text_short("pid %d", episode->pid);
    // The outcome has already said that the job failed, so this line gives the evidence instead.
    if (episode->id == FINDING_JOB_FAILED && is_main_jobs)
        SAY(line, ": %s", episode->evidence);
    else if (stuck)
        SAY(line, ": %s.%s", stuck->summary, pause ? " The work then went on." : "");
    else if (pause)
        SAY(line, ": %s, and then went on.", past_event_text(pause).text);
    else if (episode->pid && !is_main_jobs && !strstr(episode->summary, pid.text))
        SAY(line, ": %s (%s).", episode->summary, pid.text);
    else
        SAY(line, ": %s.", episode->summary);
}

// A log has no chip time, so the only cost that it can give is that of its tokens.
static void say_token_cost(const Report *report, char *line) {
    const Value *figures = report_job_figures(report, report->trainer ? METRIC_PROGRESS : METRIC_SERVING);
    JobFigure cost = report->trainer ? JOB_TOKEN_COST : JOB_OUTPUT_COST;
    if (export_shows_figure(figures, cost))
        SAY(line, "It costs about %s.", progress_phrase(cost, figures[cost]).text);
}

static void say_cost(const Report *report, char *line) {
    if (report_is_log_only(report)) {
        say_token_cost(report, line);
        return;
    }
    const Model *model = report->model;
    const Totals *totals = &report->totals;
    const Trouble *trouble = &report->focus.trouble;
    if (trouble->sum.lost_chip_s > 0)
        SAY(line, "That lost %s. ", summary_chip_time(model, trouble->sum.lost_chip_s).text);
    else if (trouble->aftermath && trouble->aftermath->seconds >= 1 && trouble->aftermath->lost_chip_s > 0)
        SAY(line, "The TPU then stood unused for %s: %s. ", units_duration(trouble->aftermath->seconds).text,
            summary_chip_time(model, trouble->aftermath->lost_chip_s).text);
    SAY(line, "In all: %s", summary_chip_time(model, totals->chip_s).text);
    if (totals->use_chip_s[USE_UNKNOWN] < MOST_UNKNOWN_SHARE * totals->chip_s)
        SAY(line, ", %s of it busy", units_percent(100 * totals->use_chip_s[USE_BUSY] / totals->chip_s).text);
    SAY(line, ".");
}

// Whether the recording breaks off while the job runs, and no job was in trouble then.
static bool has_unexplained_end(const Report *report) {
    const JobRecord *job = report->focus.job;
    const Trouble *trouble = &report->focus.trouble;
    if (!job || report_is_log_only(report) || !is_cut_off(report, job))
        return false;
    if (trouble->episode && trouble->episode->id == FINDING_PREEMPTED)
        return false;
    bool job_was_in_trouble = trouble->episode && trouble->relation == TROUBLE_PRESENT && trouble->job;
    return !job_was_in_trouble;
}

static void say_cure(const Report *report, char *line) {
    const Trouble *trouble = &report->focus.trouble;
    const Finding *stuck = trouble->episode ? episode_of_stuck_worker(report, trouble->episode) : NULL;
    if (has_unexplained_end(report)) {
        SAY(line, "To do: See how the job's own log ends, and whether the VM was restarted or preempted.");
    } else if (trouble->relation == TROUBLE_OTHER_USER) {
        SAY(line, "To do: nothing about your own job.");
    } else if (trouble->relation == TROUBLE_EARLIER) {
        SAY(line, "To do: nothing now.");
    } else if (stuck && stuck->steps[0]) {
        SAY(line, "To do: %s", stuck->steps[0]);
    } else if (trouble->pause) {
        SAY(line, "To do: Read what it logged");
        say_time(report, "around", trouble->pause->at_ms, line);
        SAY(line, ": a save, an evaluation or a compilation explains a pause.");
    } else if (trouble->episode && trouble->episode->steps[0]) {
        SAY(line, "To do: %s", trouble->episode->steps[0]);
    } else if (report_has_open_verdict(report)) {
        SAY(line, "To do: See whether the job still runs on every worker, and how their logs end.");
    } else if (ended_early(report->focus.job)) {
        SAY(line, "To do: Read the end of its log to learn whether it stopped on purpose.");
    } else if (could_be_judged(report)) {
        SAY(line, "To do: nothing.");
    }
}

static Tone tone_of(const Report *report) {
    const Trouble *trouble = &report->focus.trouble;
    if (trouble->episode)
        return trouble->relation == TROUBLE_PRESENT ? summary_tone(trouble->episode->severity) : TONE_INFO;
    if (report_has_open_verdict(report))
        return TONE_WARNING;
    if (was_interrupted(report))
        return TONE_INFO;
    return could_be_judged(report) && !ended_early(report->focus.job) ? TONE_GOOD : TONE_NEUTRAL;
}

ReportAnswers report_write_answers(const Report *report) {
    ReportAnswers answers = {.tone = tone_of(report)};
    say_outcome(report, answers.lines[ANSWER_OUTCOME]);
    say_what_is_missing(report, answers.lines[ANSWER_OUTCOME]);
    say_trouble(report, answers.lines[ANSWER_TROUBLE]);
    say_cost(report, answers.lines[ANSWER_COST]);
    report_say_checkpoint(report, answers.lines[ANSWER_COST]);
    say_cure(report, answers.lines[ANSWER_CURE]);
    return answers;
}
