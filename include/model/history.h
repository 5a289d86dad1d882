// What the graphs draw, in bounded memory: a ring of 5 s slots, and the whole run in slots that widen as it grows.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A host's own lanes come first, then each device's.
typedef enum { LANE_MEAN_DUTY, LANE_INPUT_WAIT, LANE_CHECKPOINT, LANE_INPUT_READ, LANE_PREFETCH, HOST_LANES } HostLane;
typedef enum { LANE_DUTY, LANE_MXU, LANE_HBM, LANE_BANDWIDTH, DEVICE_LANES } DeviceLane;

static inline int history_device_lane(int device, DeviceLane lane) {
    return HOST_LANES + device * DEVICE_LANES + (int)lane;
}

// A level is a byte: 0 for no reading, else a percentage to half a point, or an amount to about 7%.
typedef uint8_t Level;

typedef struct {
    Level *levels; // rows of `lanes`: the latest, which are only carried over, then the ring, then the whole run
    int level_count;
    int lanes, recent_slots, whole_slots;
    int64_t start_ms, slot, whole_slot_ms;
} History;

Level history_percent_level(double percent);
Level history_amount_level(double amount);
// These give NaN for no reading.
double history_level_percent(Level level);
double history_level_amount(Level level);

// Adds lanes and keeps what is there. `thin` keeps less time, for a large pod.
void history_reserve(History *history, int lanes, bool thin, int64_t now_ms);
// Moves on to `now_ms`, carrying the latest levels along unless that crosses a hole.
void history_advance(History *history, int64_t now_ms, bool hole);
// Notes a lane's level as of now.
void history_put(History *history, int lane, Level level);
// The highest level from `from_ms` up to `to_ms`, so that a short burst never vanishes.
Level history_peak(const History *history, int lane, int64_t from_ms, int64_t to_ms);
void history_copy(History *to, const History *from);
void history_free(History *history);
