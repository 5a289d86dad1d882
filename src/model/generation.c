#include "model/generation.h"

#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define LARGEST_SLICE 1e6
// A reported size of HBM may differ from the table's by this share.
#define HBM_TOLERANCE 0.001

static const Generation GENERATIONS[] = {
    // name, PCI device and subsystem, devices a chip, VFIO, duty per chip, MXU width, HBM MiB, dollars an hour,
    // other HBM MiB, peak TFLOP/s, HBM GB/s
    {"v2", 0x0027, 0x004e, 2, false, true, 128, 8192, 1.125, 7662, 46, 700},
    {"v3", 0x0027, 0x004f, 2, false, true, 128, 16384, 2.00, 15854, 123, 900},
    {"v4", 0x005e, 0, 1, false, false, 128, 31488, 3.22, 32510, 275, 1200},
    {"v5e", 0x0063, 0, 1, true, false, 128, 16126, 1.20, 0, 197, 819},
    {"v5p", 0x0062, 0, 1, true, false, 128, 98041, 4.20, 0, 459, 2765},
    {"v6e", 0x006f, 0, 1, true, false, 256, 31996, 2.70, 0, 918, 1638},
    {"7x", 0x0076, 0, 2, true, false, 256, 97014, 12.00, 0, 2307, 7380},
    // These two are as JAX's tpu_info.py has them. What the runtime reports of their HBM has not been seen.
    {"8t", 0x007c, 0, 1, true, false, 256, 231e9 / MIB, NAN, 0, 996.1, 6400},
    {"8i", 0x0083, 0, 2, true, false, 256, 309e9 / 2 / MIB, NAN, 0, 1101, 8600},
};

const Generation *generation_by_pci(unsigned device, unsigned subsystem) {
    for (int i = 0; i < COUNT_OF(GENERATIONS); i++) {
        const Generation *generation = &GENERATIONS[i];
        bool subsystem_matches = !generation->pci_subsystem || generation->pci_subsystem == subsystem;
        if (generation->pci_device == device && subsystem_matches)
            return generation;
    }
    return NULL;
}

// Google's other spellings of the names.
static const struct {
    const char *prefix, *name;
} ALIASES[] = {
    {"v5litepod", "v5e"}, {"v5-lite", "v5e"},  {"v5lite", "v5e"},  {"v5 lite", "v5e"}, {"v6 lite", "v6e"},
    {"v7x", "7x"},        {"trillium", "v6e"}, {"ironwood", "7x"}, {"v8t", "8t"},      {"v8i", "8i"},
};

static bool starts_in_any_case(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool starts_with_word(const char *text, const char *word) {
    return starts_in_any_case(text, word) && !isalnum((unsigned char)text[strlen(word)]);
}

const Generation *generation_by_name(const char *name) {
    if (starts_in_any_case(name, "tpu")) {
        name += strlen("tpu");
        name += strspn(name, "-_ ");
    }
    for (int i = 0; i < COUNT_OF(ALIASES); i++)
        if (starts_in_any_case(name, ALIASES[i].prefix))
            name = ALIASES[i].name;
    for (int i = 0; i < COUNT_OF(GENERATIONS); i++)
        if (starts_with_word(name, GENERATIONS[i].name))
            return &GENERATIONS[i];
    return NULL;
}

// The number after the last dash of a slice's name, or 0 where there is no such whole number.
static int slice_size(const char *name) {
    const char *dash = strrchr(name, '-');
    double size;
    if (!dash || !text_to_number(dash + 1, &size))
        return 0;
    bool is_possible = size >= 1 && size <= LARGEST_SLICE && size == floor(size);
    return is_possible ? (int)size : 0;
}

int generation_devices_in(const char *name) {
    const Generation *generation = generation_by_name(name);
    if (!generation)
        return 0;
    // The name counts cores, and these two generations join each pair of cores into one device.
    bool joins_cores = text_equal(generation->name, "v4") || text_equal(generation->name, "v5p");
    return joins_cores ? slice_size(name) / 2 : slice_size(name);
}

static bool is_size(double bytes, double mib) {
    return fabs(bytes / MIB - mib) < HBM_TOLERANCE * mib;
}

const Generation *generation_by_hbm(double total_bytes) {
    for (int i = 0; i < COUNT_OF(GENERATIONS); i++)
        if (is_size(total_bytes, GENERATIONS[i].hbm_mib) || is_size(total_bytes, GENERATIONS[i].other_hbm_mib))
            return &GENERATIONS[i];
    return NULL;
}
