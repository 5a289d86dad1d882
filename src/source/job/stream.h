// A stream is one file or tmux pane that a reader's thread follows. In each round the reader polls it for new bytes,
// judges who wrote them, and then reads them or skips them. Its backlog is what it held already when it was opened.
#pragma once

#include "claims.h"
#include "log_state.h"
#include "pane.h"
#include "writers.h"

// A file is read in pieces of this size.
#define STREAM_PIECE_BYTES 65536

// Whether another process wrote some of the bytes that were last judged.
typedef enum {
    OTHERS_NONE,
    OTHERS_ONCE,    // only those bytes were skipped
    OTHERS_ONGOING, // it keeps writing, so the stream counts as shared
} OtherWriting;

typedef struct {
    Route route;
    bool open;
    Pane *pane; // NULL for a file
    int fd;     // -1 while the file is closed between two rounds
    Path name;  // the file's own path, as last seen
    // A file in memory with the unread lines that could not be had again, or -1. It holds a capture of a pane, or the
    // end of a file that the next job may empty.
    int saved_fd;

    // What the last poll found.
    int64_t written_ms; // when it last changed, on the wall clock
    off_t size;
    off_t own_end; // the end of the job's own lines in the backlog
    bool deleted;
    bool gap; // some of a pane's lines have scrolled out of reach unread

    bool backlog_unread;
    Bookmark bookmark;

    // The file may stay open while another process has it open for writing.
    Path other_writer;    // such a process's descriptor under /proc, or empty
    bool no_other_writer; // a search has found none

    // Who else reads or writes it.
    LogWriters writers;
    bool claimed_by_other_job; // another reader has as good a claim, so it is skipped
    OtherWriting others;
    bool had_other_writer;    // at any time, so its backlog is never read again
    bool has_rival_run;       // a stranger that is still there has printed steps of its own
    int64_t carried_bytes;    // foreign bytes that the last verdict counted, and that may lie beyond what it judged
    int64_t failure_since_ms; // since when a failure has waited for the job to die, on the steady clock, or 0

    // Once the job is over.
    bool finished;     // whatever comes now is the next job's
    bool emptied;      // the next job emptied the file before the last lines were read
    bool end_in_doubt; // the job's last lines may be among those that were left out
} Stream;

// How much a reader may still read before it has to skip ahead.
typedef struct {
    int64_t bytes;
    bool skipped;
} ReadBudget;

// The job that a stream is judged for.
typedef struct {
    const LogTarget *target;
    const Pipes *pipes;
    const LogState *state;
    const JobLife *life;
} StreamOwner;

// stream.c opens, polls and closes a stream.

// On failure errno says why.
bool stream_open(Stream *stream, const LogTarget *target, const Route *route);
// Updates its size and time, and returns whether there may be more to read. With `urgent` a pane is captured at once.
bool stream_poll(Stream *stream, bool urgent);
// Saves a file's unread lines at once, since `> log` empties it within a millisecond of the job's end.
void stream_save_end(Stream *stream);
void stream_drop_saved(Stream *stream);
// Learns the file's present name, as it may have been renamed or deleted while it was open.
void stream_update_name(Stream *stream);
// The descriptor from which the bytes that the last poll found can be read, or -1.
int stream_read_fd(const Stream *stream);
// Whether the file has been truncated since it was last read, even if it has grown again.
bool stream_was_truncated(const Stream *stream);
// The offset at which the last job that was seen to write the file left off, or 0.
off_t stream_previous_job_end(const Stream *stream, const LogTarget *target, int64_t started_ms);
// Closes the file until the next poll, unless its writer has it open anyway. An open file keeps its disk space after it
// is deleted, and keeps its mount busy. `check_writer` asks whether that writer is still there.
void stream_release_file(Stream *stream, const LogTarget *target, bool check_writer);
void stream_close(Stream *stream);

// stream_judge.c decides whose the new bytes are.

// Says who wrote what the last poll found. Others count only if they may have reported progress or failure.
WrittenBy stream_judge(Stream *stream, const StreamOwner *owner, bool urgent);
// For a job that is over: if the next job has written, cuts its bytes off what the last poll found, and finishes the
// stream.
void stream_stop_at_successor(Stream *stream, const StreamOwner *owner);

// stream_read.c takes the new bytes in.

// Feeds what the last poll found to the log's state, as its stream `number`.
void stream_read(Stream *stream, int number, const LogTarget *target, LogState *state, ReadBudget *budget);
// Moves past what the last poll found without reading it.
void stream_skip(Stream *stream);
