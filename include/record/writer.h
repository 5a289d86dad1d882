// Copies the backlog to a file on a thread of its own, so that a slow or full disk stalls nothing else.
#pragma once

#include "base/error.h"
#include "record/backlog.h"

typedef struct Writer Writer;

// Creates the file, or repairs a recording in order to continue it. Refuses any other file, and one being written.
Writer *writer_open(const char *path, Error *error);
// The time at which a run must start its clock to follow on from what the file holds.
int64_t writer_next_ms(const Writer *writer);
// Starts writing the backlog from an offset at which a stretch opens.
void writer_start(Writer *writer, Backlog *backlog, int64_t offset);
// Tells it that the backlog has grown.
void writer_notify(Writer *writer);
// Whether writes are failing, and why. What they missed is written once they work again, if the backlog still has it.
bool writer_failing(Writer *writer, Error *error);
// Writes the rest, and frees the writer. False if some of it could not be written.
bool writer_close(Writer *writer, Error *error);
