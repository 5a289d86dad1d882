// What the readers of this machine's /proc and /sys have in common: procfs.h, and the pace at which they read.
// None of them opens a device node, as that can lock a job out.
#pragma once

#include "../shared/polling.h"
#include "procfs.h"

// The usual time between two readings. It is a little less than a window, so that a tick that comes early counts.
#define LOCAL_READ_MS (WINDOW_MS - SECOND_MS / 2)
// A rate takes two readings, so the second follows the first this soon.
#define LOCAL_REREAD_MS (SECOND_MS / 2)
