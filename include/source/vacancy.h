// Finds which of this host's chips are provably free. It reads /sys and /proc, and neither opens a device nor calls a
// server.
#pragma once

#include "model/sample.h"

typedef struct Vacancy Vacancy;

typedef struct {
    bool free[HOST_DEVICE_LIMIT]; // by chip
    int free_count, held_count;   // Nothing is known of the other chips.
    OwnerScan scan;
} VacantChips;

// `root` is the sysroot, or "", and must outlive it.
Vacancy *vacancy_open(const char *root);
int vacancy_chip_count(const Vacancy *vacancy);
// Takes a cheap look, whose answer may be seconds old. Returns false if it has no answer just now.
bool vacancy_glance(Vacancy *vacancy, VacantChips *chips);
// Looks at every process afresh. Returns false if a device was opened or closed meanwhile.
bool vacancy_prove(Vacancy *vacancy, VacantChips *chips);
void vacancy_close(Vacancy *vacancy);
