// Finds the TPU chips on the PCI bus.
#include "local.h"

#include "base/file.h"
#include "base/mem.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GOOGLE_VENDOR 0x1ae0
// JAX knows this id as a TPU's, whose generation is not public.
#define UNNAMED_TPU 0x0056
#define DEVICES "/sys/bus/pci/devices"

typedef struct {
    char address[16];
    long node;      // the N of its device node, or -1
    long chip_node; // that of its chip's first function
    Value numa_node;
} PciFunction;

static long read_number(const char *root, const char *address, const char *file, int base) {
    char text[32];
    return file_read_short(procfs_path(root, DEVICES "/%s/%s", address, file).text, text, sizeof text)
               ? strtol(text, NULL, base)
               : -1;
}

static long node_number(const char *root, const char *address, bool vfio) {
    int64_t number = -1;
    if (vfio) {
        char target[256] = "";
        const char *last =
            readlink(procfs_path(root, DEVICES "/%s/iommu_group", address).text, target, sizeof target - 1) > 0
                ? strrchr(target, '/')
                : NULL;
        return text_to_integer(last ? last + 1 : target, &number) ? number : -1;
    }
    DIR *folder = opendir(procfs_path(root, DEVICES "/%s/accel", address).text);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (text_starts(entry->d_name, "accel") && !text_to_integer(entry->d_name + strlen("accel"), &number))
            number = -1;
    if (folder)
        closedir(folder);
    return number;
}

static bool same_slot(const PciFunction *a, const PciFunction *b) {
    return strncmp(a->address, b->address, strcspn(a->address, ".") + 1) == 0;
}

static int by_chip(const void *left, const void *right) {
    const PciFunction *a = left, *b = right;
    return a->chip_node != b->chip_node ? (a->chip_node > b->chip_node) - (a->chip_node < b->chip_node)
                                        : strcmp(a->address, b->address);
}

static int find_functions(Chips *chips, const char *root, PciFunction **functions) {
    int count = 0;
    DIR *folder = opendir(procfs_path(root, DEVICES).text);
    for (const struct dirent *entry; folder && count <= HOST_DEVICE_LIMIT && (entry = readdir(folder));) {
        const char *address = entry->d_name;
        if (*address == '.' || read_number(root, address, "vendor", 16) != GOOGLE_VENDOR)
            continue;
        long device = read_number(root, address, "device", 16);
        const Generation *generation =
            generation_by_pci((unsigned)device, (unsigned)read_number(root, address, "subsystem_device", 16));
        if (!generation && device != UNNAMED_TPU)
            continue;
        chips->generation = generation;
        PciFunction *function = APPEND(*functions, count);
        long numa_node = read_number(root, address, "numa_node", 10);
        TEXT_SET(function->address, address);
        function->node = node_number(root, address, !generation || generation->vfio);
        function->numa_node = value_of(numa_node < 0 ? NAN : (double)numa_node);
    }
    if (folder)
        closedir(folder);
    return count;
}

void chips_find(Chips *chips, const char *root) {
    *chips = (Chips){0};
    PciFunction *functions = NULL;
    int count = find_functions(chips, root, &functions);
    if (!functions)
        return;
    qsort(functions, (size_t)count, sizeof *functions, by_chip);
    for (int i = 0; i < count; i++)
        functions[i].chip_node =
            i && same_slot(&functions[i - 1], &functions[i]) ? functions[i - 1].chip_node : functions[i].node;
    qsort(functions, (size_t)count, sizeof *functions, by_chip);

    bool vfio = !chips->generation || chips->generation->vfio;
    for (int first = 0, chip = 0, end; first < count; first = end, chip++) {
        for (end = first + 1; end < count && same_slot(&functions[first], &functions[end]);)
            end++;
        for (int i = 0; i < (chips->generation ? chips->generation->devices_per_chip : end - first); i++) {
            const PciFunction *function = &functions[MIN(first + i, end - 1)];
            Device *device = APPEND(chips->devices, chips->device_count);
            device->chip = chip;
            device->numa_node = function->numa_node;
            TEXT_SET(device->pci, function->address);
            if (!vfio)
                TEXT_FORMAT(device->node, "/dev/accel%ld", function->node < 0 ? chip : function->node);
            else if (function->node >= 0)
                TEXT_FORMAT(device->node, "/dev/vfio/%ld", function->node);
        }
    }
    free(functions);
    if (count > HOST_DEVICE_LIMIT || chips->device_count > HOST_DEVICE_LIMIT) {
        chips->past_limit = true;
        chips->device_count = MIN(chips->device_count, HOST_DEVICE_LIMIT);
    }
}

bool chips_check_limit(const Chips *chips, Error *error) {
    return !chips->past_limit ||
           FAIL(error, "the PCI bus in /sys has more than the limit of %d devices a host", HOST_DEVICE_LIMIT);
}
