#include "model/progress_history.h"

#include "base/median.h"

void progress_history_offer(ProgressHistory *history, int64_t at_ms, const Value *figures) {
    if (history->offers++ % (INT64_C(1) << history->halvings))
        return;
    if (history->count == PROGRESS_POINTS) {
        for (int from = 0; from < PROGRESS_POINTS; from += 2)
            history->points[from / 2] = history->points[from];
        history->count /= 2;
        history->halvings++;
    }
    ProgressPoint *point = &history->points[history->count++];
    point->at_ms = at_ms;
    for (int i = 0; i < TRACKED_FIGURE_COUNT; i++) {
        Value value = figures[FIRST_TRACKED_FIGURE + i];
        point->figures[i] = !value_good(value) ? NAN : isnan(value.number) ? INFINITY : (float)value.number;
    }
}

double progress_history_median(const ProgressHistory *history, JobFigure figure) {
    float numbers[PROGRESS_POINTS];
    int count = 0;
    for (int i = 0; i < history->count; i++)
        if (!isnan(progress_point_figure(&history->points[i], figure)))
            numbers[count++] = (float)progress_point_figure(&history->points[i], figure);
    return median_of(numbers, count);
}
