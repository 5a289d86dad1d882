// Puts a host's devices on their chips, and in the order in which they join it.
#include "log.h"

#include "base/mem.h"

#include <stdlib.h>

// A host of v2, v3 or 7x has four chips, so eight of them are its cores under another name.
#define TWO_CORE_HOST_DEVICES 8

// Where one device goes among its host's.
typedef struct {
    int64_t joined_ms; // 0 for those that the host has from its start
    int position;      // in order of group and id
    int device;        // among all of the log's
    int chip;
    double id;
} DevicePlace;

static int compare_places(const void *left, const void *right) {
    const DevicePlace *a = left, *b = right;
    if (a->joined_ms != b->joined_ms)
        return a->joined_ms < b->joined_ms ? -1 : 1;
    return a->position - b->position;
}

// Whether the log numbers this host's chips, and not its cores or devices.
static bool lists_whole_chips(const Log *log, const LogHost *from) {
    return log->pass.devices[from->devices[0]].whole_chip;
}

static int devices_per_chip(Log *log, const LogHost *from, const Generation *generation) {
    int per_chip = generation ? generation->devices_per_chip : 1;
    if (per_chip == 1 || !lists_whole_chips(log, from))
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
    return lists_whole_chips(log, from) && from->device_count != TWO_CORE_HOST_DEVICES;
}

// The time of the earliest row of these devices.
static int64_t earliest_row_ms(const DevicePlace *places, int count, const int64_t *first_ms) {
    int64_t earliest_ms = INT64_MAX;
    for (int i = 0; i < count; i++)
        earliest_ms = MIN(earliest_ms, first_ms[places[i].device]);
    return earliest_ms;
}

// A chip joins with the first of its devices, which stand together in `places`.
static void set_joining_times(DevicePlace *places, int count, const int64_t *first_ms, int interval_ms) {
    int64_t host_start_ms = earliest_row_ms(places, count, first_ms);
    int first = 0;
    while (first < count) {
        int end = first + 1;
        while (end < count && places[end].chip == places[first].chip)
            end++;
        int64_t joined_ms = earliest_row_ms(places + first, end - first, first_ms);
        // A log whose start was cut off lacks part of its first poll, so the second counts as the start too.
        bool is_from_start = joined_ms - host_start_ms <= (int64_t)interval_ms * 3 / 2;
        for (int i = first; i < end; i++)
            places[i].joined_ms = is_from_start ? 0 : joined_ms;
        first = end;
    }
}

// Whether the ids tell the host's devices apart, which they do not if they start again on each chip.
static bool ids_rise(const LogPass *pass, const LogHost *from) {
    for (int i = 1; i < from->device_count; i++)
        if (pass->devices[from->devices[i]].id <= pass->devices[from->devices[i - 1]].id)
            return false;
    return true;
}

// Gives each device its chip and its id. The caller frees the array.
static DevicePlace *place_devices(const LogPass *pass, const LogHost *from, int per_chip) {
    bool keeps_ids = ids_rise(pass, from);
    DevicePlace *places = mem_alloc((size_t)from->device_count * sizeof *places);
    for (int i = 0; i < from->device_count; i++) {
        const LogDevice *device = &pass->devices[from->devices[i]];
        places[i] = (DevicePlace){.position = i, .device = from->devices[i]};
        places[i].chip = pass->has_chips ? (int)(device->group % INT32_MAX) : i / per_chip;
        places[i].id = keeps_ids ? (double)device->id : i;
    }
    return places;
}

void layout_host(Host *host, Log *log, LogHost *from, const int64_t *first_ms, int interval_ms) {
    const Generation *stated = from->named ? from->named : log->options->accelerator;
    const Generation *generation = stated ? stated : from->sized;
    TEXT_SET(host->name, from->name);
    TEXT_SET(host->mxu_note, "not in this log");
    *APPEND(host->sources, host->source_count) = (Source){.kind = SOURCE_IMPORT, .health = HEALTH_OK, .address = "CSV"};
    host_set_generation(host, generation, !stated);
    host->chips_stated = states_chips(log, from);

    int count = from->device_count;
    DevicePlace *places = place_devices(&log->pass, from, devices_per_chip(log, from, generation));
    set_joining_times(places, count, first_ms, interval_ms);
    qsort(places, (size_t)count, sizeof *places, compare_places);
    RESIZE(host->devices, host->device_count, count);
    for (int i = 0; i < count; i++) {
        from->devices[i] = places[i].device;
        host->devices[i].chip = places[i].chip;
        host->devices[i].runtime_id = value_of(places[i].id);
        if (places[i].position != i)
            notes_add(&log->pass.notes, "Devices whose rows start later are numbered after their host's others.");
    }
    free(places);
}
