// One file or tmux pane that is followed, on a reader's thread.
#pragma once

#include "hearing.h"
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
    Writers writers;
    bool mixed;   // a stranger writes it too, so it is passed over
    bool tainted; // a stranger has written it at some time, so its backlog is never read again
    bool visited; // the last that came was passed over as partly a visitor's
    off_t offset;
    char last[32]; // the bytes before the offset, which tell a file that was cut and has grown again
    size_t last_length;
    int64_t written_ms; // when it last changed, on the wall clock
    off_t size;
    off_t reach; // the end of the job's own lines in the backlog
    bool deleted;
} Stream;

// What a reader may still read before it has to skip ahead.
typedef struct {
    int64_t bytes;
    bool skipped;
} Allowance;

// On failure errno says why.
bool stream_open(Stream *stream, const Speaker *speaker, const Route *route);
// Learns its size and time. Returns whether there may be more to read.
bool stream_look(Stream *stream, bool urgent);
// Who wrote what a look has found.
Authors stream_judge(Stream *stream, const Speaker *speaker, const Pipes *pipes, int64_t started_ms, bool urgent);
// Feeds what is new, or passes over it where `hearing` is NULL.
void stream_read(Stream *stream, int number, const Speaker *speaker, Hearing *hearing, Allowance *allowance);
// Closes the file until the next look, unless its writer has it open anyway. An open file keeps its disk space after it
// is deleted, and keeps its mount busy. `checks` asks whether that writer is still there.
void stream_rest(Stream *stream, const Speaker *speaker, bool checks);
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
