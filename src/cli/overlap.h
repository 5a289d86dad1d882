// Refuses a command that would write two things to one place, or write to a file that it reads.
#pragma once

#include "cli/options.h"

bool overlap_check(const Options *options, Error *error);
