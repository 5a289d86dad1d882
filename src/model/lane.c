#include "model/lane.h"

#include "base/mem.h"
#include "model/figure.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_LATEST, ROW_CARRIED, ROW_RING };
// A slot of the whole run has a row for each.
enum { PART_LOW, PART_MEAN, PART_HIGH, PART_COUNT };
enum { RECENT_SLOTS = 736, WHOLE_SLOTS = 384, THIN_RECENT_SLOTS = 64, THIN_WHOLE_SLOTS = 32 };

static size_t row_bytes(const LaneSet *history) {
    return (size_t)history->lanes * (history->wide ? sizeof(float) : 1);
}

static uint8_t *row(const LaneSet *history, int64_t index) {
    return history->cells + (size_t)index * row_bytes(history);
}

static uint8_t *recent_row(const LaneSet *history, int64_t slot) {
    return row(history, ROW_RING + slot % history->recent_slots);
}

static uint8_t *whole_row(const LaneSet *history, int64_t index, int part) {
    return row(history, ROW_RING + history->recent_slots + index * PART_COUNT + part);
}

// A float is kept with its bits flipped, so that zeroed memory reads as NaN.
typedef union {
    uint32_t bits;
    float number;
} Wide;

static double get(const LaneSet *history, const uint8_t *cells, int lane) {
    if (!history->wide)
        return cells[lane] ? (cells[lane] - 1) / 2.0 : NAN;
    Wide wide;
    memcpy(&wide, cells + (size_t)lane * sizeof wide, sizeof wide);
    wide.bits = ~wide.bits;
    return wide.number;
}

// A tiny percentage stays above zero.
static void set(const LaneSet *history, uint8_t *cells, int lane, double number) {
    if (!history->wide) {
        cells[lane] = (uint8_t)(!(number >= 0) ? 0 : number == 0 ? 1 : 1 + CLAMP(number * 2 + 0.5, 1, 200));
        return;
    }
    Wide wide = {.number = (float)(fabs(number) > 1e38 ? copysign(INFINITY, number) : number)};
    wide.bits = ~wide.bits;
    memcpy(cells + (size_t)lane * sizeof wide, &wide, sizeof wide);
}

void lane_set_grow(LaneSet *history, int lanes, bool thin, int64_t now_ms) {
    if (lanes <= history->lanes)
        return;
    if (!history->lanes) {
        history->recent_slots = thin ? THIN_RECENT_SLOTS : RECENT_SLOTS;
        history->whole_slots = thin ? THIN_WHOLE_SLOTS : WHOLE_SLOTS;
        history->slot = now_ms / WINDOW_MS;
        history->start_ms = history->slot * WINDOW_MS;
        history->whole_slot_ms = WINDOW_MS;
    }
    LaneSet old = *history;
    int rows = ROW_RING + history->recent_slots + history->whole_slots * PART_COUNT;
    RESIZE(history->filling, history->lanes, lanes);
    history->byte_count = rows * (int)row_bytes(history);
    history->cells = mem_alloc((size_t)history->byte_count);
    for (int i = 0; old.lanes && i < rows; i++)
        memcpy(row(history, i), row(&old, i), row_bytes(&old));
    free(old.cells);
}

typedef struct {
    double low, high;
    Mean mean;
} Tally;

static const Tally NO_TALLY = {NAN, NAN, {0, 0}};

static void tally_add(Tally *tally, LaneRange range, double weight) {
    if (isnan(range.mean))
        return;
    tally->low = tally->low <= range.low ? tally->low : range.low;
    tally->high = tally->high >= range.high ? tally->high : range.high;
    mean_add(&tally->mean, range.mean, weight);
}

static LaneRange tally_range(Tally tally) {
    return (LaneRange){tally.low, tally.mean.seconds > 0 ? tally.mean.sum / tally.mean.seconds : NAN, tally.high};
}

static LaneRange get_whole(const LaneSet *history, int64_t index, int lane) {
    return (LaneRange){get(history, whole_row(history, index, PART_LOW), lane),
                       get(history, whole_row(history, index, PART_MEAN), lane),
                       get(history, whole_row(history, index, PART_HIGH), lane)};
}

static void set_whole(const LaneSet *history, int64_t index, int lane, LaneRange range) {
    set(history, whole_row(history, index, PART_LOW), lane, range.low);
    set(history, whole_row(history, index, PART_MEAN), lane, range.mean);
    set(history, whole_row(history, index, PART_HIGH), lane, range.high);
}

static void halve_detail(LaneSet *history) {
    int64_t half = history->whole_slots / 2;
    for (int64_t i = 0; i < half; i++)
        for (int lane = 0; lane < history->lanes; lane++) {
            Tally pair = NO_TALLY;
            tally_add(&pair, get_whole(history, 2 * i, lane), 1);
            tally_add(&pair, get_whole(history, 2 * i + 1, lane), 1);
            set_whole(history, i, lane, tally_range(pair));
        }
    memset(whole_row(history, half, 0), 0, (size_t)half * PART_COUNT * row_bytes(history));
    history->whole_slot_ms *= 2;
}

// Files the slot that is ending under the whole run.
static void file_slot(LaneSet *history) {
    int64_t offset_ms = history->slot * WINDOW_MS - history->start_ms;
    while (offset_ms / history->whole_slot_ms >= history->whole_slots)
        halve_detail(history);
    int64_t index = offset_ms / history->whole_slot_ms;
    const uint8_t *recent = recent_row(history, history->slot);
    uint8_t *lows = whole_row(history, index, PART_LOW), *means = whole_row(history, index, PART_MEAN),
            *highs = whole_row(history, index, PART_HIGH);
    for (int lane = 0; lane < history->lanes; lane++) {
        double number = get(history, recent, lane), low = get(history, lows, lane);
        if (isnan(number))
            continue;
        Mean *filling = &history->filling[lane];
        if (isnan(low))
            *filling = (Mean){0};
        mean_add(filling, number, 1);
        set(history, means, lane, filling->sum / filling->seconds);
        if (!(low <= number))
            set(history, lows, lane, number);
        if (!(get(history, highs, lane) >= number))
            set(history, highs, lane, number);
    }
}

void lane_set_advance(LaneSet *history, int64_t now_ms, bool hole) {
    int64_t slot = now_ms / WINDOW_MS;
    if (!history->lanes)
        return;
    if (hole)
        memset(row(history, ROW_LATEST), 0, row_bytes(history));
    while (history->slot < slot) {
        file_slot(history);
        history->slot = hole ? MAX(history->slot + 1, slot - history->recent_slots) : history->slot + 1;
        memcpy(recent_row(history, history->slot), row(history, ROW_LATEST), row_bytes(history));
        memset(row(history, ROW_CARRIED), 1, row_bytes(history));
    }
}

void lane_set_put(LaneSet *history, int lane, double number) {
    if (lane >= history->lanes)
        return;
    uint8_t *latest = row(history, ROW_LATEST), *carried = row(history, ROW_CARRIED) + lane;
    double was = get(history, latest, lane);
    set(history, latest, lane, number);
    number = get(history, latest, lane);
    if (number == was || (isnan(number) && isnan(was)))
        return;
    uint8_t *slot = recent_row(history, history->slot);
    // A number carried over from the slot before gives way, or it would hide a dip of one window.
    if (*carried || (!isnan(number) && !(get(history, slot, lane) >= number)))
        set(history, slot, lane, number);
    *carried = 0;
}

LaneRange lane_range(Lane lane, int64_t from_ms, int64_t to_ms) {
    const LaneSet *history = lane.history;
    Tally tally = NO_TALLY;
    if (lane.index >= history->lanes || to_ms <= history->start_ms)
        return tally_range(tally);
    from_ms = MAX(from_ms, history->start_ms);
    int64_t oldest = history->slot - history->recent_slots + 1, first = from_ms / WINDOW_MS;
    for (int64_t slot = MAX(first, oldest); slot <= MIN((to_ms - 1) / WINDOW_MS, history->slot); slot++) {
        double number = get(history, recent_row(history, slot), lane.index);
        tally_add(&tally, (LaneRange){number, number, number}, WINDOW_MS);
    }
    int64_t last = (MIN(to_ms, oldest * WINDOW_MS) - 1 - history->start_ms) / history->whole_slot_ms;
    for (int64_t i = (from_ms - history->start_ms) / history->whole_slot_ms;
         first < oldest && i <= last && i < history->whole_slots; i++)
        tally_add(&tally, get_whole(history, i, lane.index), (double)history->whole_slot_ms);
    return tally_range(tally);
}

void lane_set_copy(LaneSet *to, const LaneSet *from) {
    LaneSet copy = *from;
    copy.cells = to->byte_count == from->byte_count ? to->cells : mem_resize(to->cells, (size_t)from->byte_count);
    if (from->byte_count)
        memcpy(copy.cells, from->cells, (size_t)from->byte_count);
    copy.filling = ASSIGN(to->filling, to->lanes, from->filling, from->lanes);
    *to = copy;
}

void lane_set_free(LaneSet *history) {
    free(history->cells);
    free(history->filling);
    *history = (LaneSet){0};
}
