// Adds up py-spy's samples by activity and by line of source. Its raw format has a line for each distinct stack, which
// ends in the count of its samples: "thread (7): MainThread;f (a.py:3);g (b.py:9) 41".
#pragma once

#include "model/stacks.h"

#include <stdio.h>

// Counts the main thread, or the one that it waits for. Source files are read through `process_folder`, which is the
// job's /proc/PID, unless they were changed after `started_wall_s`.
void tally_read(Stacks *stacks, FILE *raw, const char *process_folder, double started_wall_s);
