// Gives a wrapped job's output a terminal of its own, so that it can be read. The relay is a small process that
// copies from there to the user's terminal, and keeps the newest part in memory for the log reader. It waits for
// nothing of tputop's, and lives for as long as anything has the job's terminal open.
// The job's input and its controlling terminal stay the user's.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int request_fd; // asks the relay for a flush
    int job_fd;     // the job's terminal, until the job has it
    int copy_fd;    // the file in memory that keeps the output
    bool takes_stdout, takes_stderr;
} Relay;

// With no relay, the job keeps its own descriptors. The functions below accept this value, and do nothing with it.
#define RELAY_NONE ((Relay){.request_fd = -1, .job_fd = -1, .copy_fd = -1})

// Call it before any thread starts, with every signal blocked.
// Gives RELAY_NONE if no output goes to a terminal, or if a new terminal cannot be opened.
Relay relay_start(char **argv);
// In the job's process, puts its terminal in the place of the user's.
void relay_redirect(const Relay *relay);
// In tputop's process, closes the job's terminal once the job has been forked and has its own descriptor of it.
void relay_release_terminal(Relay *relay);
// Moves the relay to a process group. It has to be in the group that has the user's terminal, to hear of a resize and
// to set modes.
void relay_join_group(const Relay *relay, pid_t group);
// Returns when all that the job has written so far is on the screen and in the copy.
void relay_flush(const Relay *relay);
// Closes tputop's descriptors. The relay's process goes on for any child that the job has left behind.
void relay_close(const Relay *relay);
