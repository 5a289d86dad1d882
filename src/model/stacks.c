#include "model/stacks.h"

#include <string.h>

// Less than this cannot make a line look slow.
#define STOPPED_PCT 10

const DoingInfo DOINGS[DOING_COUNT] = {
    [DOING_SAVE] = {"save", "saving a checkpoint"},
    [DOING_COMPILE] = {"compile", "compiling"},
    [DOING_LOADER] = {"loader", "in the loader"},
    [DOING_TO_HOST] = {"to_host", "copying to the host"},
    [DOING_WAIT] = {"device_wait", "waiting for the device"},
    [DOING_TO_DEVICE] = {"to_device", "copying to the device"},
    [DOING_DISPATCH] = {"dispatch", "dispatching ops"},
    [DOING_LOGGING] = {"logging", "logging"},
    [DOING_OTHER] = {"other", "in other code"},
};

double stacks_percent(const Stacks *stacks, double samples) {
    return 100 * samples / stacks->samples;
}

bool stacks_stopped(const Stacks *stacks) {
    return stacks->stopped_pct >= STOPPED_PCT;
}

void stacks_rank(const Stacks *stacks, Doing order[DOING_COUNT]) {
    for (Doing doing = 0; doing < DOING_COUNT; doing++) {
        unsigned at = doing;
        for (; at && stacks->by_doing[order[at - 1]] < stacks->by_doing[doing]; at--)
            order[at] = order[at - 1];
        order[at] = doing;
    }
}

Short stacks_place(const StackLine *line) {
    return text_short("%.50s:%d", basename(line->file), line->number);
}
