// Puts a host's devices on their chips, and in the order in which they join it.
#include "log.h"

#include "base/mem.h"

#include <stdlib.h>

// A host of v2, v3 or 7x has four chips, so eight of them are its cores under another name.
#define TWO_CORE_HOST_DEVICES 8

typedef struct {
    int64_t joined_ms; // 0 for those that the host has from its start
    int position, device, chip;
    double id;
} DevicePlace;

static int compare_seats(const void *left, const void *right) {
    const DevicePlace *a = left, *b = right;
    return a->joined_ms != b->joined_ms ? (a->joined_ms < b->joined_ms ? -1 : 1) : a->position - b->position;
}

static int devices_per_chip(Log *log, const LogHost *from, const Generation *generation) {
    int per_chip = generation ? generation->devices_per_chip : 1;
    if (per_chip == 1 || !log->pass.devices[from->devices[0]].whole_chip)
        return per_chip;
    if (from->device_count != TWO_CORE_HOST_DEVICES)
        return 1;
    notes_add(&log->pass.notes, "A %s host has four chips, so the log's eight were read as cores.", generation->name);
    return per_chip;
}

// Whether the log says which chip each device is on, whatever the generation.
static bool states_chips(const Log *log, const LogHost *from) {
    if (log->pass.has_chips)
        return !log->pass.own_csv;
    return log->pass.devices[from->devices[0]].whole_chip && from->device_count != TWO_CORE_HOST_DEVICES;
}

// A chip joins with the first of its devices.
static void set_joining(DevicePlace *seats, int count, const int64_t *first_ms, int interval_ms) {
    int64_t start_ms = INT64_MAX;
    for (int d = 0; d < count; d++)
        start_ms = MIN(start_ms, first_ms[seats[d].device]);
    for (int d = 0, end = 0; d < count;) {
        int64_t joined_ms = INT64_MAX;
        for (; end < count && seats[end].chip == seats[d].chip; end++)
            joined_ms = MIN(joined_ms, first_ms[seats[end].device]);
        // A log whose start was cut off lacks part of its first poll.
        for (; d < end; d++)
            seats[d].joined_ms = joined_ms - start_ms <= (int64_t)interval_ms * 3 / 2 ? 0 : joined_ms;
    }
}

void layout_host(Host *host, Log *log, LogHost *from, const int64_t *first_ms, int interval_ms) {
    const LogDevice *devices = log->pass.devices;
    const Generation *told = from->named ? from->named : log->options->accelerator;
    const Generation *generation = told ? told : from->sized;
    int count = from->device_count, per_chip = devices_per_chip(log, from, generation);
    TEXT_SET(host->name, from->name);
    TEXT_SET(host->mxu_note, "not in this log");
    *APPEND(host->sources, host->source_count) = (Source){.kind = SOURCE_IMPORT, .health = HEALTH_OK, .address = "CSV"};
    host_set_generation(host, generation, !told);
    host->chips_stated = states_chips(log, from);
    RESIZE(host->devices, host->device_count, count);
    bool ids_differ = true;
    for (int d = 1; d < count; d++)
        ids_differ &= devices[from->devices[d]].id > devices[from->devices[d - 1]].id;
    DevicePlace *seats = mem_alloc((size_t)count * sizeof *seats);
    for (int d = 0; d < count; d++) {
        const LogDevice *device = &devices[from->devices[d]];
        seats[d] = (DevicePlace){.position = d,
                                 .device = from->devices[d],
                                 .chip = log->pass.has_chips ? (int)(device->group % INT32_MAX) : d / per_chip,
                                 .id = ids_differ ? (double)device->id : d};
    }
    set_joining(seats, count, first_ms, interval_ms);
    qsort(seats, (size_t)count, sizeof *seats, compare_seats);
    for (int d = 0; d < count; d++) {
        from->devices[d] = seats[d].device;
        host->devices[d].chip = seats[d].chip;
        host->devices[d].runtime_id = value_of(seats[d].id);
        if (seats[d].position != d)
            notes_add(&log->pass.notes, "Devices whose rows start later are numbered after their host's others.");
    }
    free(seats);
}
