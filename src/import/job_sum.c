// Gives a report its figures from a log's records themselves, since a sample has only the median of the last few.
#include "job_output.h"

#include "base/clock.h"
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

// The number of waypoints of the attempts up to this one, as far as they lie no later than `to_ms`.
static int count_waypoints(const JobOutput *output, int attempt, int64_t to_ms) {
    int low = 0, high = output->waypoint_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (output->waypoints[middle].attempt <= attempt && output->waypoints[middle].at_ms <= to_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The first record that lies after the attempts up to this one, or after `to_ms`.
static const KeptRecord *record_after(const JobOutput *output, int attempt, int64_t to_ms) {
    int low = 0, high = output->record_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        const KeptRecord *record = &output->records[middle];
        if (output->waypoints[record->waypoint].attempt <= attempt && record->at_ms <= to_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return output->records + low;
}

static RecordRange records_of(const JobOutput *output, int attempt, int64_t from_ms, int64_t to_ms) {
    const KeptRecord *first_of_attempt = record_after(output, attempt - 1, NEVER_MS);
    const KeptRecord *first_of_part = record_after(output, attempt, from_ms - 1);
    const KeptRecord *end = record_after(output, attempt, to_ms);
    const KeptRecord *first = MAX(first_of_attempt, first_of_part);
    return (RecordRange){MIN(first, end), end};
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
        progress.step = bin.end[-1].logged.step;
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

// The times are on the output's own clock.
static void sum_up_attempt(const JobOutput *output, int attempt, int64_t from_ms, int64_t to_ms, JobRecord *record) {
    int count = count_waypoints(output, attempt, to_ms);
    const Waypoint *last = &output->waypoints[MAX(count - 1, 0)];
    RecordRange range = records_of(output, attempt, from_ms, to_ms);
    bool reaches_end = from_ms <= CLOCK_ORIGIN_MS && count == output->waypoint_count;
    LogProgress progress = reaches_end ? output->whole : last->progress;
    if (!reaches_end) {
        take_medians(range, &progress);
        progress.wall_step_s = wall_step_s(range);
    }
    Job job = job_samples_job_at(last, &progress);
    // The first waypoint may lie past the part.
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        record->job.figures[figure] = count ? job.figures[figure] : (Value){0};
    fill_history(output, range, &progress, &record->progress_history);
}

static void sum_up_job(const Input *input, int64_t from_ms, int64_t to_ms, JobRecord *record) {
    const AttemptOutput *told = &input->attempts[record->job.id - 1];
    int64_t own_to_ms = to_ms == NEVER_MS ? NEVER_MS : to_ms - told->shift_ms;
    int64_t own_from_ms = from_ms <= CLOCK_ORIGIN_MS ? CLOCK_ORIGIN_MS : from_ms - told->shift_ms;
    sum_up_attempt(told->output, told->attempt, own_from_ms, own_to_ms, record);
    for (int i = 0; i < record->progress_history.count; i++)
        record->progress_history.points[i].at_ms += told->shift_ms;
}

void input_sum_up(const Input *input, int64_t from_ms, int64_t to_ms, Model *model) {
    for (int i = 0; i < model->past_jobs.count; i++)
        sum_up_job(input, from_ms, to_ms, &model->past_jobs.items[i]);
    model->past_jobs.stamp = mem_new_stamp();
    for (int i = 0; i < model->job_count; i++)
        sum_up_job(input, from_ms, to_ms, &model->jobs[i].record);
}
