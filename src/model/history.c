#include "model/history.h"

#include "base/mem.h"
#include "model/figure.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_LATEST, ROW_CARRIED, ROW_RING };
enum { RECENT_SLOTS = 736, WHOLE_SLOTS = 384, THIN_RECENT_SLOTS = 64, THIN_WHOLE_SLOTS = 32 };
#define AMOUNT_STEP 1.07
#define LEAST_AMOUNT 0.01

Level history_percent_level(double percent) {
    if (!(percent >= 0))
        return 0;
    return (Level)(percent == 0 ? 1 : 1 + CLAMP(percent * 2 + 0.5, 1, 200));
}

double history_level_percent(Level level) {
    return level ? (level - 1) / 2.0 : NAN;
}

Level history_amount_level(double amount) {
    if (!(amount >= 0))
        return 0;
    double steps = amount > LEAST_AMOUNT ? round(log(amount / LEAST_AMOUNT) / log(AMOUNT_STEP)) : 0;
    return (Level)(amount == 0 ? 1 : 2 + MIN(steps, 253));
}

double history_level_amount(Level level) {
    return level > 1 ? LEAST_AMOUNT * pow(AMOUNT_STEP, level - 2) : level ? 0 : NAN;
}

static Level *row(const History *history, int64_t index) {
    return history->levels + index * history->lanes;
}

static Level *recent_row(const History *history, int64_t slot) {
    return row(history, ROW_RING + slot % history->recent_slots);
}

static Level *whole_row(const History *history, int64_t index) {
    return row(history, ROW_RING + history->recent_slots + index);
}

void history_reserve(History *history, int lanes, bool thin, int64_t now_ms) {
    if (lanes <= history->lanes)
        return;
    if (!history->lanes) {
        history->recent_slots = thin ? THIN_RECENT_SLOTS : RECENT_SLOTS;
        history->whole_slots = thin ? THIN_WHOLE_SLOTS : WHOLE_SLOTS;
        history->slot = now_ms / WINDOW_MS;
        history->start_ms = history->slot * WINDOW_MS;
        history->whole_slot_ms = WINDOW_MS;
    }
    History old = *history;
    int rows = ROW_RING + history->recent_slots + history->whole_slots;
    history->lanes = lanes;
    history->level_count = rows * lanes;
    history->levels = mem_alloc((size_t)history->level_count);
    for (int i = 0; old.lanes && i < rows; i++)
        memcpy(row(history, i), row(&old, i), (size_t)old.lanes);
    free(old.levels);
}

static void raise_row(Level *to, const Level *from, int lanes) {
    for (int i = 0; i < lanes; i++)
        to[i] = MAX(to[i], from[i]);
}

// Files the slot that is ending under the whole run, halving that record's detail when it is full.
static void file_slot(History *history) {
    size_t row_bytes = (size_t)history->lanes;
    int64_t offset_ms = history->slot * WINDOW_MS - history->start_ms;
    while (offset_ms / history->whole_slot_ms >= history->whole_slots) {
        int64_t half = history->whole_slots / 2;
        for (int64_t i = 0; i < half; i++) {
            memmove(whole_row(history, i), whole_row(history, 2 * i), row_bytes);
            raise_row(whole_row(history, i), whole_row(history, 2 * i + 1), history->lanes);
        }
        memset(whole_row(history, half), 0, (size_t)half * row_bytes);
        history->whole_slot_ms *= 2;
    }
    raise_row(whole_row(history, offset_ms / history->whole_slot_ms), recent_row(history, history->slot),
              history->lanes);
}

void history_advance(History *history, int64_t now_ms, bool hole) {
    size_t row_bytes = (size_t)history->lanes;
    int64_t slot = now_ms / WINDOW_MS;
    if (hole)
        memset(row(history, ROW_LATEST), 0, row_bytes);
    while (history->slot < slot) {
        file_slot(history);
        history->slot = hole ? MAX(history->slot + 1, slot - history->recent_slots) : history->slot + 1;
        memcpy(recent_row(history, history->slot), row(history, ROW_LATEST), row_bytes);
        memset(row(history, ROW_CARRIED), 1, row_bytes);
    }
}

void history_put(History *history, int lane, Level level) {
    Level *latest = row(history, ROW_LATEST) + lane;
    if (level == *latest)
        return;
    Level *carried = row(history, ROW_CARRIED) + lane, *slot = recent_row(history, history->slot) + lane;
    // A level carried over from the slot before gives way, or it would hide a dip of one window.
    *slot = *carried ? level : MAX(*slot, level);
    *carried = 0;
    *latest = level;
}

Level history_peak(const History *history, int lane, int64_t from_ms, int64_t to_ms) {
    if (lane >= history->lanes || to_ms <= history->start_ms)
        return 0;
    from_ms = MAX(from_ms, history->start_ms);
    int64_t oldest = history->slot - history->recent_slots + 1, first = from_ms / WINDOW_MS;
    Level peak = 0;
    for (int64_t slot = MAX(first, oldest); slot <= MIN((to_ms - 1) / WINDOW_MS, history->slot); slot++)
        peak = MAX(peak, recent_row(history, slot)[lane]);
    if (first >= oldest)
        return peak;
    int64_t last = (MIN(to_ms, oldest * WINDOW_MS) - 1 - history->start_ms) / history->whole_slot_ms;
    for (int64_t i = (from_ms - history->start_ms) / history->whole_slot_ms; i <= last && i < history->whole_slots; i++)
        peak = MAX(peak, whole_row(history, i)[lane]);
    return peak;
}

void history_copy(History *to, const History *from) {
    Level *levels =
        to->level_count == from->level_count ? to->levels : mem_resize(to->levels, (size_t)from->level_count);
    if (from->level_count)
        memcpy(levels, from->levels, (size_t)from->level_count);
    *to = *from;
    to->levels = levels;
}

void history_free(History *history) {
    free(history->levels);
    *history = (History){0};
}
