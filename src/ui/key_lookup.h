// Questions about the table of keys, whose answers depend on what is on the screen.
#pragma once

#include "view.h"

// What a key's handler is given.
struct KeyCall {
    Screen *screen;
    const ViewContext *context;
    int amount; // from the key's binding
};

// Whether a key has a meaning in this scene. Most have none where only a trace is open.
bool keys_apply(const Scene *scene, const KeyRow *row);
// Finds what a press does in the open view, and returns its row. For a press that does nothing it returns NULL.
const KeyRow *keys_find(const ViewContext *context, int press, KeyBinding *binding);
// Lists the hints for the bottom line in order, and returns how many there are.
int keys_hints(const ViewContext *context, const char **hints, int limit);
