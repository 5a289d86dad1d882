// What a file needs so that a run can be added to it. A repair cuts only bytes from which no sample can be read.
#pragma once

#include "record/codec.h"

typedef struct {
    bool compressed;
    bool frame_open;         // it ends inside a zstd frame
    int64_t size, cut_bytes; // the size is that before the cut
    Buf ending;              // to write first: what closes a torn line or frame, or the header of an empty file
    Stamp last;              // of its last sample, or zeros
} Repair;

// Works out the repair, and changes nothing. `compressed` is the form to give a file that holds nothing. Returns false
// for a file that must be left alone.
bool repair_plan(Repair *repair, int fd, const char *path, bool compressed, Error *error);
// Appends the bytes that every recording starts with, in either form.
void repair_header(bool compressed, Buf *out);
