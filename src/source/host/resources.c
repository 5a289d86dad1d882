#include "resources.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

// The time between two readings of the cgroups, where one has a limit and where none has.
#define LIMITED_MS (10 * SECOND_MS)
#define UNLIMITED_MS (30 * SECOND_MS)
// A limit can be changed while a job runs, so the limits are found again this often.
#define FIND_MS (5 * MINUTE_MS)
#define NO_GROUP (-1)

typedef enum { LIMIT_ON_MEMORY, LIMIT_ON_CPU } CgroupLimitKind;

static bool same_folder(const CgroupLimit *a, const CgroupLimit *b) {
    return text_equal(a->folder.text, b->folder.text);
}

static bool same_cgroup(const Cgroup *a, const Cgroup *b) {
    return same_folder(&a->memory, &b->memory) && same_folder(&a->cpu, &b->cpu) &&
           text_equal(a->kills_file.text, b->kills_file.text);
}

// The place of the group with this cgroup, or NO_GROUP.
static int find_group(const HolderGroup *groups, int count, const Cgroup *cgroup) {
    for (int i = 0; i < count; i++)
        if (same_cgroup(&groups[i].cgroup, cgroup))
            return i;
    return NO_GROUP;
}

// The limit that all jobs are under, which then stands for the host's own. It is NULL if there is no such limit.
static const CgroupLimit *common_limit(const Resources *resources, CgroupLimitKind kind) {
    const CgroupLimit *first = NULL;
    for (int i = 0; i < resources->group_count; i++) {
        const Cgroup *cgroup = &resources->groups[i].cgroup;
        const CgroupLimit *limit = kind == LIMIT_ON_CPU ? &cgroup->cpu : &cgroup->memory;
        if (!first)
            first = limit;
        if (!cgroup_limit_is_set(limit) || !same_folder(first, limit))
            return NULL;
    }
    return first;
}

static bool is_among(int pid, const int *pids, int count) {
    for (int i = 0; i < count; i++)
        if (pids[i] == pid)
            return true;
    return false;
}

// Lists the owners of the chips, each once. Returns whether the list has changed.
static bool follow_holders(PidList *holders, const Chips *chips) {
    int pids[HOST_DEVICE_LIMIT], count = 0;
    for (int i = 0; i < chips->device_count; i++) {
        int pid = chips->devices[i].pid;
        if (pid && !is_among(pid, pids, count))
            pids[count++] = pid;
    }
    bool changed = count != holders->count;
    for (int i = 0; i < count && !changed; i++)
        changed = pids[i] != holders->pids[i];
    if (changed)
        ASSIGN(holders->pids, holders->count, pids, count);
    return changed;
}

// Adds an event for each group in which a process has been killed for want of memory since the last reading.
static void note_kills(Resources *resources, const char *root) {
    for (int i = 0; i < resources->group_count; i++) {
        HolderGroup *group = &resources->groups[i];
        if (isnan(group->kills))
            continue;
        double kills = cgroup_kills(group->cgroup.kills_file.text);
        bool killed = kills > group->kills;
        // A container's cgroup goes with its last process, and leaves only the host's count to tell.
        if (isnan(kills))
            killed = cgroup_kills(procfs_path(root, "/proc/vmstat").text) > resources->host_kills;
        if (killed)
            *APPEND(resources->events, resources->event_count) = (Event){.kind = EVENT_OOM_KILL, .job = group->job};
        group->kills = kills;
    }
}

static void free_groups(Resources *resources) {
    for (int i = 0; i < resources->group_count; i++)
        free(resources->groups[i].by_process.processes);
    free(resources->groups);
}

// The cgroup's path below the top.
static const char *cgroup_name(const CgroupLimit *memory, const char *root) {
    const char *top = memory->v1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    const char *name = memory->folder.text + strlen(root) + strlen(top);
    if (!*name)
        return "/";
    // Kubernetes' paths are long, and differ at their end.
    return strlen(name) < CAPACITY_NAME_SIZE ? name : strrchr(name, '/') + 1;
}

// A cgroup that is among the old groups goes on with its readings, which the result then owns.
static HolderGroup make_group(Resources *resources, const Cgroup *cgroup, const char *root, int pid) {
    HolderGroup group = {.capacity.kind = CAPACITY_CGROUP};
    int old = find_group(resources->groups, resources->group_count, cgroup);
    if (old != NO_GROUP) {
        group = resources->groups[old];
        resources->groups[old].by_process = (MemoryByProcess){0};
    } else {
        group.kills = cgroup_kills(cgroup->kills_file.text);
        if (cgroup_limit_is_set(&cgroup->memory))
            TEXT_SET(group.capacity.name, cgroup_name(&cgroup->memory, root));
    }
    group.cgroup = *cgroup;
    group.capacity.pid = pid;
    return group;
}

static bool find_cgroup(Cgroup *cgroup, const char *root, int pid, const LoadReader *load) {
    double host_mib = value_or_nan(load->signals[SIGNAL_MEMORY_TOTAL]);
    double host_cpus = value_or_nan(load->signals[SIGNAL_CPUS]);
    return cgroup_find(cgroup, root, pid, host_mib, host_cpus);
}

// Replaces the groups with those that the holders are in now.
static void find_groups(Resources *resources, const char *root, const LoadReader *load) {
    const PidList *holders = &resources->holders;
    resources->group_of_holder = mem_resize(resources->group_of_holder, (size_t)(holders->count + 1) * sizeof(int));
    HolderGroup *groups = NULL;
    int count = 0;
    Cgroup cgroup;
    for (int i = 0; i < holders->count; i++) {
        resources->group_of_holder[i] = NO_GROUP;
        if (!find_cgroup(&cgroup, root, holders->pids[i], load))
            continue;
        if (find_group(groups, count, &cgroup) == NO_GROUP)
            *APPEND(groups, count) = make_group(resources, &cgroup, root, holders->pids[i]);
        resources->group_of_holder[i] = find_group(groups, count, &cgroup);
    }
    // In a container where no job's cgroup is seen, tputop's own is taken for it.
    if (!count && resources->in_container && find_cgroup(&cgroup, root, 0, load))
        *APPEND(groups, count) = make_group(resources, &cgroup, root, 0);
    free_groups(resources);
    resources->groups = groups;
    resources->group_count = count;
}

// The CPU time of two cgroups cannot be compared, so its measuring starts anew unless the common limit stays the same.
static void refresh_groups(Resources *resources, const char *root, const LoadReader *load) {
    const CgroupLimit *limit = common_limit(resources, LIMIT_ON_CPU);
    CgroupLimit before = limit ? *limit : (CgroupLimit){0};
    find_groups(resources, root, load);
    limit = common_limit(resources, LIMIT_ON_CPU);
    if (!limit || !same_folder(&before, limit)) {
        resources->cpu_ms = 0;
        resources->cpu_pct = (Value){0};
    }
}

// Returns whether any group has a limit on memory.
static bool read_groups_memory(Resources *resources, const char *root) {
    bool limited = false;
    for (int i = 0; i < resources->group_count; i++) {
        HolderGroup *group = &resources->groups[i];
        const CgroupLimit *limit = &group->cgroup.memory;
        if (!cgroup_limit_is_set(limit))
            continue;
        limited = true;
        resources->used_mib = cgroup_used_mib(limit);
        capacity_set(&group->capacity, limit->amount - resources->used_mib, limit->amount);
        memory_by_process_tick(&group->by_process, &group->capacity, root, limit);
    }
    return limited;
}

static void take_host_memory(Resources *resources, const char *root, const LoadReader *load) {
    double total_mib = value_or_nan(load->signals[SIGNAL_MEMORY_TOTAL]);
    double used_mib = value_or_nan(load->signals[SIGNAL_MEMORY_USED]);
    resources->memory_ms = load->io_ms;
    resources->memory.kind = CAPACITY_MEMORY;
    capacity_set(&resources->memory, total_mib - used_mib, total_mib);
    memory_by_process_tick(&resources->by_process, &resources->memory, root, NULL);
}

static bool is_cpu_due(const Resources *resources, int64_t now_ms) {
    if (!resources->cpu_ms)
        return true;
    bool has_only_one_reading = !resources->cpu_pct.quality && !isnan(resources->cpu_s);
    return now_ms - resources->cpu_ms >= (has_only_one_reading ? LOCAL_REREAD_MS : LIMITED_MS);
}

// Measures how much of the common limit on CPU is used.
static void read_cpu(Resources *resources, int64_t now_ms) {
    const CgroupLimit *limit = common_limit(resources, LIMIT_ON_CPU);
    double cpu_s = limit ? cgroup_cpu_s(limit) : NAN;
    double used_s = cpu_s - resources->cpu_s;
    resources->cpu_pct = (Value){0};
    if (limit && resources->cpu_ms && used_s >= 0) {
        double allowed_s = limit->amount * (double)(now_ms - resources->cpu_ms) / SECOND_MS;
        resources->cpu_pct = value_of(fmin(round(100 * used_s / allowed_s), 100));
    }
    resources->cpu_s = cpu_s;
    resources->cpu_ms = now_ms;
}

void resources_tick(Resources *resources, const char *root, const Chips *chips, const LoadReader *load,
                    bool in_container) {
    int64_t now_ms = clock_steady_ms();
    bool holders_changed = follow_holders(&resources->holders, chips);
    bool changed = holders_changed || in_container != resources->in_container;
    resources->in_container = in_container;
    if (changed || now_ms >= resources->next_groups_ms) {
        note_kills(resources, root);
        resources->host_kills = load->oom_kills;
        if (changed || now_ms >= resources->next_find_ms) {
            refresh_groups(resources, root, load);
            resources->next_find_ms = now_ms + FIND_MS;
        }
        bool limited = read_groups_memory(resources, root);
        resources->next_groups_ms = now_ms + (limited ? LIMITED_MS : UNLIMITED_MS);
    }
    if (resources->memory_ms != load->io_ms)
        take_host_memory(resources, root, load);
    if (is_cpu_due(resources, now_ms))
        read_cpu(resources, now_ms);
    disks_tick(&resources->disks, root, resources->holders, changed);
}

// The id of the job that all the holders in this group belong to, or 0 if there is no one such job.
static int job_of_group(const Resources *resources, int group, const Host *host) {
    int job = 0;
    for (int i = 0; i < resources->holders.count; i++) {
        const Process *process = host_process(host, resources->holders.pids[i]);
        if (!process || resources->group_of_holder[i] != group)
            continue;
        if (job && job != process->job)
            return 0;
        job = process->job;
    }
    return job;
}

// Groups that differ only in their limit on CPU have one limit on memory.
static bool repeats_earlier_limit(const Resources *resources, int group) {
    for (int i = 0; i < group; i++)
        if (text_equal(resources->groups[i].capacity.name, resources->groups[group].capacity.name))
            return true;
    return false;
}

static void put_common_limits(const Resources *resources, Value *signals) {
    const CgroupLimit *memory = common_limit(resources, LIMIT_ON_MEMORY);
    if (memory) {
        signals[SIGNAL_MEMORY_USED] = value_of(round(resources->used_mib));
        signals[SIGNAL_MEMORY_TOTAL] = value_of(round(memory->amount));
        signals[SIGNAL_MEMORY_LIMIT] = signals[SIGNAL_MEMORY_TOTAL];
    }
    const CgroupLimit *cpu = common_limit(resources, LIMIT_ON_CPU);
    if (cpu) {
        signals[SIGNAL_CPU] = resources->cpu_pct;
        signals[SIGNAL_CPUS] = value_of(round(1000 * cpu->amount) / 1000);
        signals[SIGNAL_CPU_LIMIT] = signals[SIGNAL_CPUS];
    }
}

void resources_fill(Resources *resources, Host *host) {
    put_common_limits(resources, host->signals);
    if (resources->memory.total_mib.quality)
        *APPEND(host->capacities, host->capacity_count) = resources->memory;
    for (int i = 0; i < resources->group_count; i++) {
        HolderGroup *group = &resources->groups[i];
        if (cgroup_limit_is_set(&group->cgroup.memory) && !repeats_earlier_limit(resources, i))
            *APPEND(host->capacities, host->capacity_count) = group->capacity;
        // A kill is learnt of when its job has gone, so the group keeps the job's id.
        group->job = job_of_group(resources, i, host);
    }
    disks_fill(&resources->disks, host);
    for (int i = 0; i < resources->event_count; i++)
        *APPEND(host->events, host->event_count) = resources->events[i];
    resources->event_count = 0;
}

void resources_free(Resources *resources) {
    free_groups(resources);
    disks_free(&resources->disks);
    free(resources->holders.pids);
    free(resources->group_of_holder);
    free(resources->events);
    free(resources->by_process.processes);
}
