// Which moment is on screen: the present, or one that the keys have gone back to, paused or playing.
#pragma once

#include "replay/player.h"
#include "ui/screen.h"

typedef struct {
    Player player;
    Backlog *backlog; // NULL in a replay
    Scene scene;
    int64_t moved_ms; // when the position last advanced, on the steady clock
    bool seeking;     // the player has yet to arrive
    bool has_history; // the player reads the history before the backlog
    bool opens_whole; // the graphs start on the span of the whole run
    bool paused_live; // so going on returns to the present
} Playback;

// Brings the scene up to date with the clock and with `run`.
void playback_advance(Playback *playback, const Model *run);
void playback_act(Playback *playback, Action action);
// When the scene next changes by itself, on the steady clock.
int64_t playback_due_ms(const Playback *playback);
