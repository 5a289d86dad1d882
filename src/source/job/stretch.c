#include "stretch.h"

#include "base/mem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STRETCH_BYTES 65536
// A job's steps may come this many times further apart than they last did.
#define STRIDE_GROWTH 4

// What one line or one frame of a bar says.
typedef struct {
    bool progress, failure;
    double step, total;
} LineMeaning;

typedef struct {
    LineMeaning line;
    double step, total, stride; // of the run so far
    int64_t bytes, progress_bytes;
    int64_t longest_failure; // in bytes of its line
    bool ends_in_failure;
    bool leaps; // over more steps than the job is known to
    bool other_total;
    bool two_runs;
    off_t told_end;      // of the last line of progress or failure
    off_t first_run_end; // the same before a second run began, or 0
} StretchSummary;

static void on_record(void *context, const LogRecord *record) {
    LineMeaning *said = context;
    said->progress = true;
    said->step = record->step;
}

static void on_event(void *context, const LogEvent *event) {
    LineMeaning *said = context;
    bool routine = event->kind == EVENT_COMPILE || event->kind == EVENT_SAVE || event->kind == EVENT_EVAL;
    // A loss that is no number belongs to the run that its step belongs to.
    bool of_a_step = event->kind == EVENT_NAN_LOSS && said->progress;
    said->failure |= !routine && !of_a_step;
}

static void hear(JobLog *log, LineMeaning *said, const char *line, size_t length) {
    joblog_feed(log, 0, line, length, 0);
    said->total = joblog_progress(log, LOG_RECENT).total_steps;
}

// A log that has read other lines keeps back a step that is out of order.
static void hear_alone(LineMeaning *said, const char *line, size_t length) {
    LineMeaning alone = {.step = NAN};
    JobLog *log = joblog_new(&(LogListener){.record = on_record, .context = &alone});
    hear(log, &alone, line, length);
    joblog_free(log);
    if (alone.progress)
        *said = alone;
}

static void follow_run(StretchSummary *reading) {
    const LineMeaning *line = &reading->line;
    bool other_total = line->total > 0 && reading->total > 0 && line->total != reading->total;
    reading->other_total |= other_total;
    if (!line->progress)
        return;
    bool other_run = line->step < reading->step || other_total;
    reading->two_runs |= other_run;
    if (!reading->first_run_end && (other_run || reading->longest_failure))
        reading->first_run_end = reading->told_end;
    double stride = line->step - reading->step;
    reading->leaps |= stride > STRIDE_GROWTH * reading->stride;
    reading->stride = stride > 0 ? fmax(reading->stride, stride) : reading->stride;
    reading->step = isnan(line->step) ? reading->step : line->step;
    reading->total = line->total > 0 ? line->total : reading->total;
}

static void count_line(StretchSummary *reading, int64_t bytes, off_t end) {
    const LineMeaning *line = &reading->line;
    reading->bytes += bytes;
    if (line->progress)
        reading->progress_bytes += bytes;
    if (line->failure)
        reading->longest_failure = MAX(reading->longest_failure, bytes);
    if (!line->progress && !line->failure)
        return;
    reading->told_end = end;
    reading->ends_in_failure = line->failure;
}

static StretchSummary read_stretch(const LogStretch *stretch) {
    const LogProgress *known = &stretch->known;
    StretchSummary reading = {
        .step = known->step, .total = known->total_steps, .stride = known->steps_a_record, .told_end = stretch->from};
    char *text = mem_alloc(STRETCH_BYTES + 1);
    ssize_t got = pread(stretch->fd, text, (size_t)CLAMP(stretch->to - stretch->from, 0, STRETCH_BYTES), stretch->from);
    JobLog *log = joblog_new(&(LogListener){on_record, on_event, &reading.line});
    for (ssize_t at = 0, length; at < got; at += length) {
        const char *line = text + at;
        ssize_t words = (ssize_t)strcspn(line, "\r\n");
        // A terminal adds a return to each newline, which nobody has written.
        bool added_return = line[words] == '\r' && line[words + 1] == '\n';
        length = MIN(words + 1 + added_return, got - at);
        reading.line = (LineMeaning){.step = NAN};
        hear(log, &reading.line, line, (size_t)length);
        if (at + length == got)
            joblog_pause(log, 0);
        if (!reading.line.progress && !reading.line.failure && strcspn(line, "0123456789") < (size_t)words)
            hear_alone(&reading.line, line, (size_t)length);
        follow_run(&reading);
        count_line(&reading, length - added_return, stretch->from + at + length);
    }
    joblog_free(log);
    free(text);
    return reading;
}

// The most that others can have put into the stretch.
static int64_t foreign_share(const LogStretch *stretch, const StretchSummary *reading) {
    if (stretch->own_bytes == reading->bytes)
        return 0;
    return stretch->foreign_bytes < 0 ? INT64_MAX : stretch->foreign_bytes;
}

// Steps that form one run are all the job's if some of them are.
static bool owns_progress(const LogStretch *stretch, const StretchSummary *reading) {
    int64_t foreign = foreign_share(stretch, reading), other_bytes = reading->bytes - reading->progress_bytes;
    bool too_much_for_others = foreign < reading->progress_bytes && foreign <= other_bytes;
    bool counts_match =
        foreign != reading->progress_bytes && (foreign == other_bytes || stretch->own_bytes == reading->progress_bytes);
    bool goes_on = stretch->known.steps_a_record > 0 && !reading->leaps;
    return !reading->progress_bytes || too_much_for_others || counts_match || goes_on;
}

// A failure just before the job's death is the job's. Its script may have stopped the others by now.
static bool owns_failure(const LogStretch *stretch, const StretchSummary *reading) {
    bool too_long_for_others = foreign_share(stretch, reading) < reading->longest_failure;
    return !reading->longest_failure || too_long_for_others || stretch->job_over;
}

StretchVerdict stretch_judge(const LogStretch *stretch) {
    if (stretch->to - stretch->from > STRETCH_BYTES)
        return STRETCH_IN_DOUBT;
    StretchSummary reading = read_stretch(stretch);
    if (!foreign_share(stretch, &reading))
        return STRETCH_OWN;
    if (reading.two_runs)
        return STRETCH_TWO_RUNS;
    bool says_nothing_of_rest = stretch->is_sample && !reading.progress_bytes;
    if (reading.other_total || says_nothing_of_rest || !owns_progress(stretch, &reading))
        return STRETCH_IN_DOUBT;
    if (owns_failure(stretch, &reading))
        return STRETCH_OWN;
    return reading.ends_in_failure && stretch->foreign_bytes >= 0 ? STRETCH_OWN_IF_JOB_DIES : STRETCH_IN_DOUBT;
}

JobEnd stretch_job_end(const LogStretch *stretch) {
    StretchSummary reading = read_stretch(stretch);
    off_t by_count = stretch->from;
    if (stretch->foreign_bytes >= 0)
        by_count = MAX(by_count, stretch->to - stretch->foreign_bytes);
    // The count takes in what was written elsewhere, so it can only fall short.
    if (reading.first_run_end)
        return (JobEnd){.offset = MAX(by_count, reading.first_run_end)};
    return (JobEnd){.offset = by_count, .may_be_later = reading.told_end > by_count};
}
