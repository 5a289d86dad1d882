// The simulator's samples on a pinned clock, so that what is made from them is the same on every run.
#pragma once

#include "source/sampler.h"
#include "story.h"

typedef struct {
    SourceOptions options;
    Sampler *sampler;
    Sample sample;
    int64_t at_ms;
} Simulated;

Simulated *simulated_begin(const char *scenario);
// The history at 5 s a sample, and then a sample a second. `details` are Want bits.
const Sample *simulated_next(Simulated *simulated, unsigned details);
// A model of the history and of this many seconds after it, with every view's figures in those.
Model *simulated_model(const char *scenario, int seconds);
void simulated_end(Simulated *simulated);

// A model as a screen of text, after these keys.
void simulated_screen(const Model *model, int width, int height, bool ascii, const char *keys, Buf *out);
