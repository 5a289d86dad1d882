// The wait before another try, which doubles with each failure up to a limit.
#pragma once

#include "base/mem.h"

#include <stdint.h>

static inline int64_t back_off_ms(int64_t first_ms, int64_t longest_ms, int failures) {
    int64_t wait_ms = first_ms;
    for (int i = 0; i < failures && wait_ms < longest_ms; i++)
        wait_ms *= 2;
    return MIN(wait_ms, longest_ms);
}
