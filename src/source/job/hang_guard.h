// Which file each reader's thread is touching now. A thread that touches a file on a hung mount is lost, so no second
// one follows it there.
#pragma once

#include "../host/local.h"

#include <sys/stat.h>

// What a descriptor under /proc leads to, or any other path as it is. This touches no file.
Path guard_name(const char *path);
// False, with errno set, where another thread has been at that name for too long. Visits do not nest.
bool guard_begin(const char *name);
void guard_end(void);
// Calls stat within a visit.
bool guarded_stat(const char *path, struct stat *status);
// Calls realpath within a visit. `real` holds PATH_MAX bytes.
bool guarded_realpath(const char *path, char *real);
