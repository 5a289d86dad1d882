// Compares how high a reading has stood lately with the highest level that it has kept up, to tell when it has fallen.
#pragma once

#include <stdbool.h>

#define LEVEL_MOST_READINGS 60

// Zeroed memory is empty. All calls give the same `block`: the number of readings that a median is taken over.
typedef struct {
    float recent[LEVEL_MOST_READINGS];
    float blocks[3]; // the latest medians, the newest first
    float best;      // the most that three blocks in a row have all reached (at first, two), or 0
    int count;
} Level;

void level_add(Level *level, int block, float reading);
// The median of the last block, once there has been a whole one.
float level_recent(const Level *level, int block);
// Returns the recent median if it is over 15% under the best, and further than noise would take it. Otherwise NaN.
// With `was_fallen` the limits are laxer, so that a level stays fallen until it is nearly back.
float level_fallen(const Level *level, int block, bool was_fallen);
