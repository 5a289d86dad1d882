#include "duplicates.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

// Two rows this close cannot be two readings of a gauge that is renewed every five seconds.
#define BURST_MS 2500

static void count_sign(RowPairs *sign, const LogRow *a, const LogRow *b) {
    if (!sign->count++)
        *sign = (RowPairs){1, {MIN(a->line, b->line), MAX(a->line, b->line)}};
}

static void take_step(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, int64_t gap_ms, bool switched) {
    double duty = row->figures[FIGURE_DUTY];
    int64_t before_ms = recent->gap_ms;
    signs->steps++;
    if (recent->differed && before_ms < BURST_MS && gap_ms > 4 * before_ms) {
        if (10 * llabs(gap_ms - recent->burst_gap_ms) < gap_ms)
            count_sign(&signs->bursts, &recent->latest, row);
        recent->burst_gap_ms = gap_ms;
    }
    for (int i = 0; recent->poll_count >= TURN_LIMIT && i < TURN_LIMIT; i++)
        signs->changes[i] += fmax(fabs(duty - recent->duties[i]), 0);
    recent->gap_ms = gap_ms;
    if (!switched || !before_ms)
        return;
    count_sign(&signs->switches, &recent->latest, row);
    signs->uneven_switches += 4 * llabs(gap_ms - before_ms) > MAX(gap_ms, before_ms);
    signs->near_change += fmax(fabs(duty - recent->duties[0]), 0);
    signs->far_change += fmax(fabs(duty - recent->duties[1]), 0);
}

double duplicates_take_row(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, int64_t gap_ms) {
    LogRow *latest = &recent->latest;
    bool differ = false, share = false;
    for (int i = 0; i < MAIN_FIGURE_COUNT; i++) {
        differ |= fabs(latest->figures[i] - row->figures[i]) > 0;
        share |= !isnan(latest->figures[i] - row->figures[i]);
    }
    bool switched = row->stretch != latest->stretch && share;
    double step = latest->line ? row->time - latest->time : 0;
    // Where each figure has a row of its own, each may have a time of its own too.
    if (latest->line && (step == 0 || (row->sparse && !share && !sample_is_hole(gap_ms, 0)))) {
        if (differ)
            count_sign(&signs->conflicts, latest, row);
        signs->crossed_conflicts += differ && switched;
        signs->repeats += !differ && (share || !row->sparse);
        for (int i = 0; i < MAIN_FIGURE_COUNT; i++)
            latest->figures[i] = isnan(row->figures[i]) ? latest->figures[i] : row->figures[i];
        recent->duties[0] = latest->figures[FIGURE_DUTY];
        return 0;
    }
    if (latest->line) {
        take_step(signs, recent, row, gap_ms, switched);
        recent->differed = differ;
    }
    memmove(recent->duties + 1, recent->duties, (TURN_LIMIT - 1) * sizeof *recent->duties);
    recent->duties[0] = row->figures[FIGURE_DUTY];
    recent->poll_count++;
    *latest = *row;
    return step;
}

static bool refuse_overlap(const Log *log, const RowPairs *sign) {
    return text_file_refuse(&log->file, sign->lines[1],
                            "a device's rows overlap those from line %u: a host column is missing, or the clocks went "
                            "back (then set TZ to the log's zone)",
                            sign->lines[0]);
}

// Whether the duty leaps from row to row, and yet comes back every few rows. A job may do that too.
static bool takes_turns(const DuplicateSigns *signs) {
    bool returns = false;
    for (int i = 1; i < TURN_LIMIT; i++)
        returns |= signs->changes[0] > 3 * signs->changes[i];
    return returns && signs->changes[0] > 5 * (double)signs->steps;
}

bool duplicates_judge(const DuplicateSigns *signs, Log *log, int interval_ms) {
    LogPass *pass = &log->pass;
    const RowPairs *conflicts = &signs->conflicts, *switches = &signs->switches;
    bool long_stretches = log_mostly_ordered(pass, pass->turns);
    // One row out of place switches stretch three times.
    bool overlap = long_stretches && switches->count > 3 * pass->turns;
    bool two_loggers = 2 * signs->uneven_switches > switches->count || signs->near_change > 3 * signs->far_change;
    // Times in whole seconds now and then fall twice in one second.
    bool by_rounding = signs->steps && interval_ms <= 2000 && 20 * conflicts->count <= pass->row_count;
    if (conflicts->count && !by_rounding)
        return text_file_refuse(
            &log->file, conflicts->lines[1],
            "the same device and time as line %u, with other figures: a host or device column is "
            "missing, the times have lost digits, or the clocks went back (then set TZ to the log's zone)",
            conflicts->lines[0]);
    if (long_stretches && signs->crossed_conflicts > 3 * pass->turns)
        return refuse_overlap(log, conflicts);
    if (overlap && two_loggers)
        return refuse_overlap(log, switches);
    if (signs->bursts.count >= 3 && 10 * signs->bursts.count > signs->steps)
        return refuse_overlap(log, &signs->bursts);
    if (overlap || 10 * signs->repeats > pass->row_count)
        notes_add(&pass->notes, "Some rows cover the same device and time, and were read as one log. If they are from "
                                "several hosts, add a host column.");
    else if (takes_turns(signs))
        notes_add(&pass->notes, "The duty cycle takes turns from row to row, and was read as one device's. If the rows "
                                "are from several hosts, add a host column.");
    if (conflicts->count)
        notes_add(&pass->notes, "Where a device has two rows at one time, as on lines %u and %u, the later was used.",
                  conflicts->lines[0], conflicts->lines[1]);
    return true;
}
