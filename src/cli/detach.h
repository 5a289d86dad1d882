// A process that goes on by itself, once it has told its starter how its start went.
#pragma once

#include <stdbool.h>

// Forks, and gives true in the child: it has a session of its own, and of the caller's
// descriptors none. The parent passes on what the child prints until that is settled or ends, and gets a status.
bool detach_start(int *status);
// Lets the parent go, with success.
void detach_release_parent(void);
