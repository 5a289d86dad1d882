#include "hidden.h"

#include "devices.h"

#include <unistd.h>

static LiveJob *begin_hidden_job(LocalHost *local, int id, uid_t uid) {
    LiveJob *job = live_job_begin(&local->jobs, id, uid);
    job->hidden = true;
    job->user_lookup = user_ask(uid, job->job.user, sizeof job->job.user);
    return job;
}

static bool is_live_and_hidden(const LiveJob *job) {
    return job->hidden && !job->ended_ms;
}

static bool is_holder_or_ancestor(const Holdings *holdings, int pid) {
    for (int i = 0; i < holdings->count; i++) {
        const Holding *holding = &holdings->items[i];
        if (pid == holding->process.pid || pid == holding->lineage.root.pid || pid == holding->lineage.launcher.pid)
            return true;
    }
    return false;
}

// The process that has libtpu's lock, if that can be a hidden job's. Otherwise it returns 0.
static int hidden_lock_pid(const Node *node) {
    const LocalHost *local = node->local;
    if (local->owners.scan == SCAN_COMPLETE || is_holder_or_ancestor(&local->holdings, local->lock_pid))
        return 0;
    return node_has_room(node, 1, 0) ? local->lock_pid : 0;
}

static bool keeps_its_port(const Node *node, const LiveJob *job) {
    return node->local->ports[job->slot].tie == TIE_HIDDEN && node->runtimes[job->slot]->jobs == job->restarts;
}

// A hidden job ends when it has neither its port nor the lock any more.
static void end_jobs_gone(Node *node, int lock_pid) {
    const LiveJobs *jobs = &node->local->jobs;
    for (int i = 0; i < jobs->count; i++) {
        LiveJob *job = jobs->items[i];
        if (!is_live_and_hidden(job))
            continue;
        if (job->slot != NO_SLOT && !keeps_its_port(node, job))
            job->slot = NO_SLOT;
        if (job->job.pid && job->job.pid != lock_pid) {
            job->job.pid = 0;
            *job->job.name = '\0';
        }
        if (job->slot == NO_SLOT && !job->job.pid)
            live_job_end(job, node->polling->tick_ms);
    }
}

// Unless a job has this runtime already, it goes to its user's hidden job that has none, or else to a new job.
static void give_port(Node *node, int slot) {
    LocalHost *local = node->local;
    const RuntimePort *port = &local->ports[slot];
    LiveJob *job = NULL;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *other = local->jobs.items[i];
        if (other->slot == slot)
            return;
        if (is_live_and_hidden(other) && other->slot == NO_SLOT && other->uid == port->uid)
            job = other;
    }
    if (!job)
        job = begin_hidden_job(local, HIDDEN_JOB_ID + 1 + port->number, port->uid);
    job->slot = slot;
    job->inode = port->inode;
    job->restarts = node->runtimes[slot]->jobs;
}

static bool may_be_same_user(uid_t a, uid_t b) {
    return a == b || a == NO_UID || b == NO_UID;
}

static void set_lock_process(const LocalHost *local, LiveJob *job, int pid) {
    job->job.pid = pid;
    ProcessStat stat;
    if (procfs_process(local->root, pid, &stat)) {
        TEXT_SET(job->job.name, stat.name);
        job->job.started_wall_s = started_on_wall(stat.started_s);
    }
}

// Gives the process that has the lock to the one hidden job that is surely its user's, or to a new job if none may be.
static void give_lock(LocalHost *local, int pid) {
    uid_t uid = procfs_uid(local->root, pid);
    LiveJob *candidate = NULL;
    int candidates = 0;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        if (!is_live_and_hidden(job))
            continue;
        if (job->job.pid == pid)
            return;
        if (may_be_same_user(job->uid, uid)) {
            candidate = job;
            candidates++;
        }
    }
    if (candidates == 1 && uid != NO_UID && candidate->uid == uid)
        set_lock_process(local, candidate, pid);
    // This user's own process would be seen with its chips. So it has none yet, and is no job.
    if (candidates == 0 && uid != geteuid())
        set_lock_process(local, begin_hidden_job(local, pid, uid), pid);
}

void node_follow_hidden_jobs(Node *node) {
    LocalHost *local = node->local;
    int lock_pid = hidden_lock_pid(node);
    end_jobs_gone(node, lock_pid);
    bool all_answered = true;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        all_answered &= node->runtimes[slot]->round_done;
        if (local->ports[slot].tie == TIE_HIDDEN)
            give_port(node, slot);
    }
    // Until then the lock may be that of a job that is about to be found by its port or by its holder.
    if (lock_pid && all_answered && owners_settled(&local->owners))
        give_lock(local, lock_pid);
}
