// Decides whose the lines are in a stretch of output that other processes may have written to. It goes by what the
// lines say, and by how many bytes each side has written.
#pragma once

#include "joblog/joblog.h"

#include <sys/types.h>

typedef struct {
    int fd;
    off_t from, to;
    LogProgress known; // the job's progress up to `from`
    // What the job and the others have written meanwhile, to anything, or -1 where that is not known.
    int64_t own_bytes, foreign_bytes;
    bool job_over;
    bool is_tail_only; // the verdict will also be taken for earlier lines, which are not looked at
} LogStretch;

typedef enum {
    STRETCH_OWN,             // others have added nothing that reports progress or failure
    STRETCH_OWN_IF_JOB_DIES, // it ends in a failure that another process may have printed
    STRETCH_IN_DOUBT,
    STRETCH_TWO_RUNS, // its steps cannot all be of one run
} StretchVerdict;

StretchVerdict stretch_judge(const LogStretch *stretch);

typedef struct {
    off_t offset;
    bool may_be_later; // some progress or failure past the offset may be the job's too
} JobEnd;

// Finds where the lines of a job that is over end. Here `foreign_bytes` counts what was started after the job.
JobEnd stretch_job_end(const LogStretch *stretch);
