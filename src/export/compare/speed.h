// Whether one run does more work a second than another, by what their jobs log.
#pragma once

#include "../report/report.h"

#define LEAST_SPEED_SHARE 0.03

typedef enum { TREND_NONE, TREND_FASTER, TREND_SLOWER } SpeedTrend;

typedef struct {
    const JobRecord *before, *after; // NULL where the runs have no measure of work in common
    JobFigure unit;
    double ratio; // of the work a second
    SpeedTrend trend;
} SpeedChange;

SpeedChange speed_compare(const Report *before, const Report *after);
// A clause, for runs that have a measure in common.
void speed_say(const SpeedChange *speed, Buf *out);
