// A process's cgroups, v1 and v2, at the usual place under /sys/fs/cgroup.
#include "resources.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIST_BYTES 4096

// A cgroup, on the way from a process's own up to the top.
typedef struct {
    Path folder;
    size_t top_length;
    bool v1;
} CgroupWalk;

static void read_list(const char *root, int pid, char list[LIST_BYTES]) {
    Path path = pid ? procfs_path(root, "/proc/%d/cgroup", pid) : procfs_path(root, "/proc/self/cgroup");
    file_read_short(path.text, list, LIST_BYTES);
}

// The path in the line "ID:CONTROLLERS:PATH" that has the controller. v2's line has "".
static bool listed_path(const char *list, const char *controller, Path *path) {
    ShortText wanted = text_short(",%s,", controller);
    for (const char *at = list; (at = strchr(at, ':')); at += strcspn(at, "\n")) {
        int length = (int)strcspn(++at, ":\n");
        if (at[length] != ':' || !strstr(text_short(",%.*s,", length, at).text, wanted.text))
            continue;
        at += length + 1;
        length = (int)strcspn(at, "\n");
        *path = procfs_path("", "%.*s", length > 1 ? length : 0, at);
        // One outside tputop's own namespace cannot be reached.
        return !strstr(path->text, "/..");
    }
    return false;
}

static bool begin_walk(CgroupWalk *walk, const char *root, const char *list, const char *controller) {
    Path path, own;
    walk->v1 = listed_path(list, controller, &path);
    if (!walk->v1 && !listed_path(list, "", &path))
        return false;
    Path top = procfs_path(root, "/sys/fs/cgroup%s%s", walk->v1 ? "/" : "", walk->v1 ? controller : "");
    walk->top_length = strlen(top.text);
    walk->folder = procfs_path(top.text, "%s", path.text);
    if (access(walk->folder.text, F_OK) == 0)
        return true;
    // A container without a cgroup namespace has its own cgroup mounted as the top.
    char own_list[LIST_BYTES];
    read_list(root, 0, own_list);
    if (!listed_path(own_list, walk->v1 ? controller : "", &own) || !text_starts(path.text, own.text))
        return false;
    walk->folder = procfs_path(top.text, "%s", path.text + strlen(own.text));
    return access(walk->folder.text, F_OK) == 0;
}

static bool walk_up(CgroupWalk *walk) {
    char *slash = strrchr(walk->folder.text + walk->top_length, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

static Path file_in(const Path *folder, const char *name) {
    Path path = *folder;
    size_t used = strlen(path.text);
    text_format(path.text + used, sizeof path.text - used, "/%s", name);
    return path;
}

// NaN for "max", -1 and all else that is no amount.
static double amount_at(const char *text) {
    return text && *text >= '0' && *text <= '9' ? (double)strtoull(text, NULL, 10) : NAN;
}

static double amount_in(const Path *folder, const char *name) {
    char text[64];
    file_read_short(file_in(folder, name).text, text, sizeof text);
    return amount_at(text);
}

// From lines of "KEY AMOUNT".
static double amount_of(const char *table, const char *key) {
    size_t length = strlen(key);
    for (const char *at = table; (at = strstr(at, key)); at += length)
        if ((at == table || at[-1] == '\n') && at[length] == ' ')
            return amount_at(at + length + 1);
    return NAN;
}

static double amount_in_table(const char *path, const char *key) {
    char table[8192];
    file_read_short(path, table, sizeof table);
    return amount_of(table, key);
}

double cgroup_kills(const char *path) {
    return amount_in_table(path, "oom_kill");
}

// Of equal limits the higher cgroup's is met first, as it counts more processes.
static void tighten(CgroupLimit *limit, const CgroupWalk *walk, double amount, double host_amount) {
    if (amount > 0 && !(amount >= host_amount) && (!*limit->folder.text || amount <= limit->amount))
        *limit = (CgroupLimit){walk->folder, amount, walk->v1};
}

static void find_memory(Cgroup *cgroup, CgroupWalk walk, double host_mib) {
    do {
        double mib = amount_in(&walk.folder, walk.v1 ? "memory.limit_in_bytes" : "memory.max") / MIB;
        tighten(&cgroup->memory, &walk, mib, host_mib);
        Path kills = file_in(&walk.folder, walk.v1 ? "memory.oom_control" : "memory.events");
        if (!*cgroup->kills_file.text && !isnan(cgroup_kills(kills.text)))
            cgroup->kills_file = kills;
    } while (walk_up(&walk));
    // v1 also tells of limits above the top that a container sees.
    if (walk.v1)
        tighten(&cgroup->memory, &walk,
                amount_in_table(file_in(&walk.folder, "memory.stat").text, "hierarchical_memory_limit") / MIB,
                host_mib);
}

static double cpus_allowed(const CgroupWalk *walk) {
    if (walk->v1)
        return amount_in(&walk->folder, "cpu.cfs_quota_us") / amount_in(&walk->folder, "cpu.cfs_period_us");
    char text[64];
    file_read_short(file_in(&walk->folder, "cpu.max").text, text, sizeof text);
    const char *space = strchr(text, ' ');
    return amount_at(text) / amount_at(space ? space + 1 : NULL);
}

bool cgroup_find(Cgroup *cgroup, const char *root, int pid, double host_mib, double host_cpus) {
    char list[LIST_BYTES];
    CgroupWalk walk;
    *cgroup = (Cgroup){0};
    read_list(root, pid, list);
    // v1 writes "no limit" as a huge number.
    if (begin_walk(&walk, root, list, "memory"))
        find_memory(cgroup, walk, fmin(host_mib, 0x1p40));
    for (bool more = begin_walk(&walk, root, list, "cpu"); more; more = walk_up(&walk))
        tighten(&cgroup->cpu, &walk, cpus_allowed(&walk), fmin(host_cpus, 1e6));
    return *list;
}

bool cgroup_contains(const CgroupLimit *memory, const char *root, int pid) {
    char list[LIST_BYTES];
    CgroupWalk walk;
    read_list(root, pid, list);
    for (bool more = begin_walk(&walk, root, list, "memory"); more; more = walk_up(&walk))
        if (text_equal(walk.folder.text, memory->folder.text))
            return true;
    return false;
}

double cgroup_used_mib(const CgroupLimit *memory) {
    char table[8192];
    file_read_short(file_in(&memory->folder, "memory.stat").text, table, sizeof table);
    double bytes = amount_in(&memory->folder, memory->v1 ? "memory.usage_in_bytes" : "memory.current");
    // Not the count of all file pages, which has shared memory in it.
    bytes -= amount_of(table, memory->v1 ? "total_inactive_file" : "inactive_file");
    bytes -= fmax(amount_of(table, memory->v1 ? "total_active_file" : "active_file"), 0);
    // v1 does not say how much of the kernel's memory is cache. Most is.
    bytes -= fmax(memory->v1 ? amount_in(&memory->folder, "memory.kmem.usage_in_bytes")
                             : amount_of(table, "slab_reclaimable"),
                  0);
    return isnan(bytes) ? NAN : CLAMP(bytes / MIB, 0, memory->amount);
}

double cgroup_cpu_s(const CgroupLimit *cpu) {
    // v1 has the count here only where cpu and cpuacct are mounted together, as is usual.
    return cpu->v1 ? amount_in(&cpu->folder, "cpuacct.usage") / 1e9
                   : amount_in_table(file_in(&cpu->folder, "cpu.stat").text, "usage_usec") / 1e6;
}
