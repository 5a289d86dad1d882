// What Google says of a TPU's VM: whether it can be preempted, and whether it is about to be stopped.
#pragma once

#include "model/figure.h"

// Zeroed memory says nothing.
typedef struct {
    bool spot;
    bool preempted;
    bool maintenance_due;       // it is about to be stopped for maintenance, or has been
    bool maintenance_announced; // for later
    Value window_wall_s;        // when the window of that maintenance opens
} VmNotices;

// Whether its jobs have no more than minutes left.
static inline bool vm_is_going(const VmNotices *vm) {
    return vm->preempted || vm->maintenance_due;
}
