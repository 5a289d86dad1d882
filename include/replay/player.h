// Rebuilds the model as it was at any moment of a recording or of the backlog, a slice of work at a time.
#pragma once

#include "model/keyframes.h"
#include "record/reader.h"

typedef struct {
    Reader *reader;
    Keyframes *keyframes;
    Model *model;
    const Sample *next; // read, but later than the target; or NULL
    int64_t target_ms;
    bool partial; // the model does not reach back to the start of the run
} Player;

// The player takes over the reader.
void player_init(Player *player, Reader *reader, Keyframes *keyframes, const Settings *settings);
// Sets the moment to rebuild, and chooses where to start from. `first_ms` is the earliest that can still be read, and
// `run` is the model of all that has been read or collected so far.
void player_aim(Player *player, int64_t target_ms, int64_t first_ms, const Model *run);
// Adds samples until the model reaches the target or the time is up. Returns whether it has reached the target.
bool player_work(Player *player, int64_t until_steady_ms);
void player_free(Player *player);
