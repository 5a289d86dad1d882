#include "owners.h"

#include "base/file.h"
#include "base/mem.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

// The CPU time of one step of a search.
#define STEP_US 4000
// Milliseconds of rest for each microsecond that a search took: 0.02% of a core by routine, and 2% at most.
#define ROUTINE_REST 5
#define URGENT_REST 0.05
#define LEAST_ROUTINE_REST_MS (2 * SECOND_MS)
#define FORK_DEPTH_LIMIT 16

// A watch tells when a node is opened or closed, and does not itself open it.
static bool watch_node(const Owners *owners, const char *node) {
    if (!*node)
        return false;
    return inotify_add_watch(owners->notify_fd, procfs_path(owners->root, "%s", node).text, IN_OPEN | IN_CLOSE) >= 0;
}

void owners_init(Owners *owners, const char *root, Chips *chips) {
    *owners = (Owners){.root = root, .chips = chips, .scan = SCAN_NONE, .notify_fd = -1};
    owners->holders = mem_alloc((size_t)chips->device_count * sizeof(Holder));
    if (!chips->device_count)
        return;
    owners->scan = SCAN_PENDING;
    // The mount option hidepid also hides the kernel's threads, but it hides process 1 with them.
    owners->in_container = !procfs_sees_kernel(root) && access(procfs_path(root, "/proc/1").text, F_OK) == 0;
    owners->notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    owners->nodes_watched = true;
    for (int i = 0; i < chips->device_count; i++)
        if (!watch_node(owners, chips->devices[i].node))
            owners->nodes_watched = false;
}

static void set_owner(Owners *owners, int index, int pid, Holder holder) {
    Device *device = &owners->chips->devices[index];
    // What the first search finds was there before, and so is no change.
    if (device->pid != pid && owners->scan != SCAN_PENDING)
        owners->changes++;
    device->pid = pid;
    owners->holders[index] = holder;
}

static bool leads_to(const Owners *owners, Holder holder, const char *node) {
    char target[64];
    return procfs_link(owners->root, holder, target, sizeof target) && text_equal(target, node);
}

static Path driver_file(const Owners *owners, const Device *device, const char *file) {
    return procfs_path(owners->root, "/sys/class/accel/%s/%s", basename(device->node), file);
}

// On v4 and older, the driver tells any user whether a device is owned, and by whom.
static void ask_driver(Owners *owners, int index) {
    Device *device = &owners->chips->devices[index];
    if (!text_starts(device->node, "/dev/accel"))
        return;
    char owned[16], owner[16];
    if (!file_read_short(driver_file(owners, device, "is_device_owned").text, owned, sizeof owned))
        return;
    file_read_short(driver_file(owners, device, "device_owner").text, owner, sizeof owner);
    // The driver gives the host's pid, which in a container is another process or none.
    long pid = *owned == '1' && !owners->in_container ? strtol(owner, NULL, 10) : 0;
    if (!owners->holders[index].pid)
        set_owner(owners, index, (int)CLAMP(pid, 0, INT32_MAX), (Holder){0});
    device->unowned = *owned == '0' && !device->pid;
    if (*owned == '1' && !device->pid)
        owners->hidden_owner = true;
}

// Returns whether an owner has let go of its device.
static bool check_known_owners(Owners *owners) {
    bool lost = false;
    owners->hidden_owner = false;
    for (int i = 0; i < owners->chips->device_count; i++) {
        Holder holder = owners->holders[i];
        if (holder.pid && !leads_to(owners, holder, owners->chips->devices[i].node)) {
            set_owner(owners, i, 0, (Holder){0});
            lost = true;
        }
        ask_driver(owners, i);
    }
    return lost;
}

bool owners_all_known(const Owners *owners) {
    for (int i = 0; i < owners->chips->device_count; i++)
        if (!owners->chips->devices[i].pid)
            return false;
    return true;
}

bool owners_all_watched(const Owners *owners) {
    struct pollfd notices = {.fd = owners->notify_fd, .events = POLLIN};
    return owners->nodes_watched && owners_all_known(owners) && poll(&notices, 1, 0) == 0;
}

bool owners_settled(const Owners *owners) {
    if (owners->scan == SCAN_PENDING)
        return false;
    return owners_all_known(owners) || (!owners->searching && !owners->search_wanted);
}

// Empties the watch, and returns whether a node has been opened or closed.
static bool take_notices(const Owners *owners) {
    char events[4096];
    bool any = false;
    while (owners->notify_fd >= 0 && read(owners->notify_fd, events, sizeof events) > 0)
        any = true;
    return any;
}

static bool is_search_due(const Owners *owners, int64_t now_ms) {
    int64_t due_ms = owners->search_wanted ? owners->next_possible_ms : owners->next_routine_ms;
    if (owners->searching || now_ms < due_ms)
        return false;
    return owners->scan == SCAN_PENDING || !owners_all_known(owners);
}

static void begin_search(Owners *owners, int64_t now_ms) {
    owners->incomplete = !procfs_list(procfs_path(owners->root, "/proc").text, &owners->pids, &owners->pid_count);
    owners->searching = true;
    owners->search_wanted = false;
    owners->began_ms = now_ms;
    owners->cost_us = 0;
}

void owners_tick(Owners *owners, bool urgent) {
    if (owners->scan == SCAN_NONE)
        return;
    int64_t now_ms = clock_steady_ms();
    bool changed = take_notices(owners);
    if (changed)
        owners->openings++;
    if (changed || urgent || now_ms >= owners->next_check_ms) {
        if (check_known_owners(owners))
            changed = true;
        owners->next_check_ms = now_ms + LOCAL_READ_MS;
    }
    if (changed || urgent)
        owners->search_wanted = true;
    // After a change, the last search no longer proves that a device without an owner is free.
    if (changed && owners->scan == SCAN_COMPLETE && !owners_all_known(owners))
        owners->scan = SCAN_PARTIAL;
    if (is_search_due(owners, now_ms))
        begin_search(owners, now_ms);
}

// The loaders that a job forks inherit its descriptors, so the owner is the oldest ancestor that has this one.
static Holder oldest_holder(const Owners *owners, Holder holder, const char *node) {
    for (int depth = 0; depth < FORK_DEPTH_LIMIT; depth++) {
        Holder parent = {.pid = procfs_parent(owners->root, holder.pid), .fd = holder.fd};
        if (!parent.pid || !leads_to(owners, parent, node))
            break;
        holder = parent;
    }
    return holder;
}

// If `target` is the node of devices that have no owner yet, it gives them this one. Returns whether it is any's node.
static bool claim_node(Owners *owners, Holder holder, const char *target) {
    if (!text_starts(target, "/dev/"))
        return false;
    bool is_node = false;
    for (int i = 0; i < owners->chips->device_count; i++) {
        Device *device = &owners->chips->devices[i];
        if (!text_equal(target, device->node))
            continue;
        is_node = true;
        if (!device->pid) {
            Holder oldest = oldest_holder(owners, holder, target);
            set_owner(owners, i, oldest.pid, oldest);
            device->unowned = false;
        }
    }
    return is_node;
}

// Looks for device nodes in a folder of descriptors. Returns whether the folder listed any descriptor at all.
static bool search_folder(Owners *owners, Holder holder, const char *path) {
    DIR *folder = opendir(path);
    if (!folder) {
        bool process_has_gone = errno == ENOENT || errno == ESRCH;
        if (!process_has_gone)
            owners->incomplete = true;
        return false;
    }
    bool listed_any = false, has_node = false, has_vfio_device = false;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (*entry->d_name == '.')
            continue;
        listed_any = true;
        char target[64] = "";
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        if (length < 0 && (errno == EACCES || errno == EPERM)) {
            owners->incomplete = true;
            break;
        }
        holder.fd = (int)strtol(entry->d_name, NULL, 10);
        if (claim_node(owners, holder, target))
            has_node = true;
        if (text_equal(target, "anon_inode:[vfio-device]"))
            has_vfio_device = true;
    }
    closedir(folder);
    // Such a descriptor keeps a device after its node has been closed, and does not say which.
    if (has_vfio_device && !has_node)
        owners->incomplete = true;
    return listed_any;
}

static bool may_inspect(const Owners *owners, int pid) {
    if (geteuid() == 0)
        return true;
    struct stat status;
    return stat(procfs_path(owners->root, "/proc/%d", pid).text, &status) == 0 && status.st_uid == geteuid();
}

// All threads share the descriptors, so the first that lists any is enough.
static void search_other_threads(Owners *owners, int pid) {
    int *threads = NULL, count = 0;
    procfs_list(procfs_path(owners->root, "/proc/%d/task", pid).text, &threads, &count);
    for (int i = 0; i < count; i++) {
        if (threads[i] == pid)
            continue;
        Path folder = procfs_path(owners->root, "/proc/%d/task/%d/fd", pid, threads[i]);
        if (search_folder(owners, (Holder){.pid = pid, .thread = threads[i]}, folder.text))
            break;
    }
    free(threads);
}

static void search_process(Owners *owners, int pid) {
    if (search_folder(owners, (Holder){.pid = pid}, procfs_path(owners->root, "/proc/%d/fd", pid).text))
        return;
    // Once the main thread has ended, its folder is empty and belongs to root, and only the other threads show the
    // descriptors. Another user's process would refuse those too.
    if (!owners->incomplete || may_inspect(owners, pid))
        search_other_threads(owners, pid);
}

static bool all_have_nodes(const Chips *chips) {
    for (int i = 0; i < chips->device_count; i++)
        if (!*chips->devices[i].node)
            return false;
    return true;
}

static OwnerScan judge_search(const Owners *owners) {
    if (!procfs_sees_kernel(owners->root))
        return owners->in_container ? SCAN_CONTAINER : SCAN_PARTIAL;
    if (owners->incomplete || owners->hidden_owner || !all_have_nodes(owners->chips))
        return SCAN_PARTIAL;
    return SCAN_COMPLETE;
}

static void end_search(Owners *owners) {
    // A search that ended early has still to learn whether a whole one would have been allowed.
    if (owners->pid_count)
        search_process(owners, owners->pids[0]);
    int64_t now_ms = clock_steady_ms();
    owners->searching = false;
    owners->scan = judge_search(owners);
    owners->checked_ms = owners->began_ms;
    owners->next_routine_ms = now_ms + MAX(owners->cost_us * ROUTINE_REST, LEAST_ROUTINE_REST_MS);
    owners->next_possible_ms = now_ms + (int64_t)((double)owners->cost_us * URGENT_REST);
}

static bool has_more_to_search(const Owners *owners) {
    return owners->pid_count > 0 && !owners_all_known(owners);
}

bool owners_step(Owners *owners) {
    if (!owners->searching)
        return false;
    int64_t began_us = clock_thread_cpu_us();
    // The newest processes come first: the job is usually among them, and finding it ends the search.
    while (has_more_to_search(owners) && clock_thread_cpu_us() - began_us < STEP_US) {
        owners->pid_count--;
        search_process(owners, owners->pids[owners->pid_count]);
    }
    owners->cost_us += clock_thread_cpu_us() - began_us;
    if (!has_more_to_search(owners))
        end_search(owners);
    return owners->searching;
}

void owners_finish_search(Owners *owners) {
    while (owners->searching)
        owners_step(owners);
}

void owners_free(Owners *owners) {
    if (owners->notify_fd >= 0)
        close(owners->notify_fd);
    free(owners->holders);
    free(owners->pids);
}
