// One file or tmux pane that is followed, on a reader's thread.
#pragma once

#include "log_state.h"
#include "route.h"
#include "writers.h"

typedef struct Pane Pane;

typedef struct {
    Route route;
    bool open;
    int fd;      // -1 between reads, unless the file is held
    Path name;   // its own, as last seen
    Path keeper; // another process's descriptor that can write to it, or empty
    bool keeper_sought;
    Pane *pane;
    bool unread; // its backlog is still to come
    bool shared; // another reader has as good a claim, so it is passed over
    LogWriters writers;
    bool mixed;            // a stranger writes it too, so it is passed over
    bool tainted;          // a stranger has written it at some time, so its backlog is never read again
    bool visited;          // the last that came was passed over as partly a visitor's
    bool rivalled;         // a stranger that is still there has printed steps of its own
    int64_t foreign_bytes; // that were counted at the last verdict, and may lie beyond what it was about
    int64_t failure_ms;    // since when a failure has waited for the job to die, on the steady clock, or 0
    bool finished;         // the job is over, and what comes now is the next one's
    bool emptied;          // by the next one, before the last lines were read
    bool end_in_doubt;     // the job's last lines may be among those that were left out
    Bookmark read;
    // A nameless file with the lines that have not been read yet, where they cannot be had again, or -1.
    int kept_fd;
    bool gap;           // some of a pane's have scrolled out of reach before those
    int64_t written_ms; // when it last changed, on the wall clock
    off_t size;
    off_t reach; // the end of the job's own lines in the backlog
    bool deleted;
} Stream;

// What a reader may still read before it has to skip ahead.
typedef struct {
    int64_t bytes;
    bool skipped;
} ReadBudget;

// On failure errno says why.
bool stream_open(Stream *stream, const LogTarget *target, const Route *route);
// Learns its size and time. Returns whether there may be more to read.
bool stream_poll(Stream *stream, bool urgent);
// Copies a file's unread lines at once, as `> log` empties it within a millisecond of the job's end.
void stream_keep_end(Stream *stream);
// The job whose stream is judged.
typedef struct {
    const LogTarget *target;
    const Pipes *pipes;
    const LogState *state;
    const JobLife *life;
} StreamOwner;
// Once the job is over: leaves out of what a look has found whatever the next job has written, and then takes no more.
void stream_stop_at_successor(Stream *stream, const StreamOwner *owner);
// Who wrote what a look has found. Others count only if they may have told of progress or failure.
WrittenBy stream_judge(Stream *stream, const StreamOwner *owner, bool urgent);
// Feeds what is new, or passes over it where `hearing` is NULL.
void stream_read(Stream *stream, int number, const LogTarget *target, LogState *state, ReadBudget *budget);
// Closes the file until the next look, unless its writer has it open anyway. An open file keeps its disk space after it
// is deleted, and keeps its mount busy. `checks` asks whether that writer is still there.
void stream_release_file(Stream *stream, const LogTarget *target, bool checks);
void stream_close(Stream *stream);

// pane.c

// NULL unless the terminal is a pane of the user's own tmux server.
Pane *pane_open(const char *root, const Route *route);
// The lines that it has not shown before, as a nameless file, or -1. `gap` says that some have scrolled out of reach.
int pane_capture(Pane *pane, bool *gap);
// Whether it is time to look again.
bool pane_due(const Pane *pane, int64_t written_ms, bool urgent);
// The next capture gives all of its lines.
void pane_forget(Pane *pane);
void pane_close(Pane *pane);
