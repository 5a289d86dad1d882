// The user's terminal and the one that a wrapped job's output goes to, kept alike so that they act as one.
// Programs ask their stdout for its size, curses sets modes through it, and less reads keys from its stderr.
#pragma once

#include <stdbool.h>
#include <sys/ioctl.h>
#include <termios.h>

typedef struct {
    int user_fd;
    int master_fd;            // the relay's end of the job's terminal; it does not block, and is in packet mode
    struct winsize size;      // the user's, as last seen
    struct termios job_modes; // as last seen
    struct termios unsent;    // the bits that the job has changed, and the user's terminal has yet to get
    bool has_unsent;
    bool was_in_foreground; // at any time so far
} TerminalPair;

// Opens a terminal for the job with the size and modes of `user_fd`. False if that is no terminal, or none is free.
bool terminal_pair_open(TerminalPair *pair, int user_fd);
// Opens the job's end of its terminal, never as a controlling one. `flags` are further flags of open(2).
int terminal_pair_open_job_end(const TerminalPair *pair, int flags);
// Whether the job's terminal put a carriage return before each newline when its modes were last taken.
bool terminal_pair_had_crlf(const TerminalPair *pair);
// Whether it does so at this moment.
bool terminal_pair_has_crlf_now(const TerminalPair *pair);
// Reads the modes that the job has just set, and passes them on to the user's terminal as soon as that is allowed.
void terminal_pair_take_modes(TerminalPair *pair);
// Passes on a change of size, and modes that had to wait for the foreground.
void terminal_pair_update(TerminalPair *pair);
// Moves what the user has typed to the job's terminal, if a process waits for it there. Returns whether it did.
bool terminal_pair_pass_keys(const TerminalPair *pair);
