// What to do about a job whose devices lack figures for want of a metrics port of their own.
#pragma once

#include "model/sample.h"

#define OWN_PORT_CURE                                                                                                  \
    "Give each job on this host a port of its own, from 8431 to 8438, as with TPU_RUNTIME_METRICS_PORTS=8432."

// Returns the advice, or NULL where all of the job's devices have a duty cycle or ports are not the likely cause.
const char *port_cure(const Host *host, const Job *job);
