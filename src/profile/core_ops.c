#include "core_ops.h"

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

struct OpSweep {
    OpRun *held;
    int held_count, held_room;
    bool unsorted;
    OpRun open[DEPTH_LIMIT]; // each ends before the one beneath it
    int depth;
    int64_t now, shortest_kept_gap;
};

inline Interval core_place(CoreOps *core, const TraceTime *when) {
    if (when->device_start >= 0 && when->device_duration >= 0 && when->device_duration < TIME_LIMIT_PS / 4 &&
        when->device_start < 4 * TIME_LIMIT_PS) {
        if (!core->has_skew)
            core->skew = when->start - when->device_start;
        core->has_skew = true;
        int64_t start = CLAMP(when->device_start + core->skew, -TIME_LIMIT_PS, TIME_LIMIT_PS);
        return (Interval){start, start + when->device_duration};
    }
    return (Interval){when->start, when->start + when->duration};
}

static void widen_slots(CoreOps *core) {
    for (size_t i = 0; i < CORE_SLOTS / 2; i++) {
        const CoreSlot *pair = &core->slots[2 * i];
        core->slots[i] = (CoreSlot){.busy_ps = pair[0].busy_ps + pair[1].busy_ps,
                                    .waiting_ps = pair[0].waiting_ps + pair[1].waiting_ps};
    }
    memset(core->slots + CORE_SLOTS / 2, 0, CORE_SLOTS / 2 * sizeof *core->slots);
    core->slot_shift++;
}

static void run_until(CoreOps *core, TraceOp *op, int64_t end) {
    int64_t from = core->sweep->now - core->span.start, to = end - core->span.start, waits = !!(op->traits & OP_WAITS);
    if (to <= from)
        return;
    op->self_ps += (double)(to - from);
    core->busy_ps += to - from;
    core->waiting_ps += waits * (to - from);
    core->sweep->now = end;
    while ((to - 1) >> core->slot_shift >= CORE_SLOTS)
        widen_slots(core);
    for (int64_t slot = from >> core->slot_shift; from < to; slot++) {
        int64_t part = MIN(to, (slot + 1) << core->slot_shift) - from;
        core->slots[slot].busy_ps += part;
        core->slots[slot].waiting_ps += waits * part;
        from += part;
    }
}

static int64_t length_of(const IdleGap *gap) {
    return gap->time.end - gap->time.start;
}

static int longest_first(const void *a, const void *b) {
    const IdleGap *left = a, *right = b;
    if (length_of(left) != length_of(right))
        return length_of(left) > length_of(right) ? -1 : 1;
    return (left->time.start > right->time.start) - (left->time.start < right->time.start);
}

static void count_gap(CoreOps *core, int64_t length, int times) {
    int bin = 0;
    for (int64_t limit = 10 * MICROSECOND_PS; length > limit && bin < PROFILE_GAP_BINS - 1; limit *= 10)
        bin++;
    if (length >= MICROSECOND_PS) {
        core->bin_counts[bin] += times;
        core->bins_ps[bin] += times * length;
    }
}

static void add_gap(CoreOps *core, IdleGap gap) {
    count_gap(core, length_of(&gap), 1);
    if (length_of(&gap) <= core->sweep->shortest_kept_gap)
        return;
    *APPEND(core->gaps, core->gap_count) = gap;
    if (core->gap_count == 2 * KEPT_GAPS) {
        qsort(core->gaps, (size_t)core->gap_count, sizeof gap, longest_first);
        core->gap_count = KEPT_GAPS;
        core->sweep->shortest_kept_gap = length_of(&core->gaps[KEPT_GAPS - 1]);
    }
}

static void advance(TraceTally *tally, CoreOps *core, int64_t to) {
    for (OpSweep *sweep = core->sweep; sweep->depth; sweep->depth--) {
        const OpRun *run = &sweep->open[sweep->depth - 1];
        run_until(core, &tally->ops[run->op], MIN(run->time.end, to));
        if (run->time.end > to)
            break;
    }
}

static void sweep_run(TraceTally *tally, CoreOps *core, const OpRun *run) {
    OpSweep *sweep = core->sweep;
    if (!core->slots) {
        core->slots = mem_alloc(CORE_SLOTS * sizeof *core->slots);
        core->span.start = sweep->now = run->time.start;
    }
    // It is too late for its time, which may have been taken for a gap. A loop's time was its body's.
    core->disordered |= run->time.start < sweep->now && !(tally->ops[run->op].traits & OP_CONTAINS);
    advance(tally, core, run->time.start);
    if (run->time.start > sweep->now) {
        add_gap(core, (IdleGap){{sweep->now, run->time.start}, run->host_start - run->time.start});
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

static void release(TraceTally *tally, CoreOps *core, int count) {
    OpSweep *sweep = core->sweep;
    if (sweep->unsorted)
        qsort(sweep->held, (size_t)sweep->held_count, sizeof *sweep->held, outermost_first);
    sweep->unsorted = false;
    for (int i = 0; i < count; i++)
        sweep_run(tally, core, &sweep->held[i]);
    sweep->held_count -= count;
    memmove(sweep->held, sweep->held + count, (size_t)sweep->held_count * sizeof *sweep->held);
}

// Ops that start together are often a place or two out of order, which is not worth a sort.
static void hold(OpSweep *sweep, Interval time, int64_t host_start, int op) {
    OpRun *at = &sweep->held[sweep->held_count++];
    for (int moves = 0; !sweep->unsorted && at > sweep->held && outermost_first(at - 1, &time) > 0; at--) {
        *at = at[-1];
        sweep->unsorted = ++moves == NEAR_PLACES;
    }
    *at = (OpRun){time, host_start, op};
}

void core_count_memory(TraceTally *tally, CoreOps *core) {
    size_t bytes = (size_t)core->gap_count * sizeof(IdleGap) + (size_t)core->drop_count * sizeof(Interval);
    bytes += (size_t)core->program_count * sizeof(StepRuns) + index_bytes(&core->program_index);
    bytes += (size_t)core->kept_runs * sizeof(float);
    if (core->sweep)
        bytes += (size_t)core->sweep->held_room * sizeof(OpRun);
    // A list has room for up to twice its length.
    tally->core_bytes += 2 * bytes - core->counted_bytes;
    core->counted_bytes = 2 * bytes;
    tally_has_room(tally);
}

static void make_room_for_run(TraceTally *tally, CoreOps *core) {
    OpSweep *sweep = core->sweep;
    if (sweep->held_count == HELD_RUNS)
        release(tally, core, HELD_RUNS / 2);
    else
        RESIZE(sweep->held, sweep->held_room, MAX(2 * sweep->held_room, 16));
    core_count_memory(tally, core);
}

void core_add_op(TraceTally *tally, CoreOps *core, int op, const TraceTime *when, double flops) {
    if (!tally_accepts(tally, when))
        return;
    TraceOp *counted = &tally->ops[op];
    flops = counted->traits & OP_CONTAINS ? 0 : flops > 0 ? flops : counted->flops;
    counted->runs++;
    counted->total_flops += flops;
    core->flops += flops;
    tally->any_costs |= flops > 0;
    OpSweep *sweep = core->sweep = core->sweep ? core->sweep : mem_alloc(sizeof *sweep);
    if (sweep->held_count == sweep->held_room)
        make_room_for_run(tally, core);
    hold(sweep, core_place(core, when), when->start, op);
}

void core_add_drop(TraceTally *tally, CoreOps *core, const TraceTime *when) {
    if (!tally_accepts(tally, when))
        return;
    Interval time = {when->start, when->start + when->duration};
    if (core->drop_count < DROP_LIMIT)
        *APPEND(core->drops, core->drop_count) = time;
    else
        core->drops_unplaced = true;
    core_count_memory(tally, core);
}

void core_end_sweep(TraceTally *tally, CoreOps *core) {
    if (!core->sweep)
        return;
    release(tally, core, core->sweep->held_count);
    advance(tally, core, INT64_MAX);
    core->span.end = core->sweep->now;
    if (core->gap_count)
        qsort(core->gaps, (size_t)core->gap_count, sizeof *core->gaps, longest_first);
    free(core->sweep->held);
    free(core->sweep);
    core->sweep = NULL;
    core_count_memory(tally, core);
}

static bool was_dropped(const CoreOps *core, const IdleGap *gap) {
    for (int i = 0; i < core->drop_count; i++)
        if (core->drops[i].start <= gap->time.end + gap->skew && core->drops[i].end >= gap->time.start + gap->skew)
            return true;
    return core->drops_unplaced;
}

// Nobody knows what ran in a gap that a drop touches, so all of it is unknown. Those gaps take the drops' place.
void core_finish(TraceTally *tally, CoreOps *core) {
    core_end_sweep(tally, core);
    core->drops_unplaced |= core->disordered;
    if (!core->drop_count && !core->drops_unplaced)
        return;
    tally->profile->partial = true;
    notes_add(
        &tally->profile->notes, "%s",
        core->disordered
            ? "The ops are far out of order, and the time of some is left out. Open the file that XProf wrote."
            : "The profiler dropped events, as it does when its buffers fill. Their time counts as unknown, and not "
              "as idle. Capture a shorter time, or fewer chips.");
    Interval *unknown = NULL;
    int kept = 0, unknown_count = 0;
    for (int i = 0; i < core->gap_count; i++) {
        IdleGap gap = core->gaps[i];
        if (was_dropped(core, &gap)) {
            count_gap(core, length_of(&gap), -1);
            core->unknown_ps += length_of(&gap);
            *APPEND(unknown, unknown_count) = gap.time;
        } else {
            core->gaps[kept++] = gap;
        }
    }
    free(core->drops);
    core->drops = unknown;
    core->drop_count = unknown_count;
    core->gap_count = kept;
}

void core_free(CoreOps *core) {
    if (core->sweep)
        free(core->sweep->held);
    free(core->sweep);
    free(core->drops);
    free(core->gaps);
    free(core->slots);
    free(core);
}
