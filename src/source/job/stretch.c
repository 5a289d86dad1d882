#include "stretch.h"

#include "base/mem.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STRETCH_BYTES 65536
// A job's steps may come this many times further apart than they last did.
#define STRIDE_GROWTH 4

// What one line, or one frame of a progress bar, says.
typedef struct {
    bool is_progress;
    bool is_failure;
    double step, total_steps;
} LineMeaning;

typedef struct {
    double step, total_steps; // of the run so far
    double stride;            // the most steps between two of its lines
    int64_t bytes;
    int64_t progress_bytes;        // of the lines that report progress
    int64_t longest_failure_bytes; // of a line that reports a failure, or 0 if none does
    bool ends_in_failure;
    bool leaps; // over far more steps than the job is known to
    bool has_other_total;
    bool has_two_runs;
    off_t last_report_end; // the end of the last line of progress or failure
    off_t first_run_end;   // the end of the last such line before a second run began, or 0
} StretchSummary;

static void on_record(void *context, const LogRecord *record) {
    LineMeaning *line = context;
    line->is_progress = true;
    line->step = record->step;
}

static void on_event(void *context, const LogEvent *event) {
    LineMeaning *line = context;
    bool is_routine = event->kind == EVENT_COMPILE || event->kind == EVENT_SAVE || event->kind == EVENT_EVAL;
    // A loss of NaN belongs to the run that its step belongs to.
    bool is_part_of_step = event->kind == EVENT_NAN_LOSS && line->is_progress;
    if (!is_routine && !is_part_of_step)
        line->is_failure = true;
}

// The log's listener fills in the rest of `line`.
static void parse_line(JobLog *log, LineMeaning *line, const char *text, size_t length) {
    joblog_feed(log, 0, text, length, 0);
    line->total_steps = joblog_progress(log, LOG_RECENT).total_steps;
}

// A log that has read other lines keeps back a step that is out of order, so this tries the line in a log of its own.
static void parse_line_alone(LineMeaning *line, const char *text, size_t length) {
    LineMeaning alone = {.step = NAN};
    JobLog *log = joblog_new(&(LogListener){.record = on_record, .context = &alone});
    parse_line(log, &alone, text, length);
    joblog_free(log);
    if (alone.is_progress)
        *line = alone;
}

// Notes whether the line goes on with the run so far.
static void follow_run(StretchSummary *summary, const LineMeaning *line) {
    bool both_have_totals = line->total_steps > 0 && summary->total_steps > 0;
    bool is_other_total = both_have_totals && line->total_steps != summary->total_steps;
    summary->has_other_total |= is_other_total;
    if (!line->is_progress)
        return;
    bool is_other_run = line->step < summary->step || is_other_total;
    summary->has_two_runs |= is_other_run;
    bool follows_failure = summary->longest_failure_bytes > 0;
    if (!summary->first_run_end && (is_other_run || follows_failure))
        summary->first_run_end = summary->last_report_end;

    double stride = line->step - summary->step;
    summary->leaps |= stride > STRIDE_GROWTH * summary->stride;
    if (stride > 0)
        summary->stride = fmax(summary->stride, stride);
    if (!isnan(line->step))
        summary->step = line->step;
    if (line->total_steps > 0)
        summary->total_steps = line->total_steps;
}

static void count_line(StretchSummary *summary, const LineMeaning *line, int64_t bytes, off_t end) {
    summary->bytes += bytes;
    if (line->is_progress)
        summary->progress_bytes += bytes;
    if (line->is_failure)
        summary->longest_failure_bytes = MAX(summary->longest_failure_bytes, bytes);
    if (!line->is_progress && !line->is_failure)
        return;
    summary->last_report_end = end;
    summary->ends_in_failure = line->is_failure;
}

static bool has_digit(const char *text, ssize_t length) {
    return strcspn(text, "0123456789") < (size_t)length;
}

static StretchSummary summarize(const LogStretch *stretch) {
    StretchSummary summary = {.step = stretch->known.step,
                              .total_steps = stretch->known.total_steps,
                              .stride = stretch->known.steps_a_record,
                              .last_report_end = stretch->from};
    char *buffer = mem_alloc(STRETCH_BYTES + 1);
    size_t wanted = (size_t)CLAMP(stretch->to - stretch->from, 0, STRETCH_BYTES);
    ssize_t size = pread(stretch->fd, buffer, wanted, stretch->from);
    LineMeaning line = {0};
    JobLog *log = joblog_new(&(LogListener){.record = on_record, .event = on_event, .context = &line});
    ssize_t offset = 0;
    while (offset < size) {
        const char *text = buffer + offset;
        ssize_t text_length = (ssize_t)strcspn(text, "\r\n");
        // A terminal adds a carriage return to each newline. Nobody has written that byte, so it is not counted.
        ssize_t added_bytes = text_starts(text + text_length, "\r\n") ? 1 : 0;
        ssize_t length = MIN(text_length + added_bytes + 1, size - offset);
        offset += length;

        line = (LineMeaning){.step = NAN};
        parse_line(log, &line, text, (size_t)length);
        if (offset == size)
            joblog_pause(log, 0);
        if (!line.is_progress && !line.is_failure && has_digit(text, text_length))
            parse_line_alone(&line, text, (size_t)length);
        follow_run(&summary, &line);
        count_line(&summary, &line, length - added_bytes, stretch->from + offset);
    }
    joblog_free(log);
    free(buffer);
    return summary;
}

// The most bytes that others can have put into the stretch.
static int64_t most_foreign_bytes(const LogStretch *stretch, const StretchSummary *summary) {
    if (stretch->own_bytes == summary->bytes)
        return 0;
    return stretch->foreign_bytes < 0 ? INT64_MAX : stretch->foreign_bytes;
}

// Steps that form one run are all the job's if some of them are.
static bool owns_progress(const LogStretch *stretch, const StretchSummary *summary) {
    int64_t progress = summary->progress_bytes;
    if (!progress)
        return true;
    int64_t foreign = most_foreign_bytes(stretch, summary);
    int64_t other_lines = summary->bytes - progress;
    bool too_much_for_others = foreign < progress && foreign <= other_lines;
    bool counts_match = foreign != progress && (foreign == other_lines || stretch->own_bytes == progress);
    bool continues_known_run = stretch->known.steps_a_record > 0 && !summary->leaps;
    return too_much_for_others || counts_match || continues_known_run;
}

// A failure just before the job's death is the job's. Its script may have stopped the others by now.
static bool owns_failure(const LogStretch *stretch, const StretchSummary *summary) {
    if (!summary->longest_failure_bytes)
        return true;
    bool too_long_for_others = most_foreign_bytes(stretch, summary) < summary->longest_failure_bytes;
    return too_long_for_others || stretch->job_over;
}

StretchVerdict stretch_judge(const LogStretch *stretch) {
    if (stretch->to - stretch->from > STRETCH_BYTES)
        return STRETCH_IN_DOUBT;
    StretchSummary summary = summarize(stretch);
    if (!most_foreign_bytes(stretch, &summary))
        return STRETCH_OWN;
    if (summary.has_two_runs)
        return STRETCH_TWO_RUNS;
    bool says_nothing_of_rest = stretch->is_tail_only && !summary.progress_bytes;
    if (summary.has_other_total || says_nothing_of_rest || !owns_progress(stretch, &summary))
        return STRETCH_IN_DOUBT;
    if (owns_failure(stretch, &summary))
        return STRETCH_OWN;
    bool others_are_counted = stretch->foreign_bytes >= 0;
    return summary.ends_in_failure && others_are_counted ? STRETCH_OWN_IF_JOB_DIES : STRETCH_IN_DOUBT;
}

JobEnd stretch_job_end(const LogStretch *stretch) {
    StretchSummary summary = summarize(stretch);
    // The successors' count takes in what they wrote elsewhere, so the end that it gives can only be too early.
    off_t end_by_count = stretch->from;
    if (stretch->foreign_bytes >= 0)
        end_by_count = MAX(end_by_count, stretch->to - stretch->foreign_bytes);
    if (summary.first_run_end)
        return (JobEnd){.offset = MAX(end_by_count, summary.first_run_end)};
    return (JobEnd){.offset = end_by_count, .may_be_later = summary.last_report_end > end_by_count};
}
