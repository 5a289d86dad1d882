// A lane holds the past values of one number, for a graph to draw. Its memory is bounded: the recent past is a ring of
// 5 s slots, and the whole run is kept in a fixed number of slots that widen as it grows.
#pragma once

#include "model/timeline.h"

#include <stdbool.h>
#include <stdint.h>

// Lanes that move through time together. Zeroed memory is empty.
typedef struct {
    uint8_t *cells; // rows with a cell for each lane; lane.c has the layout
    Mean *filling;  // each lane's mean so far in the last slot of the whole run
    int byte_count, lanes, recent_slots, whole_slots;
    bool wide; // a cell is a float, for any number; else a byte, for a percentage to half a point
    int64_t start_ms;
    int64_t slot;          // the number of the current 5 s slot
    int64_t whole_slot_ms; // the width of a slot of the whole run
} LaneSet;

typedef struct {
    const LaneSet *set;
    int index;
} Lane;

// All three are NaN where there was no reading. A reading that was itself NaN or infinite counts as infinite.
typedef struct {
    double low, mean, high;
} LaneRange;

// Adds lanes and keeps what is there. `thin` keeps less time, for a large pod.
void lane_set_grow(LaneSet *set, int lanes, bool thin, int64_t now_ms);
// Moves on to `now_ms`, carrying the latest numbers along unless that crosses a hole.
void lane_set_advance(LaneSet *set, int64_t now_ms, bool hole);
// Notes a lane's number as of now, or NaN for none.
void lane_set_put(LaneSet *set, int lane, double number);
// The lowest, mean and highest value from `from_ms` up to `to_ms`. With all three, a graph can show even a short burst
// or a short stop.
LaneRange lane_range(Lane lane, int64_t from_ms, int64_t to_ms);
void lane_set_copy(LaneSet *to, const LaneSet *from);
void lane_set_free(LaneSet *set);
