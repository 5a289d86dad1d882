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
    double hbm_mib;       // as the runtime reports it
    double list_usd;      // on demand, a chip-hour, or NaN where none is known
    double other_hbm_mib; // as some versions of the runtime report it, or 0
    double peak_tflops;   // of a chip, in bf16
    double hbm_gb_per_s;  // of a chip
} Generation;

#define GENERATION_NAMES "v2, v3, v4, v5e, v5p, v6e, 7x, 8t or 8i"

// Each gives NULL where nothing matches.
const Generation *generation_by_pci(unsigned device, unsigned subsystem);
// Takes "v5e" and Google's other spellings, such as "v5litepod-256" and "tpu-v5-lite-podslice".
const Generation *generation_by_name(const char *name);
// The JAX devices of a slice with a name such as "v5p-128", or 0 where the name has no size.
int generation_devices_in(const char *name);
// Only a near-exact size counts: v4 and v6e, and v5p and 7x, are under 2% apart.
const Generation *generation_by_hbm(double total_bytes);
