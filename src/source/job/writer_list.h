// Finds the processes that can write to one file or pane, and sorts them into those of the job and strangers. The job's
// side is its processes and their descendants, those that started it, and those that pass its output on.
#pragma once

#include "life.h"
#include "route.h"

#define WRITER_LIMIT 48

typedef enum {
    WRITER_OWN,       // a process of the job, or a filter of its output
    WRITER_LAUNCHER,  // an ancestor of the job, whose other children are no part of it
    WRITER_TEE,       // it adds nothing to what it is given
    WRITER_READER,    // it reads the file, and what it writes goes elsewhere
    WRITER_BYSTANDER, // a stranger that has written nothing so far
    WRITER_STRANGER,  // a stranger that has written
    WRITER_SUCCESSOR, // a stranger that began when the job may have been over already
} LogWriterKind;

typedef struct {
    LogWriterKind kind;
    int pid;
    int fd;        // by which it can write to the file or to a pipe on the way there, or -1
    int64_t bytes; // that it had written, to anything, at the last verdict
} LogWriter;

typedef struct {
    LogWriter items[WRITER_LIMIT];
    int count;
    int *searched_pids; // the host's processes at the last search, in rising order
    int searched_count;
} WriterList;

// The file or pane as it is now, and the job that it is read for.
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

static inline bool writer_is_stranger(LogWriterKind kind) {
    return kind == WRITER_BYSTANDER || kind == WRITER_STRANGER || kind == WRITER_SUCCESSOR;
}

// How many bytes it has written, to anything, or -1 if it has gone.
int64_t writer_count_bytes(const LogWriter *writer, const LogFile *file);
// Whether its descriptor still leads to the file, directly or through pipes.
bool writer_can_write(const LogWriter *writer, const LogFile *file);
// Whether a process's descriptor is open on the file itself, and not on a pipe or a terminal.
bool log_file_is_open_at(const LogFile *file, int pid, int fd);

// Adds the job's own processes, and the one at the end of the route.
void writer_list_add_job(WriterList *list, const LogFile *file);
// Adds the job's parent, since a launcher may append a line without keeping the file open.
void writer_list_add_parent(WriterList *list, const LogFile *file);
// Adds a launcher's other children. They inherit its output, so no opening of the file gives them away.
void writer_list_add_siblings(WriterList *list, const LogFile *file);
// Looks at the processes that have begun since the last search, which costs little.
void writer_list_search_new(WriterList *list, const LogFile *file);
// Looks at every descriptor on the host, which is costly.
void writer_list_search_all(WriterList *list, const LogFile *file);
// Asks again whose each stranger is. A rank that was started by hand is known as the job's only once it holds chips.
void writer_list_recheck_strangers(WriterList *list, const LogFile *file);
// For a job that is over, marks the bystanders that began after it as its successors.
void writer_list_mark_successors(WriterList *list, const LogFile *file);
