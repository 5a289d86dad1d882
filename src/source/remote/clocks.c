#include "clocks.h"

#include "base/clock.h"
#include "base/mem.h"

#include <stdlib.h>

// Two machines' steady clocks drift apart by less than this.
#define MOST_DRIFT 0.0005
// A smaller change is not followed, so that a time which the worker repeats stays the same here.
#define LEAST_STEP_MS 500
#define LEAST_WALL_STEP_MS (2 * SECOND_MS)

// A sample can only be late, so the one that came soonest after it was taken tells the difference between the clocks.
void clocks_observe(WorkerClocks *clocks, const Sample *sample, int64_t arrived_ms) {
    bool is_first = !clocks->observed_ms;
    double lag_ms = (double)(arrived_ms - sample->at_ms);
    double allowed_ms = clocks->least_lag_ms + (double)(arrived_ms - clocks->observed_ms) * MOST_DRIFT;
    clocks->least_lag_ms = is_first ? lag_ms : fmin(lag_ms, allowed_ms);
    clocks->observed_ms = arrived_ms;
    if (is_first || fabs(clocks->least_lag_ms - (double)clocks->shift_ms) > LEAST_STEP_MS)
        clocks->shift_ms = llround(clocks->least_lag_ms);

    int64_t age_ms = arrived_ms - (sample->at_ms + clocks->shift_ms);
    int64_t wall_shift_ms = clock_wall_ms() - age_ms - sample->wall_ms;
    if (llabs(wall_shift_ms - clocks->wall_shift_s * SECOND_MS) > LEAST_WALL_STEP_MS)
        clocks->wall_shift_s = llround((double)wall_shift_ms / SECOND_MS);
}

// A time of 0 means never.
static void move_time(const WorkerClocks *clocks, int64_t *at_ms, int64_t now_ms) {
    if (*at_ms)
        *at_ms = MIN(*at_ms + clocks->shift_ms, now_ms);
}

static void move_wall_time(const WorkerClocks *clocks, Value *wall_s) {
    if (wall_s->quality)
        wall_s->number += (double)clocks->wall_shift_s;
}

void clocks_move(const WorkerClocks *clocks, Host *host, int64_t now_ms) {
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        move_time(clocks, &host->origins[figure].read_ms, now_ms);
    for (int i = 0; i < host->source_count; i++)
        move_time(clocks, &host->sources[i].answered_ms, now_ms);
    for (int i = 0; i < host->series.count; i++)
        move_time(clocks, &host->series.items[i].read_ms, now_ms);
    for (int i = 0; i < host->process_count; i++)
        move_wall_time(clocks, &host->processes[i].started_wall_s);
    for (int i = 0; i < host->job_count; i++) {
        Job *job = &host->jobs[i];
        move_wall_time(clocks, &job->started_wall_s);
        move_wall_time(clocks, &job->log.ending_wall_s);
        move_wall_time(clocks, &job->figures[JOB_LOGGED_AT]);
    }
}
