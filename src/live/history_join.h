// Where one tputop's samples of a host go on from another's. Each has numbered the jobs and their changes by itself.
#pragma once

#include "model/sample.h"

typedef struct {
    int live, past;
} JobRenumbering;

// Zeroed memory changes nothing.
typedef struct {
    int64_t at_ms; // of the other's last sample
    int change_shift;
    JobRenumbering *renamings;
    int renaming_count;
} HistoryJoin;

void history_join_init(HistoryJoin *join, const Sample *last, const Sample *first);
void history_join_apply(const HistoryJoin *join, Sample *sample);
void history_join_free(HistoryJoin *join);
