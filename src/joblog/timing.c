#include "timing.h"

#include <math.h>

#define SURE_RISES 7 // chance gives as many in a row once in 40,000 logs

void timing_break(StepTimers *timing) {
    memset(timing->anchors, 0, sizeof timing->anchors);
}

void timing_clear(StepTimers *timing) {
    for (Timer timer = 0; timer < TIMER_COUNT; timer++) {
        series_empty(&timing->series[timer]);
        timing->fresh[timer] = 0;
    }
    timing_break(timing);
    timing->has_time = timing->time_fell = false;
    timing->time_rises = 0;
}

void timing_add(StepTimers *timing, Timer timer, double step_s, bool is_mean) {
    if (step_s > 0 && step_s < 1e9 && series_add(&timing->series[timer], step_s, is_mean))
        timing->fresh[timer] = step_s;
}

// An anchor lands on the first line of a burst, so buffered output is timed from burst to burst.
static void read_clock(StepTimers *timing, Timer timer, double seconds, double tick_s) {
    Anchor *anchor = &timing->anchors[timer];
    double took_s = seconds - anchor->seconds, steps = timing->steps - anchor->steps;
    if (anchor->set && took_s >= 0) {
        if (took_s < TICKS_OF_A_TIMING * tick_s)
            return;
        timing_add(timing, timer, took_s / steps, steps >= MANY_STEPS);
    }
    *anchor = (Anchor){true, timing->steps, seconds};
}

static bool is_stopwatch(const StepTimers *timing) {
    return !timing->time_fell && (timing->time_rises >= SURE_RISES ||
                                  (timing->time_rises >= 2 && timing->last_time_s > 1.25 * timing->first_time_s));
}

static bool is_laps(const StepTimers *timing) {
    return timing->time_fell || (!timing->time_rises && timing->series[TIMER_LAPS].count > 1);
}

// Between lines many steps apart, only the key or the unit tells a step's time from the interval's.
static double lap_step_s(const Fields *fields, double moved) {
    if (moved == 1 || ((fields->time_key & WORD_MILLI) && !(fields->time_key & WORD_ELAPSED)))
        return fields->time.value;
    return fields->time_key & WORD_ELAPSED ? fields->time.value / moved : NAN;
}

static double read_bare_time(StepTimers *timing, const Fields *fields, double moved, bool new_epoch) {
    double time_s = fields->time.value, rise_s = time_s - timing->last_time_s;

    if (!timing->has_time)
        timing->first_time_s = time_s;
    else if (rise_s < 0 && !new_epoch && !(timing->time_rises >= SURE_RISES && is_stopwatch(timing)))
        timing->time_fell = true;
    else if (rise_s > 0 && timing->time_rises < SURE_RISES)
        timing->time_rises++;
    timing->has_time = true;
    timing->last_time_s = time_s;
    if (!timing->time_fell)
        read_clock(timing, TIMER_STOPWATCH, time_s, fields->time.tick);
    if (!(moved > 0))
        return NAN;
    double step_s = lap_step_s(fields, moved);
    timing_add(timing, TIMER_LAPS, step_s, moved >= MANY_STEPS);
    return is_stopwatch(timing) && rise_s >= 0 ? rise_s : is_laps(timing) ? step_s * moved : NAN;
}

double timing_line(StepTimers *timing, const Fields *fields, double moved, bool new_epoch, LineStamp stamp,
                   int64_t arrival_ms) {
    if (moved > 0)
        timing->steps += moved;
    else
        timing_break(timing);
    double between_s = stamp.seconds - timing->stamp_s;
    timing->between_s = between_s >= TICKS_OF_A_TIMING * stamp.tick_s ? between_s : NAN;
    timing->stamp_s = stamp.seconds;
    if (!isnan(stamp.seconds))
        read_clock(timing, TIMER_STAMPS, stamp.seconds, stamp.tick_s);
    if (arrival_ms)
        read_clock(timing, TIMER_ARRIVAL, (double)arrival_ms / 1000, ARRIVAL_TICK_S);
    return isnan(fields->time.value) ? NAN : read_bare_time(timing, fields, moved, new_epoch);
}

double timing_one_step(const StepTimers *timing, double stated_s, double moved) {
    return moved > 1 && fabs(stated_s - timing->between_s) < 0.15 * stated_s ? stated_s / moved : stated_s;
}

static Timer best_timer(const StepTimers *timing) {
    for (Timer timer = 0; timer < TIMER_COUNT; timer++) {
        const RecentValues *series = &timing->series[timer];
        if (!series->count || (timer == TIMER_STOPWATCH && !is_stopwatch(timing)) ||
            (timer == TIMER_LAPS && !is_laps(timing)))
            continue;
        if (series_is_settled(series))
            return timer;
    }
    return TIMER_STATED;
}

double timing_take(StepTimers *timing) {
    double step_s = timing->fresh[best_timer(timing)];
    memset(timing->fresh, 0, sizeof timing->fresh);
    return step_s > 0 ? step_s : NAN;
}

Median timing_median(const StepTimers *timing, LogSpan span) {
    return series_settled(&timing->series[best_timer(timing)], span);
}
