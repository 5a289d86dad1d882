#include "chips.h"

#include "base/file.h"
#include "base/mem.h"
#include "procfs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GOOGLE_VENDOR 0x1ae0
// JAX knows this id as a TPU's, whose generation is not public.
#define UNNAMED_TPU 0x0056
#define DEVICES "/sys/bus/pci/devices"

// A chip has one slot on the bus, and one or more functions in it.
typedef struct {
    char address[16]; // such as "0000:00:04.0", in which the function's number follows the dot
    long node;        // the N of /dev/vfio/N or /dev/accelN, or -1
    long chip_node;   // that of its chip's first function
    Value numa_node;
} PciFunction;

// Returns -1 if the file cannot be read.
static long read_number(const char *root, const char *address, const char *file, int base) {
    char text[32];
    if (!file_read_short(procfs_path(root, DEVICES "/%s/%s", address, file).text, text, sizeof text))
        return -1;
    return strtol(text, NULL, base);
}

static bool uses_vfio(const Generation *generation) {
    return !generation || generation->vfio;
}

// The N of /dev/vfio/N is the number of the function's IOMMU group.
static long read_vfio_number(const char *root, const char *address) {
    char group[256] = "";
    if (readlink(procfs_path(root, DEVICES "/%s/iommu_group", address).text, group, sizeof group - 1) <= 0)
        return -1;
    int64_t number;
    return text_to_integer(basename(group), &number) ? number : -1;
}

static long read_accel_number(const char *root, const char *address) {
    DIR *folder = opendir(procfs_path(root, DEVICES "/%s/accel", address).text);
    if (!folder)
        return -1;
    int64_t number = -1;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (text_starts(entry->d_name, "accel") && !text_to_integer(entry->d_name + strlen("accel"), &number))
            number = -1;
    closedir(folder);
    return number;
}

// Whether the function at this address is a TPU's. If so, it sets the generation, which may be NULL.
static bool is_tpu(const char *root, const char *address, const Generation **generation) {
    if (*address == '.' || read_number(root, address, "vendor", 16) != GOOGLE_VENDOR)
        return false;
    long device = read_number(root, address, "device", 16);
    long subsystem = read_number(root, address, "subsystem_device", 16);
    *generation = generation_by_pci((unsigned)device, (unsigned)subsystem);
    return *generation || device == UNNAMED_TPU;
}

static PciFunction read_function(const char *root, const char *address, const Generation *generation) {
    long numa_node = read_number(root, address, "numa_node", 10);
    PciFunction function = {.numa_node = value_of(numa_node < 0 ? NAN : (double)numa_node)};
    function.node = uses_vfio(generation) ? read_vfio_number(root, address) : read_accel_number(root, address);
    TEXT_SET(function.address, address);
    return function;
}

// Lists the TPUs' functions, up to one more than the limit, and sets the chips' generation. Returns their count.
static int find_functions(Chips *chips, const char *root, PciFunction **functions) {
    DIR *folder = opendir(procfs_path(root, DEVICES).text);
    if (!folder)
        return 0;
    int count = 0;
    for (const struct dirent *entry = readdir(folder); entry && count <= HOST_DEVICE_LIMIT; entry = readdir(folder)) {
        const Generation *generation;
        if (!is_tpu(root, entry->d_name, &generation))
            continue;
        chips->generation = generation;
        *APPEND(*functions, count) = read_function(root, entry->d_name, generation);
    }
    closedir(folder);
    return count;
}

static bool same_slot(const PciFunction *a, const PciFunction *b) {
    return strncmp(a->address, b->address, strcspn(a->address, ".") + 1) == 0;
}

static int by_address(const void *left, const void *right) {
    const PciFunction *a = left, *b = right;
    return strcmp(a->address, b->address);
}

static int by_chip(const void *left, const void *right) {
    const PciFunction *a = left, *b = right;
    if (a->chip_node != b->chip_node)
        return a->chip_node < b->chip_node ? -1 : 1;
    return by_address(left, right);
}

// Puts the chips in the order of their device nodes, and keeps each chip's functions together.
static void sort_functions(PciFunction *functions, int count) {
    qsort(functions, (size_t)count, sizeof *functions, by_address);
    for (int i = 0; i < count; i++) {
        bool starts_chip = i == 0 || !same_slot(&functions[i - 1], &functions[i]);
        functions[i].chip_node = starts_chip ? functions[i].node : functions[i - 1].chip_node;
    }
    qsort(functions, (size_t)count, sizeof *functions, by_chip);
}

// Where a chip has more devices than functions, the devices share its last function.
static void add_chip(Chips *chips, int chip, const PciFunction *functions, int function_count) {
    int devices = chips->generation ? chips->generation->devices_per_chip : function_count;
    for (int i = 0; i < devices; i++) {
        const PciFunction *function = &functions[MIN(i, function_count - 1)];
        Device *device = APPEND(chips->devices, chips->device_count);
        device->chip = chip;
        device->numa_node = function->numa_node;
        TEXT_SET(device->pci, function->address);
        if (!uses_vfio(chips->generation))
            TEXT_FORMAT(device->node, "/dev/accel%ld", function->node < 0 ? chip : function->node);
        else if (function->node >= 0)
            TEXT_FORMAT(device->node, "/dev/vfio/%ld", function->node);
    }
}

void chips_find(Chips *chips, const char *root) {
    *chips = (Chips){0};
    PciFunction *functions = NULL;
    int count = find_functions(chips, root, &functions);
    if (!functions)
        return;
    sort_functions(functions, count);
    int first = 0;
    for (int chip = 0; first < count; chip++) {
        int end = first + 1;
        while (end < count && same_slot(&functions[first], &functions[end]))
            end++;
        add_chip(chips, chip, &functions[first], end - first);
        first = end;
    }
    free(functions);
    chips->past_limit = count > HOST_DEVICE_LIMIT || chips->device_count > HOST_DEVICE_LIMIT;
    chips->device_count = MIN(chips->device_count, HOST_DEVICE_LIMIT);
}

bool chips_check_limit(const Chips *chips, Error *error) {
    if (chips->past_limit)
        return FAIL(error, "the PCI bus in /sys has more than the limit of %d devices a host", HOST_DEVICE_LIMIT);
    return true;
}
