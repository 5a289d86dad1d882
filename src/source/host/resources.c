// Follows the cgroups of the devices' holders, and measures memory and CPU against their limits.
#include "resources.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

#define LIMITED_MS (10 * SECOND_MS)
#define UNLIMITED_MS (30 * SECOND_MS)
// A limit can be changed while a job runs.
#define FIND_MS (5 * MINUTE_MS)
#define SEVERAL_JOBS (-1)

static bool is_set(const CgroupLimit *limit) {
    return *limit->folder.text;
}

static bool same_folder(const CgroupLimit *a, const CgroupLimit *b) {
    return text_equal(a->folder.text, b->folder.text);
}

static bool same_cgroup(const Cgroup *a, const Cgroup *b) {
    return same_folder(&a->memory, &b->memory) && same_folder(&a->cpu, &b->cpu) &&
           text_equal(a->kills_file.text, b->kills_file.text);
}

static HolderGroup *group_of(HolderGroup *groups, int count, const Cgroup *cgroup) {
    for (int i = 0; i < count; i++)
        if (same_cgroup(&groups[i].cgroup, cgroup))
            return &groups[i];
    return NULL;
}

// The limit that all jobs are under, which then stands for the host's own. Else NULL.
static const CgroupLimit *common_limit(const Resources *resources, bool cpu) {
    const CgroupLimit *first = NULL;
    for (int i = 0; i < resources->group_count; i++) {
        const CgroupLimit *limit = cpu ? &resources->groups[i].cgroup.cpu : &resources->groups[i].cgroup.memory;
        if (!is_set(limit) || (first && !same_folder(first, limit)))
            return NULL;
        first = first ? first : limit;
    }
    return first;
}

// Returns whether they have changed.
static bool follow_holders(PidList *holders, const Chips *chips) {
    int count = 0;
    bool changed = false;
    for (int d = 0; d < chips->device_count; d++) {
        int pid = chips->devices[d].pid, at = 0;
        while (at < count && holders->pids[at] != pid)
            at++;
        if (!pid || at < count)
            continue;
        if (count == holders->count)
            *APPEND(holders->pids, holders->count) = 0;
        changed |= holders->pids[count] != pid;
        holders->pids[count++] = pid;
    }
    changed |= count != holders->count;
    holders->count = count;
    return changed;
}

static void note_kills(Resources *resources, const char *root) {
    for (int i = 0; i < resources->group_count; i++) {
        HolderGroup *group = &resources->groups[i];
        if (isnan(group->kills))
            continue;
        double kills = cgroup_kills(group->cgroup.kills_file.text);
        // A container's cgroup goes with its last process, and leaves only the host's count to tell.
        bool killed = isnan(kills) ? cgroup_kills(procfs_path(root, "/proc/vmstat").text) > resources->host_kills
                                   : kills > group->kills;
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

static HolderGroup new_group(const Cgroup *cgroup, const char *root) {
    HolderGroup group = {*cgroup, .kills = cgroup_kills(cgroup->kills_file.text), .capacity.kind = CAPACITY_CGROUP};
    if (!is_set(&cgroup->memory))
        return group;
    const char *name = cgroup->memory.folder.text + strlen(root) + strlen("/sys/fs/cgroup");
    name += cgroup->memory.v1 ? strlen("/memory") : 0;
    // Kubernetes' paths are long, and differ at their end.
    TEXT_SET(group.capacity.name, !*name ? "/" : strlen(name) < CAPACITY_NAME_SIZE ? name : strrchr(name, '/') + 1);
    return group;
}

static void find_groups(Resources *resources, const char *root, const LoadReader *load, bool in_container) {
    HolderGroup *groups = NULL;
    int count = 0;
    // Where no job's cgroup is seen, a container's is tputop's own.
    for (int i = 0; i < resources->holders.count + (in_container && !count); i++) {
        int pid = i < resources->holders.count ? resources->holders.pids[i] : 0;
        Cgroup cgroup;
        if (!cgroup_find(&cgroup, root, pid, value_or_nan(load->signals[SIGNAL_MEMORY_TOTAL]),
                         value_or_nan(load->signals[SIGNAL_CPUS])))
            continue;
        HolderGroup *group = group_of(groups, count, &cgroup);
        if (!group) {
            HolderGroup *old = group_of(resources->groups, resources->group_count, &cgroup);
            *(group = APPEND(groups, count)) = old ? *old : new_group(&cgroup, root);
            group->cgroup = cgroup;
            group->capacity.pid = pid;
            if (old)
                old->by_process = (MemoryByProcess){0};
        }
        resources->group_of_holder[i] = (int)(group - groups) + 1;
    }
    CgroupLimit cpu = *(common_limit(resources, true) ? common_limit(resources, true) : &(CgroupLimit){0});
    free_groups(resources);
    resources->groups = groups;
    resources->group_count = count;
    if (!common_limit(resources, true) || !same_folder(&cpu, common_limit(resources, true))) {
        resources->cpu_ms = 0;
        resources->cpu_pct = (Value){0};
    }
}

// Returns whether any has a limit.
static bool read_memory(Resources *resources, const char *root) {
    bool limited = false;
    for (int i = 0; i < resources->group_count; i++) {
        HolderGroup *group = &resources->groups[i];
        const CgroupLimit *limit = &group->cgroup.memory;
        if (!is_set(limit))
            continue;
        limited = true;
        resources->used_mib = cgroup_used_mib(limit);
        capacity_set(&group->capacity, limit->amount - resources->used_mib, limit->amount);
        memory_by_process_tick(&group->by_process, &group->capacity, root, limit);
    }
    return limited;
}

// A share needs two readings, so the second follows the first soon.
static void read_cpu(Resources *resources, int64_t now_ms) {
    bool second = resources->cpu_ms && !resources->cpu_pct.quality && !isnan(resources->cpu_s);
    if (resources->cpu_ms && now_ms - resources->cpu_ms < (second ? SECOND_MS / 2 : LIMITED_MS))
        return;
    const CgroupLimit *limit = common_limit(resources, true);
    double cpu_s = limit ? cgroup_cpu_s(limit) : NAN, used_s = resources->cpu_ms ? cpu_s - resources->cpu_s : NAN;
    double allowed_s = limit ? limit->amount * (double)(now_ms - resources->cpu_ms) / 1000 : NAN;
    resources->cpu_pct = value_of(used_s >= 0 ? fmin(round(100 * used_s / allowed_s), 100) : NAN);
    resources->cpu_s = cpu_s;
    resources->cpu_ms = now_ms;
}

void resources_tick(Resources *resources, const char *root, const Chips *chips, const LoadReader *load,
                    bool in_container) {
    int64_t now_ms = clock_steady_ms();
    bool changed = follow_holders(&resources->holders, chips) || in_container != resources->in_container;
    resources->in_container = in_container;
    if (changed || now_ms >= resources->read_ms) {
        note_kills(resources, root);
        resources->host_kills = load->oom_kills;
        if (changed || now_ms >= resources->find_ms) {
            resources->group_of_holder =
                mem_resize(resources->group_of_holder, (size_t)(resources->holders.count + 1) * sizeof(int));
            memset(resources->group_of_holder, 0, (size_t)(resources->holders.count + 1) * sizeof(int));
            find_groups(resources, root, load, in_container);
            resources->find_ms = now_ms + FIND_MS;
        }
        resources->read_ms = now_ms + (read_memory(resources, root) ? LIMITED_MS : UNLIMITED_MS);
    }
    if (resources->memory_ms != load->io_ms) {
        double total_mib = value_or_nan(load->signals[SIGNAL_MEMORY_TOTAL]);
        resources->memory_ms = load->io_ms;
        resources->memory.kind = CAPACITY_MEMORY;
        capacity_set(&resources->memory, total_mib - value_or_nan(load->signals[SIGNAL_MEMORY_USED]), total_mib);
        memory_by_process_tick(&resources->by_process, &resources->memory, root, NULL);
    }
    read_cpu(resources, now_ms);
    disks_tick(&resources->disks, root, resources->holders, changed);
}

// A kill is learnt of when its job has gone, so each group keeps the id.
static void note_jobs(Resources *resources, const Host *host) {
    for (int g = 0; g < resources->group_count; g++) {
        int job = 0;
        for (int i = 0; i < resources->holders.count; i++) {
            const Process *process = host_process(host, resources->holders.pids[i]);
            if (process && resources->group_of_holder[i] == g + 1)
                job = !job || job == process->job ? process->job : SEVERAL_JOBS;
        }
        resources->groups[g].job = MAX(job, 0);
    }
}

static void add_groups(const Resources *resources, Host *host) {
    for (int i = 0; i < resources->group_count; i++) {
        bool listed = !is_set(&resources->groups[i].cgroup.memory);
        for (int k = 0; !listed && k < i; k++)
            listed = text_equal(resources->groups[k].capacity.name, resources->groups[i].capacity.name);
        if (!listed)
            *APPEND(host->capacities, host->capacity_count) = resources->groups[i].capacity;
    }
}

void resources_fill(Resources *resources, Host *host) {
    const CgroupLimit *memory = common_limit(resources, false), *cpu = common_limit(resources, true);
    if (memory) {
        host->signals[SIGNAL_MEMORY_USED] = value_of(round(resources->used_mib));
        host->signals[SIGNAL_MEMORY_LIMIT] = host->signals[SIGNAL_MEMORY_TOTAL] = value_of(round(memory->amount));
    }
    if (cpu) {
        host->signals[SIGNAL_CPU] = resources->cpu_pct;
        host->signals[SIGNAL_CPU_LIMIT] = host->signals[SIGNAL_CPUS] = value_of(round(1000 * cpu->amount) / 1000);
    }
    if (resources->memory.total_mib.quality)
        *APPEND(host->capacities, host->capacity_count) = resources->memory;
    add_groups(resources, host);
    disks_fill(&resources->disks, host);
    for (int i = 0; i < resources->event_count; i++)
        *APPEND(host->events, host->event_count) = resources->events[i];
    resources->event_count = 0;
    note_jobs(resources, host);
}

void resources_free(Resources *resources) {
    free_groups(resources);
    disks_free(&resources->disks);
    free(resources->holders.pids);
    free(resources->group_of_holder);
    free(resources->events);
    free(resources->by_process.processes);
}
