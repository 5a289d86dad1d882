#include "model/lane.h"

#include "base/mem.h"
#include "model/figure.h"

#include <stdlib.h>
#include <string.h>

// The cells are laid out in rows, with one cell in a row for each lane.
enum {
    ROW_LATEST,  // the number that was put last
    ROW_CARRIED, // a byte for each lane, set while the current slot holds only what the slot before left it
    ROW_RING,    // the first of the recent slots, after which come the slots of the whole run
};
// A slot of the whole run has a row for each of these.
enum { PART_LOW, PART_MEAN, PART_HIGH, PART_COUNT };
enum { RECENT_SLOTS = 736, WHOLE_SLOTS = 384, THIN_RECENT_SLOTS = 64, THIN_WHOLE_SLOTS = 32 };

// A byte cell holds 0 for no reading, and otherwise 1 plus the percentage in half points.
#define MOST_HALF_POINTS 200
// A number beyond this does not fit in a float.
#define LARGEST_FLOAT 1e38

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

static double decode_percent(uint8_t cell) {
    return cell ? (cell - 1) / 2.0 : NAN;
}

static uint8_t encode_percent(double percent) {
    if (!(percent >= 0))
        return 0;
    if (percent == 0)
        return 1;
    // A tiny percentage counts as half a point, so that it does not read as zero.
    return (uint8_t)(1 + CLAMP(percent * 2 + 0.5, 1, MOST_HALF_POINTS));
}

static double read_cell(const LaneSet *set, const uint8_t *cells, int lane) {
    if (!set->wide)
        return decode_percent(cells[lane]);
    FloatCell cell;
    memcpy(&cell, cells + (size_t)lane * sizeof cell, sizeof cell);
    cell.bits = ~cell.bits;
    return cell.number;
}

static void write_cell(const LaneSet *set, uint8_t *cells, int lane, double number) {
    if (!set->wide) {
        cells[lane] = encode_percent(number);
        return;
    }
    FloatCell cell = {.number = (float)(fabs(number) > LARGEST_FLOAT ? copysign(INFINITY, number) : number)};
    cell.bits = ~cell.bits;
    memcpy(cells + (size_t)lane * sizeof cell, &cell, sizeof cell);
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
    // This also sets `set->lanes`, and with it the length of a row.
    RESIZE(set->filling, set->lanes, lanes);
    set->byte_count = rows * (int)row_bytes(set);
    set->cells = mem_alloc((size_t)set->byte_count);
    for (int i = 0; old.lanes && i < rows; i++)
        memcpy(row(set, i), row(&old, i), row_bytes(&old));
    free(old.cells);
}

// Several ranges on their way to being joined into one.
typedef struct {
    double low, high;
    Mean mean;
} RangeSum;

static const RangeSum EMPTY_SUM = {.low = NAN, .high = NAN};

static void sum_add(RangeSum *sum, LaneRange range, double weight) {
    if (isnan(range.mean))
        return;
    // The tests are negated so that they also replace the NaN of an empty sum.
    if (!(sum->low <= range.low))
        sum->low = range.low;
    if (!(sum->high >= range.high))
        sum->high = range.high;
    mean_add(&sum->mean, range.mean, weight);
}

static LaneRange range_of(RangeSum sum) {
    double mean = sum.mean.seconds > 0 ? sum.mean.sum / sum.mean.seconds : NAN;
    return (LaneRange){.low = sum.low, .mean = mean, .high = sum.high};
}

static LaneRange read_whole(const LaneSet *set, int64_t index, int lane) {
    return (LaneRange){.low = read_cell(set, whole_row(set, index, PART_LOW), lane),
                       .mean = read_cell(set, whole_row(set, index, PART_MEAN), lane),
                       .high = read_cell(set, whole_row(set, index, PART_HIGH), lane)};
}

static void write_whole(const LaneSet *set, int64_t index, int lane, LaneRange range) {
    write_cell(set, whole_row(set, index, PART_LOW), lane, range.low);
    write_cell(set, whole_row(set, index, PART_MEAN), lane, range.mean);
    write_cell(set, whole_row(set, index, PART_HIGH), lane, range.high);
}

// Joins the slots of the whole run in pairs, which frees the second half of them.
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

// Adds the recent slot that is ending to the slot of the whole run in which it lies.
static void add_slot_to_whole_run(LaneSet *set) {
    int64_t offset_ms = set->slot * WINDOW_MS - set->start_ms;
    while (offset_ms / set->whole_slot_ms >= set->whole_slots)
        halve_detail(set);
    int64_t index = offset_ms / set->whole_slot_ms;
    const uint8_t *recent = recent_row(set, set->slot);
    uint8_t *lows = whole_row(set, index, PART_LOW);
    uint8_t *means = whole_row(set, index, PART_MEAN);
    uint8_t *highs = whole_row(set, index, PART_HIGH);
    for (int lane = 0; lane < set->lanes; lane++) {
        double number = read_cell(set, recent, lane);
        if (isnan(number))
            continue;
        double low = read_cell(set, lows, lane);
        bool is_first = isnan(low);
        Mean *filling = &set->filling[lane];
        if (is_first)
            *filling = (Mean){0};
        mean_add(filling, number, 1);
        write_cell(set, means, lane, filling->sum / filling->seconds);
        if (is_first || number < low)
            write_cell(set, lows, lane, number);
        if (is_first || number > read_cell(set, highs, lane))
            write_cell(set, highs, lane, number);
    }
}

void lane_set_advance(LaneSet *set, int64_t now_ms, bool hole) {
    if (!set->lanes)
        return;
    if (hole)
        memset(row(set, ROW_LATEST), 0, row_bytes(set));
    int64_t slot = now_ms / WINDOW_MS;
    while (set->slot < slot) {
        add_slot_to_whole_run(set);
        set->slot++;
        // However long a hole is, one turn of the ring is enough to empty it.
        if (hole)
            set->slot = MAX(set->slot, slot - set->recent_slots);
        memcpy(recent_row(set, set->slot), row(set, ROW_LATEST), row_bytes(set));
        memset(row(set, ROW_CARRIED), 1, row_bytes(set));
    }
}

void lane_set_put(LaneSet *set, int lane, double number) {
    if (lane >= set->lanes)
        return;
    uint8_t *latest = row(set, ROW_LATEST);
    double previous = read_cell(set, latest, lane);
    write_cell(set, latest, lane, number);
    double stored = read_cell(set, latest, lane);
    bool is_unchanged = stored == previous || (isnan(stored) && isnan(previous));
    if (is_unchanged)
        return;
    // A slot keeps its highest number. But one that was only carried over from the slot before gives way, or it would
    // hide a dip of one window.
    uint8_t *slot = recent_row(set, set->slot);
    uint8_t *carried = row(set, ROW_CARRIED) + lane;
    bool is_highest = !isnan(stored) && !(read_cell(set, slot, lane) >= stored);
    if (*carried || is_highest)
        write_cell(set, slot, lane, stored);
    *carried = 0;
}

static void sum_recent_slots(RangeSum *sum, Lane lane, int64_t first_slot, int64_t last_slot) {
    for (int64_t slot = first_slot; slot <= last_slot; slot++) {
        double number = read_cell(lane.set, recent_row(lane.set, slot), lane.index);
        sum_add(sum, (LaneRange){.low = number, .mean = number, .high = number}, WINDOW_MS);
    }
}

static void sum_whole_slots(RangeSum *sum, Lane lane, int64_t from_ms, int64_t to_ms) {
    const LaneSet *set = lane.set;
    int64_t first = (from_ms - set->start_ms) / set->whole_slot_ms;
    int64_t last = (to_ms - 1 - set->start_ms) / set->whole_slot_ms;
    for (int64_t i = first; i <= last && i < set->whole_slots; i++)
        sum_add(sum, read_whole(set, i, lane.index), (double)set->whole_slot_ms);
}

// The ring answers for as much of the span as it holds, and the coarser slots of the whole run for the rest.
LaneRange lane_range(Lane lane, int64_t from_ms, int64_t to_ms) {
    const LaneSet *set = lane.set;
    RangeSum sum = EMPTY_SUM;
    if (lane.index >= set->lanes || to_ms <= set->start_ms)
        return range_of(sum);
    from_ms = MAX(from_ms, set->start_ms);
    int64_t first_slot = from_ms / WINDOW_MS;
    int64_t last_slot = (to_ms - 1) / WINDOW_MS;
    int64_t oldest_in_ring = set->slot - set->recent_slots + 1;
    sum_recent_slots(&sum, lane, MAX(first_slot, oldest_in_ring), MIN(last_slot, set->slot));
    if (first_slot < oldest_in_ring)
        sum_whole_slots(&sum, lane, from_ms, MIN(to_ms, oldest_in_ring * WINDOW_MS));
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
