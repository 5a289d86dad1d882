#include "live_job.h"

#include "base/mem.h"

#include <stdlib.h>

// An ended job is kept long enough to read the last of what it wrote.
#define ENDED_KEPT_MS (30 * SECOND_MS)

// It finds ended jobs too.
static LiveJob *with_id(const LiveJobs *jobs, int id) {
    for (int i = 0; i < jobs->count; i++)
        if (jobs->items[i]->job.id == id)
            return jobs->items[i];
    return NULL;
}

// The id to try when one is taken. It is above every pid and every hidden job's first id, until that would overflow.
static int next_id(int id) {
    const int step = 2 * HIDDEN_JOB_ID;
    return id < INT32_MAX - step ? id + step : id % HIDDEN_JOB_ID + 1;
}

LiveJob *live_job_begin(LiveJobs *jobs, int id, uid_t uid) {
    while (with_id(jobs, id))
        id = next_id(id);
    LiveJob *job = mem_alloc(sizeof *job);
    *job = (LiveJob){.job.id = id, .uid = uid, .slot = NO_SLOT, .found_ms = clock_steady_ms()};
    *APPEND(jobs->items, jobs->count) = job;
    return job;
}

void live_job_end(LiveJob *job, int64_t now_ms) {
    job->ended_ms = now_ms;
    job->slot = NO_SLOT;
}

static void free_job(LiveJob *job) {
    background_call_release(job->user_lookup);
    free(job);
}

void live_jobs_sweep(LiveJobs *jobs, int64_t now_ms) {
    for (int i = jobs->count - 1; i >= 0; i--)
        if (jobs->items[i]->ended_ms && now_ms - jobs->items[i]->ended_ms >= ENDED_KEPT_MS) {
            free_job(jobs->items[i]);
            REMOVE(jobs->items, jobs->count, i);
        }
}

LiveJob *live_jobs_find(const LiveJobs *jobs, int id) {
    LiveJob *job = with_id(jobs, id);
    return job && !job->ended_ms ? job : NULL;
}

int live_jobs_count(const LiveJobs *jobs) {
    int count = 0;
    for (int i = 0; i < jobs->count; i++)
        if (!jobs->items[i]->ended_ms)
            count++;
    return count;
}

bool live_jobs_imminent(const LiveJobs *jobs) {
    for (int i = 0; i < jobs->count; i++)
        if (jobs->items[i]->user_lookup && clock_steady_ms() - jobs->items[i]->found_ms < FACTS_IMMINENT_MS)
            return true;
    return false;
}

void live_jobs_free(LiveJobs *jobs) {
    for (int i = 0; i < jobs->count; i++)
        free_job(jobs->items[i]);
    free(jobs->items);
}
