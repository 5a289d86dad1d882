// The process that a command looks into: for its stacks, or for a profile. Reading /proc can block.
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct {
    int pid;
    int job; // the same for the processes of one job
    uid_t uid;
    double started_s; // since the host did
    bool serving, suspended;
    char command[120]; // without its arguments, so it may be printed
} JobProcess;

typedef struct {
    JobProcess *items; // by their first device
    int count;
    bool has_chips, all_seen;
} JobProcesses;

// The processes that hold devices. With a pid, that one first and then the rest of its job: it need hold none.
// `root` is the sysroot, or "". The caller frees the items, also after a failure.
bool subjects_find(JobProcesses *subjects, const char *root, int pid, Error *error);
// Keeps only one job's: the only one, or else the user's own.
bool subjects_keep_one_job(JobProcesses *subjects, Error *error);
// Whether it listens on the port, and no other process does.
bool subject_listens(const JobProcess *subject, const char *root, int port, bool *hidden);

typedef struct {
    const char *framework; // as a runtime names it, or "" where it is not known
    char jaxlib[32];       // its version, or empty where that is not certain
} Libraries;
// From what it has loaded.
Libraries subject_libraries(const JobProcess *subject, const char *root);
