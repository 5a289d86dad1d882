#include "model/roster.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

RosterHost *roster_edit(Roster *roster, int id) {
    roster->stamp = mem_new_stamp();
    return &roster->members[id];
}

// The name at a position of the list that is sorted by name.
static const char *sorted_name(const Roster *roster, int position) {
    return roster->members[roster->by_name[position]].name;
}

// The first position in the sorted list whose name does not come before this one.
static int sorted_position(const Roster *roster, const char *name) {
    int low = 0;
    int high = roster->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (strcmp(sorted_name(roster, middle), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int add_member(Roster *roster, const char *name, int position) {
    int id = roster->count;
    if (id == ROSTER_LIMIT)
        return NO_HOST_ID;
    RESIZE(roster->members, roster->count, id + 1);
    RESIZE(roster->by_name, roster->sorted_count, id + 1);
    memmove(roster->by_name + position + 1, roster->by_name + position, (size_t)(id - position) * sizeof(int));
    roster->by_name[position] = id;
    RosterHost *member = roster_edit(roster, id);
    *member = (RosterHost){.index = -1, .totals.price_usd = NAN};
    TEXT_SET(member->name, name);
    return id;
}

int roster_enrol(Roster *roster, const char *name, const bool *taken) {
    int position = sorted_position(roster, name);
    // Several hosts may have the same name.
    for (; position < roster->count && text_equal(sorted_name(roster, position), name); position++) {
        int id = roster->by_name[position];
        if (!taken[id])
            return id;
    }
    return add_member(roster, name, position);
}

const char *roster_name(const Roster *roster, int id) {
    return id == NO_HOST_ID ? NULL : roster->members[id].name;
}

void roster_copy(Roster *to, const Roster *from) {
    if (to->stamp == from->stamp)
        return;
    roster_free(to);
    to->stamp = from->stamp;
    ASSIGN(to->by_name, to->sorted_count, from->by_name, from->sorted_count);
    ASSIGN(to->members, to->count, from->members, from->count);
    for (int id = 0; id < to->count; id++) {
        RosterHost *member = &to->members[id];
        // The bytewise copy left it pointing at the devices of `from`.
        member->devices = NULL;
        member->device_count = 0;
        ASSIGN(member->devices, member->device_count, from->members[id].devices, from->members[id].device_count);
    }
}

void roster_free(Roster *roster) {
    for (int id = 0; id < roster->count; id++)
        free(roster->members[id].devices);
    free(roster->members);
    free(roster->by_name);
    memset(roster, 0, sizeof *roster);
}
