// Decides whether a job is alone in writing a file or a pane. No line there says whose it is, so the file's growth is
// compared with the bytes that the kernel has counted for each process. The whole host is searched for writers once,
// and again only when the file has been opened or has grown by more than the job wrote.
#pragma once

#include "writer_list.h"

typedef struct {
    WriterList list;
    bool begun;
    int notify_fd; // reports when the file is opened or closed, or is -1
    bool search_wanted;
    int64_t next_search_ms; // the soonest time for a search of the whole host, on the steady clock
    bool closed_by_other;   // since the last verdict, by what may have been a stranger that wrote and left
    off_t size;             // of the file at the last verdict
    int64_t in_flight;      // bytes that the job had written by then, and that may still have been in a pipe
} LogWriters;

// A later one outweighs an earlier one.
typedef enum {
    WRITTEN_BY_JOB,
    WRITTEN_BY_UNKNOWN,  // there is no verdict yet, so the bytes must wait
    WRITTEN_BY_VISITOR,  // some bytes came from a process that has gone or cannot be seen
    WRITTEN_BY_STRANGER, // another process has written, and can write more
} WrittenBy;

typedef struct {
    WrittenBy written_by;
    // What the job's side and strangers have written, to anything, or -1 where that is not known.
    int64_t own_bytes, foreign_bytes;
} WritersVerdict;

// Says who wrote what has come since the last verdict. With `urgent` a search does not wait for its turn, so the answer
// is never WRITTEN_BY_UNKNOWN.
WritersVerdict writers_judge(LogWriters *writers, const LogFile *file, bool urgent);
// For a job that is over, returns how many bytes the processes that began after it have written, or -1 if one of them
// has exited and taken its count along.
int64_t writers_count_successors(LogWriters *writers, const LogFile *file);
// The offset past which the job's open descriptors have written nothing, or the file's size if that is not known.
off_t writers_own_end(const LogWriters *writers, const LogFile *file);
void writers_close(LogWriters *writers);
