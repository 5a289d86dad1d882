// Hands the model to the front end once an interval: as a copy to draw or serve, and as the text of a snapshot.
#pragma once

#include "live/plan.h"
#include "live/shared.h"
#include "record/codec.h"

// To start, set `plan` and `shared` and leave the rest zero.
typedef struct {
    const Plan *plan;
    Shared *shared;
    Buf text;
    int64_t due_ms;       // of the next snapshot, on the run's clock
    int64_t snapshots;    // how many have been handed over, for --count
    int64_t published_ms; // when the model was last copied, on the steady clock
    bool model_changed;   // since that copy
    bool dropping;        // the reader had no room for the last snapshot
    Encoder encoder;      // of a stream of samples
    uint32_t slice_key;   // as that stream last told it
} Handover;

// Call it for every sample that the model takes.
void handover_note_changes(Handover *handover, const Model *model);
// Adds a sample to the stream, if the plan has one. The next offer hands it over.
void handover_add_sample(Handover *handover, const Sample *sample, uint32_t slice_key);
// Hands the model over if a snapshot is due at `at_ms`. Samples come `tick_ms` apart.
void handover_offer(Handover *handover, const Model *model, int64_t at_ms, int64_t tick_ms, Wants wants);
void handover_free(Handover *handover);
