// Prepares the options of a history, which runs on long after the command that started it. It makes their paths
// absolute, and tells whether they are the options of a history that is already running.
#pragma once

#include "cli/options.h"

// A copy of the options whose paths hold in any working folder. It owns those paths, and borrows the rest.
typedef struct {
    Options options;
    char *sysroot;
    Buf log;
    bool needs_working_folder; // something in the options could not be made absolute
} AbsoluteOptions;

// Free the result even when this fails.
bool history_options_make_absolute(AbsoluteOptions *absolute, const Options *options, Error *error);
void history_options_free(AbsoluteOptions *absolute);
// Writes "name=checksum " for each option that is set, except --keep. No value is written, since some are secrets.
// The checksums do cover the secrets, so that a changed webhook is noticed. They go only into the lock file, which is
// private and, unlike a volume, is never passed on.
void history_options_digest(const Options *absolute, char *out, size_t size);
// Appends "--name" for each option in which two digests differ, with commas between them.
void history_options_differences(const char *digest, const char *other, Buf *names);
