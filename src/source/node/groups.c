#include "groups.h"

#include "base/mem.h"
#include "devices.h"

// The workers of one launch start within so many seconds.
#define TOGETHER_S 2

// The ways in which other holders may be related to one whose runtime counts them too. The surest comes first.
typedef enum { BY_NAMED_PORT, BY_PARENT, BY_PARENT_UNLESS_ALONE, BY_USER, RELATION_COUNT } HolderRelation;

// Whether the two have one launcher, or one has launched the other.
static bool same_launch(const Lineage *a, const Lineage *b) {
    return identity_equal(&a->launcher, &b->launcher) || identity_equal(&a->launcher, &b->root) ||
           identity_equal(&a->root, &b->launcher);
}

static bool started_together(const ProcessIdentity *a, const ProcessIdentity *b) {
    return a->group == b->group || fabs(a->started_s - b->started_s) <= TOGETHER_S;
}

static bool are_ranks_of_one_job(const Lineage *a, const Lineage *b) {
    return a->parent == b->parent && a->rank != b->rank && a->rendezvous_port == b->rendezvous_port;
}

static bool belong_together(const Holding *first, const Holding *second) {
    const Lineage *a = &first->lineage, *b = &second->lineage;
    if (first->uid != second->uid)
        return false;
    if (identity_equal(&a->root, &b->root) || (first->team && first->team == second->team))
        return true;
    if (a->orphan && b->orphan)
        return started_together(&a->root, &b->root);
    if (a->ranked && b->ranked)
        return are_ranks_of_one_job(a, b);
    return same_launch(a, b) && !first->runs_alone && !second->runs_alone;
}

// A holder is related to itself in every way.
static bool is_related(const Holding *holding, const Holding *other, HolderRelation relation) {
    if (holding == other)
        return true;
    if (holding->uid != other->uid)
        return false;
    bool same_parent = holding->lineage.parent == other->lineage.parent;
    switch (relation) {
    case BY_NAMED_PORT: return holding->environment_port && holding->environment_port == other->environment_port;
    case BY_PARENT: return same_parent;
    case BY_PARENT_UNLESS_ALONE: return same_parent && !other->runs_alone;
    default: return true;
    }
}

static int devices_of_related(const Node *node, const Holding *holding, HolderRelation relation) {
    const Holdings *holdings = &node->local->holdings;
    int count = 0;
    for (int i = 0; i < holdings->count; i++)
        if (is_related(holding, &holdings->items[i], relation))
            count += node_holder_devices(node, &holdings->items[i]);
    return count;
}

// Makes a team of the holder and its closest relatives that have exactly so many devices between them, if any do.
static void make_team(const Node *node, const Holding *holding, int devices) {
    const Holdings *holdings = &node->local->holdings;
    for (HolderRelation relation = 0; relation < RELATION_COUNT; relation++) {
        if (devices_of_related(node, holding, relation) != devices)
            continue;
        for (int i = 0; i < holdings->count; i++)
            if (is_related(holding, &holdings->items[i], relation))
                holdings->items[i].team = holding->serial;
        return;
    }
}

// The devices of a holder and of those that are known to be one job with it.
static int devices_together_with(const Node *node, const Holding *holding) {
    const Holdings *holdings = &node->local->holdings;
    int count = 0;
    for (int i = 0; i < holdings->count; i++)
        if (holding == &holdings->items[i] || belong_together(holding, &holdings->items[i]))
            count += node_holder_devices(node, &holdings->items[i]);
    return count;
}

// A launcher whose child has a runtime of its own is a sweep, so each of its children is a job of its own.
static void mark_lone_holders(const Node *node) {
    const LocalHost *local = node->local;
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (node_port_is_holders_own(node, slot))
            holdings_find(&local->holdings, local->ports[slot].holder)->runs_alone = true;
    Holding *items = local->holdings.items;
    for (int i = 0; i < local->holdings.count; i++)
        for (int k = 0; k < local->holdings.count; k++)
            if (items[k].runs_alone && same_launch(&items[i].lineage, &items[k].lineage))
                items[i].runs_alone = true;
}

// A runtime that counts more devices than its holder's job is known to have shows that other holders are part of it.
static void make_teams(const Node *node) {
    const LocalHost *local = node->local;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        if (local->ports[slot].tie != TIE_SOCKET)
            continue;
        const Holding *holding = holdings_find(&local->holdings, local->ports[slot].holder);
        int counted = node_port_devices(node, slot);
        if (counted > devices_together_with(node, holding))
            make_team(node, holding, counted);
    }
}

// Gives each holder the number of its group, which is the index of the oldest holder that it is one job with.
static void find_groups(const Holdings *holdings, int *group_of) {
    for (int i = 0; i < holdings->count; i++) {
        group_of[i] = i;
        for (int k = 0; k < i; k++) {
            if (group_of[k] == group_of[i] || !belong_together(&holdings->items[k], &holdings->items[i]))
                continue;
            int kept = MIN(group_of[k], group_of[i]);
            int dropped = MAX(group_of[k], group_of[i]);
            for (int m = 0; m <= i; m++)
                if (group_of[m] == dropped)
                    group_of[m] = kept;
        }
    }
}

static bool has_port_of(const LocalHost *local, const Holding *holding, const LiveJob *hidden_job) {
    if (hidden_job->slot == NO_SLOT)
        return false;
    const RuntimePort *port = &local->ports[hidden_job->slot];
    return port->holder == holding->serial && port->inode == hidden_job->inode;
}

// The job that a holder has had so far, or NULL. A job that answered before its holder was found was hidden until now,
// and goes on as the same job.
static LiveJob *earlier_job_of(const LocalHost *local, const Holding *holding) {
    LiveJob *own = live_jobs_find(&local->jobs, holding->process.job);
    if (own)
        return own;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        if (!job->hidden || job->ended_ms)
            continue;
        if (has_port_of(local, holding, job) || job->job.pid == holding->process.pid)
            return job;
    }
    return NULL;
}

// The process that a user would call the job whose oldest holder is at `first`. That is the holders' common launcher,
// if they have several roots or have had, and otherwise the first one's root.
static const ProcessIdentity *choose_root(const Holdings *holdings, const LiveJob *job, int first) {
    const Holding *oldest = &holdings->items[first];
    const Lineage *lineage = &oldest->lineage;
    bool is_sweep = oldest->runs_alone && !oldest->team;
    bool several_roots = identity_equal(&job->root, &lineage->launcher) && !is_sweep;
    for (int i = first; i < holdings->count; i++) {
        const Holding *other = &holdings->items[i];
        if (other->process.job != job->job.id)
            continue;
        if (!identity_equal(&other->lineage.launcher, &lineage->launcher))
            return &lineage->root;
        if (!identity_equal(&other->lineage.root, &lineage->root))
            several_roots = true;
    }
    return several_roots ? &lineage->launcher : &lineage->root;
}

static void set_root(LiveJob *job, const ProcessIdentity *root) {
    if (!identity_equal(root, &job->root)) {
        job->root_gone = false;
        job->root_read_ms = 0;
        job->root_cpu_pct = (Value){0};
        job->root_memory_mib = (Value){0};
    }
    job->root = *root;
}

static const char *name_of_job(const LiveJob *live, const Holding *oldest) {
    if (oldest->lineage.server)
        return oldest->lineage.server;
    return live->root_gone ? oldest->process.name : live->root.name;
}

// Sets what samples say of a job. It goes by its root, or once that has gone by its oldest holder.
static void describe_job(LiveJob *live, const Holding *oldest) {
    live->uid = oldest->uid;
    live->hidden = false;
    live->slot = NO_SLOT;
    Job *job = &live->job;
    const Process *process = &oldest->process;
    int pid = live->root_gone ? process->pid : live->root.pid;
    if (pid != job->pid || !job->started_wall_s.quality)
        job->started_wall_s = pid == process->pid ? process->started_wall_s : started_on_wall(live->root.started_s);
    job->pid = pid;
    job->orphaned = live->root_gone || oldest->lineage.orphan;
    job->wrapped = process->wrapped;
    if (oldest->lineage.server)
        job->kind = JOB_SERVING;
    TEXT_SET(job->user, process->user);
    TEXT_SET(job->name, name_of_job(live, oldest));
    TEXT_SET(job->script, live->root.script);
    TEXT_SET(job->settings, live->root.settings);
    TEXT_SET(job->run_name, live->root.run_name);
}

static bool is_among(const LiveJob *job, LiveJob *const *jobs, int count) {
    for (int i = 0; i < count; i++)
        if (jobs[i] == job)
            return true;
    return false;
}

// A group goes on as the job of its oldest holder that had one, unless an older group does.
static void continue_jobs(const LocalHost *local, const int *group_of, LiveJob **job_of_group) {
    int count = local->holdings.count;
    for (int i = 0; i < count; i++) {
        LiveJob *earlier = earlier_job_of(local, &local->holdings.items[i]);
        if (!job_of_group[group_of[i]] && !is_among(earlier, job_of_group, count))
            job_of_group[group_of[i]] = earlier;
    }
}

static void end_jobs_without_group(const Node *node, LiveJob *const *job_of_group) {
    const LocalHost *local = node->local;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        if (!job->hidden && !job->ended_ms && !is_among(job, job_of_group, local->holdings.count))
            live_job_end(job, node->polling->tick_ms);
    }
}

void node_group_holders(Node *node) {
    LocalHost *local = node->local;
    Holdings *holdings = &local->holdings;
    mark_lone_holders(node);
    make_teams(node);
    int group_of[HOLDING_LIMIT] = {0};
    find_groups(holdings, group_of);

    LiveJob *job_of_group[HOLDING_LIMIT] = {0};
    continue_jobs(local, group_of, job_of_group);
    end_jobs_without_group(node, job_of_group);
    for (int i = 0; i < holdings->count; i++) {
        Holding *holding = &holdings->items[i];
        int group = group_of[i];
        if (!job_of_group[group])
            job_of_group[group] = live_job_begin(&local->jobs, holding->process.pid, holding->uid);
        holding->process.job = job_of_group[group]->job.id;
    }
    for (int i = 0; i < holdings->count; i++) {
        LiveJob *job = job_of_group[i];
        if (!job)
            continue;
        set_root(job, choose_root(holdings, job, i));
        describe_job(job, &holdings->items[i]);
    }
}
