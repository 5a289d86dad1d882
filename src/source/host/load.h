// Reads the whole host's use of CPU and memory, and its disk and network traffic.
#pragma once

#include "local.h"

// The kernel's running totals, in clock ticks.
typedef struct {
    double busy, io_wait, all;
} CpuTicks;

// The kernel's running totals, in bytes.
typedef struct {
    double disk_read, disk_written, received, sent;
} TrafficTotals;

// Zeroed memory is one that has read nothing.
typedef struct {
    Value signals[SIGNAL_COUNT];
    double oom_kills; // how many processes the kernel has killed for want of memory, or NaN
    CpuTicks ticks;
    TrafficTotals traffic;
    int64_t cpu_ms; // when the CPU was last read, on the steady clock
    int64_t io_ms;  // the same for memory and traffic
    bool has_rates; // It has read twice.
} LoadReader;

// Reads what is due. `details` are Want bits: traffic is read more often while a hook waits on it.
void load_tick(LoadReader *load, const char *root, unsigned details);
