#include "model/silence.h"

#include "base/median.h"
#include "base/mem.h"
#include "model/progress.h"

#include <string.h>

// A step is overdue once the silence has lasted this long, and this many of the job's usual gaps.
#define LEAST_OVERDUE_S 60
#define USUAL_GAPS_OVERDUE 5
// It must also outlast the longest gap so far by this factor, since pauses such as evaluations differ in length.
#define LONGEST_GAP_SLACK 1.5
// Python holds back 8 KiB of output that goes to a file or a pipe. That is this many of the shortest lines.
#define BUFFERED_LINES 600
// A job's first line can be followed by a thousand steps, or by a second compilation, in which the MXU rests.
#define FIRST_GAP_S (30 * 60)
#define FIRST_IDLE_GAP_S (5 * 60)
// A line can be this old by the time that it is in a sample.
#define ARRIVAL_LAG_S 10

void silence_observe(Silence *silence, const Value *was, const Value *is, int64_t now_ms, bool unbroken) {
    double gap_s = value_or_nan(is[JOB_LOGGED_AT]) - value_or_nan(was[JOB_LOGGED_AT]);
    if (!(gap_s > 0))
        return;
    silence->arrived_ms = unbroken ? now_ms : 0;
    if (!unbroken)
        return;
    silence->gaps_s[silence->gap_count % SILENCE_GAPS] = (float)gap_s;
    silence->gap_count++;
    silence->longest_gap_s = fmax(silence->longest_gap_s, gap_s);
}

// The time in which the job prints one line of progress, by its own figures, or NaN.
static double line_gap_s(const Value *figures) {
    double step_s = fmax(value_or_nan(figures[JOB_WALL_STEP]), value_or_nan(figures[JOB_STEP_TIME]));
    return step_s * progress_steps_a_line(figures);
}

double silence_usual_gap_s(const Silence *silence, const Value *figures) {
    float gaps_s[SILENCE_GAPS];
    memcpy(gaps_s, silence->gaps_s, sizeof gaps_s);
    int count = (int)MIN(silence->gap_count, SILENCE_GAPS);
    return fmax(median_of(gaps_s, count), line_gap_s(figures));
}

// Until lines have been seen to arrive, they may come a buffer at a time. Filling a buffer takes only so many lines,
// and no earlier one can have taken longer than the job had lived.
static double longest_buffering_s(const Job *job) {
    double lived_s = value_or_nan(job->figures[JOB_LOGGED_AT]) - value_or_nan(job->started_wall_s);
    double filling_s = fmin(lived_s, BUFFERED_LINES * line_gap_s(job->figures));
    return isnan(filling_s) ? INFINITY : filling_s;
}

static double least_overdue_s(const Value *figures, bool mxu_is_idle) {
    bool is_first_line = value_or_nan(figures[JOB_STEP]) <= value_or_nan(figures[JOB_STEPS_A_LINE]);
    if (!is_first_line)
        return LEAST_OVERDUE_S;
    return mxu_is_idle ? FIRST_IDLE_GAP_S : FIRST_GAP_S;
}

static double allowed_silence_s(const Silence *silence, const Job *job, bool mxu_is_idle) {
    double usual_s = silence_usual_gap_s(silence, job->figures);
    double longest_s = fmax(silence->longest_gap_s, value_or_nan(job->figures[JOB_LONGEST_SILENCE]));
    // A terminal gets each line at once.
    bool on_terminal = job->log.output == OUTPUT_TMUX || job->log.output == OUTPUT_RELAY;
    bool has_stopped_computing = mxu_is_idle && !silence->steps_without_mxu;
    bool may_be_buffered = !has_stopped_computing && !on_terminal;
    if (!silence->gap_count && (may_be_buffered || isnan(usual_s)))
        longest_s = fmax(longest_s, longest_buffering_s(job));
    return fmax(least_overdue_s(job->figures, mxu_is_idle),
                fmax(USUAL_GAPS_OVERDUE * usual_s, LONGEST_GAP_SLACK * longest_s));
}

// Whether another line of progress is to be expected, and would be seen.
static bool owes_a_step(const Job *job) {
    bool trains = job->kind != JOB_SERVING && progress_has(job->figures, METRIC_PROGRESS);
    bool may_be_done = job->log.done || progress_may_be_complete(job->figures);
    return trains && !may_be_done && !job->log.skipping;
}

void silence_judge(Silence *silence, const Job *job, int64_t now_ms, bool mxu_is_idle) {
    double silent_s = value_or_nan(job->figures[JOB_LOG_AGE]);
    // The log's age goes by the wall clock, which can jump, so the run's own clock sets a limit to it.
    if (silence->arrived_ms && silent_s > 0)
        silent_s = fmin(silent_s, (double)(now_ms - silence->arrived_ms) / 1000 + ARRIVAL_LAG_S);
    if (silent_s < ARRIVAL_LAG_S)
        silence->steps_without_mxu = mxu_is_idle;
    bool overdue =
        silent_s >= LEAST_OVERDUE_S && owes_a_step(job) && silent_s >= allowed_silence_s(silence, job, mxu_is_idle);
    // Only a new line ends it. The allowance itself moves with MXU, and the finding must not come and go with that.
    bool still_overdue = silence_is_overdue(silence) && silent_s >= silence->overdue_s;
    silence->overdue_s = overdue || still_overdue ? silent_s : 0;
}
