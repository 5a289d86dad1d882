#include "model/generation.h"

#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static const Generation GENERATIONS[] = {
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
        if (generation->pci_device == device && (!generation->pci_subsystem || generation->pci_subsystem == subsystem))
            return generation;
    }
    return NULL;
}

const Generation *generation_by_name(const char *name) {
    static const char *const aliases[][2] = {
        {"v5litepod", "v5e"}, {"v5-lite", "v5e"},  {"v5lite", "v5e"},  {"v5 lite", "v5e"}, {"v6 lite", "v6e"},
        {"v7x", "7x"},        {"trillium", "v6e"}, {"ironwood", "7x"}, {"v8t", "8t"},      {"v8i", "8i"},
    };
    if (strncasecmp(name, "tpu", 3) == 0)
        name += 3 + strspn(name + 3, "-_ ");
    for (int i = 0; i < COUNT_OF(aliases); i++)
        if (strncasecmp(name, aliases[i][0], strlen(aliases[i][0])) == 0)
            name = aliases[i][1];
    for (int i = 0; i < COUNT_OF(GENERATIONS); i++) {
        size_t length = strlen(GENERATIONS[i].name);
        if (strncasecmp(name, GENERATIONS[i].name, length) == 0 && !isalnum((unsigned char)name[length]))
            return &GENERATIONS[i];
    }
    return NULL;
}

int generation_devices_in(const char *name) {
    const Generation *generation = generation_by_name(name);
    const char *dash = strrchr(name, '-');
    double size;
    if (!generation || !dash || !text_to_number(dash + 1, &size) || size < 1 || size > 1e6 || size != floor(size))
        return 0;
    // The name counts cores, of which these two join each pair into one device.
    return (int)size / (text_equal(generation->name, "v4") || text_equal(generation->name, "v5p") ? 2 : 1);
}

static bool is_size(double bytes, double mib) {
    return fabs(bytes / MIB - mib) < 0.001 * mib;
}

const Generation *generation_by_hbm(double total_bytes) {
    for (int i = 0; i < COUNT_OF(GENERATIONS); i++)
        if (is_size(total_bytes, GENERATIONS[i].hbm_mib) || is_size(total_bytes, GENERATIONS[i].other_hbm_mib))
            return &GENERATIONS[i];
    return NULL;
}
