#include "source/vacancy.h"

#include "base/mem.h"
#include "owners.h"

#include <stdlib.h>

struct Vacancy {
    Chips chips;
    Owners owners;
};

Vacancy *vacancy_open(const char *root) {
    Vacancy *vacancy = mem_alloc(sizeof *vacancy);
    chips_find(&vacancy->chips, root);
    owners_init(&vacancy->owners, root, &vacancy->chips);
    return vacancy;
}

int vacancy_chip_count(const Vacancy *vacancy) {
    const Chips *chips = &vacancy->chips;
    return chips->device_count ? chips->devices[chips->device_count - 1].chip + 1 : 0;
}

static void search_if_due(Owners *owners) {
    owners_tick(owners, false);
    owners_finish_search(owners);
}

static void search_now(Owners *owners) {
    owners->next_possible_ms = 0;
    owners_tick(owners, true);
    owners_finish_search(owners);
}

// A chip is free only if each of its devices is proven to be, by the driver or by a search that saw every process.
static void count_chips(const Vacancy *vacancy, VacantChips *chips) {
    const Device *devices = vacancy->chips.devices;
    int device_count = vacancy->chips.device_count;
    bool saw_every_owner = vacancy->owners.scan == SCAN_COMPLETE && !vacancy->owners.hidden_owner;
    *chips = (VacantChips){.scan = vacancy->owners.scan};
    int i = 0;
    for (int chip = 0; i < device_count; chip++) {
        bool held = false, all_unowned = true;
        for (; i < device_count && devices[i].chip == chip; i++) {
            held |= devices[i].pid != 0;
            all_unowned &= devices[i].unowned;
        }
        if (held) {
            chips->held_count++;
        } else if (all_unowned || saw_every_owner) {
            chips->free[chip] = true;
            chips->free_count++;
        }
    }
}

bool vacancy_glance(Vacancy *vacancy, VacantChips *chips) {
    search_if_due(&vacancy->owners);
    count_chips(vacancy, chips);
    return !vacancy->owners.search_wanted;
}

bool vacancy_prove(Vacancy *vacancy, VacantChips *chips) {
    // A holder that forks and exits during a search slips through it without closing its device. Its child is in the
    // list of the second search.
    search_now(&vacancy->owners);
    int openings = vacancy->owners.openings;
    search_now(&vacancy->owners);
    // This takes in any opening or closing during the second search.
    search_if_due(&vacancy->owners);
    count_chips(vacancy, chips);
    return openings == vacancy->owners.openings;
}

void vacancy_close(Vacancy *vacancy) {
    owners_free(&vacancy->owners);
    free(vacancy->chips.devices);
    free(vacancy);
}
