// MXU and bandwidth are numbered from 0 on each host, and duty and memory across the slice. An exporter that files all
// five under one id makes up points for the ids of the other numbering.
#include "gauges.h"

#include "base/mem.h"

#include <string.h>

const GaugeStyle PLUGIN_GAUGES = {"accelerator_id", "model", "tpu_topology", false};
const GaugeStyle RAY_GAUGES = {"TpuDeviceName", "TpuType", "TpuTopology", true};

static const Figure SLICE_FIGURES[] = {FIGURE_DUTY, FIGURE_HBM_USED, FIGURE_HBM_TOTAL};
static const Figure LOCAL_FIGURES[] = {FIGURE_MXU, FIGURE_BANDWIDTH};

bool gauges_is_tpu(const char *make) {
    return !make || text_equal(make, "cloud-tpu");
}

bool gauges_device_id(const char *label, int64_t *id) {
    const char *dash = label ? strrchr(label, '-') : NULL;
    return text_to_integer(dash ? dash + 1 : label, id);
}

static const Reading *find(const ReadingList *list, int64_t id) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i].id == id)
            return &list->items[i];
    return NULL;
}

bool gauges_has_id(const ReadingList *list, int64_t id) {
    return find(list, id) != NULL;
}

static bool any_above_zero(const Readings *readings, const Figure *figures, int count, int64_t id) {
    bool above = false;
    for (int i = 0; i < count; i++) {
        const Reading *reading = find(&readings->figures[figures[i]], id);
        above |= reading && reading->number > 0;
    }
    return above;
}

static void drop(Readings *readings, const Figure *figures, int count, int64_t id) {
    for (int f = 0; f < count; f++) {
        ReadingList *list = &readings->figures[figures[f]];
        int kept = 0;
        for (int i = 0; i < list->count; i++)
            if (list->items[i].id != id)
                list->items[kept++] = list->items[i];
        list->count = kept;
    }
}

// No device has a memory of 0, so that tells an id of the local numbering alone.
static void drop_padding(Readings *readings) {
    const ReadingList *totals = &readings->figures[FIGURE_HBM_TOTAL];
    int64_t last_local = -1, real = 0;
    for (int i = totals->count - 1; i >= 0; i--) {
        int64_t id = totals->items[i].id;
        bool in_slice = any_above_zero(readings, SLICE_FIGURES, COUNT_OF(SLICE_FIGURES), id);
        if (!in_slice || any_above_zero(readings, LOCAL_FIGURES, COUNT_OF(LOCAL_FIGURES), id))
            last_local = MAX(last_local, id);
        if (!in_slice)
            drop(readings, SLICE_FIGURES, COUNT_OF(SLICE_FIGURES), id);
        real += in_slice;
    }
    for (int i = 0; i < totals->count; i++)
        if (totals->items[i].id > MAX(last_local, real - 1))
            drop(readings, LOCAL_FIGURES, COUNT_OF(LOCAL_FIGURES), totals->items[i].id);
}

static void forget_zero(ReadingList *list, int rank) {
    if (rank < list->count && list->items[rank].number == 0)
        list->items[rank].number = NAN;
}

// A chip that works moves some memory. So where it reads no bandwidth, the exporter lacks that figure, and an MXU of 0
// beside it too. The two numberings pair by rank.
static void forget_missing_figures(Readings *readings) {
    const ReadingList *duties = &readings->figures[FIGURE_DUTY];
    ReadingList *bandwidths = &readings->figures[FIGURE_BANDWIDTH];
    for (int rank = 0; rank < duties->count; rank++) {
        bool works = duties->items[rank].number >= WORK_PCT;
        bool moves_memory = rank < bandwidths->count && bandwidths->items[rank].number > 0;
        if (!works || moves_memory)
            continue;
        forget_zero(bandwidths, rank);
        forget_zero(&readings->figures[FIGURE_MXU], rank);
    }
}

static bool is_filler(const Readings *readings, const ReadingList *claimed, int64_t id) {
    static const Figure use[] = {FIGURE_DUTY, FIGURE_HBM_USED};
    return find(&readings->figures[FIGURE_DUTY], id) &&
           (claimed->count ? !find(claimed, id) : !any_above_zero(readings, use, COUNT_OF(use), id));
}

// On 7x the plugin itself lists duty and memory under both numberings. The two can share some ids.
static void drop_second_numbering(Readings *readings, const ReadingList *claimed) {
    int chips = MAX(readings->figures[FIGURE_MXU].count, readings->figures[FIGURE_BANDWIDTH].count);
    chips = MAX(chips, claimed->count);
    int surplus = readings->figures[FIGURE_DUTY].count - chips, fillers = 0;
    // A smaller surplus is more likely a chip whose MXU is missing.
    if (2 * surplus < chips)
        return;
    for (int id = 0; id < chips; id++)
        fillers += is_filler(readings, claimed, id);
    for (int id = 0; fillers == surplus && id < chips; id++)
        if (is_filler(readings, claimed, id))
            drop(readings, SLICE_FIGURES, COUNT_OF(SLICE_FIGURES), id);
}

void gauges_drop_fillers(Readings *readings, const GaugeStyle *style, const ReadingList *claimed) {
    if (!style->padded) {
        drop_second_numbering(readings, claimed);
        return;
    }
    drop_padding(readings);
    forget_missing_figures(readings);
}
