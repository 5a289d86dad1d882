// Reads --source, which names a source or turns one off.
#pragma once

#include "cli/options.h"

// Applies KIND=ADDRESS or KIND=off.
bool source_option_apply(Options *options, const char *value, Error *error);
