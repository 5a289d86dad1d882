#include "pace.h"

#include "base/clock.h"
#include "base/mem.h"

#include <math.h>

#define EARLY_MOVES 2 // each may hold a compilation
#define MARK_SPACING_S 60
#define ZONE_MS (30 * MINUTE_MS)

int64_t moment_wall_ms(const LineTime *moment) {
    int64_t stamp_ms = moment->stamp.wall_ms, late_ms = moment->arrival_ms - stamp_ms;
    if (!stamp_ms || !moment->arrival_ms)
        return stamp_ms ? stamp_ms : moment->arrival_ms;
    bool other_zone = late_ms > ZONE_MS - MINUTE_MS && (late_ms + MINUTE_MS) % ZONE_MS < 2 * MINUTE_MS;
    return late_ms < 0 || other_zone ? moment->arrival_ms : stamp_ms;
}

static double by_bearing(const Bearing *bearing, double seconds) {
    return bearing->set ? bearing->elapsed_s + (seconds - bearing->seconds) : NAN;
}

static double arrival_s(const LineTime *moment) {
    return moment->arrival_ms ? (double)moment->arrival_ms / 1000 : NAN;
}

// A jump of years is between a stamp with a date and one without.
static double by_clocks(const Pace *pace, const LineTime *moment) {
    double elapsed_s = by_bearing(&pace->by_stamp, moment->stamp.seconds);
    return fabs(elapsed_s - pace->now.elapsed_s) < 1e7 ? elapsed_s : by_bearing(&pace->by_arrival, arrival_s(moment));
}

static void set_bearing(Bearing *bearing, double seconds, double elapsed_s) {
    if (!isnan(seconds))
        *bearing = (Bearing){true, seconds, elapsed_s};
}

// Records can share a time. It is that of the first where a coarse clock has just ticked, and that of the last where
// they arrived together.
static void mark(Pace *pace, bool by_arrival) {
    if (pace->moves < EARLY_MOVES || by_arrival || pace->now.elapsed_s > pace->end.elapsed_s)
        pace->end = pace->now;
    if (by_arrival && pace->now.elapsed_s == pace->start.elapsed_s)
        pace->start = pace->marks[0] = pace->now;
    if (pace->moves < EARLY_MOVES) {
        pace->moves++;
        pace->start = pace->marks[0] = pace->now;
        pace->mark_count = 1;
    } else if (pace->now.elapsed_s - pace->marks[(pace->mark_count - 1) % PACE_MARKS].elapsed_s >= MARK_SPACING_S) {
        pace->marks[pace->mark_count++ % PACE_MARKS] = pace->now;
    }
}

void pace_record(Pace *pace, const LineTime *moment, double moved, double step_s) {
    pace->steps += moved;
    if (moved > 0)
        pace->last_move = moved;
    double elapsed_s = by_clocks(pace, moment), last_s = pace->now.elapsed_s;
    bool clocked = !isnan(elapsed_s);
    if (!clocked && step_s >= 0 && step_s < 1e9)
        elapsed_s = last_s + (pace->timed ? step_s * (pace->steps - pace->now.steps) : 0);
    if (isnan(elapsed_s)) {
        if (isnan(moment->stamp.seconds) && !moment->arrival_ms)
            return;
        // A clock that is new here says nothing of the steps before.
        pace->steps = pace->now.steps;
        elapsed_s = last_s;
    }
    elapsed_s = MAX(elapsed_s, last_s);
    if (pace->follows)
        pace->longest_gap_s = MAX(pace->longest_gap_s, elapsed_s - last_s);
    set_bearing(&pace->by_stamp, moment->stamp.seconds, elapsed_s);
    set_bearing(&pace->by_arrival, arrival_s(moment), elapsed_s);
    double tick_s = isnan(moment->stamp.seconds) ? ARRIVAL_TICK_S : moment->stamp.tick_s;
    pace->tick_s = clocked ? tick_s : 0;
    bool went_on = pace->steps > pace->now.steps || !pace->moves;
    pace->now = (Mark){pace->steps, elapsed_s};
    pace->timed = pace->follows = true;
    if (went_on)
        mark(pace, clocked && isnan(moment->stamp.seconds));
}

void pace_new_run(Pace *pace) {
    pace->moves = 0;
    pace->steps = pace->now.steps;
    pace->follows = false;
    pace->longest_gap_s = 0;
}

double pace_elapsed_s(const Pace *pace, const LineTime *moment) {
    double elapsed_s = moment ? by_clocks(pace, moment) : NAN;
    return !pace->timed ? NAN : isnan(elapsed_s) ? pace->now.elapsed_s : elapsed_s;
}

double pace_step_s(const Pace *pace, LogSpan span) {
    if (pace->moves < EARLY_MOVES)
        return NAN;
    Mark from =
        span == LOG_WHOLE || pace->mark_count <= PACE_MARKS ? pace->start : pace->marks[pace->mark_count % PACE_MARKS];
    double steps = pace->end.steps - from.steps, seconds = pace->end.elapsed_s - from.elapsed_s;
    return steps >= 2 && seconds > 0 && seconds >= TICKS_OF_A_TIMING * pace->tick_s ? seconds / steps : NAN;
}
