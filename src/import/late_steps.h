// Finds the steps that come late in a log where several workers print the same steps with no label. Each worker's
// output arrives in blocks, so the step falls again and again, which would otherwise pass for restarts.
#pragma once

#include "joblog/joblog.h"

// It must not move once it is open.
typedef struct {
    JobLog *parser;
    double step, epoch; // the furthest so far, or NaN
    bool has_stopped;   // an error or an end has come since that step
    bool is_late;       // of the line that is being read
} LateSteps;

void late_steps_open(LateSteps *late);
// Takes the next line, and returns whether it tells of a step that another worker has already passed.
bool late_steps_take(LateSteps *late, const char *line, size_t length);
// The job has been launched anew.
void late_steps_restart(LateSteps *late);
void late_steps_close(LateSteps *late);
