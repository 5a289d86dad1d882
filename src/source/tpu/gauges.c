#include "gauges.h"

#include "base/mem.h"

#include <string.h>

const GaugeStyle PLUGIN_GAUGES = {.id = "accelerator_id", .model = "model", .topology = "tpu_topology"};
const GaugeStyle RAY_GAUGES = {.id = "TpuDeviceName", .model = "TpuType", .topology = "TpuTopology", .padded = true};

bool gauges_is_tpu(const char *make) {
    return !make || text_equal(make, "cloud-tpu");
}

bool gauges_device_id(const char *label, int64_t *id) {
    const char *dash = label ? strrchr(label, '-') : NULL;
    return text_to_integer(dash ? dash + 1 : label, id);
}

static const Reading *find_reading(const ReadingList *list, int64_t id) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i].id == id)
            return &list->items[i];
    return NULL;
}

bool gauges_has_id(const ReadingList *list, int64_t id) {
    return find_reading(list, id) != NULL;
}

static bool is_above_zero(const Readings *readings, Figure figure, int64_t id) {
    const Reading *reading = find_reading(&readings->figures[figure], id);
    return reading && reading->number > 0;
}

static bool shows_use(const Readings *readings, int64_t id) {
    return is_above_zero(readings, FIGURE_DUTY, id) || is_above_zero(readings, FIGURE_HBM_USED, id);
}

static void drop_id(ReadingList *list, int64_t id) {
    int kept = 0;
    for (int i = 0; i < list->count; i++)
        if (list->items[i].id != id)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

// Drops the id from the figures that are numbered across the slice.
static void drop_slice_id(Readings *readings, int64_t id) {
    drop_id(&readings->figures[FIGURE_DUTY], id);
    drop_id(&readings->figures[FIGURE_HBM_USED], id);
    drop_id(&readings->figures[FIGURE_HBM_TOTAL], id);
}

// Drops the id from the figures that are numbered on each host.
static void drop_local_id(Readings *readings, int64_t id) {
    drop_id(&readings->figures[FIGURE_MXU], id);
    drop_id(&readings->figures[FIGURE_BANDWIDTH], id);
}

// No device has a memory of 0, so an id whose duty and memory are all 0 belongs to the local numbering alone. The ids
// above the last local one belong to the slice's alone.
static void drop_padding(Readings *readings) {
    const ReadingList *totals = &readings->figures[FIGURE_HBM_TOTAL];
    int64_t last_local_id = -1;
    int device_count = 0;
    for (int i = totals->count - 1; i >= 0; i--) {
        int64_t id = totals->items[i].id;
        bool is_slice_id = shows_use(readings, id) || is_above_zero(readings, FIGURE_HBM_TOTAL, id);
        bool has_local_figure =
            is_above_zero(readings, FIGURE_MXU, id) || is_above_zero(readings, FIGURE_BANDWIDTH, id);
        if (!is_slice_id || has_local_figure)
            last_local_id = MAX(last_local_id, id);
        if (is_slice_id)
            device_count++;
        else
            drop_slice_id(readings, id);
    }
    last_local_id = MAX(last_local_id, device_count - 1);
    for (int i = 0; i < totals->count; i++)
        if (totals->items[i].id > last_local_id)
            drop_local_id(readings, totals->items[i].id);
}

static void forget_zero(ReadingList *list, int rank) {
    if (rank < list->count && list->items[rank].number == 0)
        list->items[rank].number = NAN;
}

// A chip that works moves some memory. If its bandwidth reads 0, the exporter lacks that figure, and an MXU of 0 beside
// it is padding too. The two numberings pair by rank.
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

// A duty cycle is a filler if no container claims it, or, where none claims any, if the id shows no use.
static bool is_filler(const Readings *readings, const ReadingList *claimed, int64_t id) {
    if (!gauges_has_id(&readings->figures[FIGURE_DUTY], id))
        return false;
    return claimed->count ? !gauges_has_id(claimed, id) : !shows_use(readings, id);
}

// On 7x the plugin itself lists duty and memory under both numberings. The two can share some ids.
static void drop_second_numbering(Readings *readings, const ReadingList *claimed) {
    int chips = MAX(readings->figures[FIGURE_MXU].count, readings->figures[FIGURE_BANDWIDTH].count);
    chips = MAX(chips, claimed->count);
    int surplus = readings->figures[FIGURE_DUTY].count - chips;
    // A smaller surplus is more likely a chip whose MXU is missing.
    if (2 * surplus < chips)
        return;
    int fillers = 0;
    for (int id = 0; id < chips; id++)
        if (is_filler(readings, claimed, id))
            fillers++;
    if (fillers != surplus)
        return;
    for (int id = 0; id < chips; id++)
        if (is_filler(readings, claimed, id))
            drop_slice_id(readings, id);
}

void gauges_drop_fillers(Readings *readings, const GaugeStyle *style, const ReadingList *claimed) {
    if (!style->padded) {
        drop_second_numbering(readings, claimed);
        return;
    }
    drop_padding(readings);
    forget_missing_figures(readings);
}
