#include "base/clock.h"

#include "base/mem.h"

#include <time.h>

static int64_t read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_steady_ms(void) {
    return read_us(CLOCK_BOOTTIME) / 1000;
}

int64_t clock_wall_ms(void) {
    return read_us(CLOCK_REALTIME) / 1000;
}

int64_t clock_thread_cpu_us(void) {
    return read_us(CLOCK_THREAD_CPUTIME_ID);
}

int clock_timeout_until(int64_t steady_ms) {
    int64_t left_ms = steady_ms - clock_steady_ms();
    return (int)CLAMP(left_ms, 0, HOUR_MS);
}
