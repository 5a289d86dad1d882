// What the relay's process does: it copies the job's output to the user's terminal, and to the log reader's copy.
#pragma once

#include "terminal_pair.h"

typedef struct {
    TerminalPair terminals;
    int copy_fd;
    int request_fd; // a byte from tputop asks for a flush, and a byte answers it
} RelayEnds;

// Returns when nothing has the job's terminal open, or the user's has hung up. Every signal must be blocked.
void relay_loop(RelayEnds *ends);
