#include "model/stacks.h"

#include <string.h>

// Less than this cannot make a line look slow.
#define STOPPED_PCT 10

const StackActivityInfo STACK_ACTIVITIES[STACK_COUNT] = {
    [STACK_SAVE] = {"save", "saving a checkpoint"},
    [STACK_COMPILE] = {"compile", "compiling"},
    [STACK_LOADER] = {"loader", "in the loader"},
    [STACK_TO_HOST] = {"to_host", "copying to the host"},
    [STACK_WAIT] = {"device_wait", "waiting for the device"},
    [STACK_TO_DEVICE] = {"to_device", "copying to the device"},
    [STACK_DISPATCH] = {"dispatch", "dispatching ops"},
    [STACK_LOGGING] = {"logging", "logging"},
    [STACK_OTHER] = {"other", "in other code"},
};

double stacks_percent(const Stacks *stacks, double samples) {
    return 100 * samples / stacks->samples;
}

bool stacks_stopped(const Stacks *stacks) {
    return stacks->stopped_pct >= STOPPED_PCT;
}

void stacks_rank(const Stacks *stacks, StackActivity order[STACK_COUNT]) {
    for (StackActivity activity = 0; activity < STACK_COUNT; activity++) {
        unsigned at = activity;
        for (; at && stacks->by_activity[order[at - 1]] < stacks->by_activity[activity]; at--)
            order[at] = order[at - 1];
        order[at] = activity;
    }
}

ShortText stacks_place(const StackLine *line) {
    return text_short("%.50s:%d", basename(line->file), line->number);
}
