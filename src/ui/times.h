// Times that hold still. Nothing ticks by the second while figures are fresh, so a frame with no news can be skipped.
#pragma once

#include "view.h"

// A duration in seconds for the first minute, and in whole minutes after it.
ShortText times_elapsed(double seconds);
// How long ago a reading was, between two words. It is "" for a recent reading, and for none.
ShortText times_notable_age(const Model *model, int64_t at_ms, const char *before, const char *after);
// Says what the totals cover: "this session", unless a recording or the history fills them.
const char *times_of_totals(const Scene *scene);
// Turns a time that ends in "14:02:11" into one that ends in "14:02".
ShortText times_without_seconds(ShortText time);
