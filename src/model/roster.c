#include "model/roster.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

RosterHost *roster_edit(Roster *roster, int id) {
    roster->stamp = mem_new_stamp();
    return &roster->members[id];
}

int roster_enrol(Roster *roster, const char *name, const bool *taken) {
    int low = 0;
    for (int high = roster->count; low < high;) {
        int middle = (low + high) / 2;
        if (strcmp(roster->members[roster->by_name[middle]].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < roster->count && text_equal(roster->members[roster->by_name[low]].name, name); low++)
        if (!taken[roster->by_name[low]])
            return roster->by_name[low];
    int id = roster->count;
    if (id == ROSTER_LIMIT)
        return NO_HOST_ID;
    RESIZE(roster->members, roster->count, id + 1);
    RESIZE(roster->by_name, roster->sorted_count, id + 1);
    memmove(roster->by_name + low + 1, roster->by_name + low, (size_t)(id - low) * sizeof(int));
    roster->by_name[low] = id;
    RosterHost *member = roster_edit(roster, id);
    *member = (RosterHost){.index = -1, .totals.price_usd = NAN};
    TEXT_SET(member->name, name);
    return id;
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
