// Logs in the shapes that frameworks print, with made-up numbers, and what each says. NaN is "must not be known".
#pragma once

#include "joblog/joblog.h"

// With these before it, a hand-written line is believed.
#define TWO_STEPS "step 1 loss 3.0\nstep 2 loss 3.0\n"

typedef struct {
    const char *name, *text;
    double step, total_steps, step_s, loss;
} JobLogCase;

extern const JobLogCase JOB_LOGS[];
extern const int JOB_LOG_COUNT;

const char *job_log_named(const char *name);
