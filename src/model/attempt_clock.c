#include "model/attempt_clock.h"

#include "base/median.h"
#include "base/mem.h"
#include "tracking.h"

#include <string.h>

// Stamps of whole seconds make a gap look up to a second too long, and steps vary. A smaller excess is no pause,
// unless a save explains it.
#define LEAST_PAUSE_S 1.05
#define LEAST_PAUSE_SHARE 0.1
#define LEAST_PACES 3

// When the job logged its latest step, on the run's clock.
static int64_t logged_ms(const AttemptClock *clock, const Value *figures, const Sample *now) {
    double age_s = (double)now->wall_ms / 1000 - value_or_nan(figures[JOB_LOGGED_AT]);
    return MAX(now->at_ms - bounded_ms(age_s), MAX(clock->last_ms, 1));
}

// The time that a job states for a step can leave out a wait that comes with every step, and such a wait is no pause.
static double usual_pace_s(const AttemptClock *clock, const Value *figures) {
    float paces_s[CLOCKED_PACES];
    memcpy(paces_s, clock->paces_s, sizeof paces_s);
    int count = (int)MIN(clock->pace_count, CLOCKED_PACES);
    double measured_s = count >= LEAST_PACES ? quantile_of(paces_s, count, 0.4) : NAN;
    return fmax(measured_s, value_or_nan(figures[JOB_STEP_TIME]));
}

static void count_gap(AttemptClock *clock, const Value *figures, double steps, double gap_s) {
    double expected_s = steps * usual_pace_s(clock, figures);
    double excess_s = gap_s - expected_s;
    bool has_saved = value_or_nan(figures[JOB_CHECKPOINT_STEP]) > clock->checkpoint_step;
    double least_pause_s = has_saved ? 0 : fmax(LEAST_PAUSE_S, LEAST_PAUSE_SHARE * expected_s);
    if (!(excess_s > least_pause_s))
        excess_s = 0;
    clock->worked_s += gap_s - excess_s;
    if (clock->crossed_hole) {
        clock->unknown_s += excess_s;
        return;
    }
    clock->paused_s += excess_s;
    clock->line_gap_s = gap_s - excess_s;
    clock->paces_s[clock->pace_count % CLOCKED_PACES] = (float)(gap_s / steps);
    clock->pace_count++;
}

void attempt_clock_observe(AttemptClock *clock, const Value *figures, const Sample *now) {
    double step = value_or_nan(figures[JOB_STEP]);
    bool is_news = clock->last_ms ? step > clock->last_step : !isnan(step);
    if (!is_news)
        return;
    int64_t at_ms = logged_ms(clock, figures, now);
    if (!clock->first_ms) {
        clock->first_ms = at_ms;
        clock->first_step = step;
    }
    if (clock->warm_ms) {
        count_gap(clock, figures, step - clock->last_step, (double)(at_ms - clock->last_ms) / 1000);
    } else if (value_good(figures[JOB_STEP_TIME])) {
        clock->warm_ms = at_ms;
        clock->warm_step = step;
        clock->warm_step_s = figures[JOB_STEP_TIME].number;
    }
    clock->saving_s += clock->latest_save_s;
    clock->latest_save_s = 0;
    clock->last_ms = at_ms;
    clock->last_step = step;
    clock->checkpoint_step = fmax(value_or_nan(figures[JOB_CHECKPOINT_STEP]), 0);
    clock->crossed_hole = false;
}
