// Notices the moment at which a job's last process exits. The next job of a script writes to the same place within
// milliseconds, long before the collector misses this one.
#pragma once

#include "target.h"

typedef struct {
    int fd;           // becomes readable when `pid` exits, or is -1
    int pid;          // the process that is being watched
    int64_t alive_ms; // when the job was last known to live, on the wall clock, or 0
    int64_t over_ms;  // when it was found to be over
    bool over;
} JobLife;

// Whether all of the job's processes have exited. This costs next to nothing while the job lives. It is always false
// for a target that holds no chips.
bool life_is_over(JobLife *life, const LogTarget *target);
void life_close(JobLife *life);
