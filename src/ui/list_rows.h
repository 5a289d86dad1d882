// The rows of the live table, as its filter and its sort leave them.
#pragma once

#include "ui/list_screen.h"

// The TPUs come first, and then the requests. The caller frees `items`.
typedef struct {
    int *items; // places in the inventory's list of that kind
    int count, tpu_count;
    int selected; // a place in `items`; meaningless if there are none
} ListRows;

ListRows list_rows(const ListScreen *screen, const ListScene *scene);
