// Whether a job is alone in writing a file or a pane, as no line there says whose it is. Its own are its processes and
// their descendants, those that started it, and those that pass its output on. Any other that writes is a stranger.
#pragma once

#include "life.h"

#define WRITER_LIMIT 48

typedef enum {
    WRITER_OWN,
    WRITER_LAUNCHER,  // an ancestor, whose other children are no part of the job
    WRITER_TEE,       // tee, which adds nothing to what it is given
    WRITER_READER,    // it reads the file, and what else it writes goes elsewhere
    WRITER_BYSTANDER, // a stranger that has written nothing so far
    WRITER_STRANGER,
    WRITER_SUCCESSOR, // it began when the job may have been over already
} LogWriterKind;

typedef struct {
    LogWriterKind kind;
    int pid;
    int fd;          // by which it can write to the file or to a pipe on the way there, or -1
    int64_t written; // to anything, up to the last verdict
} LogWriter;

typedef struct {
    LogWriter items[WRITER_LIMIT];
    int count;
    bool begun;
    int notify_fd;                 // tells when the file is opened, or is -1
    int *searched, searched_count; // the processes at the last search, in rising order
    bool search_wanted;
    bool closed;       // since the last verdict, by what may have been a stranger that wrote and left
    int64_t search_ms; // the soonest next, on the steady clock
    off_t size;        // at the last verdict
    int64_t credit;    // bytes that the job had written by then, and that may still have been on their way
} LogWriters;

// The file or pane as it is now.
typedef struct {
    const LogTarget *target;
    const Route *route;
    const Pipes *pipes;
    const char *name; // as the links under /proc give it
    int fd;           // -1 for a terminal
    off_t size;
    int64_t started_ms; // the job's start on the wall clock, or 0
    const JobLife *life;
} LogFile;

typedef enum {
    WRITTEN_BY_JOB,
    WRITTEN_BY_UNKNOWN,  // as yet, since a search has to wait its turn
    WRITTEN_BY_VISITOR,  // some came from a process that has gone or cannot be seen
    WRITTEN_BY_STRANGER, // one has written, and can write more
} WrittenBy;

typedef struct {
    WrittenBy written_by;
    // What the job's side and strangers have written, to anything, or -1 where that is not known.
    int64_t own_bytes, foreign_bytes;
} WritersVerdict;

// Once the job is over: how many bytes those that began after it have written, or -1 if one has left with its count.
int64_t writers_count_successors(LogWriters *writers, const LogFile *written);
// Who wrote what has come since the last verdict. `urgent` always gives one.
WritersVerdict writers_judge(LogWriters *writers, const LogFile *written, bool urgent);
// The offset past which the job's open descriptors have written nothing, or the size where that is not known.
off_t writers_reach(const LogWriters *writers, const LogFile *written);
void writers_close(LogWriters *writers);
