// Gives a report its figures from a log's records themselves, since a sample has only the median of the last few.
#include "job_output.h"

#include "base/median.h"
#include "base/mem.h"

#include <stdlib.h>

typedef struct {
    const KeptRecord *first, *end;
} RecordRange;

// A server is judged by its time with requests.
static bool is_at_work(const LogRecord *record) {
    return record->kind != LOG_SERVING || record->serving.running > 0 || record->serving.prompt_tokens_per_s > 0 ||
           record->serving.output_tokens_per_s > 0;
}

#define MEDIAN(range, member) median_at(range, offsetof(LogRecord, member))

static double median_at(RecordRange range, size_t offset) {
    float *numbers = mem_alloc((size_t)(range.end - range.first + 1) * sizeof *numbers);
    int count = 0;
    for (const KeptRecord *record = range.first; record < range.end; record++) {
        double number = *(const double *)(const void *)((const char *)&record->logged + offset);
        if (isfinite(number) && is_at_work(&record->logged))
            numbers[count++] = (float)number;
    }
    double median = median_interpolated(numbers, count);
    free(numbers);
    return median;
}

static void take_medians(RecordRange range, LogProgress *progress) {
    progress->step_s = MEDIAN(range, step_s);
    progress->tokens.per_s = MEDIAN(range, tokens.per_s);
    progress->examples.per_s = MEDIAN(range, examples.per_s);
    progress->tflops.per_s = MEDIAN(range, tflops.per_s);
    progress->serving = (LogServing){MEDIAN(range, serving.prompt_tokens_per_s),
                                     MEDIAN(range, serving.output_tokens_per_s), MEDIAN(range, serving.running),
                                     MEDIAN(range, serving.waiting), MEDIAN(range, serving.kv_cache_pct)};
}

static double wall_step_s(RecordRange range) {
    // Until there is a step time the job is warming up.
    while (range.first < range.end && isnan(range.first->logged.step_s))
        range.first++;
    if (range.first == range.end)
        return NAN;
    const LogRecord *first = &range.first->logged, *last = &range.end[-1].logged;
    double seconds = last->elapsed_s - first->elapsed_s;
    return seconds > 0 && last->step > first->step ? seconds / (last->step - first->step) : NAN;
}

static RecordRange last_run_between(const JobOutput *output, int64_t from_ms, int64_t to_ms) {
    RecordRange range = {output->records, output->records};
    double step = NAN;
    for (int i = 0; i < output->record_count && output->records[i].at_ms <= to_ms; i++) {
        const KeptRecord *record = &output->records[i];
        range.end = record + 1;
        bool begins_run = record->logged.step < step;
        if (record->at_ms < from_ms)
            range.first = range.end;
        else if (begins_run)
            range.first = record;
        if (!isnan(record->logged.step))
            step = record->logged.step;
    }
    return range;
}

// Divides the records evenly among the points of the graphs.
static void fill_history(const JobOutput *output, RecordRange range, const LogProgress *whole,
                         ProgressHistory *progress_history) {
    int64_t count = range.end - range.first, points = MIN(count, PROGRESS_POINTS);
    *progress_history = (ProgressHistory){0};
    for (int64_t i = 0; i < points; i++) {
        RecordRange bin = {range.first + count * i / points, range.first + count * (i + 1) / points};
        LogProgress progress = *whole;
        take_medians(bin, &progress);
        const LogProgress *then = &output->waypoints[bin.end[-1].waypoint].progress;
        progress.eval_loss = then->eval_loss;
        progress.reward = then->reward;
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
    RecordRange range = last_run_between(output, from_ms, to_ms);
    LogProgress progress = output->whole;
    if (from_ms > CLOCK_ORIGIN_MS || to_ms < last->at_ms) {
        while (last > output->waypoints && last->at_ms > to_ms)
            last--;
        progress = last->progress;
        take_medians(range, &progress);
        progress.wall_step_s = wall_step_s(range);
    }
    Job job = job_samples_job(&progress, &record->job.log);
    // The first waypoint may lie past the part.
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        record->job.figures[figure] = last->at_ms <= to_ms ? job.figures[figure] : (Value){0};
    fill_history(output, range, &progress, &record->progress_history);
}
