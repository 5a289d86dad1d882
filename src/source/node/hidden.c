#include "hidden.h"

#include "devices.h"

#include <unistd.h>

static LiveJob *begin_hidden(LocalHost *local, int id, uid_t uid) {
    LiveJob *job = live_job_begin(&local->jobs, id, uid);
    job->hidden = true;
    job->user_lookup = user_ask(uid, job->job.user, sizeof job->job.user);
    return job;
}

static bool is_live_and_hidden(const LiveJob *job) {
    return job->hidden && !job->ended_ms;
}

static int hidden_locker(const Node *node) {
    const LocalHost *local = node->local;
    for (int i = 0; i < local->holdings.count; i++) {
        const Holding *holding = &local->holdings.items[i];
        if (local->lock_pid == holding->process.pid || local->lock_pid == holding->lineage.root.pid ||
            local->lock_pid == holding->lineage.launcher.pid)
            return 0;
    }
    return local->owners.scan != SCAN_COMPLETE && node_has_room(node, 1, 0) ? local->lock_pid : 0;
}

static void end_those_gone(Node *node, int lock_pid) {
    LocalHost *local = node->local;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        if (!is_live_and_hidden(job))
            continue;
        if (job->slot >= 0 &&
            (local->ports[job->slot].tie != TIE_HIDDEN || node->runtimes[job->slot]->jobs != job->restarts))
            job->slot = -1;
        if (job->job.pid && job->job.pid != lock_pid) {
            job->job.pid = 0;
            *job->job.name = '\0';
        }
        if (job->slot < 0 && !job->job.pid)
            live_job_end(job, node->polling->tick_ms);
    }
}

static void give_port(Node *node, int slot) {
    LocalHost *local = node->local;
    const RuntimePort *port = &local->ports[slot];
    LiveJob *job = NULL;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *other = local->jobs.items[i];
        if (other->slot == slot)
            return;
        if (is_live_and_hidden(other) && other->slot < 0 && other->uid == port->uid)
            job = other;
    }
    job = job ? job : begin_hidden(local, HIDDEN_JOB_ID + 1 + port->number, port->uid);
    job->slot = slot;
    job->inode = port->inode;
    job->restarts = node->runtimes[slot]->jobs;
}

static void give_lock(LocalHost *local, int pid) {
    uid_t uid = procfs_uid(local->root, pid);
    LiveJob *job = NULL;
    int possible = 0;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *other = local->jobs.items[i];
        if (is_live_and_hidden(other) && other->job.pid == pid)
            return;
        if (is_live_and_hidden(other) && (other->uid == uid || uid == NO_UID || other->uid == NO_UID)) {
            job = other;
            possible++;
        }
    }
    // This user's own process would be seen with its chips, so it has none yet.
    if (possible > 1 || (job && (uid == NO_UID || job->uid != uid)) || (!job && uid == geteuid()))
        return;
    job = job ? job : begin_hidden(local, pid, uid);
    job->job.pid = pid;
    ProcessStat stat;
    if (procfs_process(local->root, pid, &stat)) {
        TEXT_SET(job->job.name, stat.name);
        job->job.started_wall_s = started_on_wall(stat.started_s);
    }
}

void node_follow_hidden_jobs(Node *node) {
    LocalHost *local = node->local;
    int lock_pid = hidden_locker(node);
    end_those_gone(node, lock_pid);
    bool all_answered = true;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        all_answered &= node->runtimes[slot]->round_done;
        if (local->ports[slot].tie == TIE_HIDDEN)
            give_port(node, slot);
    }
    if (lock_pid && all_answered && owners_settled(&local->owners))
        give_lock(local, lock_pid);
}
