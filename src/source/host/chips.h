// Finds the TPU chips on the PCI bus, and the device node of each.
#pragma once

#include "base/error.h"
#include "model/sample.h"

typedef struct {
    const Generation *generation; // NULL if there are no chips, or their generation is not public
    Device *devices;              // by chip, and without figures. The caller frees them
    int device_count;
    bool past_limit; // There are more devices than these.
} Chips;

// `root` is the sysroot, or "".
void chips_find(Chips *chips, const char *root);
// Fails if some devices were left out.
bool chips_check_limit(const Chips *chips, Error *error);
