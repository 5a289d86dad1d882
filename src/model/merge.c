#include "model/merge.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

void readings_add(ReadingList *list, int64_t id, double number) {
    if (list->count >= HOST_DEVICE_LIMIT)
        return;
    Reading *slot = APPEND(list->items, list->count);
    for (; slot > list->items && slot[-1].id > id; slot--)
        *slot = slot[-1];
    *slot = (Reading){id, number};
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

// The fullest list says which devices the job has. While a job starts the others can be shorter.
static const ReadingList *longest_list(const Readings *readings, const Figure *figures, int count) {
    const ReadingList *best = &readings->figures[figures[0]];
    for (int i = 1; i < count; i++)
        if (readings->figures[figures[i]].count > best->count)
            best = &readings->figures[figures[i]];
    return best;
}

static const Figure RUNTIME_FIGURES[] = {FIGURE_HBM_USED, FIGURE_HBM_TOTAL, FIGURE_DUTY};
static const Figure CHIP_FIGURES[] = {FIGURE_MXU, FIGURE_BANDWIDTH};

int readings_device_count(const Readings *readings) {
    return MAX(longest_list(readings, RUNTIME_FIGURES, COUNT_OF(RUNTIME_FIGURES))->count,
               longest_list(readings, CHIP_FIGURES, COUNT_OF(CHIP_FIGURES))->count);
}

const Generation *readings_generation(const Readings *readings) {
    const ReadingList *totals = &readings->figures[FIGURE_HBM_TOTAL];
    int duties = readings->figures[FIGURE_DUTY].count;
    if (!totals->count)
        return NULL;
    const Generation *generation = generation_by_hbm(totals->items[0].number);
    if (totals->count == 2 * duties && !generation) {
        // Only v2 and v3 have a duty cycle for each pair of memories, and both keep back a little of theirs.
        double mib = totals->items[0].number / (1 << 20);
        return mib > 7000 && mib <= 8192    ? generation_by_name("v2")
               : mib > 15000 && mib < 16000 ? generation_by_name("v3")
                                            : NULL;
    }
    return generation && generation->duty_per_chip && totals->count != 2 * duties ? NULL : generation;
}

static void put_figure(Host *host, int device, Figure figure, double number, const ReadingList *list, SourceKind kind) {
    Value value = figure_value(figure, number), *slot = &host->devices[device].figures[figure];
    if (!value.quality || value_good(*slot) || (list->stale && slot->quality))
        return;
    *slot = (Value){value.number, list->stale ? QUALITY_STALE : QUALITY_GOOD};
    if (!host->origins[figure].kind || !list->stale)
        host->origins[figure] = (FigureOrigin){kind, list->read_ms};
}

// The devices that `pid` owns, or that anyone does for 0.
static int owned_by(const Host *host, int pid, int *devices) {
    int count = 0;
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].pid && (!pid || host->devices[i].pid == pid))
            devices[count++] = i;
    return count;
}

// Finds the devices of a job that has `count` of them by their owners. False where they do not settle it.
static bool place_by_owner(Host *host, int count, int pid, int *devices) {
    if ((pid && owned_by(host, pid, devices) == count) || owned_by(host, 0, devices) == count)
        return true;
    int match = 0;
    for (int i = 0; i < host->device_count; i++) {
        int owner = host->devices[i].pid;
        if (!owner || owner == match || owned_by(host, owner, devices) != count)
            continue;
        host->placement_inferred |= match != 0;
        if (!match && !value_good(host->devices[i].figures[FIGURE_DUTY]))
            match = owner;
    }
    return match && owned_by(host, match, devices);
}

// Gives each of a job's `count` ranks a device. `per_id` devices stand behind each id.
static void place_job(Host *host, const ReadingList *list, int per_id, int pid, int *devices) {
    int count = list->count * per_id;
    if (count < host->device_count && place_by_owner(host, count, pid, devices))
        return;
    bool ids_fit = count < host->device_count && list->items[0].id >= 0 &&
                   list->items[list->count - 1].id < host->device_count / per_id;
    for (int i = 1; i < list->count; i++)
        ids_fit &= list->items[i].id != list->items[i - 1].id;
    if (count < host->device_count)
        host->placement_inferred |= !ids_fit || owned_by(host, 0, devices) < host->device_count;
    for (int i = 0; i < count; i++)
        devices[i] = ids_fit ? (int)list->items[i / per_id].id * per_id + i % per_id : i;
}

// The rank in `job` of a shorter list's point: that of the same id, repeats taken in order. -1 when it has none.
static int rank_by_id(const ReadingList *job, const ReadingList *list, int index) {
    int repeat = 0;
    while (repeat < index && list->items[index - repeat - 1].id == list->items[index].id)
        repeat++;
    for (int i = 0; i < job->count; i++)
        if (job->items[i].id == list->items[index].id && repeat-- == 0)
            return i;
    return -1;
}

static void merge_group(Host *host, const Readings *readings, SourceKind kind, int pid, bool chip_figures) {
    const ReadingList *job = chip_figures ? longest_list(readings, CHIP_FIGURES, COUNT_OF(CHIP_FIGURES))
                                          : longest_list(readings, RUNTIME_FIGURES, COUNT_OF(RUNTIME_FIGURES));
    if (!job->count)
        return;
    const Generation *generation = generation_by_name(host->accelerator);
    bool paired = generation && generation->devices_per_chip == 2;
    bool duty_per_chip = paired && generation->duty_per_chip;
    bool list_per_chip = kind == SOURCE_RUNTIME ? duty_per_chip && job == &readings->figures[FIGURE_DUTY] &&
                                                      2 * job->count <= host->device_count
                                                : paired && 2 * job->count == host->device_count;
    int per_id = list_per_chip ? 2 : 1, ranks = job->count * per_id, devices[HOST_DEVICE_LIMIT] = {0};
    place_job(host, job, per_id, pid, devices);
    for (int i = 0; !chip_figures && i < MIN(ranks, host->device_count); i++) {
        int64_t id = job->items[i / per_id].id;
        if (!host->devices[devices[i]].runtime_id.quality)
            host->devices[devices[i]].runtime_id = value_of((double)id);
    }

    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        const ReadingList *list = &readings->figures[figure];
        if (chip_figures != (kind != SOURCE_RUNTIME && (figure == FIGURE_MXU || figure == FIGURE_BANDWIDTH)))
            continue;
        bool chips_duty = figure == FIGURE_DUTY && duty_per_chip && 2 * list->count <= ranks;
        int width = chips_duty ? 2 : figure < FIGURE_HLO_QUEUE ? per_id : 1;
        for (int i = 0; i < list->count; i++) {
            int64_t rank = i;
            if (list->count * width != ranks) // HLO figures come by ordinal, which is the rank itself
                rank = figure >= FIGURE_HLO_QUEUE || width != per_id ? list->items[i].id : rank_by_id(job, list, i);
            if (rank < 0 || rank >= MIN(ranks, host->device_count) / width)
                continue;
            // A chip's memory shown on both its devices would count twice.
            for (int k = 0; k < (FIGURES[figure].unit == UNIT_BYTES ? 1 : width); k++)
                put_figure(host, devices[rank * width + k], figure, list->items[i].number, list, kind);
        }
    }
}

void merge_devices(Host *host, const Readings *readings, SourceKind kind, int pid) {
    merge_group(host, readings, kind, pid, false);
    if (kind != SOURCE_RUNTIME) // a page numbers these figures differently from the others
        merge_group(host, readings, kind, pid, true);
}

// A job counts its devices from 0, so to its runtime they are the whole host.
void merge_job(Host *host, const Readings *readings, const DeviceSet *own) {
    Device *all = host->devices, *some = mem_alloc((size_t)host->device_count * sizeof *some + 1);
    int total = host->device_count;
    host->devices = some;
    host->device_count = 0;
    for (int i = 0; i < total; i++)
        if (device_set_has(own, i))
            some[host->device_count++] = all[i];
    if (host->device_count)
        merge_devices(host, readings, SOURCE_RUNTIME, 0);
    for (int i = 0, rank = 0; i < total; i++)
        if (device_set_has(own, i))
            all[i] = some[rank++];
    host->devices = all;
    host->device_count = total;
    free(some);
}

// How sure it is that the job works on these devices: 2 by duty, 1 by holding memory, else 0.
static int work_level(const Device *devices, int count) {
    int best = 0;
    for (int i = 0; i < count; i++) {
        if (value_or_nan(devices[i].figures[FIGURE_DUTY]) >= WORK_PCT)
            return 2;
        best |= value_or_nan(devices[i].figures[FIGURE_HBM_USED]) > 0;
    }
    return best;
}

static bool same_entry(const Readings *readings, int a, int b) {
    for (int f = 0; f < COUNT_OF(CHIP_FIGURES); f++) {
        const ReadingList *list = &readings->figures[CHIP_FIGURES[f]];
        if (MAX(a, b) < list->count && fabs(list->items[a].number - list->items[b].number) > 0)
            return false;
    }
    return true;
}

// A 7x host sends a chip's figures twice, and not side by side. Lists the entries less such twins, unless that
// still leaves more than there are chips, and returns their number.
static int entries_without_twins(const Readings *readings, int chips, int *entries) {
    int total = readings->figures[FIGURE_MXU].count, count = 0, twins = 0;
    bool paired[HOST_DEVICE_LIMIT] = {0};
    for (int i = 0; i < total; i++) {
        int first = total - twins > chips ? 0 : count;
        while (first < count && (paired[first] || !same_entry(readings, entries[first], i)))
            first++;
        if (first < count) {
            paired[first] = true;
            twins++;
        } else {
            entries[count++] = i;
        }
    }
    for (int i = 0; count > chips && i < total; i++)
        entries[i] = i;
    return count > chips ? total : count;
}

void merge_agent(Host *host, const Readings *readings) {
    const ReadingList *mxu = &readings->figures[FIGURE_MXU];
    int chips = host_chip_count(host), entries[HOST_DEVICE_LIMIT] = {0};
    if (!mxu->count || !chips)
        return;
    int count = entries_without_twins(readings, chips < host->device_count ? chips : mxu->count, entries);
    int width = count <= chips ? host->device_count / chips : 1, slots = host->device_count / width;
    bool active[HOST_DEVICE_LIMIT];
    for (int i = 0; i < slots; i++) {
        entries[i] = i < count ? entries[i] : -1;
        active[i] = i < count && mxu->items[entries[i]].number >= WORK_PCT;
    }
    // Where the order by id contradicts the duty cycles, the active go with the active.
    for (int from = 0; from < slots; from++) {
        int to = from, best = work_level(host->devices + (ptrdiff_t)from * width, width);
        for (int i = 0; active[from] && best < 2 && i < slots; i++) {
            int level = work_level(host->devices + (ptrdiff_t)i * width, width);
            if (!active[i] && level > best) {
                to = i;
                best = level;
            }
        }
        if (to == from)
            continue;
        int entry = entries[to];
        entries[to] = entries[from];
        entries[from] = entry;
        active[to] = true;
        active[from] = false;
    }
    for (int f = 0; f < COUNT_OF(CHIP_FIGURES); f++) {
        const ReadingList *list = &readings->figures[CHIP_FIGURES[f]];
        for (int i = 0; i < slots * width; i++)
            if (entries[i / width] >= 0 && entries[i / width] < list->count)
                put_figure(host, i, CHIP_FIGURES[f], list->items[entries[i / width]].number, list, SOURCE_AGENT);
    }
}
