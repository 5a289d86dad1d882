// Records which file each reader's thread is touching now. A thread that touches a file on a hung mount never returns,
// so this keeps a second thread from following it there.
#pragma once

#include "../host/local.h"

#include <sys/stat.h>

// The name under which a path is guarded: what a descriptor under /proc leads to, or any other path as it is. This
// touches no file.
Path guard_name(const char *path);
// Says that this thread is about to touch the file. Returns false, with errno set, if another thread has been stuck on
// it. Otherwise guard_end must follow, and guards do not nest.
bool guard_begin(const char *name);
void guard_end(void);
bool guarded_stat(const char *path, struct stat *status);
// `real` has room for PATH_MAX bytes.
bool guarded_realpath(const char *path, char *real);
