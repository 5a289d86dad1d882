#include "run_clock.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

#define WALL_JUMP_MS 500

RunClock run_clock_start(int64_t origin_ms, double speed) {
    RunClock clock = {.origin_ms = origin_ms, .started_ms = clock_steady_ms(), .speed = speed};
    clock.wall_offset_ms = clock_wall_ms() - origin_ms;
    return clock;
}

int64_t run_clock_now(const RunClock *clock) {
    return clock->origin_ms + llround((double)(clock_steady_ms() - clock->started_ms) * clock->speed);
}

int64_t run_clock_to_steady(const RunClock *clock, int64_t at_ms) {
    return clock->started_ms + (int64_t)ceil((double)(at_ms - clock->origin_ms) / clock->speed);
}

void run_clock_follow_wall(RunClock *clock) {
    // At another speed the two clocks are meant to drift apart.
    if (clock->speed != 1)
        return;
    int64_t offset_ms = clock_wall_ms() - run_clock_now(clock);
    if (llabs(offset_ms - clock->wall_offset_ms) > WALL_JUMP_MS)
        clock->wall_offset_ms = offset_ms;
}
