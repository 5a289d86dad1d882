// A job of this machine, from when it is found until a little after it has ended.
#pragma once

#include "../host/holdings.h"

// It is above every pid. The ids of hidden jobs, whose holders cannot be seen, start here.
#define HIDDEN_JOB_ID (1 << 22)
#define NO_SLOT (-1)

typedef struct {
    Job job; // as samples list it. Its holders are the Holdings whose `process.job` is its id
    uid_t uid;
    ProcessIdentity root; // the process that a user would call the job. A hidden job has none
    bool root_gone;
    int64_t ended_ms;  // on the run's clock, or 0. An ended job is not listed, but an event can still name its id
    DeviceSet guessed; // the devices that it is taken to have, though no holder of theirs is seen

    // These are read only of a root that holds no device itself.
    Value root_cpu_pct, root_memory_mib;
    double root_cpu_s;
    int64_t root_read_ms; // on the steady clock

    // A hidden job is known by its runtime's port, by libtpu's lock, or by both.
    bool hidden;
    int slot;       // of its runtime, or NO_SLOT
    int restarts;   // that runtime's count of jobs when it was given to this one
    uint64_t inode; // of the runtime's listening socket, or 0
    BackgroundCall *user_lookup;
    int64_t found_ms; // on the steady clock
} LiveJob;

// The oldest comes first. Each stays at its address until it is freed.
typedef struct {
    LiveJob **items;
    int count;
} LiveJobs;

// Adds a job. Its id is `id`, unless another job has that.
LiveJob *live_job_begin(LiveJobs *jobs, int id, uid_t uid);
void live_job_end(LiveJob *job, int64_t now_ms);
// Frees the jobs that ended a while ago.
void live_jobs_sweep(LiveJobs *jobs, int64_t now_ms);
// The job with this id, or NULL if there is none or it has ended.
LiveJob *live_jobs_find(const LiveJobs *jobs, int id);
// How many have not ended.
int live_jobs_count(const LiveJobs *jobs);
// Whether a user's name was asked for so lately that a first snapshot may as well wait for it.
bool live_jobs_imminent(const LiveJobs *jobs);
void live_jobs_free(LiveJobs *jobs);
