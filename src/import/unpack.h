// Each of these replaces a file's descriptor with that of a temporary file of its contents, where it is of that kind.
#pragma once

#include "text_file.h"

// This one also copies a pipe, so that readers can seek.
bool unpack_gzip(TextFile *file);
bool unpack_zstd(TextFile *file);
bool unpack_utf16(TextFile *file);
