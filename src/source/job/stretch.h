// Whose the lines are in a stretch of output that others may have written to, going by what the lines say and by how
// many bytes each side wrote.
#pragma once

#include "joblog/joblog.h"

#include <sys/types.h>

typedef struct {
    int fd;
    off_t from, to;
    LogProgress known; // the job's, up to `from`
    // What each side has written meanwhile, to anything, or -1 where that is not known.
    int64_t own_bytes, foreign_bytes;
    bool job_over;
    bool is_sample; // it is only the end of what the verdict will be taken for
} LogStretch;

typedef enum {
    STRETCH_OWN,             // others have added nothing that tells of progress or failure
    STRETCH_OWN_IF_JOB_DIES, // it ends in a failure that another may have printed
    STRETCH_IN_DOUBT,
    STRETCH_TWO_RUNS,
} StretchVerdict;

StretchVerdict stretch_judge(const LogStretch *stretch);

typedef struct {
    off_t offset;
    bool may_be_later;
} JobEnd;

// Where the lines of a job that is over end, when the foreign bytes are those of what was started after it.
JobEnd stretch_job_end(const LogStretch *stretch);
