#include "shares.h"

#include <stdlib.h>
#include <string.h>

#define LISTED_LIMIT 2000

// The ops that share a text.
typedef struct {
    int text, copies;
    OpTotals work;
    const TraceOp *example; // the longest of those from the source line with most time
    double example_line_ps;
} OpGroup;

typedef struct {
    int text;
    const TraceOp *op;
} KeyedOp;

static void add_work(const TraceTally *tally, OpTotals *work, const TraceOp *op) {
    double ps = op->self_ps;
    work->ps += ps;
    work->runs += op->runs;
    work->flops += op->total_flops;
    for (MemoryFlow flow = 0; flow < FLOW_COUNT; flow++)
        work->flows[flow] += op->runs * op->flows[flow];
    work->output_bytes += op->runs * op->output_bytes;
    work->padded_bytes += op->runs * op->padded_bytes;
    work->waiting_ps += op->traits & OP_WAITS ? ps : 0;
    work->moving_ps += op->traits & (OP_WAITS | OP_COLLECTIVE | OP_FEEDS | OP_SENDS) ? ps : 0;
    work->collective_ps += op->traits & OP_COLLECTIVE ? ps : 0;
    work->feeding_ps += op->traits & OP_FEEDS ? ps : 0;
    work->sending_ps += op->traits & OP_SENDS ? ps : 0;
    work->unknown_ps += op->traits & (OP_CUSTOM | OP_UNNAMED) && op->total_flops == 0 ? ps : 0;
    work->unnamed_ps += op->traits & OP_UNNAMED ? ps : 0;
    work->sourced_ps += op->source ? ps : 0;
    work->flowless_ps += op->traits & OP_WITHOUT_FLOWS ? ps : 0;
    if (op->traits & OP_CUSTOM && tally->peak_tflops > 0 && op->total_flops > tally->peak_tflops * ps)
        work->impossible_flops += op->total_flops;
}

bool shares_know_memories(const OpTotals *work) {
    return work->flowless_ps < work->ps / 2;
}

Bound shares_bound(const TraceTally *tally, const OpTotals *work) {
    if (!(tally->peak_tflops > 0 && tally->peak_flows[FLOW_HBM] > 0))
        return BOUND_UNKNOWN;
    double compute_s = work->flops / (1e12 * tally->peak_tflops), memory_s = 0;
    for (MemoryFlow flow = 0; flow < FLOW_COUNT; flow++)
        if (tally->peak_flows[flow] > 0)
            memory_s = fmax(memory_s, work->flows[flow] / tally->peak_flows[flow]);
    if (memory_s > compute_s)
        return shares_know_memories(work) ? BOUND_MEMORY : BOUND_UNKNOWN;
    return compute_s > 0 ? BOUND_COMPUTE : BOUND_UNKNOWN;
}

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
    // A copy runs beside other ops, so its bytes are no rate. A loop's own time has no work.
    if (!tally->any_costs || share.transfers || group->example->traits & (OP_STARTS | OP_CONTAINS))
        return share;
    if (shares_know_memories(work) && (work->flows[FLOW_HBM] > 0 || work->unknown_ps == 0))
        share.hbm_pct = possible_pct(work->flows[FLOW_HBM] / (work->ps / SECOND_PS) / tally->peak_flows[FLOW_HBM]);
    if (work->unknown_ps > work->ps / 2 || work->impossible_flops > work->flops / 10)
        return share;
    share.tflops = work->flops / work->ps;
    share.peak_pct = possible_pct(share.tflops / tally->peak_tflops);
    share.bound = shares_bound(tally, work);
    return share;
}

static int by_text_and_line(const void *a, const void *b) {
    const KeyedOp *left = a, *right = b;
    if (left->text != right->text || left->op->source != right->op->source)
        return left->text != right->text ? left->text - right->text : left->op->source - right->op->source;
    if (left->op->self_ps != right->op->self_ps)
        return left->op->self_ps > right->op->self_ps ? -1 : 1;
    return (left->op > right->op) - (left->op < right->op);
}

static int longest_first(const void *a, const void *b) {
    const OpGroup *left = a, *right = b;
    return left->work.ps != right->work.ps ? (left->work.ps > right->work.ps ? -1 : 1) : left->text - right->text;
}

static void keep_longest(OpGroup *groups, int *count) {
    if (groups)
        qsort(groups, (size_t)*count, sizeof *groups, longest_first);
    *count = MIN(*count, LISTED_LIMIT);
}

// Groups the ops that ran by the text at an offset in each, and gives the longest groups.
static OpGroup *group_by(const TraceTally *tally, size_t offset, int *count) {
    KeyedOp *keyed = mem_alloc((size_t)tally->op_count * sizeof *keyed);
    OpGroup *groups = NULL;
    int used = 0;
    for (const TraceOp *op = tally->ops; op < tally->ops + tally->op_count; op++) {
        keyed[used] = (KeyedOp){*(const int *)((const char *)op + offset), op};
        used += op->runs > 0 && keyed[used].text;
    }
    qsort(keyed, (size_t)used, sizeof *keyed, by_text_and_line);
    *count = 0;
    const TraceOp *line_leader = NULL;
    double line_ps = 0;
    for (int i = 0; i < used; i++) {
        const TraceOp *op = keyed[i].op;
        bool starts = !i || keyed[i].text != keyed[i - 1].text;
        if (starts && *count == 2 * LISTED_LIMIT)
            keep_longest(groups, count);
        OpGroup *group = starts ? APPEND(groups, *count) : &groups[*count - 1];
        if (starts || op->source != line_leader->source) {
            line_leader = op;
            line_ps = 0;
        }
        line_ps += op->self_ps;
        if (starts || line_ps > group->example_line_ps) {
            group->example = line_leader;
            group->example_line_ps = line_ps;
        }
        group->text = keyed[i].text;
        group->copies++;
        add_work(tally, &group->work, op);
    }
    free(keyed);
    keep_longest(groups, count);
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
    for (const char *at = texts_get(texts, op->frames); *at && out->frame_count < PROFILE_SOURCE_FRAMES;) {
        int length = (int)strcspn(at, "\n");
        text_format(out->frames[out->frame_count++], sizeof out->frames[0], "%.*s", length, at);
        at += length + (at[length] != '\0');
    }
}

OpTotals shares_list(const TraceTally *tally) {
    Profile *profile = tally->profile;
    const TextPool *texts = &tally->texts;
    OpTotals all = {0};
    int count;
    for (int i = 0; i < tally->op_count; i++)
        add_work(tally, &all, &tally->ops[i]);
    OpGroup *groups = group_by(tally, offsetof(TraceOp, group), &count);
    for (int i = 0; i < count; i++) {
        ProfileOp *op = APPEND(profile->ops, profile->op_count);
        op->share = share_of(tally, &groups[i], texts_get(texts, groups[i].text), all.ps);
        op->copies = groups[i].copies;
        describe(texts, groups[i].example, op);
    }
    free(groups);
    groups = group_by(tally, offsetof(TraceOp, category), &count);
    for (int i = 0; i < count; i++)
        *APPEND(profile->categories, profile->category_count) =
            share_of(tally, &groups[i], texts_get(texts, groups[i].text), all.ps);
    free(groups);
    groups = group_by(tally, offsetof(TraceOp, source), &count);
    for (int i = 0; i < count; i++)
        *APPEND(profile->sources, profile->source_count) =
            share_of(tally, &groups[i], file_and_line(texts_get(texts, groups[i].text)), all.ps);
    free(groups);
    return all;
}
