#include "timing.h"

#include <math.h>
#include <string.h>

// Chance gives this many rises in a row once in 40,000 logs.
#define SURE_RISES 7
// A stopwatch that begins again with an epoch falls below this share of its last time. A smaller fall is noise.
#define RESTART_SHARE 0.75
// A batch's time can be that of another line, up to a line's gap later. Over this many lines, or this long, that fades.
#define ARRIVAL_LINES 8
#define ARRIVAL_S 10

void timing_break(StepTimers *timing) {
    memset(timing->anchors, 0, sizeof timing->anchors);
    timing->arrival_ms = 0;
}

void timing_clear(StepTimers *timing) {
    for (StepTimer timer = 0; timer < TIMER_COUNT; timer++) {
        series_empty(&timing->series[timer]);
        timing->fresh[timer] = 0;
    }
    timing_break(timing);
    timing->has_time = false;
    timing->time_fell = false;
    timing->time_rises = 0;
}

void timing_add(StepTimers *timing, StepTimer timer, double step_s, bool is_mean) {
    if (step_s > 0 && step_s < 1e9 && series_add(&timing->series[timer], step_s, is_mean))
        timing->fresh[timer] = step_s;
}

// A clock of whole seconds is read over many lines. If most of that time passed after the last of them, the job had
// stopped, and a median of such timings would not leave the stops out.
static bool ends_in_stop(const StepTimers *timing, const TimerAnchor *anchor, double seconds, double tick_s) {
    double earlier_step_s = (anchor->last_seconds - anchor->seconds + tick_s) / (anchor->last_steps - anchor->steps);
    double last_step_s = (seconds - anchor->last_seconds) / (timing->steps - anchor->last_steps);
    return tick_s >= 1 && last_step_s > CONTRADICTION * earlier_step_s && seconds - anchor->last_seconds > 2 * tick_s;
}

// A coarse clock is read only once enough of its ticks have passed.
static void read_clock(StepTimers *timing, StepTimer timer, double seconds, double tick_s) {
    TimerAnchor *anchor = &timing->anchors[timer];
    double took_s = seconds - anchor->seconds, steps = timing->steps - anchor->steps;
    bool goes_on = anchor->set && took_s >= 0 && !ends_in_stop(timing, anchor, seconds, tick_s);
    anchor->last_steps = timing->steps;
    anchor->last_seconds = seconds;
    if (goes_on && took_s < TICKS_OF_A_TIMING * tick_s)
        return;
    if (goes_on)
        timing_add(timing, timer, took_s / steps, steps >= MANY_STEPS);
    anchor->set = true;
    anchor->steps = timing->steps;
    anchor->seconds = seconds;
}

// Whether the bare time is that of the whole run, which keeps rising.
static bool is_stopwatch(const StepTimers *timing) {
    bool has_risen_far = timing->time_rises >= 2 && timing->last_time_s > 1.25 * timing->first_time_s;
    return !timing->time_fell && (timing->time_rises >= SURE_RISES || has_risen_far);
}

// Whether the bare time is that of a step, or of the steps since the last line.
static bool is_laps(const StepTimers *timing) {
    return timing->time_fell || (!timing->time_rises && timing->series[TIMER_LAPS].count > 1);
}

// Reads a time that does not say what it covers, in both ways. Returns the seconds since the last line, or NaN.
static double read_bare_time(StepTimers *timing, const LineEvent *event, double moved, bool new_epoch) {
    bool is_elapsed = line_event_has(event, SAID_ELAPSED_S);
    double time_s = event->values[is_elapsed ? SAID_ELAPSED_S : SAID_TIME_S], rise_s = time_s - timing->last_time_s;
    bool surely_runs_on = timing->time_rises >= SURE_RISES && is_stopwatch(timing);
    bool begins_again = new_epoch && time_s < RESTART_SHARE * timing->last_time_s;
    if (isnan(time_s))
        return NAN;
    if (!timing->has_time)
        timing->first_time_s = time_s;
    else if (rise_s < 0 && !begins_again && !surely_runs_on)
        timing->time_fell = true;
    else if (rise_s > 0 && timing->time_rises < SURE_RISES)
        timing->time_rises++;
    timing->has_time = true;
    timing->last_time_s = time_s;
    if (!timing->time_fell)
        read_clock(timing, TIMER_STOPWATCH, time_s, event->time_tick_s);
    if (!(moved > 0))
        return NAN;
    // Between lines many steps apart, a plain "time" may be a step's or the interval's.
    double step_s = moved == 1 || is_elapsed ? time_s / moved : NAN;
    timing_add(timing, TIMER_LAPS, step_s, moved >= MANY_STEPS);
    if (is_stopwatch(timing) && rise_s >= 0)
        return rise_s;
    return is_laps(timing) ? step_s * moved : NAN;
}

// A batch's time is when its last line was written, both where lines are flushed one by one and where a buffer held
// them. So the steps are timed from the end of one batch to the end of another.
void timing_end_batch(StepTimers *timing) {
    const TimerAnchor *anchor = &timing->anchors[TIMER_ARRIVAL];
    double arrival_s = (double)timing->arrival_ms / 1000;
    bool is_long_enough = timing->arrived_lines >= ARRIVAL_LINES || arrival_s - anchor->seconds >= ARRIVAL_S;
    if (timing->arrival_ms && (is_long_enough || !anchor->set)) {
        read_clock(timing, TIMER_ARRIVAL, arrival_s, ARRIVAL_TICK_S);
        timing->arrived_lines = anchor->seconds == arrival_s ? 0 : timing->arrived_lines;
    }
    timing->arrival_ms = 0;
}

double timing_line(StepTimers *timing, const LineEvent *event, double moved, bool new_epoch, const LineTime *time) {
    LineStamp stamp = time->stamp;
    if (time->arrival_ms != timing->arrival_ms)
        timing_end_batch(timing);
    if (moved > 0)
        timing->steps += moved;
    else
        timing_break(timing);
    double between_s = stamp.seconds - timing->stamp_s;
    timing->between_s = between_s >= TICKS_OF_A_TIMING * stamp.tick_s ? between_s : NAN;
    timing->stamp_s = stamp.seconds;
    if (!isnan(stamp.seconds))
        read_clock(timing, TIMER_STAMPS, stamp.seconds, stamp.tick_s);
    timing->arrival_ms = time->arrival_ms;
    timing->arrived_lines++;
    return read_bare_time(timing, event, moved, new_epoch);
}

double timing_one_step(const StepTimers *timing, double stated_s, double moved) {
    return moved > 1 && fabs(stated_s - timing->between_s) < 0.15 * stated_s ? stated_s / moved : stated_s;
}

static StepTimer best_timer(const StepTimers *timing) {
    for (StepTimer timer = 0; timer < TIMER_COUNT; timer++) {
        bool is_misread =
            (timer == TIMER_STOPWATCH && !is_stopwatch(timing)) || (timer == TIMER_LAPS && !is_laps(timing));
        if (!is_misread && series_is_settled(&timing->series[timer]))
            return timer;
    }
    return TIMER_STATED;
}

double timing_take(StepTimers *timing) {
    double step_s = timing->fresh[best_timer(timing)];
    memset(timing->fresh, 0, sizeof timing->fresh);
    return step_s > 0 ? step_s : NAN;
}

double timing_median(const StepTimers *timing, LogSpan span, bool *overruled) {
    StepTimer best = best_timer(timing);
    double median_s = series_settled(&timing->series[best], span);
    StepTimer clock = series_is_settled(&timing->series[TIMER_STAMPS]) ? TIMER_STAMPS : TIMER_ARRIVAL;
    double clocked_s = series_settled(&timing->series[clock], span);
    bool may_overrule = best == TIMER_STATED && timing->series[clock].count >= ENOUGH_READINGS;
    // Stamps that a container puts on buffered lines are too close together, so only slower clocks overrule.
    *overruled = may_overrule && clocked_s > CONTRADICTION * median_s;
    return *overruled ? clocked_s : median_s;
}
