#include "disks.h"

#include "base/mem.h"
#include "base/units.h"

#include <stdlib.h>
#include <sys/statvfs.h>

#define READ_MS (20 * SECOND_MS)
// An older reading is shown as missing.
#define FRESH_MS (READ_MS + 2 * WINDOW_MS)
#define IMMINENT_MS 50
// The time between two searches of a holder's files. It is longer for one that has many open.
#define SEARCH_MS (30 * SECOND_MS)
#define SEARCH_MS_A_DESCRIPTOR 100
// What mounts_written takes in place of a pid, to list the file system of /tmp.
#define TMP_PID 0

// What a background call is given, and fills in.
typedef struct {
    Path path;
    double free_mib, total_mib;
} DiskReading;

// It counts as df does: what is kept for root is neither free nor part of the total.
static void read_room(void *data) {
    DiskReading *reading = data;
    struct statvfs status;
    if (statvfs(reading->path.text, &status) != 0 || status.f_flag & ST_RDONLY)
        return;
    double block_mib = (double)status.f_frsize / MIB;
    double used_mib = ((double)status.f_blocks - (double)status.f_bfree) * block_mib;
    reading->free_mib = (double)status.f_bavail * block_mib;
    reading->total_mib = used_mib + reading->free_mib;
}

static bool is_in_use(const Disk *disk) {
    return disk->capacity.pid || disk->holds_tmp;
}

// Returns NULL when the list is full.
static Disk *find_or_add_disk(Disks *disks, const Mount *mount) {
    for (int i = 0; i < disks->count; i++)
        if (text_equal(disks->items[i].mount.device, mount->device))
            return &disks->items[i];
    return disks->count < DISK_LIMIT ? APPEND(disks->items, disks->count) : NULL;
}

// Adds the disks that a process writes to. It drops none: a checkpoint is open only for a moment, so a disk stays the
// process's for as long as that lives.
static void add_disks_of(Disks *disks, const char *root, int pid, int64_t now_ms) {
    Mount *mounts = NULL;
    int count = 0;
    int64_t descriptors = mounts_written(root, pid, &mounts, &count);
    disks->next_search_ms = now_ms + MAX(SEARCH_MS, descriptors * SEARCH_MS_A_DESCRIPTOR);
    for (int i = 0; i < count; i++) {
        Disk *disk = find_or_add_disk(disks, &mounts[i]);
        if (!disk)
            continue;
        if (!is_in_use(disk)) {
            disk->mount = mounts[i];
            disk->capacity.kind = CAPACITY_DISK;
            TEXT_SET(disk->capacity.name, mounts[i].point);
        }
        if (pid == TMP_PID)
            disk->holds_tmp = true;
        else if (!disk->capacity.pid)
            disk->capacity.pid = pid;
    }
    free(mounts);
}

static bool has_pid(PidList list, int pid) {
    for (int i = 0; i < list.count; i++)
        if (list.pids[i] == pid)
            return true;
    return false;
}

static void follow_holders(Disks *disks, const char *root, PidList holders, int64_t now_ms) {
    for (int i = 0; i < disks->count; i++)
        if (!has_pid(holders, disks->items[i].capacity.pid))
            disks->items[i].capacity.pid = 0;
    for (int i = 0; i < holders.count; i++)
        add_disks_of(disks, root, holders.pids[i], now_ms);
}

static void start_reading(Disk *disk, const char *root, int64_t now_ms) {
    DiskReading reading = {.free_mib = NAN, .total_mib = NAN};
    if (disk->holds_tmp)
        reading.path = procfs_path(root, "/tmp");
    else
        reading.path = procfs_path(root, "/proc/%d/root%s", disk->capacity.pid, disk->mount.point);
    disk->asked_ms = now_ms;
    disk->call = background_call_start(read_room, &reading, sizeof reading);
}

// Takes in the reading that is under way, if it has ended.
static void take_reading(Disk *disk) {
    const DiskReading *reading = background_call_result(disk->call);
    if (!reading)
        return;
    capacity_set(&disk->capacity, reading->free_mib, reading->total_mib);
    disk->read_ms = disk->asked_ms;
    background_call_release(disk->call);
    disk->call = NULL;
}

void disks_tick(Disks *disks, const char *root, PidList holders, bool holders_changed) {
    int64_t now_ms = clock_steady_ms();
    bool is_first = !disks->next_search_ms;
    if (is_first)
        add_disks_of(disks, root, TMP_PID, now_ms);
    if (is_first || holders_changed) {
        follow_holders(disks, root, holders, now_ms);
    } else if (holders.count && now_ms >= disks->next_search_ms) {
        // The holders take turns, so that many jobs cost what one does.
        disks->turn = (disks->turn + 1) % holders.count;
        add_disks_of(disks, root, holders.pids[disks->turn], now_ms);
    }
    for (int i = disks->count - 1; i >= 0; i--) {
        Disk *disk = &disks->items[i];
        take_reading(disk);
        // A disk that hangs is kept even when its job has gone, so that the next job does not start a second call.
        if (disk->call)
            continue;
        if (!is_in_use(disk))
            REMOVE(disks->items, disks->count, i);
        else if (!disk->asked_ms || now_ms - disk->asked_ms >= READ_MS)
            start_reading(disk, root, now_ms);
    }
}

bool disks_imminent(const Disks *disks) {
    for (int i = 0; i < disks->count; i++) {
        const Disk *disk = &disks->items[i];
        bool awaits_first = !disk->read_ms && disk->call && !background_call_result(disk->call);
        if (awaits_first && clock_steady_ms() - disk->asked_ms < IMMINENT_MS)
            return true;
    }
    return false;
}

// Two containers each have a "/". The outputs know a disk by its name, so the fuller of the two stands for both.
static void add_capacity(Host *host, const Capacity *disk) {
    for (int i = 0; i < host->capacity_count; i++) {
        Capacity *namesake = &host->capacities[i];
        if (namesake->kind != CAPACITY_DISK || !text_equal(namesake->name, disk->name))
            continue;
        if (capacity_free_pct(disk) < capacity_free_pct(namesake) || isnan(capacity_free_pct(namesake)))
            *namesake = *disk;
        return;
    }
    *APPEND(host->capacities, host->capacity_count) = *disk;
}

void disks_fill(Disks *disks, Host *host) {
    int64_t now_ms = clock_steady_ms();
    for (int i = 0; i < disks->count; i++) {
        Disk *disk = &disks->items[i];
        take_reading(disk);
        if (now_ms - disk->read_ms > FRESH_MS)
            capacity_set(&disk->capacity, NAN, NAN);
        if (is_in_use(disk))
            add_capacity(host, &disk->capacity);
    }
}

void disks_free(Disks *disks) {
    for (int i = 0; i < disks->count; i++)
        background_call_release(disks->items[i].call);
    free(disks->items);
}
