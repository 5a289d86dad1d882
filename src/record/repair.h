#pragma once

#include "base/buf.h"
#include "base/error.h"

// Makes an open, locked, non-empty file fit to append to. `compressed` is set to its form.
// A torn tail is cut back to its last whole line. False, touching nothing, for a file that is no recording.
bool repair_recording(int fd, const char *path, bool *compressed, Error *error);

// The bytes that every recording starts with, in either form.
void repair_header(bool compressed, Buf *out);
