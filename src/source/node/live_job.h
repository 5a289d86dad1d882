// A job of this machine, from when it is found until a little after it has ended.
#pragma once

#include "../host/holdings.h"

// Above every pid. The ids of hidden jobs start here.
#define HIDDEN_JOB_ID (1 << 22)

typedef struct {
    Job job; // as samples list it. Its holders are the Holdings whose `process.job` is its id
    uid_t uid;
    ProcessIdentity root; // the process that a user would call the job, with its command; pid 0 for a hidden job
    bool root_gone;
    int64_t ended_ms; // on the run's clock, or 0. An ended job is not listed, and an event can still name its id

    // Of a root that holds no device itself.
    Value root_cpu_pct, root_memory_mib;
    double root_cpu_s;
    int64_t root_read_ms; // on the steady clock

    // Of a hidden job, which is known by its port, by libtpu's lock, or by both.
    bool hidden;
    int slot, restarts; // of its runtime, or -1; that runtime's count of jobs
    uint64_t inode;     // of its listener, or 0
    BackgroundCall *user_lookup;
    int64_t found_ms; // on the steady clock

    DeviceSet guessed; // devices that it is taken to have, though no holder of theirs is seen
} LiveJob;

// The oldest first. Each stays at its address until it is freed.
typedef struct {
    LiveJob **items;
    int count;
} LiveJobs;

// Its id is `id`, unless another job has that.
LiveJob *live_job_begin(LiveJobs *jobs, int id, uid_t uid);
void live_job_end(LiveJob *job, int64_t now_ms);
// Frees those that ended a while ago.
void live_jobs_sweep(LiveJobs *jobs, int64_t now_ms);
// NULL for one that has ended.
LiveJob *live_jobs_find(const LiveJobs *jobs, int id);
// Of those that have not ended.
int live_jobs_count(const LiveJobs *jobs);
// Whether a name was asked for so lately that a first snapshot may as well wait for it.
bool live_jobs_imminent(const LiveJobs *jobs);
void live_jobs_free(LiveJobs *jobs);
