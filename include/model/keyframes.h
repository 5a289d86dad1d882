// Copies of the model along a run, within a byte budget, from which any moment can be rebuilt quickly.
// Only one thread may offer copies, but any thread may restore from them.
#pragma once

#include "model/model.h"

typedef struct Keyframes Keyframes;

// When the budget is spent, the copies thin out until they are `widest_ms` apart. After that the oldest are dropped.
Keyframes *keyframes_new(size_t budget_bytes, int64_t widest_ms);
// Keeps a copy if one is due.
void keyframes_offer(Keyframes *keyframes, const Model *model);
// Overwrites `model` with the latest copy from after `after_ms` and up to `at_ms`. Returns false if there is none.
bool keyframes_restore(Keyframes *keyframes, int64_t after_ms, int64_t at_ms, Model *model);
void keyframes_free(Keyframes *keyframes);
