// What the graphs draw, in bounded memory: a ring of 5 s slots, and the whole run in slots that widen as it grows.
#pragma once

#include "model/timeline.h"

#include <stdbool.h>
#include <stdint.h>

// Zeroed memory is empty.
typedef struct {
    uint8_t *cells; // rows of `lanes`: the latest, which are only carried over, then the ring, then the whole run
    Mean *filling;  // for each lane, of the last slot of the whole run
    int byte_count, lanes, recent_slots, whole_slots;
    bool wide; // a cell is a float, for any number; else a byte, for a percentage to half a point
    int64_t start_ms, slot, whole_slot_ms;
} LaneSet;

typedef struct {
    const LaneSet *set;
    int index;
} Lane;

// All NaN where there was no reading. A reading that was itself NaN or infinite counts as infinite.
typedef struct {
    double low, mean, high;
} LaneRange;

// Adds lanes and keeps what is there. `thin` keeps less time, for a large pod.
void lane_set_grow(LaneSet *set, int lanes, bool thin, int64_t now_ms);
// Moves on to `now_ms`, carrying the latest numbers along unless that crosses a hole.
void lane_set_advance(LaneSet *set, int64_t now_ms, bool hole);
// Notes a lane's number as of now, or NaN for none.
void lane_set_put(LaneSet *set, int lane, double number);
// What a lane did from `from_ms` up to `to_ms`, so that neither a short burst nor a short stop need vanish.
LaneRange lane_range(Lane lane, int64_t from_ms, int64_t to_ms);
void lane_set_copy(LaneSet *to, const LaneSet *from);
void lane_set_free(LaneSet *set);
