// The recent past that a worker has sent from its history. It is kept as text until the first sample, and then played
// beside that of the others.
#pragma once

#include "record/codec.h"
#include "sight.h"

// Zeroed memory holds none.
typedef struct {
    Buf lines;
    size_t used_bytes;
    Decoder decoder;
    bool has_next; // the decoder has a sample that is still to be taken
    WorkerSight sight;
} RecentPast;

// Keeps a line of a recording, unless too many have come.
void recent_add(RecentPast *past, const char *line);
// The time of its next sample on this run's clock, or NEVER_MS. `clocks` are those of the worker's live samples.
int64_t recent_next_ms(RecentPast *past, const WorkerClocks *clocks);
// Takes the samples up to this time into `past->sight`.
void recent_play(RecentPast *past, const WorkerClocks *clocks, int64_t at_ms);
void recent_free(RecentPast *past);
