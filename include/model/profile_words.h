// A profile's main figures in words. The text output and the screen both take them from here, so they cannot disagree.
#pragma once

#include "model/profile.h"

typedef enum {
    PROFILE_SPAN,
    PROFILE_DROPPED,
    PROFILE_BUSY,
    PROFILE_WAITING,
    PROFILE_COLLECTIVES,
    PROFILE_STEP,
    PROFILE_TFLOPS,
    PROFILE_PEAK,
    PROFILE_HBM,
    PROFILE_BOUND,
    PROFILE_PADDING,
    PROFILE_FIGURE_COUNT
} ProfileFigure;

typedef struct {
    bool omitted;         // The figure does not apply to this trace, and needs no line.
    ShortText value;      // "--" if it is not known
    char meaning[200];    // follows the value, as in "of busy time"; it may be empty
    const char *withheld; // why the figure is missing, or NULL
} ProfileFigureWords;

ProfileFigureWords profile_figure_words(const Profile *profile, ProfileFigure figure);
// Whether the step time is the median of several steps, and not that of a single one.
bool profile_step_is_median(const Profile *profile);
// Spells a time as profile_time does, or gives "--" if it is not known.
ShortText profile_time_or_dashes(double seconds);
