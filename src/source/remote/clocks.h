// Moves a worker's times onto this machine's clocks, since its own may be wrong by any amount.
#pragma once

#include "model/sample.h"

// Zeroed memory knows nothing yet.
typedef struct {
    int64_t shift_ms;     // from the worker's run clock to this run's
    int64_t wall_shift_s; // from its wall clock to this machine's
    double least_lag_ms;  // the latest estimate, which `shift_ms` follows in steps
    int64_t observed_ms;  // when that was made, or 0 before the first sample of a connection
} WorkerClocks;

// Takes note of a sample that arrived at this time on this run's clock.
void clocks_observe(WorkerClocks *clocks, const Sample *sample, int64_t arrived_ms);
// Moves every time in the host. None comes to lie after `now_ms`.
void clocks_move(const WorkerClocks *clocks, Host *host, int64_t now_ms);
