// Decides which moment is on screen: the present, or one that the keys have gone back to, paused or playing.
#pragma once

#include "replay/player.h"
#include "ui/screen.h"

typedef struct {
    Player player;
    Backlog *backlog; // NULL in a replay
    Scene scene;
    int64_t moved_ms; // when the position last advanced, on the steady clock
    bool seeking;     // the player has yet to reach the position
    bool has_history; // the player reads the history before the backlog
    bool opens_whole; // the graphs start on the span of the whole run
    bool paused_live; // the pause began in the present, so ending it returns there
} Playback;

// Brings the scene up to date with the clock and with `run`, the model of all that has been read or collected so far.
void playback_advance(Playback *playback, const Model *run);
// Carries out a key that pauses, seeks or changes the speed.
void playback_act(Playback *playback, Action action);
// When the scene next changes by itself, on the steady clock.
int64_t playback_due_ms(const Playback *playback);
