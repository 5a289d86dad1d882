#include "pace.h"

#include "base/clock.h"
#include "base/mem.h"
#include "series.h"

#include <math.h>

// The mean leaves out a run's first moves, since each may hold a compilation.
#define EARLY_MOVES 2
// A job was down if, around a failure or a restart, it was silent this many times as long as ever before.
#define DOWN_FACTOR 2
#define MARK_SPACING_S 60
// Time zones differ by a multiple of this.
#define ZONE_MS (30 * MINUTE_MS)
// A longer jump is one to a stamp without a date, or one whose day and month have changed places.
#define JUMP_LIMIT_S 2e6

int64_t line_time_wall_ms(const LineTime *time) {
    if (!time->stamp.wall_ms)
        return time->arrival_ms;
    if (!time->arrival_ms)
        return time->stamp.wall_ms;
    int64_t late_ms = time->arrival_ms - time->stamp.wall_ms;
    bool is_late_by_zones = late_ms > ZONE_MS - MINUTE_MS && (late_ms + MINUTE_MS) % ZONE_MS < 2 * MINUTE_MS;
    return late_ms < 0 || is_late_by_zones ? time->arrival_ms : time->stamp.wall_ms;
}

static double arrival_s(const LineTime *time) {
    return time->arrival_ms ? (double)time->arrival_ms / 1000 : NAN;
}

static double elapsed_by(const PaceClock *clock, double seconds) {
    return clock->set ? clock->elapsed_s + (seconds - clock->seconds) : NAN;
}

static void set_clock(PaceClock *clock, double seconds, double elapsed_s) {
    if (!isnan(seconds))
        *clock = (PaceClock){.set = true, .seconds = seconds, .elapsed_s = elapsed_s};
}

// Goes by the line's stamp, or else by its arrival. Returns NaN if no record before it had either clock.
static double elapsed_by_clocks(const Pace *pace, const LineTime *time) {
    double by_stamp_s = elapsed_by(&pace->by_stamp, time->stamp.seconds);
    if (fabs(by_stamp_s - pace->now.elapsed_s) < JUMP_LIMIT_S)
        return by_stamp_s;
    // The lines that arrive first all have the time of the last of them, and nothing tells when they began.
    if (time->arrival_ms == pace->first_arrival_ms)
        return NAN;
    return elapsed_by(&pace->by_arrival, arrival_s(time));
}

static void start_mean_now(Pace *pace) {
    pace->start = pace->now;
    pace->marks[0] = pace->now;
}

// Records can share a time. It is that of the first where a coarse clock has just ticked, and that of the last where
// they arrived together.
static void extend_mean(Pace *pace, bool by_arrival) {
    if (pace->early_moves < EARLY_MOVES) {
        pace->early_moves++;
        start_mean_now(pace);
        pace->end = pace->now;
        pace->mark_count = 1;
        return;
    }
    if (by_arrival || pace->now.elapsed_s > pace->end.elapsed_s)
        pace->end = pace->now;
    if (by_arrival && pace->now.elapsed_s == pace->start.elapsed_s)
        start_mean_now(pace);
    const PaceMark *last = &pace->marks[(pace->mark_count - 1) % PACE_MARKS];
    if (pace->now.elapsed_s - last->elapsed_s >= MARK_SPACING_S) {
        pace->marks[pace->mark_count % PACE_MARKS] = pace->now;
        pace->mark_count++;
    }
}

void pace_record(Pace *pace, const LineTime *time, double moved, double step_s) {
    pace->steps += moved;
    if (moved > 0)
        pace->last_move = moved;
    if (!pace->first_arrival_ms)
        pace->first_arrival_ms = time->arrival_ms;
    double last_s = pace->now.elapsed_s;
    double elapsed_s = elapsed_by_clocks(pace, time);
    bool is_clocked = !isnan(elapsed_s);
    bool has_stamp = !isnan(time->stamp.seconds);
    bool has_step_time = step_s >= 0 && step_s < 1e9;
    if (!is_clocked && has_step_time)
        elapsed_s = last_s + (pace->timed ? step_s * (pace->steps - pace->now.steps) : 0);
    if (isnan(elapsed_s)) {
        if (!has_stamp && !time->arrival_ms)
            return;
        // A clock that is new here says nothing of the steps before.
        pace->steps = pace->now.steps;
        elapsed_s = last_s;
    }
    elapsed_s = MAX(elapsed_s, last_s);
    // The time for which a job was down says nothing of the steps that are left.
    if (pace->is_interrupted && elapsed_s - last_s > DOWN_FACTOR * pace->longest_gap_s)
        pace_new_run(pace);
    pace->is_interrupted = false;
    if (pace->follows)
        pace->longest_gap_s = MAX(pace->longest_gap_s, elapsed_s - last_s);
    set_clock(&pace->by_stamp, time->stamp.seconds, elapsed_s);
    set_clock(&pace->by_arrival, arrival_s(time), elapsed_s);
    double tick_s = has_stamp ? time->stamp.tick_s : ARRIVAL_TICK_S;
    pace->tick_s = is_clocked ? tick_s : 0;
    bool went_on = pace->steps > pace->now.steps || !pace->early_moves;
    pace->now = (PaceMark){.steps = pace->steps, .elapsed_s = elapsed_s};
    pace->timed = true;
    pace->follows = true;
    // One record of a whole epoch holds every compilation.
    if (!pace->early_moves && moved >= MANY_STEPS && !has_stamp && !time->arrival_ms)
        pace->early_moves = EARLY_MOVES - 1;
    if (went_on)
        extend_mean(pace, is_clocked && !has_stamp);
}

void pace_start_mean(Pace *pace) {
    pace->early_moves = 0;
}

void pace_new_run(Pace *pace) {
    pace_start_mean(pace);
    pace->steps = pace->now.steps;
    pace->follows = false;
    pace->longest_gap_s = 0;
}

double pace_elapsed_s(const Pace *pace, const LineTime *time) {
    if (!pace->timed)
        return NAN;
    double elapsed_s = time ? elapsed_by_clocks(pace, time) : NAN;
    return isnan(elapsed_s) ? pace->now.elapsed_s : elapsed_s;
}

double pace_step_s(const Pace *pace, LogSpan span) {
    if (pace->early_moves < EARLY_MOVES)
        return NAN;
    bool spans_run = span == LOG_WHOLE || pace->mark_count <= PACE_MARKS;
    PaceMark from = spans_run ? pace->start : pace->marks[pace->mark_count % PACE_MARKS];
    double steps = pace->end.steps - from.steps;
    double seconds = pace->end.elapsed_s - from.elapsed_s;
    bool is_long_enough = seconds > 0 && seconds >= TICKS_OF_A_TIMING * pace->tick_s;
    return steps >= 2 && is_long_enough ? seconds / steps : NAN;
}
