#include "ops.h"

#include "shapes.h"

#include <ctype.h>
#include <string.h>

// No more is kept of a text than the profile's field for it holds.
#define SIZE_OF(field) sizeof(((ProfileOp *)0)->field)
// The most frames of a stack that are looked at, and the most bytes that are kept of the one that is the op's source.
#define FRAME_LIMIT 128
#define SOURCE_LIMIT_BYTES 1024
// The HLO text is only for show, and the largest models have hundreds of megabytes of it.
#define EXPRESSIONS_LIMIT_BYTES (32 << 20)

static bool has_any(const char *text, const char *const *parts, int count) {
    for (int i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

// The length of a part of a name such as ".12" at `at`, or 0 if there is none.
static size_t number_part_length(const char *at) {
    if (*at != '.')
        return 0;
    size_t length = 1 + strspn(at + 1, "0123456789");
    bool is_whole_part = at[length] == '\0' || at[length] == '.';
    return length > 1 && is_whole_part ? length : 0;
}

// Takes the numbers out of a name, in place. "fusion.12.clone.3" is one of the copies of "fusion.clone".
static void drop_numbers(char *name) {
    char *to = name;
    const char *at = name;
    while (*at) {
        size_t skipped = at > name ? number_part_length(at) : 0;
        if (skipped)
            at += skipped;
        else
            *to++ = *at++;
    }
    *to = '\0';
}

// Gives OP_COLLECTIVE, OP_FEEDS or OP_SENDS for an op that is such a transfer, and otherwise 0.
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

// Tells an op's traits from its category, or without one from its name. `group` is that name without its numbers.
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

// Cuts the column off "path:line:column", in place.
static void cut_column(char *frame) {
    char *last_colon = strrchr(frame, ':');
    if (!last_colon)
        return;
    char *line = last_colon;
    while (line > frame && isdigit((unsigned char)line[-1]))
        line--;
    bool has_line_before = line != last_colon && line > frame && line[-1] == ':';
    if (has_line_before)
        *last_colon = '\0';
}

// Cuts a stack into its frames, in place, and lists them with the innermost first. It returns how many there are.
static int split_stack(char *stack, const char *source, char *frames[FRAME_LIMIT]) {
    int count = 0;
    char *rest;
    char *frame = strtok_r(stack, "\n", &rest);
    while (frame && count < FRAME_LIMIT) {
        cut_column(frame);
        frames[count++] = frame;
        frame = strtok_r(NULL, "\n", &rest);
    }
    // Some versions of XLA write the innermost frame, which is the op's source, last.
    bool is_reversed = count && !text_equal(frames[0], source) && text_equal(frames[count - 1], source);
    for (int i = 0; is_reversed && i < count / 2; i++) {
        char *outer = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = outer;
    }
    return count;
}

static bool is_users_frame(const char *frame) {
    static const char *const FRAMEWORKS[] = {"-packages/torch/",      "-packages/torch_xla/", "/torchax/",
                                             "-packages/jax/",        "/jax/_src/",           "-packages/flax/",
                                             "-packages/haiku/",      "-packages/equinox/",   "-packages/keras/",
                                             "-packages/tensorflow/", "/contextlib.py"};
    return !has_any(frame, FRAMEWORKS, COUNT_OF(FRAMEWORKS));
}

// The end of a long path says more than its start, so that is what is kept.
static const char *end_that_fits(const char *frame) {
    size_t length = strlen(frame);
    size_t room = SIZE_OF(frames[0]) - 1;
    return length > room ? frame + length - room : frame;
}

// Sets an op's source, which is the innermost of the user's frames, or with none the innermost of all. The frames that
// are shown are the innermost one and the user's.
static void choose_frames(TraceTally *tally, char *const *frames, int count, TraceOp *op) {
    const char *source = NULL;
    Buf shown = {0};
    int shown_count = 0;
    for (int i = 0; i < count && shown_count < PROFILE_SOURCE_FRAMES; i++) {
        bool is_users = is_users_frame(frames[i]);
        if (is_users && !source)
            source = frames[i];
        if (is_users || i == 0) {
            buf_format(&shown, "%s\n", end_that_fits(frames[i]));
            shown_count++;
        }
    }
    if (count)
        op->source = tally_text(tally, source ? source : frames[0], SOURCE_LIMIT_BYTES);
    op->frames = tally_text(tally, buf_string(&shown), SIZE_OF(frames));
    buf_free(&shown);
}

static void add_source(TraceTally *tally, const OpFacts *facts, TraceOp *op) {
    static const char *const SERVERS[] = {"/vllm/", "/tpu_inference/", "/sglang/", "/sgl_jax/", "/jetstream/"};
    Buf stack = {0};
    buf_text(&stack, *facts->stack ? facts->stack : facts->source);
    char *frames[FRAME_LIMIT];
    int count = split_stack(buf_string(&stack), facts->source, frames);
    choose_frames(tally, frames, count, op);
    buf_free(&stack);
    if (has_any(texts_get(&tally->texts, op->source), SERVERS, COUNT_OF(SERVERS)))
        tally->profile->serving = true;
}

// The shape of an op's result. If the trace does not give it apart, it follows " = " in the op's HLO text.
static const char *result_shape(const OpFacts *facts) {
    if (*facts->shape)
        return facts->shape;
    const char *equals = strstr(facts->expression, " = ");
    return equals ? equals + strlen(" = ") : "";
}

static void add_costs(const OpFacts *facts, TraceOp *op) {
    if (op->traits & OP_CONTAINS)
        return;
    op->flops = fmax(facts->flops, 0);
    memcpy(op->flows, facts->flows, sizeof op->flows);
    // A copy's bytes are given at its start and again at its end, and must count only once.
    if (!facts->has_flows && facts->bytes > 0 && !(op->traits & OP_WAITS)) {
        op->flows[FLOW_HBM] = facts->bytes;
        op->traits |= OP_WITHOUT_FLOWS;
    }
    if (!(op->traits & OP_STARTS))
        shapes_measure(result_shape(facts), &op->output_bytes, &op->padded_bytes);
}

// Sets an op's name, its group and its traits. The name may come as HLO text, such as "%fusion.3 = f32[8] fusion(...)".
static void add_name(TraceTally *tally, const OpFacts *facts, TraceOp *op) {
    char text[SIZE_OF(longest_copy)];
    TEXT_SET(text, *facts->name ? facts->name : facts->expression);
    char *equals = strstr(text, " = ");
    if (equals)
        *equals = '\0';
    char *name = *text == '%' ? text + 1 : text;
    if (!*name) {
        op->name = tally_text(tally, "(unnamed)", sizeof text);
        op->group = op->name;
        op->traits = OP_UNNAMED;
        return;
    }
    op->name = tally_text(tally, name, sizeof text);
    drop_numbers(name);
    op->group = tally_text(tally, name, sizeof text);
    op->traits = traits_of(name, facts->category);
}

// Keeps a scope without the colon that XProf ends it with.
static int keep_scope(TraceTally *tally, const char *scope) {
    size_t length = strlen(scope);
    if (text_ends(scope, ":"))
        length--;
    return tally_text(tally, scope, MIN(length, SIZE_OF(scope)));
}

static uint64_t key_of(const OpFacts *facts) {
    uint64_t key = index_hash(facts->program, facts->name);
    key = index_hash(key, facts->expression);
    return index_hash(key, facts->category);
}

int ops_add(TraceTally *tally, const OpFacts *facts) {
    uint64_t key = key_of(facts);
    int known = index_get(&tally->op_index, key);
    if (known >= 0)
        return known;
    // Without room the trace will be refused, so any op that exists will do.
    if (tally->op_count && !tally_has_room(tally))
        return 0;
    index_put(&tally->op_index, key, tally->op_count);
    TraceOp *op = APPEND(tally->ops, tally->op_count);
    add_name(tally, facts, op);
    op->category = tally_text(tally, *facts->category ? facts->category : "unknown", SIZE_OF(category));
    op->scope = keep_scope(tally, facts->scope);
    if (tally->texts.bytes.length < EXPRESSIONS_LIMIT_BYTES)
        op->expression = tally_text(tally, facts->expression, SIZE_OF(expression));
    add_source(tally, facts, op);
    add_costs(facts, op);
    if (facts->bytes > 0 || facts->has_flows)
        tally->any_costs = true;
    return tally->op_count - 1;
}

int ops_unnamed(TraceTally *tally) {
    static const OpFacts NO_FACTS = {
        .name = "", .expression = "", .category = "", .source = "", .stack = "", .scope = "", .shape = ""};
    return ops_add(tally, &NO_FACTS);
}
