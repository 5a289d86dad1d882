// Reads a job's output from a tmux pane by asking tmux what the pane shows. That changes nothing in the pane, and
// leaves its terminal alone.
#pragma once

#include "route.h"

typedef struct Pane Pane;

// Returns NULL unless the route's terminal is a pane of the user's own tmux server.
Pane *pane_open(const char *root, const Route *route);
// Whether to capture a pane whose terminal may have been written up to `written_ms`. `urgent` skips the usual wait.
bool pane_due(const Pane *pane, int64_t written_ms, bool urgent);
// Returns a file in memory with the lines that are new since the last capture, or -1 if there are none. Sets `gap` if
// some lines before them have scrolled out of reach.
int pane_capture(Pane *pane, bool *gap);
// Makes the next capture give all of the pane's lines.
void pane_forget(Pane *pane);
void pane_close(Pane *pane);
