// What a history's options mean once it has left its starter: which paths they name, and whether they are those of
// the history that already runs.
#pragma once

#include "cli/options.h"

// Options whose paths hold in any working folder. It points into itself, so it must not be copied.
typedef struct {
    Options options;
    char *sysroot;
    Buf log;
    bool needs_folder; // something in them still depends on the working folder
} AbsoluteOptions;

bool history_options_make_absolute(AbsoluteOptions *absolute, const Options *options, Error *error);
void history_options_free(AbsoluteOptions *absolute);
// Writes "name=checksum " for each option that is set, but for --keep. No value is written, since some are secrets.
void history_options_digest(const Options *absolute, char *out, size_t size);
// Appends "--name" for each option in which two digests differ, with commas between them.
void history_options_differences(const char *digest, const char *other, Buf *names);
