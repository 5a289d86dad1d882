// Makes a live run's samples of a host continue from the history's. Another tputop took those, and each of the two has
// numbered the jobs and counted their changes by itself.
#pragma once

#include "model/sample.h"

typedef struct {
    int live_id, history_id;
} JobRenumbering;

// A join in zeroed memory changes nothing.
typedef struct {
    int64_t history_end_ms; // the time of the history's last sample
    int change_shift;       // what to add to `Host.job`, which counts the changes of the host's jobs
    JobRenumbering *renumberings;
    int renumbering_count;
} HistoryJoin;

// Matches the jobs of the history's last sample with those of the first live one. `join` must be zeroed.
void history_join_init(HistoryJoin *join, const Sample *history_last, const Sample *live_first);
// Gives a live sample's jobs the ids that they had in the history, and drops the events that the history already has.
void history_join_apply(const HistoryJoin *join, Sample *sample);
// The id that the sources have for a job of the joined samples.
int history_join_live_id(const HistoryJoin *join, int id);
void history_join_free(HistoryJoin *join);
