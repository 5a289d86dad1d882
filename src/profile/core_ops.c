#include "core_ops.h"

#include <stdlib.h>
#include <string.h>

// XProf writes ops in order. This many are held back and sorted, for writers that do not.
#define HELD_RUNS 16384
// A run that is at most this many places out of order is moved into place at once.
#define NEAR_PLACES 16
// How deep ops may nest.
#define DEPTH_LIMIT 64
// At least this many of the longest gaps are kept. The others count only in the histogram.
#define KEPT_GAPS 4096
// Past this many times with dropped events, all of a core's gaps count as unknown.
#define DROP_LIMIT 1024

// One run of an op.
typedef struct {
    Interval time;
    int64_t host_start; // by the host's clock
    int op;
} OpRun;

struct OpSweep {
    OpRun *held; // the runs that have been read, but not yet swept
    int held_count, held_room;
    bool unsorted;
    OpRun open[DEPTH_LIMIT]; // The runs that are under way at `now`. Each ends before the one beneath it.
    int depth;
    int64_t now; // All the time before this has been given to an op or a gap.
    int64_t shortest_kept_gap;
};

static inline bool has_device_time(const TraceTime *when) {
    bool has_start = when->device_start >= 0 && when->device_start < 4 * TIME_LIMIT_PS;
    return has_start && when->device_duration >= 0 && when->device_duration < DURATION_LIMIT_PS;
}

static inline Interval place(CoreOps *core, const TraceTime *when) {
    if (!has_device_time(when))
        return (Interval){when->start, when->start + when->duration};
    if (!core->has_skew) {
        core->skew = when->start - when->device_start;
        core->has_skew = true;
    }
    int64_t start = CLAMP(when->device_start + core->skew, -TIME_LIMIT_PS, TIME_LIMIT_PS);
    return (Interval){start, start + when->device_duration};
}

Interval core_place(CoreOps *core, const TraceTime *when) {
    return place(core, when);
}

// Merges the slots in pairs, so that they reach twice as far.
static void widen_slots(CoreOps *core) {
    for (size_t i = 0; i < CORE_SLOTS / 2; i++) {
        const CoreSlot *pair = &core->slots[2 * i];
        core->slots[i] = (CoreSlot){.busy_ps = pair[0].busy_ps + pair[1].busy_ps,
                                    .waiting_ps = pair[0].waiting_ps + pair[1].waiting_ps};
    }
    memset(core->slots + CORE_SLOTS / 2, 0, CORE_SLOTS / 2 * sizeof *core->slots);
    core->slot_shift++;
}

// Gives the time from the sweep's `now` until `end` to an op, and to the slots that it falls in.
static void run_until(CoreOps *core, TraceOp *op, int64_t end) {
    int64_t from = core->sweep->now - core->span.start;
    int64_t to = end - core->span.start;
    if (to <= from)
        return;
    bool waits = op->traits & OP_WAITS;
    op->self_ps += (double)(to - from);
    core->busy_ps += to - from;
    if (waits)
        core->waiting_ps += to - from;
    core->sweep->now = end;
    while ((to - 1) >> core->slot_shift >= CORE_SLOTS)
        widen_slots(core);
    for (int64_t slot = from >> core->slot_shift; from < to; slot++) {
        int64_t slot_end = (slot + 1) << core->slot_shift;
        int64_t part = MIN(to, slot_end) - from;
        core->slots[slot].busy_ps += part;
        if (waits)
            core->slots[slot].waiting_ps += part;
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
    if (left->time.start != right->time.start)
        return left->time.start < right->time.start ? -1 : 1;
    return 0;
}

// Adds a gap to the histogram, or for a `times` of -1 takes it out. Each bin reaches ten times as far as the one
// before.
static void count_gap(CoreOps *core, int64_t length, int times) {
    // A shorter gap is only the seam between two ops.
    if (length < MICROSECOND_PS)
        return;
    int bin = 0;
    for (int64_t limit = 10 * MICROSECOND_PS; length > limit && bin < PROFILE_GAP_BINS - 1; limit *= 10)
        bin++;
    core->bin_counts[bin] += times;
    core->bins_ps[bin] += times * length;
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

// Gives the time until `to` to the open runs, the innermost first, and closes those that end by then.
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
    bool is_first = !core->slots;
    if (is_first) {
        core->slots = mem_alloc(CORE_SLOTS * sizeof *core->slots);
        core->span.start = run->time.start;
        sweep->now = run->time.start;
    }
    // A run that comes too late has lost its time, which may have been taken for a gap. That does no harm for a loop,
    // whose time was its body's.
    if (run->time.start < sweep->now && !(tally->ops[run->op].traits & OP_CONTAINS))
        core->disordered = true;
    advance(tally, core, run->time.start);
    if (run->time.start > sweep->now) {
        add_gap(core, (IdleGap){.time = {sweep->now, run->time.start}, .skew = run->host_start - run->time.start});
        sweep->now = run->time.start;
    }
    // An open run that does not outlast this one has no time left to get.
    if (sweep->depth == DEPTH_LIMIT)
        sweep->depth--;
    while (sweep->depth && sweep->open[sweep->depth - 1].time.end <= run->time.end)
        sweep->depth--;
    sweep->open[sweep->depth++] = *run;
}

// Runs are swept in order of their starts. Of two that start together, the outer one comes first.
static inline bool comes_before(Interval a, Interval b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
}

static int in_sweep_order(const void *a, const void *b) {
    const OpRun *left = a, *right = b;
    if (comes_before(left->time, right->time))
        return -1;
    return comes_before(right->time, left->time) ? 1 : 0;
}

// Sweeps the earliest `count` of the runs that are held back.
static void release(TraceTally *tally, CoreOps *core, int count) {
    OpSweep *sweep = core->sweep;
    if (sweep->unsorted)
        qsort(sweep->held, (size_t)sweep->held_count, sizeof *sweep->held, in_sweep_order);
    sweep->unsorted = false;
    for (int i = 0; i < count; i++)
        sweep_run(tally, core, &sweep->held[i]);
    sweep->held_count -= count;
    memmove(sweep->held, sweep->held + count, (size_t)sweep->held_count * sizeof *sweep->held);
}

// Holds a run back. Ops that start together are often a place or two out of order, which is not worth a sort.
static void hold(OpSweep *sweep, OpRun run) {
    OpRun *held = sweep->held;
    int last = sweep->held_count++;
    int at = last;
    while (!sweep->unsorted && at > 0 && comes_before(run.time, held[at - 1].time)) {
        held[at] = held[at - 1];
        at--;
        sweep->unsorted = last - at == NEAR_PLACES;
    }
    held[at] = run;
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
    // This marks the tally if it is past its limit, and the readers then stop.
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

// A loop or a call has no FLOPs of its own. Otherwise the event's own figure is better than the op's.
static inline double flops_of_run(const TraceOp *op, double event_flops) {
    if (op->traits & OP_CONTAINS)
        return 0;
    return event_flops > 0 ? event_flops : op->flops;
}

void core_add_op(TraceTally *tally, CoreOps *core, int op, const TraceTime *when, double flops) {
    if (!tally_accepts(tally, when))
        return;
    TraceOp *counted = &tally->ops[op];
    double run_flops = flops_of_run(counted, flops);
    counted->runs++;
    counted->total_flops += run_flops;
    core->flops += run_flops;
    if (run_flops > 0)
        tally->any_costs = true;
    if (!core->sweep)
        core->sweep = mem_alloc(sizeof *core->sweep);
    if (core->sweep->held_count == core->sweep->held_room)
        make_room_for_run(tally, core);
    hold(core->sweep, (OpRun){.time = place(core, when), .host_start = when->start, .op = op});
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

static bool may_hide_dropped_ops(const CoreOps *core, const IdleGap *gap) {
    for (int i = 0; i < core->drop_count; i++)
        if (core->drops[i].start <= gap->time.end + gap->skew && core->drops[i].end >= gap->time.start + gap->skew)
            return true;
    return core->drops_unplaced;
}

// Nobody knows what ran in a gap that a drop touches, so all of it is unknown. Those gaps take the drops' place.
static void turn_dropped_gaps_unknown(CoreOps *core) {
    Interval *unknown = NULL;
    int unknown_count = 0;
    int kept = 0;
    for (int i = 0; i < core->gap_count; i++) {
        IdleGap gap = core->gaps[i];
        if (may_hide_dropped_ops(core, &gap)) {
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

void core_finish(TraceTally *tally, CoreOps *core) {
    core_end_sweep(tally, core);
    if (core->disordered)
        core->drops_unplaced = true;
    if (!core->drop_count && !core->drops_unplaced)
        return;
    Profile *profile = tally->profile;
    profile->partial = true;
    if (core->disordered)
        notes_add(&profile->notes,
                  "The ops are far out of order, and the time of some is left out. Open the file that XProf wrote.");
    else
        notes_add(&profile->notes,
                  "The profiler dropped events, as it does when its buffers fill. Their time counts as "
                  "unknown, and not as idle. Capture a shorter time, or fewer chips.");
    turn_dropped_gaps_unknown(core);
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
