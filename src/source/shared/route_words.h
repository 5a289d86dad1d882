// Builds the arguments of a worker's route, a word at a time.
#pragma once

#include "base/mem.h"
#include "source/workers.h"

static inline void route_add_word(WorkerRoute *route, const char *word) {
    size_t count = 0;
    while (route->arguments && route->arguments[count])
        count++;
    route->arguments = mem_resize(route->arguments, (count + 2) * sizeof *route->arguments);
    route->arguments[count] = mem_strdup(word);
    route->arguments[count + 1] = NULL;
}

static inline void route_add_option(WorkerRoute *route, const char *option, const char *value) {
    route_add_word(route, option);
    route_add_word(route, value);
}
