// Puts into one line why a worker cannot be reached, or cannot run tputop.
#pragma once

#include "source/workers.h"

// Each line of start.sh begins with this.
#define SCRIPT_MARK "@tputop "
#define LINK_IS_SILENT "the link has gone silent"

typedef struct {
    Health health;
    bool refuses_login; // Trying again soon would only fill the worker's log, and may get this machine banned.
    char text[sizeof((Source){0}).error];
} LinkFault;

PRINTF_LIKE(2) LinkFault fault_of(Health health, const char *format, ...);
// Explains the end of ssh or kubectl by its status and its standard error. `has_begun` says that tputop was started.
LinkFault fault_of_ending(const WorkerRoute *route, int status, const char *errors, bool has_begun);
// Explains the words with which start.sh gives up.
LinkFault fault_of_start(const char *words);
