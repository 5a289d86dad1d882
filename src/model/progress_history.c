#include "model/progress_history.h"

#include "base/median.h"

void progress_history_offer(ProgressHistory *progress_history, int64_t at_ms, const Value *figures) {
    if (progress_history->offers++ % (INT64_C(1) << progress_history->halvings))
        return;
    if (progress_history->count == PROGRESS_POINTS) {
        for (int from = 0; from < PROGRESS_POINTS; from += 2)
            progress_history->points[from / 2] = progress_history->points[from];
        progress_history->count /= 2;
        progress_history->halvings++;
    }
    ProgressPoint *point = &progress_history->points[progress_history->count++];
    point->at_ms = at_ms;
    for (int i = 0; i < TRACKED_FIGURE_COUNT; i++) {
        Value value = figures[FIRST_TRACKED_FIGURE + i];
        point->figures[i] = !value_good(value) ? NAN : isnan(value.number) ? INFINITY : (float)value.number;
    }
}

double progress_history_median(const ProgressHistory *progress_history, JobFigure figure) {
    float numbers[PROGRESS_POINTS];
    int count = 0;
    for (int i = 0; i < progress_history->count; i++)
        if (!isnan(progress_point_figure(&progress_history->points[i], figure)))
            numbers[count++] = (float)progress_point_figure(&progress_history->points[i], figure);
    return median_of(numbers, count);
}
