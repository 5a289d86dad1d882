// A report's figures come from the records themselves: a sample has only the median of the last few.
#include "job_output.h"

#include "base/median.h"
#include "base/mem.h"

#include <stdlib.h>

typedef struct {
    const KeptRecord *first, *end;
} Span;

static bool counts(const LogRecord *record) {
    return record->kind != LOG_SERVING || record->serving.running > 0 || record->serving.prompt_tokens_per_s > 0 ||
           record->serving.output_tokens_per_s > 0;
}

#define MEDIAN(span, member) median_at(span, offsetof(LogRecord, member))

static double median_at(Span span, size_t offset) {
    float *numbers = mem_alloc((size_t)(span.end - span.first + 1) * sizeof *numbers);
    int count = 0;
    for (const KeptRecord *record = span.first; record < span.end; record++) {
        double number = *(const double *)(const void *)((const char *)&record->logged + offset);
        if (isfinite(number) && counts(&record->logged))
            numbers[count++] = (float)number;
    }
    double median = median_between(numbers, count);
    free(numbers);
    return median;
}

static void take_medians(Span span, LogProgress *progress) {
    progress->step_s = MEDIAN(span, step_s);
    progress->tokens.per_s = MEDIAN(span, tokens.per_s);
    progress->examples.per_s = MEDIAN(span, examples.per_s);
    progress->tflops.per_s = MEDIAN(span, tflops.per_s);
    progress->serving =
        (LogServing){MEDIAN(span, serving.prompt_tokens_per_s), MEDIAN(span, serving.output_tokens_per_s),
                     MEDIAN(span, serving.running), MEDIAN(span, serving.waiting), MEDIAN(span, serving.kv_cache_pct)};
}

static double wall_step_s(Span span) {
    // Until there is a step time the job is warming up.
    while (span.first < span.end && isnan(span.first->logged.step_s))
        span.first++;
    if (span.first == span.end)
        return NAN;
    const LogRecord *first = &span.first->logged, *last = &span.end[-1].logged;
    double seconds = last->elapsed_s - first->elapsed_s;
    return seconds > 0 && last->step > first->step ? seconds / (last->step - first->step) : NAN;
}

// The records of the last run between two times.
static Span span_of(const JobOutput *output, int64_t from_ms, int64_t to_ms) {
    Span span = {output->records, output->records};
    double step = NAN;
    for (int i = 0; i < output->record_count && output->records[i].at_ms <= to_ms; i++) {
        const KeptRecord *record = &output->records[i];
        span.end = record + 1;
        span.first = record->at_ms < from_ms ? span.end : record->logged.step < step ? record : span.first;
        step = isnan(record->logged.step) ? step : record->logged.step;
    }
    return span;
}

static void trace(Span span, const LogProgress *whole, ProgressHistory *progress_history) {
    int64_t count = span.end - span.first, points = MIN(count, PROGRESS_POINTS);
    *progress_history = (ProgressHistory){0};
    for (int64_t i = 0; i < points; i++) {
        Span bin = {span.first + count * i / points, span.first + count * (i + 1) / points};
        LogProgress progress = *whole;
        take_medians(bin, &progress);
        progress.has_loss = false;
        for (const KeptRecord *record = bin.first; record < bin.end; record++)
            if (record->logged.has_loss) {
                progress.has_loss = true;
                progress.loss = record->logged.loss;
            }
        progress_history_offer(progress_history, bin.end[-1].at_ms,
                               job_samples_job(&progress, &(OutputFacts){0}).figures);
    }
}

void input_sum_up(const Input *input, int64_t from_ms, int64_t to_ms, JobRecord *record) {
    const JobOutput *output = input->output;
    const Waypoint *last = &output->waypoints[output->waypoint_count - 1];
    Span span = span_of(output, from_ms, to_ms);
    LogProgress progress = output->whole;
    if (from_ms > CLOCK_ORIGIN_MS || to_ms < last->at_ms) {
        while (last > output->waypoints && last->at_ms > to_ms)
            last--;
        progress = last->progress;
        take_medians(span, &progress);
        progress.wall_step_s = wall_step_s(span);
    }
    Job job = job_samples_job(&progress, &record->job.log);
    // The first waypoint may lie past the part.
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        record->job.figures[figure] = last->at_ms <= to_ms ? job.figures[figure] : (Value){0};
    trace(span, &progress, &record->progress_history);
}
