// Starts a process that goes on in the background, after its parent has learnt whether it started well.
#pragma once

#include <stdbool.h>

// Forks, and returns true in the child, which has a session of its own and none of the caller's descriptors.
// The parent prints the child's error output until the child releases it or ends. It then returns false, with the
// exit status to use in `status`.
bool detach_start(int *status);
// In the child, lets the parent exit with success. Error output goes nowhere from then on.
void detach_release_parent(void);
