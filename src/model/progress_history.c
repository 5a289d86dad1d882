#include "model/progress_history.h"

#include "base/median.h"

static void drop_every_other(ProgressHistory *history) {
    for (int from = 0; from < PROGRESS_POINTS; from += 2)
        history->points[from / 2] = history->points[from];
    history->count /= 2;
    history->halvings++;
}

// In a point NaN stands for a missing figure, so a loss that is itself NaN is kept as infinite.
static float point_number(Value value) {
    if (!value_good(value))
        return NAN;
    return isnan(value.number) ? INFINITY : (float)value.number;
}

void progress_history_offer(ProgressHistory *history, int64_t at_ms, const Value *figures) {
    int64_t stride = INT64_C(1) << history->halvings;
    bool is_due = history->offers % stride == 0;
    history->offers++;
    if (!is_due)
        return;
    if (history->count == PROGRESS_POINTS)
        drop_every_other(history);
    ProgressPoint *point = &history->points[history->count++];
    point->at_ms = at_ms;
    point->step = value_or_nan(figures[JOB_STEP]);
    for (int i = 0; i < TRACKED_FIGURE_COUNT; i++)
        point->figures[i] = point_number(figures[FIRST_TRACKED_FIGURE + i]);
}

static double median_over_points(const ProgressHistory *history, JobFigure figure, bool times_step_time) {
    float numbers[PROGRESS_POINTS];
    int count = 0;
    for (int i = 0; i < history->count; i++) {
        double number = progress_point_figure(&history->points[i], figure);
        if (times_step_time)
            number *= progress_point_figure(&history->points[i], JOB_STEP_TIME);
        if (!isnan(number))
            numbers[count++] = (float)number;
    }
    return median_of(numbers, count);
}

double progress_history_median(const ProgressHistory *history, JobFigure figure) {
    return median_over_points(history, figure, false);
}

double progress_history_work_a_step(const ProgressHistory *history, JobFigure rate) {
    return median_over_points(history, rate, true);
}
