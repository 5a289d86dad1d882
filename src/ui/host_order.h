// The order in which the hosts of a pod or a fleet are listed, and the selection among them.
#pragma once

#include "view.h"

#define HOST_SORTS 5
extern const char *const HOST_SORT_NAMES[HOST_SORTS];

typedef struct {
    double key;
    int host;
} RankedHost;

// The hosts that pass the filter, in the order chosen.
typedef struct {
    RankedHost *items;
    int count;
    int selected; // a place in `items`, or -1 if the selected host does not pass
} HostOrder;

// The caller frees `items`.
HostOrder host_order_of(const Screen *screen, const Model *model);
// Selects the list's first host, unless the user has chosen one that passes the filter.
void host_order_update_selection(Screen *screen, const Model *model);
// Selects the host that is `step` places down the list.
void host_order_move(Screen *screen, const Model *model, int step);
