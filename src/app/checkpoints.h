// Copies of the model along a run, within a byte budget, from which any moment can be rebuilt quickly.
// One thread offers; any may restore.
#pragma once

#include "model/model.h"

typedef struct Checkpoints Checkpoints;

// When the budget is spent they thin out until they are `widest_ms` apart, and then the oldest go.
Checkpoints *checkpoints_new(size_t budget_bytes, int64_t widest_ms);
// Keeps a copy if one is due.
void checkpoints_offer(Checkpoints *checkpoints, const Model *model);
// Copies the latest one after `after_ms` and up to `at_ms`. False if there is none.
bool checkpoints_restore(Checkpoints *checkpoints, int64_t after_ms, int64_t at_ms, Model *model);
void checkpoints_free(Checkpoints *checkpoints);
