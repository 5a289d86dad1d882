#include "duplicates.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

// Two rows this close cannot be two readings of a gauge that is renewed every five seconds.
#define BURST_MS 2500
// At this rate or faster, times in whole seconds now and then fall twice in one second.
#define ROUNDING_INTERVAL_MS 2000
// One row that is out of place in the file switches stretch this many times.
#define SWITCHES_PER_TURN 3

static void count_pair(RowPairs *pairs, const LogRow *a, const LogRow *b) {
    if (!pairs->count) {
        pairs->lines[0] = MIN(a->line, b->line);
        pairs->lines[1] = MAX(a->line, b->line);
    }
    pairs->count++;
}

// The size of a change, or 0 where either value is missing.
static double change_between(double a, double b) {
    return fmax(fabs(a - b), 0);
}

// Two loggers with one pace give two close rows and then a long gap, again and again.
static void look_for_burst(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, int64_t gap_ms) {
    bool follows_burst = recent->differed && recent->gap_ms < BURST_MS && gap_ms > 4 * recent->gap_ms;
    if (!follows_burst)
        return;
    bool keeps_pace = 10 * llabs(gap_ms - recent->burst_gap_ms) < gap_ms;
    if (keeps_pace)
        count_pair(&signs->bursts, &recent->latest, row);
    recent->burst_gap_ms = gap_ms;
}

static void take_switch(DuplicateSigns *signs, const RecentPolls *recent, const LogRow *row, int64_t gap_ms) {
    double duty = row->figures[FIGURE_DUTY];
    count_pair(&signs->switches, &recent->latest, row);
    bool is_uneven = 4 * llabs(gap_ms - recent->gap_ms) > MAX(gap_ms, recent->gap_ms);
    if (is_uneven)
        signs->uneven_switches++;
    signs->near_change += change_between(duty, recent->duties[0]);
    signs->far_change += change_between(duty, recent->duties[1]);
}

// How a row compares with its device's latest poll.
typedef struct {
    bool share_a_figure; // both have a value for some figure
    bool differ;         // in such a figure
    bool switched;       // they share a figure, and come from different stretches of the file
} RowComparison;

static RowComparison compare_rows(const LogRow *latest, const LogRow *row) {
    RowComparison rows = {0};
    for (int i = 0; i < MAIN_FIGURE_COUNT; i++) {
        double change = latest->figures[i] - row->figures[i];
        if (isnan(change))
            continue;
        rows.share_a_figure = true;
        if (change != 0)
            rows.differ = true;
    }
    rows.switched = rows.share_a_figure && row->stretch != latest->stretch;
    return rows;
}

static void take_step(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, int64_t gap_ms,
                      RowComparison rows) {
    signs->steps++;
    look_for_burst(signs, recent, row, gap_ms);
    if (recent->poll_count >= TURN_LIMIT)
        for (int i = 0; i < TURN_LIMIT; i++)
            signs->changes[i] += change_between(row->figures[FIGURE_DUTY], recent->duties[i]);
    if (rows.switched && recent->gap_ms)
        take_switch(signs, recent, row, gap_ms);
    recent->gap_ms = gap_ms;
    recent->differed = rows.differ;
}

static void join_poll(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, RowComparison rows) {
    LogRow *latest = &recent->latest;
    if (rows.differ) {
        count_pair(&signs->conflicts, latest, row);
        if (rows.switched)
            signs->crossed_conflicts++;
    } else if (rows.share_a_figure || !row->sparse) {
        signs->repeats++;
    }
    for (int i = 0; i < MAIN_FIGURE_COUNT; i++)
        if (!isnan(row->figures[i]))
            latest->figures[i] = row->figures[i];
    recent->duties[0] = latest->figures[FIGURE_DUTY];
}

static void start_poll(RecentPolls *recent, const LogRow *row) {
    memmove(recent->duties + 1, recent->duties, (TURN_LIMIT - 1) * sizeof *recent->duties);
    recent->duties[0] = row->figures[FIGURE_DUTY];
    recent->poll_count++;
    recent->latest = *row;
}

double duplicates_take_row(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, int64_t gap_ms) {
    if (!recent->poll_count) {
        start_poll(recent, row);
        return 0;
    }
    RowComparison rows = compare_rows(&recent->latest, row);
    double step = row->time - recent->latest.time;
    // Where each figure has a row of its own, each may have a time of its own too.
    bool adds_a_figure = row->sparse && !rows.share_a_figure && !sample_is_hole(gap_ms, 0);
    if (step == 0 || adds_a_figure) {
        join_poll(signs, recent, row, rows);
        return 0;
    }
    take_step(signs, recent, row, gap_ms, rows);
    start_poll(recent, row);
    return step;
}

static bool refuse_overlap(const Log *log, const RowPairs *pairs) {
    return text_file_refuse(&log->file, pairs->lines[1],
                            "a device's rows overlap those from line %u: a host column is missing, or the clocks went "
                            "back (then set TZ to the log's zone)",
                            pairs->lines[0]);
}

// Whether the duty leaps by over five points a row, and yet comes back every few rows. A job may do that too.
static bool takes_turns(const DuplicateSigns *signs) {
    bool leaps = signs->changes[0] > 5 * (double)signs->steps;
    if (!leaps)
        return false;
    for (int i = 1; i < TURN_LIMIT; i++)
        if (signs->changes[0] > 3 * signs->changes[i])
            return true;
    return false;
}

// Whether there are more of some sign than the rows that are out of place in the file could explain.
static bool is_beyond_disorder(const LogPass *pass, long count) {
    return log_mostly_ordered(pass, pass->turns) && count > SWITCHES_PER_TURN * pass->turns;
}

// One logger's rows keep their pace and their level from one stretch of the file to another.
static bool switches_between_loggers(const DuplicateSigns *signs) {
    bool mostly_uneven = 2 * signs->uneven_switches > signs->switches.count;
    bool levels_alternate = signs->near_change > 3 * signs->far_change;
    return mostly_uneven || levels_alternate;
}

static void note_doubts(const DuplicateSigns *signs, LogPass *pass, bool stretches_overlap) {
    bool often_repeats = 10 * signs->repeats > pass->row_count;
    if (stretches_overlap || often_repeats)
        notes_add(&pass->notes, "Some rows cover the same device and time, and were read as one log. If they are from "
                                "several hosts, add a host column.");
    else if (takes_turns(signs))
        notes_add(&pass->notes, "The duty cycle takes turns from row to row, and was read as one device's. If the rows "
                                "are from several hosts, add a host column.");
    if (signs->conflicts.count)
        notes_add(&pass->notes, "Where a device has two rows at one time, as on lines %u and %u, the later was used.",
                  signs->conflicts.lines[0], signs->conflicts.lines[1]);
}

bool duplicates_judge(const DuplicateSigns *signs, Log *log, int interval_ms) {
    LogPass *pass = &log->pass;
    const RowPairs *conflicts = &signs->conflicts;
    bool conflicts_are_rare = 20 * conflicts->count <= pass->row_count;
    bool rounding_explains = signs->steps && interval_ms <= ROUNDING_INTERVAL_MS && conflicts_are_rare;
    if (conflicts->count && !rounding_explains)
        return text_file_refuse(
            &log->file, conflicts->lines[1],
            "the same device and time as line %u, with other figures: a host or device column is "
            "missing, the times have lost digits, or the clocks went back (then set TZ to the log's zone)",
            conflicts->lines[0]);
    if (is_beyond_disorder(pass, signs->crossed_conflicts))
        return refuse_overlap(log, conflicts);
    bool stretches_overlap = is_beyond_disorder(pass, signs->switches.count);
    if (stretches_overlap && switches_between_loggers(signs))
        return refuse_overlap(log, &signs->switches);
    bool often_bursts = signs->bursts.count >= 3 && 10 * signs->bursts.count > signs->steps;
    if (often_bursts)
        return refuse_overlap(log, &signs->bursts);
    note_doubts(signs, pass, stretches_overlap);
    return true;
}
