// Whether one run does more work a second than another, by what their jobs log.
#pragma once

#include "../report/report.h"
#include "../shared/trend.h"

// A speed that changes by a smaller share counts as the same.
#define LEAST_SPEED_SHARE 0.03

typedef struct {
    const JobRecord *before, *after; // NULL if the runs have no measure of work in common
    JobFigure measure;               // the figure by which they are compared
    double ratio;                    // the work a second after, over that before
    SpeedTrend trend;
} SpeedChange;

SpeedChange speed_compare(const Report *before, const Report *after);
// Whether the runs have a measure of work in common.
bool speed_is_known(const SpeedChange *speed);
// Writes the change as a clause of a sentence. The speed must be known.
void speed_say(const SpeedChange *speed, Buf *out);
// Gives "faster" or "slower".
const char *speed_trend_word(SpeedTrend trend);
