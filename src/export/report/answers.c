// Writes the four sentences that open a report: how the job ended, what went wrong, what that cost, and what to do.
#include "build_steps.h"
#include "episodes.h"
#include "model/outcome.h"
#include "model/progress.h"
#include "words.h"

#include <string.h>

#define LINE_SIZE sizeof(((ReportAnswers *)0)->lines[0])
// A smaller share of the time that was not recorded is left to the notes.
#define NOTABLE_HOLES_SHARE 0.05

// " at 03:12", or "".
static ShortText at(const Report *report, const char *word, int64_t at_ms) {
    ShortText clock = report_clock(report, at_ms, false);
    return *clock.text ? text_short(" %s %s", word, clock.text) : clock;
}

// What holds as the report begins may have begun before.
static ShortText since(const Report *report, const char *word, int64_t at_ms) {
    ShortText text = at(report, word, at_ms);
    if (*text.text && at_ms < report->model->start_ms + WINDOW_MS && !report_is_log_only(report))
        TEXT_APPEND(text.text, " or earlier");
    return text;
}

// When the stop began that the job is still in, or 0.
static int64_t idle_since_ms(const Report *report, const JobRecord *job) {
    const Model *model = report->model;
    for (int i = 0; !job->ended && i < model->job_count; i++) {
        const JobTrack *track = &model->jobs[i];
        const Finding *unused = active_findings_find(&track->active_findings, FINDING_UNUSED);
        const Finding *idle = unused ? unused : active_findings_find(&track->active_findings, FINDING_STOPPED);
        if (track->record.serial == job->serial && idle && idle->severity != SEVERITY_INFO)
            return idle->since_ms;
    }
    return 0;
}

// Whether the recording breaks off while the job runs, so that nothing is known of its end.
static bool is_cut_off(const Report *report, const JobRecord *job) {
    return !job->ended && (job->last_ms < report->model->now.at_ms || report->input->lapsed_s > 0);
}

static const char *fate_of(const Report *report, const JobRecord *job) {
    if (job->outcome != OUTCOME_RUNNING)
        return outcome_title(job->outcome);
    if (report_is_log_only(report))
        return job->findings[FINDING_OUT_OF_MEMORY].episodes ? "The log ends in an error" : "The log stops";
    return is_cut_off(report, job) ? "Last seen" : outcome_title(OUTCOME_RUNNING);
}

static void say_when_and_who(const Report *report, const JobRecord *job, char *line) {
    text_append(line, LINE_SIZE, "%s", at(report, "at", job->last_ms).text);
    if (idle_since_ms(report, job))
        text_append(line, LINE_SIZE, "%s", since(report, "but idle since", idle_since_ms(report, job)).text);
    else if (!job->ended && job->silence.overdue_s > 0)
        text_append(line, LINE_SIZE, " but with no step for %s", units_duration(job->silence.overdue_s).text);
    if (job->job.pid || *job->job.user)
        text_append(line, LINE_SIZE, ": %s", job_title(&job->job).text);
    text_append(line, LINE_SIZE, ", after %s%s",
                job->seen_starting || value_good(job->job.started_wall_s) ? "" : "at least ",
                units_duration(job->run_s).text);
}

static void say_what_is_missing(const Report *report, char *line) {
    double holes_s = report->numbers[NUMBER_DURATION] - report->totals.covered_s;
    if (report->totals.holes && holes_s >= fmax(NOTABLE_HOLES_SHARE * report->numbers[NUMBER_DURATION], 60))
        text_append(line, LINE_SIZE, " Nothing was recorded for %s of the report's %s.", units_duration(holes_s).text,
                    units_duration(report->numbers[NUMBER_DURATION]).text);
    if (report->input->lapsed_s > 0)
        text_append(line, LINE_SIZE, " The history stopped %s ago: tputop history start resumes it.",
                    units_duration(report->input->lapsed_s).text);
}

static void say_outcome(const Report *report, const JobRecord *job, char *line) {
    const Model *model = report->model;
    if (!job && model->run_count) {
        int status = model->runs[model->run_count - 1].status;
        text_format(line, LINE_SIZE, "%s: the command ended with status %d, and was not seen to use the TPU.",
                    outcome_title(outcome_of_status(status)), status);
        return;
    }
    if (!job) {
        text_format(line, LINE_SIZE, "No job was seen.");
        return;
    }
    const Value *figures = job->job.figures;
    text_format(line, LINE_SIZE, "%s", fate_of(report, job));
    if (!report_is_log_only(report))
        say_when_and_who(report, job, line);
    if (value_good(figures[JOB_STEP]))
        text_append(line, LINE_SIZE, "%s at step %s", report_is_log_only(report) ? "" : ",",
                    progress_spell(JOB_STEP, figures[JOB_STEP]).text);
    if (value_good(figures[JOB_STEP]) && value_good(figures[JOB_TOTAL_STEPS]))
        text_append(line, LINE_SIZE, " %s", progress_phrase(JOB_TOTAL_STEPS, figures[JOB_TOTAL_STEPS]).text);
    if (value_or_nan(figures[JOB_ETA]) >= 60 && !job->job.log.ending && !progress_stale(figures) &&
        !idle_since_ms(report, job))
        text_append(line, LINE_SIZE, ", with %s", progress_phrase(JOB_ETA, figures[JOB_ETA]).text);
    if (job->outcome == OUTCOME_ENDED && value_good(job->exit_status))
        text_append(line, LINE_SIZE, ". The status of 0 is that of the script that ran it");
    int failed = 0;
    for (int i = 0; i < report->job_count; i++)
        failed += &report->jobs[i] != job && outcome_is_failure(report->jobs[i].outcome);
    if (report->job_count > 1)
        text_append(line, LINE_SIZE, ". %d other job%s ran", report->job_count - 1, text_plural(report->job_count - 1));
    if (failed)
        text_append(line, LINE_SIZE, " and%s failed",
                    failed == report->job_count - 1 ? "" : text_short(" %d of them", failed).text);
    text_append(line, LINE_SIZE, ".");
}

static void say_trouble(const Report *report, const ReportFocus *focus, char *line) {
    const Trouble *trouble = &focus->trouble;
    const Finding *episode = trouble->episode;
    bool momentary = episode_is_momentary(episode->id) || !(trouble->sum.seconds >= 1);
    const char *lead = trouble->relation == TROUBLE_EARLIER      ? "Before that job,"
                       : trouble->relation == TROUBLE_OTHER_USER ? "Another user's job,"
                       : episode->severity == SEVERITY_INFO      ? "Worth a look"
                                                                 : "Went wrong";
    ShortText length = units_duration(trouble->sum.seconds), pid = text_short("pid %d", episode->pid);
    const PastEvent *pause = trouble->sum.episodes == 1 ? trouble->pause : NULL;
    int64_t from_ms = pause ? pause->at_ms : trouble->sum.first_ms;
    bool says_length = episode_is_stop(episode) || episode->id == FINDING_NO_PROGRESS ||
                       strstr(episode->summary, text_short("for %s:", length.text).text);
    text_format(line, LINE_SIZE, "%s%s", lead,
                (momentary ? at(report, "at", from_ms) : since(report, "from", from_ms)).text);
    if (trouble->sum.episodes > 1)
        text_append(line, LINE_SIZE, ", %d times", trouble->sum.episodes);
    if (trouble->sum.episodes > 1 ? !episode_counts_stops(episode->id) : !momentary && !says_length)
        text_append(line, LINE_SIZE, ", for %s%s", length.text, trouble->sum.episodes > 1 ? " in all" : "");
    // The line above has said that it failed.
    if (episode->id == FINDING_JOB_FAILED && trouble->job == focus->job)
        text_append(line, LINE_SIZE, ": %s", episode->evidence);
    else if (pause)
        text_append(line, LINE_SIZE, ": %s, and then went on.", past_event_text(pause).text);
    else if (episode->pid && trouble->job != focus->job && !strstr(episode->summary, pid.text))
        text_append(line, LINE_SIZE, ": %s (%s).", episode->summary, pid.text);
    else
        text_append(line, LINE_SIZE, ": %s.", episode->summary);
}

static void say_cost(const Report *report, const Trouble *trouble, char *line) {
    const Model *model = report->model;
    if (report_is_log_only(report)) {
        const Value *figures = report_job_figures(report, report->trainer ? METRIC_PROGRESS : METRIC_SERVING);
        JobFigure cost = report->trainer ? JOB_TOKEN_COST : JOB_OUTPUT_COST;
        if (report_shows_figure(figures, cost))
            text_format(line, LINE_SIZE, "It costs about %s.", progress_phrase(cost, figures[cost]).text);
        return;
    }
    if (trouble->sum.lost_chip_s > 0)
        text_format(line, LINE_SIZE, "That lost %s. ", summary_chip_time(model, trouble->sum.lost_chip_s).text);
    else if (trouble->aftermath && trouble->aftermath->seconds >= 1)
        text_format(line, LINE_SIZE, "The TPU then stood unused for %s: %s. ",
                    units_duration(trouble->aftermath->seconds).text,
                    summary_chip_time(model, trouble->aftermath->lost_chip_s).text);
    text_append(line, LINE_SIZE, "In all: %s", summary_chip_time(model, report->totals.chip_s).text);
    if (report->totals.use_chip_s[USE_UNKNOWN] < 0.05 * report->totals.chip_s)
        text_append(line, LINE_SIZE, ", %s of it busy",
                    units_percent(100 * report->totals.use_chip_s[USE_BUSY] / report->totals.chip_s).text);
    text_append(line, LINE_SIZE, ".");
}

static void say_cure(const Report *report, const ReportFocus *focus, bool judged, char *line) {
    const Trouble *trouble = &focus->trouble;
    if (focus->job && !report_is_log_only(report) && is_cut_off(report, focus->job) &&
        (!trouble->episode || trouble->relation != TROUBLE_PRESENT || !trouble->job))
        text_format(line, LINE_SIZE,
                    "To do: See how the job's own log ends, and whether the VM was restarted or preempted.");
    else if (trouble->relation == TROUBLE_OTHER_USER)
        text_format(line, LINE_SIZE, "To do: nothing about your own job.");
    else if (trouble->relation == TROUBLE_EARLIER)
        text_format(line, LINE_SIZE, "To do: nothing now.");
    else if (trouble->pause)
        text_format(line, LINE_SIZE,
                    "To do: Read what it logged%s: a save, an evaluation or a compilation explains a pause.",
                    at(report, "around", trouble->pause->at_ms).text);
    else if (trouble->episode && trouble->episode->steps[0])
        text_format(line, LINE_SIZE, "To do: %s", trouble->episode->steps[0]);
    else if (focus->job && focus->job->outcome == OUTCOME_ENDED_EARLY)
        text_format(line, LINE_SIZE, "To do: Read the end of its log to learn whether it meant to.");
    else if (judged)
        text_format(line, LINE_SIZE, "To do: nothing.");
}

ReportAnswers report_write_answers(const Report *report) {
    ReportFocus focus = report->focus;
    const Finding *episode = focus.trouble.episode;
    bool judged = !isnan(report->numbers[NUMBER_DUTY]) && report->totals.covered_s >= 65;
    bool stopped_short = focus.job && focus.job->outcome == OUTCOME_ENDED_EARLY;
    ReportAnswers answers = {.tone = !episode ? (judged && !stopped_short ? TONE_GOOD : TONE_NEUTRAL)
                                     : focus.trouble.relation == TROUBLE_PRESENT ? summary_tone(episode->severity)
                                                                                 : TONE_INFO};
    say_outcome(report, focus.job, answers.lines[ANSWER_OUTCOME]);
    say_what_is_missing(report, answers.lines[ANSWER_OUTCOME]);
    if (episode)
        say_trouble(report, &focus, answers.lines[ANSWER_TROUBLE]);
    else if (stopped_short)
        TEXT_SET(answers.lines[ANSWER_TROUBLE], "It stopped short of its total, and seems to have meant to.");
    else
        TEXT_SET(answers.lines[ANSWER_TROUBLE],
                 judged ? "Nothing went wrong that tputop can see." : report_no_findings(report));
    say_cost(report, &focus.trouble, answers.lines[ANSWER_COST]);
    say_cure(report, &focus, judged, answers.lines[ANSWER_CURE]);
    return answers;
}
