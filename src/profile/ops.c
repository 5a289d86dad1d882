#include "ops.h"

#include "shapes.h"

#include <ctype.h>
#include <string.h>

#define SIZE_OF(field) sizeof(((ProfileOp *)0)->field)
#define FRAME_LIMIT 128
// The HLO text is only for show, and the largest models have hundreds of megabytes of it.
#define EXPRESSIONS_LIMIT_BYTES (32 << 20)

static bool has_any(const char *text, const char *const *parts, int count) {
    for (int i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

// "fusion.12.clone.3" is one of the copies of "fusion.clone".
static void drop_numbers(char *name) {
    char *to = name;
    for (const char *at = name; *at;) {
        size_t digits = at > name && *at == '.' ? strspn(at + 1, "0123456789") : 0;
        if (digits && (!at[digits + 1] || at[digits + 1] == '.'))
            at += digits + 1;
        else
            *to++ = *at++;
    }
    *to = '\0';
}

// Which kind of transfer an op is, or 0.
static unsigned transfer_trait(const char *group, const char *kind, bool waits) {
    static const char *const COLLECTIVES[] = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "collective"};
    static const char *const FEEDS[] = {"infeed", "outfeed"};
    static const char *const SENDS[] = {"send", "recv", "send-done", "recv-done"};
    bool named_collective = has_any(kind, COLLECTIVES, COUNT_OF(COLLECTIVES)) ||
                            (waits && has_any(group, COLLECTIVES, COUNT_OF(COLLECTIVES)));
    // A fusion that has a collective in it computes as well.
    if (named_collective && !strstr(kind, "fusion"))
        return OP_COLLECTIVE;
    if (has_any(kind, FEEDS, COUNT_OF(FEEDS)))
        return OP_FEEDS;
    const char *opcode = text_starts(kind, "host ") ? kind + strlen("host ") : kind;
    return text_find(SENDS, COUNT_OF(SENDS), opcode) >= 0 ? OP_SENDS : 0;
}

static unsigned traits_of(const char *group, const char *category) {
    static const char *const CONTAINERS[] = {"while", "conditional", "call", "megacore fusion"};
    const char *kind = *category ? category : group;
    bool waits = text_ends(kind, "-done") || text_ends(group, "-done");
    unsigned traits = transfer_trait(group, kind, waits);
    if (waits)
        traits |= OP_WAITS;
    if (text_find(CONTAINERS, COUNT_OF(CONTAINERS), kind) >= 0)
        traits |= OP_CONTAINS;
    if (text_ends(kind, "-start") || text_ends(group, "-start"))
        traits |= OP_STARTS;
    if (text_starts(kind, "custom-call"))
        traits |= OP_CUSTOM;
    return traits;
}

// Cuts the column off "path:line:column".
static char *without_column(char *frame) {
    char *last = strrchr(frame, ':'), *line = last;
    while (line && line > frame && isdigit((unsigned char)line[-1]))
        line--;
    if (line != last && line > frame && line[-1] == ':')
        *last = '\0';
    return frame;
}

static void add_source(TraceTally *tally, const OpFacts *facts, TraceOp *op) {
    static const char *const FRAMEWORKS[] = {"-packages/torch/",      "-packages/torch_xla/", "/torchax/",
                                             "-packages/jax/",        "/jax/_src/",           "-packages/flax/",
                                             "-packages/haiku/",      "-packages/equinox/",   "-packages/keras/",
                                             "-packages/tensorflow/", "/contextlib.py"};
    static const char *const SERVERS[] = {"/vllm/", "/tpu_inference/", "/sglang/", "/sgl_jax/", "/jetstream/"};
    Buf stack = {0}, kept = {0};
    char *frames[FRAME_LIMIT], *rest;
    int count = 0;
    buf_text(&stack, *facts->stack ? facts->stack : facts->source);
    for (char *frame = strtok_r(buf_string(&stack), "\n", &rest); frame && count < FRAME_LIMIT;
         frame = strtok_r(NULL, "\n", &rest))
        frames[count++] = without_column(frame);
    // Some versions of XLA write the innermost frame last.
    bool reversed = count && !text_equal(frames[0], facts->source) && text_equal(frames[count - 1], facts->source);
    for (int i = 0, shown = 0; i < count && (!op->source || shown < PROFILE_SOURCE_FRAMES); i++) {
        const char *frame = frames[reversed ? count - 1 - i : i];
        bool own = !has_any(frame, FRAMEWORKS, COUNT_OF(FRAMEWORKS));
        if (own && !op->source)
            op->source = tally_text(tally, frame, 1024);
        if ((own || !i) && shown++ < PROFILE_SOURCE_FRAMES)
            buf_format(&kept, "%s\n", frame + MAX(strlen(frame) + 1, SIZE_OF(frames[0])) - SIZE_OF(frames[0]));
    }
    if (count && !op->source)
        op->source = tally_text(tally, frames[reversed ? count - 1 : 0], 1024);
    op->frames = tally_text(tally, buf_string(&kept), SIZE_OF(frames));
    tally->profile->serving |= has_any(texts_get(&tally->texts, op->source), SERVERS, COUNT_OF(SERVERS));
    buf_free(&stack);
    buf_free(&kept);
}

static void add_costs(const OpFacts *facts, TraceOp *op) {
    if (op->traits & OP_CONTAINS)
        return;
    op->flops = fmax(facts->flops, 0);
    memcpy(op->flows, facts->flows, sizeof op->flows);
    // A copy's bytes are given at its start and again at its end.
    if (!facts->has_flows && facts->bytes > 0 && !(op->traits & OP_WAITS)) {
        op->flows[FLOW_HBM] = facts->bytes;
        op->traits |= OP_WITHOUT_FLOWS;
    }
    const char *result = strstr(facts->expression, " = ");
    if (!(op->traits & OP_STARTS))
        shapes_measure(*facts->shape || !result ? facts->shape : result + 3, &op->output_bytes, &op->padded_bytes);
}

int ops_add(TraceTally *tally, const OpFacts *facts) {
    uint64_t key = index_hash(index_hash(index_hash(facts->program, facts->name), facts->expression), facts->category);
    int known = index_get(&tally->op_index, key);
    if (known >= 0)
        return known;
    if (tally->op_count && !tally_has_room(tally))
        return 0;
    index_put(&tally->op_index, key, tally->op_count);
    TraceOp *op = APPEND(tally->ops, tally->op_count);
    char name[SIZE_OF(longest_copy)];
    TEXT_SET(name, *facts->name ? facts->name : facts->expression);
    char *equals = strstr(name, " = "), *bare = name + (*name == '%');
    if (equals)
        *equals = '\0';
    bool unnamed = !*bare;
    op->name = tally_text(tally, unnamed ? "(unnamed)" : bare, sizeof name);
    drop_numbers(bare);
    op->group = unnamed ? op->name : tally_text(tally, bare, sizeof name);
    op->traits = unnamed ? OP_UNNAMED : traits_of(bare, facts->category);
    op->category = tally_text(tally, *facts->category ? facts->category : "unknown", SIZE_OF(category));
    op->scope =
        tally_text(tally, facts->scope, MIN(strlen(facts->scope) - text_ends(facts->scope, ":"), SIZE_OF(scope)));
    if (tally->texts.bytes.length < EXPRESSIONS_LIMIT_BYTES)
        op->expression = tally_text(tally, facts->expression, SIZE_OF(expression));
    add_source(tally, facts, op);
    add_costs(facts, op);
    tally->any_costs |= facts->bytes > 0 || facts->has_flows;
    return tally->op_count - 1;
}

int ops_unnamed(TraceTally *tally) {
    return ops_add(tally, &(OpFacts){"", "", "", "", "", "", "", .program = 0});
}
