#include "shares.h"

#include <stdlib.h>
#include <string.h>

// Each of the profile's lists has at most this many entries.
#define LISTED_LIMIT 2000

// The ops that have the same name, category or source line.
typedef struct {
    int text;   // the id of what they have in common
    int copies; // how many ops they are
    OpTotals work;
    const TraceOp *example; // the longest op of the source line that took most of the group's time
} OpGroup;

// An op, with the id of the text by which it is being grouped.
typedef struct {
    int text;
    const TraceOp *op;
} KeyedOp;

static void add_time_by_kind(OpTotals *work, const TraceOp *op) {
    double ps = op->self_ps;
    if (op->traits & OP_WAITS)
        work->waiting_ps += ps;
    if (op->traits & OP_COLLECTIVE)
        work->collective_ps += ps;
    if (op->traits & OP_FEEDS)
        work->feeding_ps += ps;
    if (op->traits & OP_SENDS)
        work->sending_ps += ps;
    if (op->traits & (OP_WAITS | OP_COLLECTIVE | OP_FEEDS | OP_SENDS))
        work->moving_ps += ps;
    if ((op->traits & (OP_CUSTOM | OP_UNNAMED)) && op->total_flops == 0)
        work->unknown_ps += ps;
    if (op->traits & OP_UNNAMED)
        work->unnamed_ps += ps;
    if (op->source)
        work->sourced_ps += ps;
    if (op->traits & OP_WITHOUT_FLOWS)
        work->flowless_ps += ps;
}

static void add_work(const TraceTally *tally, OpTotals *work, const TraceOp *op) {
    work->ps += op->self_ps;
    work->runs += op->runs;
    work->flops += op->total_flops;
    for (MemoryFlow flow = 0; flow < FLOW_COUNT; flow++)
        work->flows[flow] += op->runs * op->flows[flow];
    work->output_bytes += op->runs * op->output_bytes;
    work->padded_bytes += op->runs * op->padded_bytes;
    add_time_by_kind(work, op);
    // A TFLOP a second is one FLOP a picosecond.
    bool exceeds_peak = tally->peak_tflops > 0 && op->total_flops > tally->peak_tflops * op->self_ps;
    if ((op->traits & OP_CUSTOM) && exceeds_peak)
        work->impossible_flops += op->total_flops;
}

bool shares_know_memories(const OpTotals *work) {
    return work->flowless_ps < work->ps / 2;
}

Bound shares_bound(const TraceTally *tally, const OpTotals *work) {
    bool peaks_are_known = tally->peak_tflops > 0 && tally->peak_flows[FLOW_HBM] > 0;
    if (!peaks_are_known)
        return BOUND_UNKNOWN;
    // These are the times that the work would take at each peak. The longest is what bounds it.
    double compute_s = work->flops / (1e12 * tally->peak_tflops);
    double memory_s = 0;
    for (MemoryFlow flow = 0; flow < FLOW_COUNT; flow++)
        if (tally->peak_flows[flow] > 0)
            memory_s = fmax(memory_s, work->flows[flow] / tally->peak_flows[flow]);
    if (memory_s > compute_s)
        return shares_know_memories(work) ? BOUND_MEMORY : BOUND_UNKNOWN;
    return compute_s > 0 ? BOUND_COMPUTE : BOUND_UNKNOWN;
}

// A share of a peak that is above 1 shows a wrong estimate, and gives NaN.
static double possible_pct(double share) {
    return share <= 1 ? 100 * share : NAN;
}

static ProfileShare share_of(const TraceTally *tally, const OpGroup *group, const char *name, double busy_ps) {
    const OpTotals *work = &group->work;
    ProfileShare share = {.seconds = work->ps / SECOND_PS / tally->core_count,
                          .time_pct = 100 * work->ps / busy_ps,
                          .count = work->runs / tally->core_count,
                          .tflops = NAN,
                          .peak_pct = NAN,
                          .hbm_pct = NAN,
                          .padding_pct = 100 * (1 - work->output_bytes / work->padded_bytes),
                          .waits = work->waiting_ps > work->ps / 2,
                          .transfers = work->moving_ps > work->ps / 2};
    TEXT_SET(share.name, name);
    // A transfer runs beside other ops, so its bytes over its own time are no rate. A loop's own time has no work.
    bool has_no_rates = share.transfers || (group->example->traits & (OP_STARTS | OP_CONTAINS));
    if (!tally->any_costs || has_no_rates)
        return share;
    // An op that reports no costs gives 0 bytes, which must not be taken for a figure.
    bool bytes_are_known = work->flows[FLOW_HBM] > 0 || work->unknown_ps == 0;
    if (shares_know_memories(work) && bytes_are_known)
        share.hbm_pct = possible_pct(work->flows[FLOW_HBM] / (work->ps / SECOND_PS) / tally->peak_flows[FLOW_HBM]);
    bool flops_are_in_doubt = work->unknown_ps > work->ps / 2 || work->impossible_flops > work->flops / 10;
    if (flops_are_in_doubt)
        return share;
    share.tflops = work->flops / work->ps;
    share.peak_pct = possible_pct(share.tflops / tally->peak_tflops);
    share.bound = shares_bound(tally, work);
    return share;
}

// Orders ops by their key, then by their source line, and then with the longest first.
static int by_text_and_line(const void *a, const void *b) {
    const KeyedOp *left = a, *right = b;
    if (left->text != right->text)
        return left->text - right->text;
    if (left->op->source != right->op->source)
        return left->op->source - right->op->source;
    if (left->op->self_ps != right->op->self_ps)
        return left->op->self_ps > right->op->self_ps ? -1 : 1;
    return (int)(left->op - right->op);
}

static int longest_first(const void *a, const void *b) {
    const OpGroup *left = a, *right = b;
    if (left->work.ps != right->work.ps)
        return left->work.ps > right->work.ps ? -1 : 1;
    return left->text - right->text;
}

typedef struct {
    OpGroup *items;
    int count;
} OpGroups;

static void keep_longest(OpGroups *groups) {
    if (groups->items)
        qsort(groups->items, (size_t)groups->count, sizeof *groups->items, longest_first);
    groups->count = MIN(groups->count, LISTED_LIMIT);
}

// Makes a group of the first of these ops and of those after it that have the same key. They must be sorted.
static OpGroup take_group(const TraceTally *tally, const KeyedOp *keyed, int count) {
    OpGroup group = {.text = keyed[0].text, .example = keyed[0].op};
    const TraceOp *longest_of_line = keyed[0].op;
    double line_ps = 0;
    double most_line_ps = 0;
    for (int i = 0; i < count && keyed[i].text == group.text; i++) {
        const TraceOp *op = keyed[i].op;
        if (op->source != longest_of_line->source) {
            longest_of_line = op;
            line_ps = 0;
        }
        line_ps += op->self_ps;
        if (line_ps > most_line_ps) {
            group.example = longest_of_line;
            most_line_ps = line_ps;
        }
        group.copies++;
        add_work(tally, &group.work, op);
    }
    return group;
}

static int name_of(const TraceOp *op) {
    return op->group;
}

static int category_of(const TraceOp *op) {
    return op->category;
}

static int source_of(const TraceOp *op) {
    return op->source;
}

// Groups the ops that ran by the text that `key_of` gives, and returns the longest groups. The caller frees `items`.
static OpGroups group_by(const TraceTally *tally, int (*key_of)(const TraceOp *)) {
    KeyedOp *keyed = mem_alloc((size_t)tally->op_count * sizeof *keyed);
    int count = 0;
    for (int i = 0; i < tally->op_count; i++) {
        const TraceOp *op = &tally->ops[i];
        if (op->runs > 0 && key_of(op))
            keyed[count++] = (KeyedOp){.text = key_of(op), .op = op};
    }
    qsort(keyed, (size_t)count, sizeof *keyed, by_text_and_line);

    OpGroups groups = {0};
    int taken = 0;
    while (taken < count) {
        // Dropping the short groups as it goes keeps the list small, however many there are.
        if (groups.count == 2 * LISTED_LIMIT)
            keep_longest(&groups);
        OpGroup group = take_group(tally, keyed + taken, count - taken);
        *APPEND(groups.items, groups.count) = group;
        taken += group.copies;
    }
    free(keyed);
    keep_longest(&groups);
    return groups;
}

static const char *file_and_line(const char *frame) {
    const char *slash = strrchr(frame, '/');
    return slash ? slash + 1 : frame;
}

static void describe(const TextPool *texts, const TraceOp *op, ProfileOp *out) {
    TEXT_SET(out->longest_copy, texts_get(texts, op->name));
    TEXT_SET(out->category, texts_get(texts, op->category));
    TEXT_SET(out->source, file_and_line(texts_get(texts, op->source)));
    TEXT_SET(out->scope, texts_get(texts, op->scope));
    TEXT_SET(out->expression, texts_get(texts, op->expression));
    const char *frame = texts_get(texts, op->frames);
    while (*frame && out->frame_count < PROFILE_SOURCE_FRAMES) {
        int length = (int)strcspn(frame, "\n");
        TEXT_FORMAT(out->frames[out->frame_count], "%.*s", length, frame);
        out->frame_count++;
        frame += length;
        if (*frame == '\n')
            frame++;
    }
}

static void list_ops(const TraceTally *tally, double busy_ps) {
    Profile *profile = tally->profile;
    OpGroups groups = group_by(tally, name_of);
    for (int i = 0; i < groups.count; i++) {
        const OpGroup *group = &groups.items[i];
        ProfileOp *op = APPEND(profile->ops, profile->op_count);
        op->share = share_of(tally, group, texts_get(&tally->texts, group->text), busy_ps);
        op->copies = group->copies;
        describe(&tally->texts, group->example, op);
    }
    free(groups.items);
}

static void list_categories(const TraceTally *tally, double busy_ps) {
    Profile *profile = tally->profile;
    OpGroups groups = group_by(tally, category_of);
    for (int i = 0; i < groups.count; i++) {
        const char *name = texts_get(&tally->texts, groups.items[i].text);
        *APPEND(profile->categories, profile->category_count) = share_of(tally, &groups.items[i], name, busy_ps);
    }
    free(groups.items);
}

static void list_sources(const TraceTally *tally, double busy_ps) {
    Profile *profile = tally->profile;
    OpGroups groups = group_by(tally, source_of);
    for (int i = 0; i < groups.count; i++) {
        const char *name = file_and_line(texts_get(&tally->texts, groups.items[i].text));
        *APPEND(profile->sources, profile->source_count) = share_of(tally, &groups.items[i], name, busy_ps);
    }
    free(groups.items);
}

OpTotals shares_list(const TraceTally *tally) {
    OpTotals all = {0};
    for (int i = 0; i < tally->op_count; i++)
        add_work(tally, &all, &tally->ops[i]);
    list_ops(tally, all.ps);
    list_categories(tally, all.ps);
    list_sources(tally, all.ps);
    return all;
}
