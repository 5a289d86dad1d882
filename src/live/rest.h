// Decides when the collector may rest, which means sleeping through the ticks in which no source is due. That is what
// keeps an idle dashboard cheap. The samples of those ticks are added afterwards, as copies of the one before.
#pragma once

#include "live/collector.h"

// Whether the run is only a dashboard of the present, at its usual pace and with no view open that asks for more.
bool rest_is_plain_dashboard(const Plan *plan, Wants wants);
// Just after a sample, gives the next tick that must not be slept through, on the run's clock, or 0 for no rest.
int64_t rest_choose_end(Collector *collector, const Sampler *sampler, Wants wants);
// When to wake from a rest that ends at `tick_ms`, if a source must be served at `call_ms`. All are on the steady
// clock.
int64_t rest_wake_time(int64_t call_ms, int64_t tick_ms);
// Turns a sample into that of a tick that was slept through, `step_ms` later.
void rest_repeat_sample(Sample *sample, int64_t step_ms);
// Makes a sample that was repeated ready to be filled again.
void rest_end_repeating(Sample *sample);
