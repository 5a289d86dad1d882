// The inside of a reader, which a repair looks at.
#pragma once

#include "landmarks.h"
#include "record/codec.h"
#include "record/file_sequence.h"

struct Reader {
    RecordLines lines;
    Decoded decoded;
    Landmarks landmarks;
    int damage;
    int64_t given_ms; // the time of the latest sample that was handed out
    bool in_damage, at_end, newer;
    bool entering;   // a frame that may start with the rest of an earlier stretch
    bool compressed; // the latest sample or header was

    FileSequence sequence; // zeros for a single input
    SequenceFile part;
    Backlog *then_backlog;
    bool skimmed; // every part has been, in order
};

void reader_restart(Reader *reader, Landmark landmark);
// The next sample of the input that `lines` has.
const Sample *reader_next_here(Reader *reader);

// shelf.c, for a reader that has one.
const Sample *sequence_next(Reader *reader);
// Enters the part that holds a time.
Landmark sequence_find(Reader *reader, int64_t at_ms);
// Finds the eras of all the parts.
void sequence_skim(Reader *reader);
void sequence_close(Reader *reader);

// Whether the very first line is a header. Rewinds.
bool reader_starts_with_header(Reader *reader);
// Names the version of the latest header in `error`, and gives false.
bool reader_refuse_newer(const Reader *reader, const char *path, Error *error);
