// Which ops and categories gained or lost time between two traces, and whether the later one is faster.
#pragma once

#include "../shared/trend.h"
#include "model/profile.h"

// Steps of one program differ by about a percent, and the idle time of a short trace by more. Changes within these
// shares, of the step itself and of the step with the time between, count as none.
#define STEP_NOISE 0.02
#define WALL_NOISE 0.05

typedef struct {
    double seconds, time_pct;
} ShareAmount;

// One op or category in both traces. It has zeros for a trace that lacks it.
typedef struct {
    const char *name, *source;
    ShareAmount before, after;
} ShareChange;

// The largest change comes first.
typedef struct {
    ShareChange *items;
    int count;
} ShareChanges;

typedef struct {
    const Profile *before, *after;
    bool by_step; // Traces differ in length, so times are those of one step wherever both have steps.
    ShareChanges categories, ops;
    SpeedTrend trend;
    Notes notes;
} ProfileComparison;

// The result points into both profiles.
ProfileComparison profile_comparison_make(const Profile *before, const Profile *after);
void profile_comparison_free(ProfileComparison *comparison);

static inline double share_gain_s(const ShareChange *change) {
    return change->after.seconds - change->before.seconds;
}
