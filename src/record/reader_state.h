// The inside of a reader, which reader.c shares with file_sequence.c and repair.c.
#pragma once

#include "landmarks.h"
#include "record/codec.h"
#include "record/file_sequence.h"

struct Reader {
    RecordLines lines;
    Decoder decoded;
    Landmarks landmarks;
    int damage;       // how many damaged stretches have been skipped
    int64_t given_ms; // the time of the latest sample that was handed out
    bool in_damage, at_end;
    bool newer;      // the latest header was of a version that this program cannot read
    bool entering;   // it has sought to a frame that may start with the rest of an earlier stretch, which is no damage
    bool compressed; // the latest sample or header was in a zstd frame

    FileSequence sequence; // zeros for a single input
    SequenceFile part;     // the file that is being read
    Backlog *then_backlog;
    bool skimmed; // every file of the sequence has been skimmed, in order
};

// Goes to a landmark, and forgets what has been read.
void reader_restart(Reader *reader, Landmark landmark);
// The next sample of the current file or backlog, without going on to another.
const Sample *reader_next_here(Reader *reader);
// Whether the very first line is a header. Leaves the reader at the start.
bool reader_starts_with_header(Reader *reader);
// Names the version of the latest header in `error`, and returns false.
bool reader_refuse_newer(const Reader *reader, const char *path, Error *error);

// The rest are in file_sequence.c, and are only for a reader that has a sequence.

const Sample *sequence_next(Reader *reader);
// Enters the file or the backlog that holds a time, and returns the place from which to read.
Landmark sequence_find(Reader *reader, int64_t at_ms);
// Finds the clock spans of all the files.
void sequence_skim(Reader *reader);
void sequence_close(Reader *reader);
