#include "cgroup.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIST_BYTES 4096
#define TABLE_BYTES 8192
// v1 writes "no limit" as a huge number, so amounts from these up are none, even where the host's are not known.
#define UNLIMITED_MIB 0x1p40
#define UNLIMITED_CPUS 1e6
// What v2's line in /proc/PID/cgroup has in place of the controllers.
#define V2_CONTROLLER ""

// One cgroup on the way from a process's own up to the top.
typedef struct {
    Path folder;
    size_t top_length; // of the start of `folder` that is the top
    bool v1;
} CgroupWalk;

// Reads /proc/PID/cgroup, whose lines are "ID:CONTROLLERS:PATH". Pid 0 stands for tputop.
static void read_list(const char *root, int pid, char list[LIST_BYTES]) {
    Path path = pid ? procfs_path(root, "/proc/%d/cgroup", pid) : procfs_path(root, "/proc/self/cgroup");
    file_read_short(path.text, list, LIST_BYTES);
}

// Finds the path on the line that has the controller. That of the top is "".
static bool find_listed_path(const char *list, const char *controller, Path *path) {
    ShortText wanted = text_short(",%s,", controller);
    for (const char *colon = strchr(list, ':'); colon; colon = strchr(colon + strcspn(colon, "\n"), ':')) {
        const char *controllers = colon + 1;
        int length = (int)strcspn(controllers, ":\n");
        if (controllers[length] != ':' || !strstr(text_short(",%.*s,", length, controllers).text, wanted.text))
            continue;
        const char *listed = controllers + length + 1;
        int listed_length = (int)strcspn(listed, "\n");
        *path = procfs_path("", "%.*s", listed_length > 1 ? listed_length : 0, listed);
        // A cgroup outside tputop's own namespace cannot be reached.
        return !strstr(path->text, "/..");
    }
    return false;
}

// A container without a cgroup namespace has its own cgroup mounted as the top, and yet lists the host's paths.
// Returns the rest of `path` after tputop's own, or NULL if it is not under that.
static const char *path_in_container(const char *root, const char *controller, const char *path) {
    char own_list[LIST_BYTES];
    read_list(root, 0, own_list);
    Path own;
    if (!find_listed_path(own_list, controller, &own) || !text_starts(path, own.text))
        return NULL;
    return path + strlen(own.text);
}

// Starts at the process's own cgroup for the controller. Returns false if its folder cannot be found.
static bool begin_walk(CgroupWalk *walk, const char *root, const char *list, const char *controller) {
    Path path;
    walk->v1 = find_listed_path(list, controller, &path);
    if (!walk->v1 && !find_listed_path(list, V2_CONTROLLER, &path))
        return false;
    Path top = walk->v1 ? procfs_path(root, "/sys/fs/cgroup/%s", controller) : procfs_path(root, "/sys/fs/cgroup");
    walk->top_length = strlen(top.text);
    walk->folder = procfs_path(top.text, "%s", path.text);
    if (access(walk->folder.text, F_OK) == 0)
        return true;
    const char *inner = path_in_container(root, walk->v1 ? controller : V2_CONTROLLER, path.text);
    if (!inner)
        return false;
    walk->folder = procfs_path(top.text, "%s", inner);
    return access(walk->folder.text, F_OK) == 0;
}

// Returns false at the top.
static bool walk_up(CgroupWalk *walk) {
    char *slash = strrchr(walk->folder.text + walk->top_length, '/');
    if (!slash)
        return false;
    *slash = '\0';
    return true;
}

static Path file_in(const Path *folder, const char *name) {
    Path path = *folder;
    size_t used = strlen(path.text);
    text_format(path.text + used, sizeof path.text - used, "/%s", name);
    return path;
}

// Gives NaN for "max", -1 and all else that is no amount.
static double parse_amount(const char *text) {
    return isdigit((unsigned char)*text) ? (double)strtoull(text, NULL, 10) : NAN;
}

static double read_amount(const Path *folder, const char *name) {
    char text[64];
    file_read_short(file_in(folder, name).text, text, sizeof text);
    return parse_amount(text);
}

// Finds an amount among lines of "KEY AMOUNT", or gives NaN.
static double amount_in_table(const char *table, const char *key) {
    size_t length = strlen(key);
    for (const char *at = strstr(table, key); at; at = strstr(at + length, key)) {
        bool starts_line = at == table || at[-1] == '\n';
        if (starts_line && at[length] == ' ')
            return parse_amount(at + length + 1);
    }
    return NAN;
}

static double read_table_amount(const char *path, const char *key) {
    char table[TABLE_BYTES];
    file_read_short(path, table, sizeof table);
    return amount_in_table(table, key);
}

double cgroup_kills(const char *path) {
    return read_table_amount(path, "oom_kill");
}

// Takes the walk's cgroup for the limit, if its amount is the lowest so far. Of two equal limits the higher cgroup's is
// met first, as it counts more processes.
static void tighten(CgroupLimit *limit, const CgroupWalk *walk, double amount, double host_amount) {
    bool is_limit = amount > 0 && amount < host_amount;
    if (is_limit && (!cgroup_limit_is_set(limit) || amount <= limit->amount))
        *limit = (CgroupLimit){.folder = walk->folder, .amount = amount, .v1 = walk->v1};
}

static void find_memory_limit(Cgroup *cgroup, CgroupWalk walk, double host_mib) {
    do {
        double bytes = read_amount(&walk.folder, walk.v1 ? "memory.limit_in_bytes" : "memory.max");
        tighten(&cgroup->memory, &walk, bytes / MIB, host_mib);
        Path kills = file_in(&walk.folder, walk.v1 ? "memory.oom_control" : "memory.events");
        if (!*cgroup->kills_file.text && !isnan(cgroup_kills(kills.text)))
            cgroup->kills_file = kills;
    } while (walk_up(&walk));
    // v1 also tells of limits above the top that a container sees.
    if (walk.v1) {
        double bytes = read_table_amount(file_in(&walk.folder, "memory.stat").text, "hierarchical_memory_limit");
        tighten(&cgroup->memory, &walk, bytes / MIB, host_mib);
    }
}

static double cpus_allowed(const CgroupWalk *walk) {
    if (walk->v1)
        return read_amount(&walk->folder, "cpu.cfs_quota_us") / read_amount(&walk->folder, "cpu.cfs_period_us");
    // The file holds "QUOTA PERIOD".
    char text[64];
    file_read_short(file_in(&walk->folder, "cpu.max").text, text, sizeof text);
    const char *space = strchr(text, ' ');
    return space ? parse_amount(text) / parse_amount(space + 1) : NAN;
}

static void find_cpu_limit(Cgroup *cgroup, CgroupWalk walk, double host_cpus) {
    do {
        tighten(&cgroup->cpu, &walk, cpus_allowed(&walk), host_cpus);
    } while (walk_up(&walk));
}

bool cgroup_find(Cgroup *cgroup, const char *root, int pid, double host_mib, double host_cpus) {
    *cgroup = (Cgroup){0};
    char list[LIST_BYTES];
    read_list(root, pid, list);
    CgroupWalk walk;
    if (begin_walk(&walk, root, list, "memory"))
        find_memory_limit(cgroup, walk, fmin(host_mib, UNLIMITED_MIB));
    if (begin_walk(&walk, root, list, "cpu"))
        find_cpu_limit(cgroup, walk, fmin(host_cpus, UNLIMITED_CPUS));
    return *list != '\0';
}

bool cgroup_contains(const CgroupLimit *memory, const char *root, int pid) {
    char list[LIST_BYTES];
    read_list(root, pid, list);
    CgroupWalk walk;
    if (!begin_walk(&walk, root, list, "memory"))
        return false;
    do {
        if (text_equal(walk.folder.text, memory->folder.text))
            return true;
    } while (walk_up(&walk));
    return false;
}

double cgroup_used_mib(const CgroupLimit *memory) {
    char table[TABLE_BYTES];
    file_read_short(file_in(&memory->folder, "memory.stat").text, table, sizeof table);
    double bytes = read_amount(&memory->folder, memory->v1 ? "memory.usage_in_bytes" : "memory.current");
    // The count of all file pages is of no use here, as it has shared memory in it.
    double inactive_cache = amount_in_table(table, memory->v1 ? "total_inactive_file" : "inactive_file");
    double active_cache = amount_in_table(table, memory->v1 ? "total_active_file" : "active_file");
    // v1 does not say how much of the kernel's memory is cache, but most of it is.
    double kernel_cache = memory->v1 ? read_amount(&memory->folder, "memory.kmem.usage_in_bytes")
                                     : amount_in_table(table, "slab_reclaimable");
    // The last two may be missing, and fmax then makes them 0.
    double used = bytes - inactive_cache - fmax(active_cache, 0) - fmax(kernel_cache, 0);
    return isnan(used) ? NAN : CLAMP(used / MIB, 0, memory->amount);
}

double cgroup_cpu_s(const CgroupLimit *cpu) {
    // v1 has the count here only where cpu and cpuacct are mounted together, as is usual. It is in nanoseconds.
    if (cpu->v1)
        return read_amount(&cpu->folder, "cpuacct.usage") / 1e9;
    return read_table_amount(file_in(&cpu->folder, "cpu.stat").text, "usage_usec") / 1e6;
}
