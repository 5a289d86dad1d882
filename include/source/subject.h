// Finds the subject of a command that looks into a job, for its stacks or for a profile. These functions read /proc in
// ways that can block.
#pragma once

#include "base/error.h"
#include "model/figure.h"

#include <sys/types.h>

typedef struct {
    int pid;
    int job; // the same for the processes of one job
    uid_t uid;
    double started_s; // since the host started
    bool serving, suspended;
    char command[120]; // without its arguments, so it may be printed
} JobProcess;

typedef struct {
    JobProcess *items; // by their first device
    int count;
    bool has_chips; // This host has TPU chips.
    bool all_seen;  // No holder of them can be hidden from this user.
} JobProcesses;

// Lists the processes that hold devices. Given a pid, which need hold none, it lists that and then the rest of its job.
// `root` is the sysroot, or "". The caller frees the items, also after a failure.
bool subjects_find(JobProcesses *subjects, const char *root, int pid, Error *error);
// Keeps only the processes of one job: the only job, or else the user's own. It fails if there is no such job.
bool subjects_keep_one_job(JobProcesses *subjects, Error *error);
// Whether it listens on the port, and no other process does. Sets `hidden` if its descriptors cannot be read.
bool subject_listens(const JobProcess *subject, const char *root, int port, bool *hidden);

typedef struct {
    const char *framework; // as a runtime names it, or "" where it is not known
    char jaxlib[32];       // its version, or empty where that is not certain
} Libraries;
// Tells them from the libraries that the process has loaded.
Libraries subject_libraries(const JobProcess *subject, const char *root);
// The number of its host among the workers of a slice, by its variables or by the host's name.
Value subject_worker(const JobProcess *subject, const char *root);
