// Writes samples to a temporary file as a recording, in bounded memory.
#pragma once

#include "record/codec.h"

typedef struct {
    int fd;
    Error *error;
    Encoder encoder;
    Buf unwritten;
    bool failed; // `error` says why, and nothing more is written
} ScratchRecording;

// The descriptor stays the caller's.
ScratchRecording scratch_recording_begin(int fd, Error *error);
// Samples must come in order of time.
void scratch_recording_add(ScratchRecording *recording, const Sample *sample);
// Frees its memory, and returns whether all was written.
bool scratch_recording_end(ScratchRecording *recording);
