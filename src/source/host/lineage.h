// Who started a holder of devices: which of its ancestors a user would call the job, and which only start jobs.
#pragma once

#include "command.h"
#include "model/sample.h"
#include "procfs.h"

// A process. Its start time tells it from a later one with the same pid. Zeroed memory stands for none.
typedef struct {
    int pid, group;
    double started_s;
    char name[32];
    char command[400];      // with its arguments
    char safe_command[120]; // without them
    char script[SCRIPT_SIZE];
    char settings[JOB_SETTINGS_SIZE];
    char run_name[RUN_NAME_SIZE]; // from its environment
} ProcessIdentity;

typedef struct {
    ProcessIdentity root;     // the holder, or if that is a worker, its nearest ancestor that is no worker
    ProcessIdentity launcher; // the root's parent, unless that starts unrelated jobs, as a shell does
    int parent;               // the pid of the root's parent, whatever that is
    const char *server;       // the model server that the root is, or NULL
    bool orphan;              // The root is a worker itself, whose parent has gone.
    bool ranked;              // The root is one of several that were started by hand, each with a rank.
    int rank, rendezvous_port;
} Lineage;

// Takes the process for its own root, which needs no read that may block.
void lineage_start(Lineage *lineage, const char *root, int pid);
// Reads its ancestors' commands and environments, which can block for good.
void lineage_read(Lineage *lineage, const char *root, int pid);
// Whether the two are one process. It is false where either stands for none.
bool identity_equal(const ProcessIdentity *a, const ProcessIdentity *b);
