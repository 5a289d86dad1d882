#include "model/level.h"

#include "base/median.h"

#include <math.h>
#include <string.h>

// A fall must be six standard errors deep. A median's standard error is 1.86 times the median deviation, over the root
// of the count.
#define LEAST_DEVIATIONS (6 * 1.86)
// It must also be this share of the best level.
#define LEAST_SHARE 0.15
// A level that has fallen counts as fallen until it is within this share of both limits.
#define FALLEN_STRICTNESS (2.0 / 3)

float level_recent(const Level *level, int block) {
    float readings[LEVEL_MOST_READINGS];
    memcpy(readings, level->recent, sizeof readings);
    return median_of(readings, block);
}

void level_add(Level *level, int block, float reading) {
    level->recent[level->count % block] = reading;
    level->count++;
    bool block_is_complete = level->count % block == 0;
    if (!block_is_complete)
        return;
    float *medians = level->blocks;
    medians[2] = medians[1];
    medians[1] = medians[0];
    medians[0] = level_recent(level, block);
    float least_of_two = fminf(medians[0], medians[1]);
    if (level->count <= 2 * block)
        level->best = least_of_two;
    else
        level->best = fmaxf(level->best, fminf(least_of_two, medians[2]));
}

static bool is_mostly_under(const Level *level, int block, double limit) {
    int under = 0;
    for (int i = 0; i < block; i++)
        if (level->recent[i] < limit)
            under++;
    return under > block / 2;
}

static float median_deviation(const Level *level, int block, float median) {
    float deviations[LEVEL_MOST_READINGS];
    for (int i = 0; i < block; i++)
        deviations[i] = fabsf(level->recent[i] - median);
    return median_of(deviations, block);
}

float level_fallen(const Level *level, int block, bool was_fallen) {
    double strictness = was_fallen ? FALLEN_STRICTNESS : 1;
    if (!is_mostly_under(level, block, level->best * (1 - LEAST_SHARE * strictness)))
        return NAN;
    float median = level_recent(level, block);
    double noise = strictness * LEAST_DEVIATIONS * median_deviation(level, block, median) / sqrt(block);
    return level->best - median > noise ? median : NAN;
}
