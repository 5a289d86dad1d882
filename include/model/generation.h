// What tputop knows of each TPU generation.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    unsigned pci_device, pci_subsystem; // a subsystem of 0 matches any
    int devices_per_chip;
    bool vfio;          // its nodes are /dev/vfio/N, not /dev/accelN
    bool duty_per_chip; // one duty cycle covers both of a chip's devices
    int mxu_width;
    double hbm_mib;       // of a device, as the runtime reports it
    double list_usd;      // the on-demand price of a chip-hour, or NaN
    double other_hbm_mib; // as some versions of the runtime report it, or 0
    double peak_tflops;   // of a chip, in bf16
    double hbm_gb_per_s;  // of a chip
} Generation;

#define GENERATION_NAMES "v2, v3, v4, v5e, v5p, v6e, 7x, 8t or 8i"

// Finds a generation by a device's PCI ids. Like the other searches, it returns NULL where nothing matches.
const Generation *generation_by_pci(unsigned device, unsigned subsystem);
// Takes "v5e" and Google's other spellings, such as "v5litepod-256" and "tpu-v5-lite-podslice".
const Generation *generation_by_name(const char *name);
// The number of JAX devices in a slice with a name such as "v5p-128", or 0 where the name has no size.
int generation_devices_in(const char *name);
// Finds a generation by the size of a device's HBM. The size must be nearly exact, since those of v4 and v6e, and those
// of v5p and 7x, are under 2% apart.
const Generation *generation_by_hbm(double total_bytes);
