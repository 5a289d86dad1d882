// Says whose output a log reader is to find. The collector fills one in, and the reader's thread works from a copy.
#pragma once

#include "../host/holdings.h"

#define TARGET_PID_LIMIT 16

// The order is the one in which jobs are listed, since a later role is left out if an earlier one says the same.
typedef enum {
    ROLE_HOLDER,     // a job that holds chips
    ROLE_COMMAND,    // the command that tputop wraps, while it holds none
    ROLE_NAMED,      // the file of --log, while it belongs to no job
    ROLE_DRIVER_LOG, // a process that has loaded libtpu and holds no chip
} TargetRole;

typedef struct {
    TargetRole role;
    Path root;       // the folder of --sysroot, or empty
    Path named;      // the file of --log, or empty
    Path driver_log; // libtpu's log, for ROLE_DRIVER_LOG
    // The job's root process comes first. For ROLE_COMMAND, tputop comes first and the command second.
    int pids[TARGET_PID_LIMIT];
    int pid_count;
    bool reads_logs;
    bool keeps_lines;
    bool finds_server;
    bool takes_named; // the file of --log is its output, even if it does not have that file open
    bool came_later;  // it began after tputop did
    bool stands_by;   // one of the command's jobs gives the same lines, though perhaps from another file
    bool only_new;    // what is in the file already has been reported
} LogTarget;
