// Measures the room on the file systems that jobs write to, and on that of /tmp. A mount can hang, so each is asked in
// the background, and by one call at a time.
#pragma once

#include "base/background_call.h"
#include "local.h"
#include "mounts.h"

#define DISK_LIMIT 16

// The processes that hold devices, each once.
typedef struct {
    int *pids, count;
} PidList;

typedef struct {
    Mount mount;
    Capacity capacity; // its `pid` is a holder that writes there, or 0
    bool holds_tmp;
    BackgroundCall *call;      // the reading that is under way, or NULL
    int64_t asked_ms, read_ms; // on the steady clock: when the last reading began, and the last that has ended
} Disk;

// Zeroed memory is an empty list.
typedef struct {
    Disk *items;
    int count;
    int turn;               // the place of the holder whose files were looked at last
    int64_t next_search_ms; // when the next one's are, on the steady clock
} Disks;

// Finds the disks and starts their readings, as each is due.
void disks_tick(Disks *disks, const char *root, PidList holders, bool holders_changed);
// Whether a first reading was asked for so lately that a first snapshot may as well wait for it.
bool disks_imminent(const Disks *disks);
// Adds the disks that are in use to the host's capacities.
void disks_fill(Disks *disks, Host *host);
void disks_free(Disks *disks);
