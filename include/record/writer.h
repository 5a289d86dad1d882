// Copies the backlog to a file on a thread of its own, so that a slow or full disk stalls nothing else.
// Only writer_open and writer_close wait for the disk.
#pragma once

#include "base/error.h"
#include "record/backlog.h"

// As a path, this is standard output.
#define WRITER_STANDARD_OUTPUT "-"

typedef struct Writer Writer;

// `tell` is given a sentence on each repair, failure and loss. Any thread may call it, until writer_close returns.
typedef struct {
    void (*tell)(void *context, const char *news);
    void *context;
} WriterListener;

// Creates the file, or repairs a recording in order to continue it. Refuses any other file, and one being written.
Writer *writer_open(const char *path, WriterListener listener, Error *error);
// Creates a file once it is started, with a number in the name if that is taken.
Writer *writer_new(const char *path, WriterListener listener);
// The time at which a run must start its clock to follow on from what the file holds.
int64_t writer_next_ms(const Writer *writer);
// Starts writing the backlog from an offset at which a stretch opens.
void writer_start(Writer *writer, Backlog *backlog, int64_t offset);
// Tells it that the backlog has grown. `is_urgent` says that the machine may be about to stop.
void writer_notify(Writer *writer, bool is_urgent);

typedef enum {
    WRITER_WORKING,
    WRITER_FAILING, // what it misses is written once it works again, if the backlog still has that
    WRITER_UNREAD,  // the same, for a pipe whose reader has gone
    WRITER_ENDED,   // it has finished, or could not create its file
} WriterState;
WriterState writer_state(Writer *writer);

// Asks the writer to write the rest and end. With `announce`, the listener is told when the file is saved.
void writer_finish(Writer *writer, bool announce);
typedef enum {
    WRITER_COMPLETE,
    WRITER_INCOMPLETE,
    WRITER_STUCK, // incomplete, and its thread may yet read the backlog, which must therefore never be freed
} WriterEnd;
// Finishes, waits for that until a time on the steady clock, and gives up the writer.
WriterEnd writer_close(Writer *writer, int64_t until_ms);

// Whether some writer has this file open.
bool writer_is_recording(int fd);
