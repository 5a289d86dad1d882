// Sweeps a device's ops in order of time. Each moment goes to the innermost op that runs in it, or to a gap.
#include "tally.h"

#include <stdlib.h>
#include <string.h>

// XProf writes ops in order. This many are held back and sorted, for writers that do not.
#define HELD_RUNS 16384
#define NEAR_PLACES 16
#define DEPTH_LIMIT 64
#define KEPT_GAPS 4096
#define DROP_LIMIT 1024

typedef struct {
    Interval time;
    int64_t host_start;
    int op;
} OpRun;

struct Sweep {
    OpRun *held;
    int held_count, held_room;
    bool unsorted;
    OpRun open[DEPTH_LIMIT]; // each ends before the one beneath it
    int depth;
    int64_t now, shortest_kept_gap;
};

inline Interval lane_place(Lane *lane, const When *when) {
    if (when->device_start >= 0 && when->device_duration >= 0 && when->device_duration < TIME_LIMIT_PS / 4 &&
        when->device_start < 4 * TIME_LIMIT_PS) {
        if (!lane->clocked)
            lane->skew = when->start - when->device_start;
        lane->clocked = true;
        int64_t start = CLAMP(when->device_start + lane->skew, -TIME_LIMIT_PS, TIME_LIMIT_PS);
        return (Interval){start, start + when->device_duration};
    }
    return (Interval){when->start, when->start + when->duration};
}

static void widen_slots(Lane *lane) {
    for (size_t i = 0; i < LANE_SLOTS / 2; i++)
        for (int k = 0; k < 2; k++)
            lane->slots[i][k] = lane->slots[2 * i][k] + lane->slots[2 * i + 1][k];
    memset(lane->slots + LANE_SLOTS / 2, 0, LANE_SLOTS / 2 * sizeof *lane->slots);
    lane->slot_shift++;
}

static void run_until(Lane *lane, Op *op, int64_t end) {
    int64_t from = lane->sweep->now - lane->span.start, to = end - lane->span.start, waits = !!(op->traits & OP_WAITS);
    if (to <= from)
        return;
    op->self_ps += (double)(to - from);
    lane->busy_ps += to - from;
    lane->waiting_ps += waits * (to - from);
    lane->sweep->now = end;
    while ((to - 1) >> lane->slot_shift >= LANE_SLOTS)
        widen_slots(lane);
    for (int64_t slot = from >> lane->slot_shift; from < to; slot++) {
        int64_t part = MIN(to, (slot + 1) << lane->slot_shift) - from;
        lane->slots[slot][0] += part;
        lane->slots[slot][1] += waits * part;
        from += part;
    }
}

static int64_t length_of(const Gap *gap) {
    return gap->time.end - gap->time.start;
}

static int longest_first(const void *a, const void *b) {
    const Gap *left = a, *right = b;
    if (length_of(left) != length_of(right))
        return length_of(left) > length_of(right) ? -1 : 1;
    return (left->time.start > right->time.start) - (left->time.start < right->time.start);
}

static void count_gap(Lane *lane, int64_t length, int times) {
    int bin = 0;
    for (int64_t limit = 10 * MICROSECOND_PS; length > limit && bin < PROFILE_GAP_BINS - 1; limit *= 10)
        bin++;
    if (length >= MICROSECOND_PS) {
        lane->bin_counts[bin] += times;
        lane->bins_ps[bin] += times * length;
    }
}

static void add_gap(Lane *lane, Gap gap) {
    count_gap(lane, length_of(&gap), 1);
    if (length_of(&gap) <= lane->sweep->shortest_kept_gap)
        return;
    *APPEND(lane->gaps, lane->gap_count) = gap;
    if (lane->gap_count == 2 * KEPT_GAPS) {
        qsort(lane->gaps, (size_t)lane->gap_count, sizeof gap, longest_first);
        lane->gap_count = KEPT_GAPS;
        lane->sweep->shortest_kept_gap = length_of(&lane->gaps[KEPT_GAPS - 1]);
    }
}

static void advance(Tally *tally, Lane *lane, int64_t to) {
    for (Sweep *sweep = lane->sweep; sweep->depth; sweep->depth--) {
        const OpRun *run = &sweep->open[sweep->depth - 1];
        run_until(lane, &tally->ops[run->op], MIN(run->time.end, to));
        if (run->time.end > to)
            break;
    }
}

static void sweep_run(Tally *tally, Lane *lane, const OpRun *run) {
    Sweep *sweep = lane->sweep;
    if (!lane->slots) {
        lane->slots = mem_alloc(LANE_SLOTS * sizeof *lane->slots);
        lane->span.start = sweep->now = run->time.start;
    }
    // It is too late for its time, which may have been taken for a gap. A loop's time was its body's.
    lane->disordered |= run->time.start < sweep->now && !(tally->ops[run->op].traits & OP_CONTAINS);
    advance(tally, lane, run->time.start);
    if (run->time.start > sweep->now) {
        add_gap(lane, (Gap){{sweep->now, run->time.start}, run->host_start - run->time.start});
        sweep->now = run->time.start;
    }
    while (sweep->depth && (sweep->depth == DEPTH_LIMIT || sweep->open[sweep->depth - 1].time.end <= run->time.end))
        sweep->depth--;
    sweep->open[sweep->depth++] = *run;
}

static int outermost_first(const void *a, const void *b) {
    const Interval *left = a, *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->end < right->end) - (left->end > right->end);
}

static void release(Tally *tally, Lane *lane, int count) {
    Sweep *sweep = lane->sweep;
    if (sweep->unsorted)
        qsort(sweep->held, (size_t)sweep->held_count, sizeof *sweep->held, outermost_first);
    sweep->unsorted = false;
    for (int i = 0; i < count; i++)
        sweep_run(tally, lane, &sweep->held[i]);
    sweep->held_count -= count;
    memmove(sweep->held, sweep->held + count, (size_t)sweep->held_count * sizeof *sweep->held);
}

// Ops that start together are often a place or two out of order, which is not worth a sort.
static void hold(Sweep *sweep, Interval time, int64_t host_start, int op) {
    OpRun *at = &sweep->held[sweep->held_count++];
    for (int moves = 0; !sweep->unsorted && at > sweep->held && outermost_first(at - 1, &time) > 0; at--) {
        *at = at[-1];
        sweep->unsorted = ++moves == NEAR_PLACES;
    }
    *at = (OpRun){time, host_start, op};
}

void lane_weigh(Tally *tally, Lane *lane) {
    size_t bytes = (size_t)lane->gap_count * sizeof(Gap) + (size_t)lane->drop_count * sizeof(Interval);
    bytes += (size_t)lane->program_count * sizeof(Cadence) + index_bytes(&lane->program_index);
    bytes += (size_t)lane->kept_runs * sizeof(float);
    if (lane->sweep)
        bytes += (size_t)lane->sweep->held_room * sizeof(OpRun);
    // A list has room for up to twice its length.
    tally->lane_bytes += 2 * bytes - lane->weighed_bytes;
    lane->weighed_bytes = 2 * bytes;
    tally_has_room(tally);
}

static void make_room_for_run(Tally *tally, Lane *lane) {
    Sweep *sweep = lane->sweep;
    if (sweep->held_count == HELD_RUNS)
        release(tally, lane, HELD_RUNS / 2);
    else
        RESIZE(sweep->held, sweep->held_room, MAX(2 * sweep->held_room, 16));
    lane_weigh(tally, lane);
}

void lane_add_op(Tally *tally, Lane *lane, int op, const When *when, double flops) {
    if (!tally_accepts(tally, when))
        return;
    Op *counted = &tally->ops[op];
    flops = counted->traits & OP_CONTAINS ? 0 : flops > 0 ? flops : counted->flops;
    counted->runs++;
    counted->total_flops += flops;
    lane->flops += flops;
    tally->any_costs |= flops > 0;
    Sweep *sweep = lane->sweep = lane->sweep ? lane->sweep : mem_alloc(sizeof *sweep);
    if (sweep->held_count == sweep->held_room)
        make_room_for_run(tally, lane);
    hold(sweep, lane_place(lane, when), when->start, op);
}

void lane_add_drop(Tally *tally, Lane *lane, const When *when) {
    if (!tally_accepts(tally, when))
        return;
    Interval time = {when->start, when->start + when->duration};
    if (lane->drop_count < DROP_LIMIT)
        *APPEND(lane->drops, lane->drop_count) = time;
    else
        lane->drops_unplaced = true;
    lane_weigh(tally, lane);
}

void lane_settle(Tally *tally, Lane *lane) {
    if (!lane->sweep)
        return;
    release(tally, lane, lane->sweep->held_count);
    advance(tally, lane, INT64_MAX);
    lane->span.end = lane->sweep->now;
    if (lane->gap_count)
        qsort(lane->gaps, (size_t)lane->gap_count, sizeof *lane->gaps, longest_first);
    free(lane->sweep->held);
    free(lane->sweep);
    lane->sweep = NULL;
    lane_weigh(tally, lane);
}

static bool was_dropped(const Lane *lane, const Gap *gap) {
    for (int i = 0; i < lane->drop_count; i++)
        if (lane->drops[i].start <= gap->time.end + gap->skew && lane->drops[i].end >= gap->time.start + gap->skew)
            return true;
    return lane->drops_unplaced;
}

// Nobody knows what ran in a gap that a drop touches, so all of it is unknown. Those gaps take the drops' place.
void lane_finish(Tally *tally, Lane *lane) {
    lane_settle(tally, lane);
    lane->drops_unplaced |= lane->disordered;
    if (!lane->drop_count && !lane->drops_unplaced)
        return;
    tally->profile->partial = true;
    notes_add(
        &tally->profile->notes, "%s",
        lane->disordered
            ? "The ops are far out of order, and the time of some is left out. Open the file that XProf wrote."
            : "The profiler dropped events, as it does when its buffers fill. Their time counts as unknown, and not "
              "as idle. Capture a shorter time, or fewer chips.");
    Interval *unknown = NULL;
    int kept = 0, unknown_count = 0;
    for (int i = 0; i < lane->gap_count; i++) {
        Gap gap = lane->gaps[i];
        if (was_dropped(lane, &gap)) {
            count_gap(lane, length_of(&gap), -1);
            lane->unknown_ps += length_of(&gap);
            *APPEND(unknown, unknown_count) = gap.time;
        } else {
            lane->gaps[kept++] = gap;
        }
    }
    free(lane->drops);
    lane->drops = unknown;
    lane->drop_count = unknown_count;
    lane->gap_count = kept;
}

void lane_free(Lane *lane) {
    if (lane->sweep)
        free(lane->sweep->held);
    steps_free(lane);
    free(lane->sweep);
    free(lane->drops);
    free(lane->gaps);
    free(lane->slots);
    free(lane);
}
