// Room on the file systems that jobs write to. A mount can hang, so each is asked on an errand, one at a time.
#include "resources.h"

#include "base/mem.h"
#include "base/units.h"

#include <stdlib.h>
#include <sys/statvfs.h>

#define LOOK_MS (20 * SECOND_MS)
#define FRESH_MS (LOOK_MS + 2 * WINDOW_MS)
#define IMMINENT_MS 50
#define SEARCH_MS (30 * SECOND_MS)
#define SEARCH_MS_A_DESCRIPTOR 100

typedef struct {
    Path path;
    double free_mib, total_mib;
} DiskReading;

// As df counts: what is kept for root is neither free nor part of the total.
static void look_at(void *data) {
    DiskReading *look = data;
    struct statvfs status;
    if (statvfs(look->path.text, &status) != 0 || status.f_flag & ST_RDONLY)
        return;
    double block_mib = (double)status.f_frsize / MIB;
    look->free_mib = (double)status.f_bavail * block_mib;
    look->total_mib = ((double)status.f_blocks - (double)status.f_bfree) * block_mib + look->free_mib;
}

static bool in_use(const Disk *disk) {
    return disk->capacity.pid || disk->holds_tmp;
}

static Disk *disk_of(Disks *disks, const Mount *mount) {
    for (int i = 0; i < disks->count; i++)
        if (text_equal(disks->items[i].mount.device, mount->device))
            return &disks->items[i];
    return disks->count < DISK_LIMIT ? APPEND(disks->items, disks->count) : NULL;
}

// A checkpoint is open only for a moment, so a disk stays a process's for as long as that lives.
static void search(Disks *disks, const char *root, int pid, int64_t now_ms) {
    Mount *mounts = NULL;
    int count = 0, descriptors = mounts_written(root, pid, &mounts, &count);
    disks->search_ms = now_ms + MAX(SEARCH_MS, (int64_t)descriptors * SEARCH_MS_A_DESCRIPTOR);
    for (int i = 0; i < count; i++) {
        Disk *disk = disk_of(disks, &mounts[i]);
        if (!disk)
            continue;
        if (!in_use(disk)) {
            disk->mount = mounts[i];
            disk->capacity.kind = CAPACITY_DISK;
            TEXT_SET(disk->capacity.name, mounts[i].point);
        }
        disk->holds_tmp |= !pid;
        disk->capacity.pid = disk->capacity.pid ? disk->capacity.pid : pid;
    }
    free(mounts);
}

static void follow(Disks *disks, const char *root, PidList holders, int64_t now_ms) {
    if (!disks->search_ms)
        search(disks, root, 0, now_ms);
    for (int i = 0; i < disks->count; i++) {
        bool lives = false;
        for (int k = 0; k < holders.count; k++)
            lives |= holders.pids[k] == disks->items[i].capacity.pid;
        disks->items[i].capacity.pid *= lives;
    }
    for (int i = 0; i < holders.count; i++)
        search(disks, root, holders.pids[i], now_ms);
}

static void take_answer(Disk *disk) {
    const DiskReading *look = background_call_result(disk->call);
    if (!look)
        return;
    capacity_set(&disk->capacity, look->free_mib, look->total_mib);
    disk->read_ms = disk->asked_ms;
    background_call_release(disk->call);
    disk->call = NULL;
}

static void ask(Disk *disk, const char *root, int64_t now_ms) {
    DiskReading look = {disk->holds_tmp ? procfs_path(root, "/tmp")
                                        : procfs_path(root, "/proc/%d/root%s", disk->capacity.pid, disk->mount.point),
                        NAN, NAN};
    disk->asked_ms = now_ms;
    disk->call = background_call_start(look_at, &look, sizeof look);
}

void disks_tick(Disks *disks, const char *root, PidList holders, bool holders_changed) {
    int64_t now_ms = clock_steady_ms();
    if (holders_changed || !disks->search_ms) {
        follow(disks, root, holders, now_ms);
    } else if (holders.count && now_ms >= disks->search_ms) {
        // In turn, so that many jobs cost what one does.
        disks->turn = (disks->turn + 1) % holders.count;
        search(disks, root, holders.pids[disks->turn], now_ms);
    }
    for (int i = disks->count - 1; i >= 0; i--) {
        Disk *disk = &disks->items[i];
        take_answer(disk);
        // One that hangs is kept when its job has gone, so that the next job does not start a second errand.
        if (!disk->call && !in_use(disk))
            REMOVE(disks->items, disks->count, i);
        else if (!disk->call && (!disk->asked_ms || now_ms - disk->asked_ms >= LOOK_MS))
            ask(disk, root, now_ms);
    }
}

bool disks_imminent(const Disks *disks) {
    for (int i = 0; i < disks->count; i++) {
        const Disk *disk = &disks->items[i];
        if (!disk->read_ms && disk->call && !background_call_result(disk->call) &&
            clock_steady_ms() - disk->asked_ms < IMMINENT_MS)
            return true;
    }
    return false;
}

// Two containers each have a "/". Outputs know a disk by its name, so the fuller stands for both.
static void add_disk(Host *host, const Capacity *disk) {
    for (Capacity *other = host->capacities; other && other < host->capacities + host->capacity_count; other++)
        if (other->kind == CAPACITY_DISK && text_equal(other->name, disk->name)) {
            if (capacity_free_pct(disk) < capacity_free_pct(other) || isnan(capacity_free_pct(other)))
                *other = *disk;
            return;
        }
    *APPEND(host->capacities, host->capacity_count) = *disk;
}

void disks_fill(Disks *disks, Host *host) {
    int64_t now_ms = clock_steady_ms();
    for (int i = 0; i < disks->count; i++) {
        Disk *disk = &disks->items[i];
        take_answer(disk);
        if (now_ms - disk->read_ms > FRESH_MS)
            capacity_set(&disk->capacity, NAN, NAN);
        if (in_use(disk))
            add_disk(host, &disk->capacity);
    }
}

void disks_free(Disks *disks) {
    for (int i = 0; i < disks->count; i++)
        background_call_release(disks->items[i].call);
    free(disks->items);
}
