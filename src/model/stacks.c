#include "model/stacks.h"

#include <string.h>

// A job that was stopped for less than this share of the time cannot make a line look slow by that.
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

const char *const STACK_ACCESS_NAMES[STACK_ACCESS_COUNT] = {"", "read", "no-py-spy", "denied", "unreadable"};
const char *const PLACE_KINDS[PLACE_KIND_COUNT] = {"unknown", "host", "device", "barrier"};

double stacks_percent(const Stacks *stacks, double samples) {
    return 100 * samples / stacks->samples;
}

bool stacks_stopped(const Stacks *stacks) {
    return stacks->stopped_pct >= STOPPED_PCT;
}

// This is an insertion sort, which keeps activities with equal counts in the order of the enum.
void stacks_rank(const Stacks *stacks, StackActivity order[STACK_COUNT]) {
    const double *samples = stacks->by_activity;
    for (StackActivity activity = 0; activity < STACK_COUNT; activity++) {
        unsigned place = activity;
        for (; place > 0 && samples[order[place - 1]] < samples[activity]; place--)
            order[place] = order[place - 1];
        order[place] = activity;
    }
}

ShortText stacks_place(const StackLine *line) {
    return text_short("%.50s:%d", basename(line->file), line->number);
}

// Long names are cut so that the number of the line always fits.
ShortText code_place_spell(const CodePlace *place) {
    ShortText line = text_short("%.30s:%d", place->file, place->line);
    int room = (int)(sizeof line.text - sizeof " ()" - strlen(line.text));
    return text_short("%.*s (%s)", room, place->function, line.text);
}
