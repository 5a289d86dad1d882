// What a job can run out of: the host's memory, a cgroup's, and room on a file system.
#pragma once

#include "model/figure.h"

#include <stdint.h>

#define CAPACITY_NAME_SIZE 128
#define TREND_MINUTES 120

typedef enum { CAPACITY_UNKNOWN, CAPACITY_MEMORY, CAPACITY_CGROUP, CAPACITY_DISK, CAPACITY_KIND_COUNT } CapacityKind;
extern const char *const CAPACITY_KINDS[CAPACITY_KIND_COUNT];

// The process whose memory grew most between the last two looks, with its siblings of the same name.
typedef struct {
    int pid, count;
    char name[32];
    Value mib_a_minute;
} GrowingProcess;

// One resource of a host, and how much of it is free.
typedef struct {
    CapacityKind kind;
    char name[CAPACITY_NAME_SIZE]; // the mount point or the cgroup
    int pid;                       // of a process that holds devices and uses this resource, or 0
    Value free_mib, total_mib;
    GrowingProcess grower;
} Capacity;

// The least and the most that was free within a minute; NaN without a reading.
typedef struct {
    float least_mib, most_mib;
} FreeRange;

// How much of a capacity was free in each of the last TREND_MINUTES minutes.
typedef struct {
    CapacityKind kind;
    char name[CAPACITY_NAME_SIZE];
    int64_t minute; // the number of the current minute
    int whole;      // how many whole minutes before it are kept
    FreeRange ranges[TREND_MINUTES + 1];
} CapacityTrend;

// Sets the free and total amounts. What is free is rounded by under 1% of itself and 0.1% of the total, so that it
// seldom changes in a recording.
void capacity_set(Capacity *capacity, double free_mib, double total_mib);
// The share that is free, or NaN without a possible reading.
double capacity_free_pct(const Capacity *capacity);
// The trend among these that belongs to the capacity, or NULL.
CapacityTrend *trend_find(CapacityTrend *trends, int count, const Capacity *capacity);

// The range of the minute `back` minutes ago: 0 is the current one, and `trend->whole` the oldest.
static inline FreeRange trend_range(const CapacityTrend *trend, int back) {
    return trend->ranges[(trend->minute - back) % (TREND_MINUTES + 1)];
}
