// What an episode of a finding stands for. An episode is one unbroken time for which a finding held, which is not
// always the time for which the trouble itself went on.
#pragma once

#include "report.h"

// Whether findings with this id tell of one moment, so that how long they were shown means nothing.
bool episode_is_momentary(FindingId id);
// Whether findings with this id count many short stops.
bool episode_counts_stops(FindingId id);
// Whether the episode says that a job's work stopped.
bool episode_is_stop(const Finding *episode);
// The event of that stop, if the work went on after it. Otherwise it gives NULL.
const PastEvent *episode_ended_stop(const Report *report, const Finding *episode);
// How long the trouble itself went on.
double episode_length_s(const Report *report, const Finding *episode);
// The episode that names the workers behind a hang or a slowdown, or NULL.
const Finding *episode_of_stuck_worker(const Report *report, const Finding *episode);
