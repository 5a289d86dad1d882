// What a wrapped job prints on its terminal is kept in a file in memory, which the tputop that wraps it holds open.
// Any tputop finds the file there by its name, which says whose output it is.
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <sys/stat.h>

#define TERMINAL_COPY_PREFIX "tputop-terminal-"

// `terminal` is the status of the terminal that the job writes to.
static inline ShortText terminal_copy_name(const struct stat *terminal) {
    return text_short(TERMINAL_COPY_PREFIX "%ju-%ju.txt", (uintmax_t)terminal->st_dev, (uintmax_t)terminal->st_ino);
}
