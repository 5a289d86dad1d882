// A source numbers devices in its own way, and a job may have only some of the host's. So a reading is first given a
// rank, which is its place among the job's devices, and each rank is then given one of the host's devices.
#include "model/merge.h"

#include "base/mem.h"
#include "base/units.h"
#include "merging.h"

#include <stdlib.h>

void readings_add(ReadingList *list, int64_t id, double number) {
    if (list->count >= HOST_DEVICE_LIMIT)
        return;
    int index = list->count;
    RESIZE(list->items, list->count, index + 1);
    for (; index > 0 && list->items[index - 1].id > id; index--)
        list->items[index] = list->items[index - 1];
    list->items[index] = (Reading){.id = id, .number = number};
}

void readings_clear(Readings *readings) {
    for (int i = 0; i < FIGURE_COUNT; i++)
        readings->figures[i].count = 0;
}

void readings_free(Readings *readings) {
    for (int i = 0; i < FIGURE_COUNT; i++)
        free(readings->figures[i].items);
    *readings = (Readings){0};
}

static const ReadingList *longer(const ReadingList *first, const ReadingList *second) {
    return second->count > first->count ? second : first;
}

// While a job starts some lists are still short, so the longest one says which devices the job has.
static const ReadingList *longest_runtime_list(const Readings *readings) {
    const ReadingList *lists = readings->figures;
    return longer(longer(&lists[FIGURE_HBM_USED], &lists[FIGURE_HBM_TOTAL]), &lists[FIGURE_DUTY]);
}

static const ReadingList *longest_chip_list(const Readings *readings) {
    return longer(&readings->figures[FIGURE_MXU], &readings->figures[FIGURE_BANDWIDTH]);
}

int readings_device_count(const Readings *readings) {
    return longer(longest_runtime_list(readings), longest_chip_list(readings))->count;
}

// A v2 device has 8 GiB and a v3 device 16 GiB, of which the runtime keeps back a little.
static const Generation *v2_or_v3_by_hbm(double total_bytes) {
    double mib = total_bytes / MIB;
    if (mib > 7000 && mib <= 8192)
        return generation_by_name("v2");
    if (mib > 15000 && mib < 16000)
        return generation_by_name("v3");
    return NULL;
}

const Generation *readings_generation(const Readings *readings) {
    const ReadingList *totals = &readings->figures[FIGURE_HBM_TOTAL];
    if (!totals->count)
        return NULL;
    double total_bytes = totals->items[0].number;
    // Only v2 and v3 have one duty cycle for each pair of memories.
    bool has_duty_per_pair = totals->count == 2 * readings->figures[FIGURE_DUTY].count;
    const Generation *generation = generation_by_hbm(total_bytes);
    if (!generation)
        return has_duty_per_pair ? v2_or_v3_by_hbm(total_bytes) : NULL;
    return generation->duty_per_chip && !has_duty_per_pair ? NULL : generation;
}

// Lists the devices that `pid` owns, or for 0 those that anyone owns, and returns how many there are.
static int list_owned(const Host *host, int pid, int *devices) {
    int count = 0;
    for (int i = 0; i < host->device_count; i++) {
        int owner = host->devices[i].pid;
        if (owner && (!pid || owner == pid))
            devices[count++] = i;
    }
    return count;
}

// Lists the devices of a job that has `count` of them, going by their owners. Returns false if no owner fits.
static bool place_by_owner(Host *host, int count, int pid, int *devices) {
    if (pid && list_owned(host, pid, devices) == count)
        return true;
    if (list_owned(host, 0, devices) == count)
        return true;
    // Take the first owner that has so many devices and no duty cycle yet. With a second one that is only a guess.
    int chosen = 0;
    for (int i = 0; i < host->device_count; i++) {
        int owner = host->devices[i].pid;
        if (!owner || owner == chosen || list_owned(host, owner, devices) != count)
            continue;
        if (chosen)
            host->placement_inferred = true;
        else if (!value_good(host->devices[i].figures[FIGURE_DUTY]))
            chosen = owner;
    }
    if (!chosen)
        return false;
    list_owned(host, chosen, devices);
    return true;
}

// Whether the list's ids are all different, and from 0 up to `limit`.
static bool ids_are_indexes(const ReadingList *list, int limit) {
    for (int i = 1; i < list->count; i++)
        if (list->items[i].id == list->items[i - 1].id)
            return false;
    return list->items[0].id >= 0 && list->items[list->count - 1].id < limit;
}

// Where a job's devices are on the host.
typedef struct {
    const ReadingList *ids; // the longest list, which has all of the job's ids
    int per_id;             // 2 where an id stands for a chip with two devices, and otherwise 1
    bool duty_per_chip;     // one duty cycle covers both devices of a chip
    int ranks;
    int devices[HOST_DEVICE_LIMIT]; // by rank
} JobPlacement;

// Gives each rank a device: by the owners if they tell, else by the ids if those fit, and else in order.
static void place_job(Host *host, int pid, JobPlacement *job) {
    int per_id = job->per_id;
    bool by_id = false;
    if (job->ranks < host->device_count) {
        if (place_by_owner(host, job->ranks, pid, job->devices))
            return;
        by_id = ids_are_indexes(job->ids, host->device_count / per_id);
        bool all_are_owned = list_owned(host, 0, job->devices) == host->device_count;
        host->placement_inferred |= !by_id || !all_are_owned;
    }
    for (int rank = 0; rank < job->ranks; rank++)
        job->devices[rank] = by_id ? (int)job->ids->items[rank / per_id].id * per_id + rank % per_id : rank;
}

// Finds the devices of the job whose ids are in `job->ids`, and fills in the rest of `job`.
static void find_placement(Host *host, const Readings *readings, SourceKind kind, int pid, JobPlacement *job) {
    const Generation *generation = generation_by_name(host->accelerator);
    bool has_paired_devices = generation && generation->devices_per_chip == 2;
    job->duty_per_chip = has_paired_devices && generation->duty_per_chip;
    int devices_if_chips = 2 * job->ids->count;
    bool ids_are_chips;
    if (kind == SOURCE_RUNTIME) {
        bool ids_are_of_duty = job->ids == &readings->figures[FIGURE_DUTY];
        ids_are_chips = job->duty_per_chip && ids_are_of_duty && devices_if_chips <= host->device_count;
    } else {
        ids_are_chips = has_paired_devices && devices_if_chips == host->device_count;
    }
    job->per_id = ids_are_chips ? 2 : 1;
    job->ranks = job->ids->count * job->per_id;
    place_job(host, pid, job);
}

// Finds a reading of a shorter list among all the job's ids, and returns its index there, or -1. Readings with the same
// id are matched in order.
static int index_by_id(const ReadingList *ids, const ReadingList *list, int index) {
    int64_t id = list->items[index].id;
    int earlier_repeats = 0;
    for (int i = index - 1; i >= 0 && list->items[i].id == id; i--)
        earlier_repeats++;
    for (int i = 0; i < ids->count; i++) {
        if (ids->items[i].id != id)
            continue;
        if (!earlier_repeats)
            return i;
        earlier_repeats--;
    }
    return -1;
}

static bool is_hlo_figure(Figure figure) {
    return figure >= FIGURE_HLO_QUEUE;
}

// How many devices each reading of a list stands for.
static int devices_per_reading(const JobPlacement *job, Figure figure, const ReadingList *list) {
    bool is_duty_of_chips = figure == FIGURE_DUTY && job->duty_per_chip && 2 * list->count <= job->ranks;
    if (is_duty_of_chips)
        return 2;
    return is_hlo_figure(figure) ? 1 : job->per_id;
}

// The place of a reading within the job, counted in groups of `width` devices. It is negative if there is none.
static int64_t place_of_reading(const JobPlacement *job, Figure figure, const ReadingList *list, int index, int width) {
    bool list_is_complete = list->count * width == job->ranks;
    if (list_is_complete)
        return index;
    // HLO figures come by ordinal, which is the place itself. So does a chip's duty cycle among devices' ids.
    if (is_hlo_figure(figure) || width != job->per_id)
        return list->items[index].id;
    return index_by_id(job->ids, list, index);
}

static void merge_figure(Host *host, const JobPlacement *job, const Readings *readings, Figure figure,
                         SourceKind kind) {
    const ReadingList *list = &readings->figures[figure];
    int width = devices_per_reading(job, figure, list);
    int places = MIN(job->ranks, host->device_count) / width;
    // A chip's memory would count twice if it were shown on both its devices.
    int copies = FIGURES[figure].unit == UNIT_BYTES ? 1 : width;
    for (int i = 0; i < list->count; i++) {
        int64_t place = place_of_reading(job, figure, list, i, width);
        if (place < 0 || place >= places)
            continue;
        for (int copy = 0; copy < copies; copy++)
            put_figure(host, job->devices[place * width + copy], figure, list->items[i].number, list, kind);
    }
}

static void note_runtime_ids(Host *host, const JobPlacement *job) {
    for (int rank = 0; rank < MIN(job->ranks, host->device_count); rank++) {
        Device *device = &host->devices[job->devices[rank]];
        int64_t id = job->ids->items[rank / job->per_id].id;
        if (!device->runtime_id.quality)
            device->runtime_id = value_of((double)id);
    }
}

// A page of gauges numbers MXU and bandwidth differently from its other figures, so they are placed on their own.
static bool is_numbered_apart(SourceKind kind, Figure figure) {
    return kind != SOURCE_RUNTIME && (figure == FIGURE_MXU || figure == FIGURE_BANDWIDTH);
}

// Merges the figures that are numbered apart, or else all the others.
static void merge_group(Host *host, const Readings *readings, SourceKind kind, int pid, bool numbered_apart) {
    const ReadingList *ids = numbered_apart ? longest_chip_list(readings) : longest_runtime_list(readings);
    if (!ids->count)
        return;
    JobPlacement job = {.ids = ids};
    find_placement(host, readings, kind, pid, &job);
    if (!numbered_apart)
        note_runtime_ids(host, &job);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (is_numbered_apart(kind, figure) == numbered_apart)
            merge_figure(host, &job, readings, figure, kind);
}

void merge_devices(Host *host, const Readings *readings, SourceKind kind, int pid) {
    merge_group(host, readings, kind, pid, false);
    if (kind != SOURCE_RUNTIME)
        merge_group(host, readings, kind, pid, true);
}

// A job counts its devices from 0, so to its runtime they are the whole host. For the merge, the host is therefore
// given only those devices.
void merge_job(Host *host, const Readings *readings, const DeviceSet *own) {
    Device *all_devices = host->devices;
    int all_count = host->device_count;
    Device *own_devices = mem_alloc((size_t)all_count * sizeof *own_devices + 1);
    int own_count = 0;
    for (int i = 0; i < all_count; i++)
        if (device_set_has(own, i))
            own_devices[own_count++] = all_devices[i];

    host->devices = own_devices;
    host->device_count = own_count;
    if (own_count)
        merge_devices(host, readings, SOURCE_RUNTIME, 0);
    host->devices = all_devices;
    host->device_count = all_count;

    int rank = 0;
    for (int i = 0; i < all_count; i++)
        if (device_set_has(own, i))
            all_devices[i] = own_devices[rank++];
    free(own_devices);
}
