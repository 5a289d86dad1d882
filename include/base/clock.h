// The clocks that tputop reads. Times and durations are in milliseconds unless their names say otherwise.
#pragma once

#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define NEVER_MS INT64_MAX

// A run's own clock starts here, so that history from before the start is positive and 0 can mean "not yet".
#define CLOCK_ORIGIN_MS INT64_C(1000000000000)

// This clock never jumps, and counts through a suspend, so that a suspend shows as a hole.
int64_t clock_steady_ms(void);
int64_t clock_wall_ms(void);
// CPU time of the calling thread, for work that is held to a budget.
int64_t clock_thread_cpu_us(void);
// A timeout for poll(2) that ends at a time on the steady clock.
int clock_timeout_until(int64_t steady_ms);
