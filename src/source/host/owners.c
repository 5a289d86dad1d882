// Finds who holds each device. Searching /proc is the costliest thing that a monitor does, so a known owner is
// only checked, and a search runs on a sign of change or else as seldom as its own cost asks.
#include "local.h"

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

#define SLICE_US 4000
// Milliseconds of rest for each microsecond that a search took: 0.02% of a core by routine, and 2% at most.
#define ROUTINE_REST 5
#define URGENT_REST 0.05

void owners_init(Owners *owners, const char *root, Chips *chips) {
    *owners =
        (Owners){.root = root, .chips = chips, .scan = chips->device_count ? SCAN_PENDING : SCAN_NONE, .notify_fd = -1};
    owners->holders = mem_alloc((size_t)chips->device_count * sizeof(Holder));
    if (!chips->device_count)
        return;
    // With hidepid, process 1 is hidden too.
    owners->in_container = !procfs_sees_kernel(root) && access(procfs_path(root, "/proc/1").text, F_OK) == 0;
    // A watch tells when a node is opened or closed, and does not itself open it.
    owners->notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    owners->nodes_watched = true;
    for (int i = 0; i < chips->device_count; i++)
        owners->nodes_watched &=
            *chips->devices[i].node &&
            inotify_add_watch(owners->notify_fd, procfs_path(root, "%s", chips->devices[i].node).text,
                              IN_OPEN | IN_CLOSE) >= 0;
}

static void set_owner(Owners *owners, int index, int pid, Holder holder) {
    Device *device = &owners->chips->devices[index];
    // What the first search finds was there before.
    owners->changes += device->pid != pid && owners->scan != SCAN_PENDING;
    device->pid = pid;
    owners->holders[index] = holder;
}

static bool holds(const Owners *owners, Holder holder, const char *node) {
    char target[64];
    return procfs_link(owners->root, holder, target, sizeof target) && text_equal(target, node);
}

// On v4 and older the driver tells any user.
static void ask_driver(Owners *owners, int index) {
    Device *device = &owners->chips->devices[index];
    char owned[16], owner[16];
    if (!text_starts(device->node, "/dev/accel") ||
        !file_read_short(
            procfs_path(owners->root, "/sys/class/accel%s/is_device_owned", strrchr(device->node, '/')).text, owned,
            sizeof owned))
        return;
    file_read_short(procfs_path(owners->root, "/sys/class/accel%s/device_owner", strrchr(device->node, '/')).text,
                    owner, sizeof owner);
    // Its pid is the host's, which in a container is another process or none.
    long pid = *owned == '1' && !owners->in_container ? strtol(owner, NULL, 10) : 0;
    if (!owners->holders[index].pid)
        set_owner(owners, index, (int)CLAMP(pid, 0, INT32_MAX), (Holder){0});
    device->unowned = *owned == '0' && !device->pid;
    owners->hidden_owner |= *owned == '1' && !device->pid;
}

// Returns whether an owner has gone.
static bool verify(Owners *owners) {
    bool lost = false;
    owners->hidden_owner = false;
    for (int i = 0; i < owners->chips->device_count; i++) {
        const Device *device = &owners->chips->devices[i];
        if (owners->holders[i].pid && !holds(owners, owners->holders[i], device->node)) {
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
    return owners->nodes_watched && owners_all_known(owners) &&
           poll(&(struct pollfd){owners->notify_fd, POLLIN, 0}, 1, 0) == 0;
}

bool owners_settled(const Owners *owners) {
    return owners->scan != SCAN_PENDING && (owners_all_known(owners) || !(owners->searching || owners->search_wanted));
}

static bool was_notified(const Owners *owners) {
    char events[4096];
    bool any = false;
    while (owners->notify_fd >= 0 && read(owners->notify_fd, events, sizeof events) > 0)
        any = true;
    return any;
}

void owners_tick(Owners *owners, bool urgent) {
    if (owners->scan == SCAN_NONE)
        return;
    int64_t now_ms = clock_steady_ms();
    bool changed = was_notified(owners);
    owners->openings += changed;
    if (changed || urgent || now_ms >= owners->verify_ms) {
        changed |= verify(owners);
        owners->verify_ms = now_ms + LOCAL_READ_MS;
    }
    owners->search_wanted |= changed || urgent;
    // Until it has searched again, the last search proves nothing.
    if (changed && owners->scan == SCAN_COMPLETE && !owners_all_known(owners))
        owners->scan = SCAN_PARTIAL;
    bool due = now_ms >= (owners->search_wanted ? owners->soonest_ms : owners->search_ms);
    if (owners->searching || !due || (owners_all_known(owners) && owners->scan != SCAN_PENDING))
        return;
    owners->denied = !procfs_list(procfs_path(owners->root, "/proc").text, &owners->pids, &owners->pid_count);
    owners->searching = true;
    owners->search_wanted = false;
    owners->began_ms = now_ms;
    owners->cost_us = 0;
}

// Loaders that a job forks inherit its descriptors. The owner is the first of the line.
static Holder first_holder(const Owners *owners, Holder holder, const char *node) {
    ProcessStat stat;
    for (int depth = 0; depth < 16 && procfs_stat(owners->root, holder.pid, &stat) &&
                        holds(owners, (Holder){stat.parent, 0, holder.fd}, node);
         depth++)
        holder = (Holder){stat.parent, 0, holder.fd};
    return holder;
}

// Returns whether the descriptor is one of a device's node.
static bool claim_node(Owners *owners, Holder holder, const char *target) {
    bool any = false;
    for (int i = 0; text_starts(target, "/dev/") && i < owners->chips->device_count; i++) {
        Device *device = &owners->chips->devices[i];
        if (!text_equal(target, device->node))
            continue;
        any = true;
        if (!device->pid) {
            Holder first = first_holder(owners, holder, target);
            set_owner(owners, i, first.pid, first);
            device->unowned = false;
        }
    }
    return any;
}

// Returns whether the folder listed any descriptor.
static bool search_folder(Owners *owners, Holder holder, const char *path) {
    DIR *folder = opendir(path);
    if (!folder) {
        owners->denied |= errno != ENOENT && errno != ESRCH;
        return false;
    }
    bool any = false, has_node = false, has_device = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[64] = "";
        if (*entry->d_name == '.')
            continue;
        any = true;
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 &&
            (errno == EACCES || errno == EPERM)) {
            owners->denied = true;
            break;
        }
        holder.fd = (int)strtol(entry->d_name, NULL, 10);
        has_node |= claim_node(owners, holder, target);
        has_device |= text_equal(target, "anon_inode:[vfio-device]");
    }
    closedir(folder);
    // Such a descriptor keeps a device after its node has been closed, and does not say which.
    owners->denied |= has_device && !has_node;
    return any;
}

static void search_process(Owners *owners, int pid) {
    if (search_folder(owners, (Holder){.pid = pid}, procfs_path(owners->root, "/proc/%d/fd", pid).text))
        return;
    // Once the main thread has ended, its folder is empty and root's. Other users' processes need no second look.
    struct stat status;
    if (owners->denied && geteuid() &&
        (stat(procfs_path(owners->root, "/proc/%d", pid).text, &status) != 0 || status.st_uid != geteuid()))
        return;
    int *threads = NULL, count = 0;
    procfs_list(procfs_path(owners->root, "/proc/%d/task", pid).text, &threads, &count);
    for (int i = 0; i < count; i++)
        if (threads[i] != pid && search_folder(owners, (Holder){pid, threads[i], 0},
                                               procfs_path(owners->root, "/proc/%d/task/%d/fd", pid, threads[i]).text))
            break;
    free(threads);
}

static OwnerScan judge_search(const Owners *owners) {
    if (!procfs_sees_kernel(owners->root))
        return owners->in_container ? SCAN_CONTAINER : SCAN_PARTIAL;
    bool nodes_known = true;
    for (int i = 0; i < owners->chips->device_count; i++)
        nodes_known &= *owners->chips->devices[i].node != '\0';
    return owners->denied || owners->hidden_owner || !nodes_known ? SCAN_PARTIAL : SCAN_COMPLETE;
}

bool owners_step(Owners *owners) {
    if (!owners->searching)
        return false;
    int64_t began_us = clock_thread_cpu_us();
    // The newest processes first: the job is usually among them, and finding it ends the search.
    while (owners->pid_count && !owners_all_known(owners) && clock_thread_cpu_us() - began_us < SLICE_US)
        search_process(owners, owners->pids[--owners->pid_count]);
    owners->cost_us += clock_thread_cpu_us() - began_us;
    if (owners->pid_count && !owners_all_known(owners))
        return true;
    // A search that ended early has still to learn whether a whole one would have been allowed.
    if (owners->pid_count)
        search_process(owners, owners->pids[0]);
    int64_t now_ms = clock_steady_ms();
    owners->searching = false;
    owners->scan = judge_search(owners);
    owners->checked_ms = owners->began_ms;
    owners->search_ms = now_ms + MAX(owners->cost_us * ROUTINE_REST, 2 * SECOND_MS);
    owners->soonest_ms = now_ms + (int64_t)((double)owners->cost_us * URGENT_REST);
    return false;
}

void owners_free(Owners *owners) {
    if (owners->notify_fd >= 0)
        close(owners->notify_fd);
    free(owners->holders);
    free(owners->pids);
}
