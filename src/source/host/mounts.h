// Finds which file systems a process writes to. Links and tables under /proc tell that, so nothing here can be held up
// by a mount that hangs.
#pragma once

#include "procfs.h"

#define MOUNT_POINT_SIZE (LOCAL_PATH_SIZE / 2)

typedef struct {
    char device[24]; // major:minor
    char point[MOUNT_POINT_SIZE];
} Mount;

// Replaces `mounts` with the file systems that hold the process's working folder and the files that it has open for
// writing. For pid 0 it lists that of /tmp. Returns how many descriptors the process has, as a measure of the cost.
int mounts_written(const char *root, int pid, Mount **mounts, int *count);
