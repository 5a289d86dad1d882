#include "groups.h"

#include "base/mem.h"
#include "devices.h"

// Workers of one launch start together.
#define TOGETHER_S 2

static bool same_launcher(const Lineage *a, const Lineage *b) {
    return identity_equal(&a->launcher, &b->launcher) || identity_equal(&a->launcher, &b->root) ||
           identity_equal(&a->root, &b->launcher);
}

static bool belong_together(const Holding *first, const Holding *second) {
    const Lineage *a = &first->lineage, *b = &second->lineage;
    if (first->uid != second->uid)
        return false;
    if (identity_equal(&a->root, &b->root) || (first->team && first->team == second->team))
        return true;
    if (a->orphan && b->orphan)
        return a->root.group == b->root.group || fabs(a->root.started_s - b->root.started_s) <= TOGETHER_S;
    if (a->ranked && b->ranked)
        return a->parent == b->parent && a->rank != b->rank && a->rendezvous_port == b->rendezvous_port;
    return same_launcher(a, b) && !first->runs_alone && !second->runs_alone;
}

// The ways in which other holders may be those that a runtime counts, the surest first.
typedef enum { BY_NAMED_PORT, BY_PARENT, BY_PARENT_UNLESS_ALONE, BY_USER, RELATION_COUNT } HolderRelation;

static bool is_akin(const Holding *holding, const Holding *other, HolderRelation relation) {
    int port = holding->ports[FACT_ENVIRONMENT];
    if (holding == other || holding->uid != other->uid)
        return holding == other;
    if (relation == BY_NAMED_PORT)
        return port && port == other->ports[FACT_ENVIRONMENT];
    return relation == BY_USER ||
           (holding->lineage.parent == other->lineage.parent && (relation == BY_PARENT || !other->runs_alone));
}

static void absorb(const Node *node, const Holding *holding, int devices) {
    const Holdings *holdings = &node->local->holdings;
    for (HolderRelation relation = 0; relation < RELATION_COUNT; relation++) {
        int held = 0;
        for (int i = 0; i < holdings->count; i++)
            if (is_akin(holding, &holdings->items[i], relation))
                held += node_holder_devices(node, &holdings->items[i]);
        if (held != devices)
            continue;
        for (int i = 0; i < holdings->count; i++)
            if (is_akin(holding, &holdings->items[i], relation))
                holdings->items[i].team = holding->serial;
        return;
    }
}

static int devices_together_with(const Node *node, const Holding *holding) {
    const Holdings *holdings = &node->local->holdings;
    int count = 0;
    for (int i = 0; i < holdings->count; i++)
        if (holding == &holdings->items[i] || belong_together(holding, &holdings->items[i]))
            count += node_holder_devices(node, &holdings->items[i]);
    return count;
}

// A launcher whose child has a runtime of its own is a sweep, which starts a job each time.
static void weigh_runtimes(const Node *node) {
    const LocalHost *local = node->local;
    Holding *items = local->holdings.items;
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (local->ports[slot].tie == TIE_SOCKET && node_port_is_holders_own(node, slot))
            holdings_find(&local->holdings, local->ports[slot].holder)->runs_alone = true;
    for (int i = 0; i < local->holdings.count; i++)
        for (int k = 0; k < local->holdings.count; k++)
            items[i].runs_alone |= items[k].runs_alone && same_launcher(&items[i].lineage, &items[k].lineage);
    for (int slot = 0; slot < node->runtime_count; slot++) {
        const Holding *holding = holdings_find(&local->holdings, local->ports[slot].holder);
        if (local->ports[slot].tie == TIE_SOCKET &&
            node_port_devices(node, slot) > devices_together_with(node, holding))
            absorb(node, holding, node_port_devices(node, slot));
    }
}

// Gives each holder the index of the oldest that it is one job with.
static void find_groups(const Holdings *holdings, int *oldest) {
    for (int i = 0; i < holdings->count; i++) {
        oldest[i] = i;
        for (int k = 0; k < i; k++) {
            if (oldest[k] == oldest[i] || !belong_together(&holdings->items[k], &holdings->items[i]))
                continue;
            int kept = MIN(oldest[k], oldest[i]), dropped = MAX(oldest[k], oldest[i]);
            for (int m = 0; m <= i; m++)
                oldest[m] = oldest[m] == dropped ? kept : oldest[m];
        }
    }
}

// A job that answered before its holder was found goes on as the same job.
static LiveJob *hidden_job_of(const LocalHost *local, const Holding *holding) {
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        bool its_port = job->slot >= 0 && local->ports[job->slot].holder == holding->serial &&
                        local->ports[job->slot].inode == job->inode;
        if (job->hidden && !job->ended_ms && (its_port || job->job.pid == holding->process.pid))
            return job;
    }
    return NULL;
}

static const ProcessIdentity *root_of(const Holdings *holdings, const LiveJob *job, const Holding *first) {
    const Lineage *lineage = &first->lineage;
    bool several = identity_equal(&job->root, &lineage->launcher) && (!first->runs_alone || first->team), shared = true;
    for (const Holding *other = first; other < holdings->items + holdings->count; other++)
        if (other->process.job == job->job.id) {
            several |= !identity_equal(&other->lineage.root, &lineage->root);
            shared &= identity_equal(&other->lineage.launcher, &lineage->launcher);
        }
    return several && shared ? &lineage->launcher : &lineage->root;
}

static void describe(const Holdings *holdings, LiveJob *live, const Holding *first) {
    const ProcessIdentity *root = root_of(holdings, live, first);
    if (!identity_equal(root, &live->root)) {
        live->root_gone = false;
        live->root_read_ms = 0;
        live->root_cpu_pct = live->root_memory_mib = (Value){0};
    }
    live->root = *root;
    live->uid = first->uid;
    live->hidden = false;
    live->slot = -1;
    Job *job = &live->job;
    int pid = live->root_gone ? first->process.pid : root->pid;
    if (pid != job->pid || !job->started_wall_s.quality)
        job->started_wall_s =
            pid == first->process.pid ? first->process.started_wall_s : started_on_wall(root->started_s);
    job->pid = pid;
    job->orphaned = live->root_gone || first->lineage.orphan;
    job->wrapped = first->process.wrapped;
    job->kind = first->lineage.server ? JOB_SERVING : job->kind;
    TEXT_SET(job->user, first->process.user);
    TEXT_SET(job->name, first->lineage.server ? first->lineage.server
                        : live->root_gone     ? first->process.name
                                              : root->name);
}

static bool is_among(LiveJob *const *jobs, int count, const LiveJob *job) {
    for (int i = 0; i < count; i++)
        if (jobs[i] == job)
            return true;
    return false;
}

void node_group_holders(Node *node) {
    LocalHost *local = node->local;
    Holding *items = local->holdings.items;
    int count = local->holdings.count, oldest[HOLDING_LIMIT];
    LiveJob *jobs[HOLDING_LIMIT] = {0};
    weigh_runtimes(node);
    find_groups(&local->holdings, oldest);
    // A group goes on as the job of its oldest holder that had one.
    for (int i = 0; i < count; i++) {
        LiveJob *had = live_jobs_find(&local->jobs, items[i].process.job);
        had = had ? had : hidden_job_of(local, &items[i]);
        if (!jobs[oldest[i]] && !is_among(jobs, count, had))
            jobs[oldest[i]] = had;
    }
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        if (!job->hidden && !job->ended_ms && !is_among(jobs, count, job))
            live_job_end(job, node->polling->tick_ms);
    }
    for (int i = 0; i < count; i++) {
        if (!jobs[oldest[i]])
            jobs[oldest[i]] = live_job_begin(&local->jobs, items[i].process.pid, items[i].uid);
        items[i].process.job = jobs[oldest[i]]->job.id;
    }
    for (int i = 0; i < count; i++)
        if (oldest[i] == i)
            describe(&local->holdings, jobs[i], &items[i]);
}
