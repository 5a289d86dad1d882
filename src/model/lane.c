#include "model/lane.h"

#include "base/mem.h"
#include "model/figure.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_LATEST, ROW_CARRIED, ROW_RING };
// A slot of the whole run has a row for each.
enum { PART_LOW, PART_MEAN, PART_HIGH, PART_COUNT };
enum { RECENT_SLOTS = 736, WHOLE_SLOTS = 384, THIN_RECENT_SLOTS = 64, THIN_WHOLE_SLOTS = 32 };

static size_t row_bytes(const LaneSet *set) {
    return (size_t)set->lanes * (set->wide ? sizeof(float) : 1);
}

static uint8_t *row(const LaneSet *set, int64_t index) {
    return set->cells + (size_t)index * row_bytes(set);
}

static uint8_t *recent_row(const LaneSet *set, int64_t slot) {
    return row(set, ROW_RING + slot % set->recent_slots);
}

static uint8_t *whole_row(const LaneSet *set, int64_t index, int part) {
    return row(set, ROW_RING + set->recent_slots + index * PART_COUNT + part);
}

// A float is kept with its bits flipped, so that zeroed memory reads as NaN.
typedef union {
    uint32_t bits;
    float number;
} FloatCell;

static double read_cell(const LaneSet *set, const uint8_t *cells, int lane) {
    if (!set->wide)
        return cells[lane] ? (cells[lane] - 1) / 2.0 : NAN;
    FloatCell wide;
    memcpy(&wide, cells + (size_t)lane * sizeof wide, sizeof wide);
    wide.bits = ~wide.bits;
    return wide.number;
}

// A tiny percentage stays above zero.
static void write_cell(const LaneSet *set, uint8_t *cells, int lane, double number) {
    if (!set->wide) {
        cells[lane] = (uint8_t)(!(number >= 0) ? 0 : number == 0 ? 1 : 1 + CLAMP(number * 2 + 0.5, 1, 200));
        return;
    }
    FloatCell wide = {.number = (float)(fabs(number) > 1e38 ? copysign(INFINITY, number) : number)};
    wide.bits = ~wide.bits;
    memcpy(cells + (size_t)lane * sizeof wide, &wide, sizeof wide);
}

void lane_set_grow(LaneSet *set, int lanes, bool thin, int64_t now_ms) {
    if (lanes <= set->lanes)
        return;
    if (!set->lanes) {
        set->recent_slots = thin ? THIN_RECENT_SLOTS : RECENT_SLOTS;
        set->whole_slots = thin ? THIN_WHOLE_SLOTS : WHOLE_SLOTS;
        set->slot = now_ms / WINDOW_MS;
        set->start_ms = set->slot * WINDOW_MS;
        set->whole_slot_ms = WINDOW_MS;
    }
    LaneSet old = *set;
    int rows = ROW_RING + set->recent_slots + set->whole_slots * PART_COUNT;
    RESIZE(set->filling, set->lanes, lanes);
    set->byte_count = rows * (int)row_bytes(set);
    set->cells = mem_alloc((size_t)set->byte_count);
    for (int i = 0; old.lanes && i < rows; i++)
        memcpy(row(set, i), row(&old, i), row_bytes(&old));
    free(old.cells);
}

typedef struct {
    double low, high;
    Mean mean;
} RangeSum;

static const RangeSum EMPTY_SUM = {NAN, NAN, {0, 0}};

static void sum_add(RangeSum *sum, LaneRange range, double weight) {
    if (isnan(range.mean))
        return;
    sum->low = sum->low <= range.low ? sum->low : range.low;
    sum->high = sum->high >= range.high ? sum->high : range.high;
    mean_add(&sum->mean, range.mean, weight);
}

static LaneRange range_of(RangeSum sum) {
    return (LaneRange){sum.low, sum.mean.seconds > 0 ? sum.mean.sum / sum.mean.seconds : NAN, sum.high};
}

static LaneRange read_whole(const LaneSet *set, int64_t index, int lane) {
    return (LaneRange){read_cell(set, whole_row(set, index, PART_LOW), lane),
                       read_cell(set, whole_row(set, index, PART_MEAN), lane),
                       read_cell(set, whole_row(set, index, PART_HIGH), lane)};
}

static void write_whole(const LaneSet *set, int64_t index, int lane, LaneRange range) {
    write_cell(set, whole_row(set, index, PART_LOW), lane, range.low);
    write_cell(set, whole_row(set, index, PART_MEAN), lane, range.mean);
    write_cell(set, whole_row(set, index, PART_HIGH), lane, range.high);
}

static void halve_detail(LaneSet *set) {
    int64_t half = set->whole_slots / 2;
    for (int64_t i = 0; i < half; i++)
        for (int lane = 0; lane < set->lanes; lane++) {
            RangeSum pair = EMPTY_SUM;
            sum_add(&pair, read_whole(set, 2 * i, lane), 1);
            sum_add(&pair, read_whole(set, 2 * i + 1, lane), 1);
            write_whole(set, i, lane, range_of(pair));
        }
    memset(whole_row(set, half, 0), 0, (size_t)half * PART_COUNT * row_bytes(set));
    set->whole_slot_ms *= 2;
}

// Files the slot that is ending under the whole run.
static void add_slot_to_whole_run(LaneSet *set) {
    int64_t offset_ms = set->slot * WINDOW_MS - set->start_ms;
    while (offset_ms / set->whole_slot_ms >= set->whole_slots)
        halve_detail(set);
    int64_t index = offset_ms / set->whole_slot_ms;
    const uint8_t *recent = recent_row(set, set->slot);
    uint8_t *lows = whole_row(set, index, PART_LOW), *means = whole_row(set, index, PART_MEAN),
            *highs = whole_row(set, index, PART_HIGH);
    for (int lane = 0; lane < set->lanes; lane++) {
        double number = read_cell(set, recent, lane), low = read_cell(set, lows, lane);
        if (isnan(number))
            continue;
        Mean *filling = &set->filling[lane];
        if (isnan(low))
            *filling = (Mean){0};
        mean_add(filling, number, 1);
        write_cell(set, means, lane, filling->sum / filling->seconds);
        if (!(low <= number))
            write_cell(set, lows, lane, number);
        if (!(read_cell(set, highs, lane) >= number))
            write_cell(set, highs, lane, number);
    }
}

void lane_set_advance(LaneSet *set, int64_t now_ms, bool hole) {
    int64_t slot = now_ms / WINDOW_MS;
    if (!set->lanes)
        return;
    if (hole)
        memset(row(set, ROW_LATEST), 0, row_bytes(set));
    while (set->slot < slot) {
        add_slot_to_whole_run(set);
        set->slot = hole ? MAX(set->slot + 1, slot - set->recent_slots) : set->slot + 1;
        memcpy(recent_row(set, set->slot), row(set, ROW_LATEST), row_bytes(set));
        memset(row(set, ROW_CARRIED), 1, row_bytes(set));
    }
}

void lane_set_put(LaneSet *set, int lane, double number) {
    if (lane >= set->lanes)
        return;
    uint8_t *latest = row(set, ROW_LATEST), *carried = row(set, ROW_CARRIED) + lane;
    double was = read_cell(set, latest, lane);
    write_cell(set, latest, lane, number);
    number = read_cell(set, latest, lane);
    if (number == was || (isnan(number) && isnan(was)))
        return;
    uint8_t *slot = recent_row(set, set->slot);
    // A number carried over from the slot before gives way, or it would hide a dip of one window.
    if (*carried || (!isnan(number) && !(read_cell(set, slot, lane) >= number)))
        write_cell(set, slot, lane, number);
    *carried = 0;
}

LaneRange lane_range(Lane lane, int64_t from_ms, int64_t to_ms) {
    const LaneSet *set = lane.set;
    RangeSum sum = EMPTY_SUM;
    if (lane.index >= set->lanes || to_ms <= set->start_ms)
        return range_of(sum);
    from_ms = MAX(from_ms, set->start_ms);
    int64_t oldest = set->slot - set->recent_slots + 1, first = from_ms / WINDOW_MS;
    for (int64_t slot = MAX(first, oldest); slot <= MIN((to_ms - 1) / WINDOW_MS, set->slot); slot++) {
        double number = read_cell(set, recent_row(set, slot), lane.index);
        sum_add(&sum, (LaneRange){number, number, number}, WINDOW_MS);
    }
    int64_t last = (MIN(to_ms, oldest * WINDOW_MS) - 1 - set->start_ms) / set->whole_slot_ms;
    for (int64_t i = (from_ms - set->start_ms) / set->whole_slot_ms;
         first < oldest && i <= last && i < set->whole_slots; i++)
        sum_add(&sum, read_whole(set, i, lane.index), (double)set->whole_slot_ms);
    return range_of(sum);
}

void lane_set_copy(LaneSet *to, const LaneSet *from) {
    LaneSet copy = *from;
    copy.cells = to->byte_count == from->byte_count ? to->cells : mem_resize(to->cells, (size_t)from->byte_count);
    if (from->byte_count)
        memcpy(copy.cells, from->cells, (size_t)from->byte_count);
    copy.filling = ASSIGN(to->filling, to->lanes, from->filling, from->lanes);
    *to = copy;
}

void lane_set_free(LaneSet *set) {
    free(set->cells);
    free(set->filling);
    *set = (LaneSet){0};
}
