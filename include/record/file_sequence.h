// Files that are read as one recording. Their samples are on one clock, and each starts with a full line.
#pragma once

#include "record/reader.h"

typedef struct {
    int fd;
    int64_t first_ms;
    double share_before, share; // of the whole, for showing progress
} SequenceFile;

typedef struct {
    void *self;
    int64_t shift_ms; // from the files' clock to the reader's
    // Opens the last file that starts by `at_ms`, or else the first. With `later`, the first that starts after it.
    bool (*open)(void *self, int64_t at_ms, bool later, SequenceFile *part);
    void (*close)(void *self);
} FileSequence;

// The reader closes the sequence when it is closed. Unless `then_backlog` is NULL, it goes on from the files into that
// backlog, at the earliest sample that the backlog still holds.
Reader *reader_open_sequence(FileSequence sequence, Backlog *then_backlog);
