// Writes a pod's workers grouped by their stacks, and reads what each worker has said of its own.
#include "export/stacks.h"

#include "base/json.h"
#include "base/mem.h"
#include "shared/json_parts.h"
#include "shared/text_parts.h"

#include <ctype.h>
#include <json-c/json.h>
#include <stdlib.h>

// With fewer samples than this, a share says too little to compare.
#define LEAST_SAMPLES 10
#define NAMED_HOSTS 4

static const char *const KIND_WORDS[PLACE_KIND_COUNT] = {[PLACE_UNKNOWN] = "in a call that shows no frames",
                                                         [PLACE_HOST] = "busy or waiting on the host",
                                                         [PLACE_DEVICE] = "waiting for the TPU",
                                                         [PLACE_BARRIER] = "waiting at a barrier"};

static void write_code_place(const char *key, const CodePlace *place, Buf *out) {
    if (!*place->file) {
        json_null(out, key);
        return;
    }
    json_open(out, key, '{');
    json_text(out, "function", place->function);
    json_text(out, "file", place->file);
    json_number(out, "line", place->line);
    json_close(out, '}');
}

static void write_place_fields(const StackPlace *place, const StackCalls *calls, Buf *out) {
    json_text(out, "kind", PLACE_KINDS[place->kind]);
    write_code_place("most", &place->most, out);
    json_number(out, "time_pct", place->share_pct);
    write_code_place("on_host", &place->on_host, out);
    json_number(out, "host_pct", place->host_pct);
    json_number(out, "digest", place->digest);
    json_open(out, "calls", '[');
    for (int i = 0; i < calls->count; i++)
        json_text(out, NULL, calls->items[i].text);
    json_close(out, ']');
}

void stacks_write_place(const Stacks *stacks, Buf *out) {
    json_number(out, "worker", value_or_nan(stacks->worker));
    if (stacks->place.access != STACK_READ) {
        json_null(out, "place");
        return;
    }
    json_open(out, "place", '{');
    write_place_fields(&stacks->place, &stacks->calls, out);
    json_close(out, '}');
}

// What is missing or out of range reads as 0.
static int read_integer(json_object *object, const char *key, int most) {
    double number = json_as_number(json_member(object, key));
    return number >= 0 && number <= most ? (int)number : 0;
}

static CodePlace read_code_place(json_object *object) {
    CodePlace place = {.line = read_integer(object, "line", INT32_MAX)};
    TEXT_SET(place.function, json_as_text(json_member(object, "function")));
    TEXT_SET(place.file, json_as_text(json_member(object, "file")));
    return place;
}

static void read_place(json_object *object, StackPlace *place, StackCalls *calls) {
    const char *kind = json_as_text(json_member(object, "kind"));
    *place = (StackPlace){.access = STACK_READ,
                          .looks = 1,
                          .most = read_code_place(json_member(object, "most")),
                          .digest = read_integer(object, "digest", INT32_MAX),
                          .kind = (PlaceKind)MAX(text_find(PLACE_KINDS, PLACE_KIND_COUNT, kind), 0),
                          .share_pct = read_integer(object, "time_pct", 100),
                          .on_host = read_code_place(json_member(object, "on_host")),
                          .host_pct = read_integer(object, "host_pct", 100)};
    json_object *list = json_member(object, "calls");
    calls->count = MIN(json_length(list), STACK_CALLS);
    for (int i = 0; i < calls->count; i++)
        TEXT_SET(calls->items[i].text, json_as_text(json_element(list, i)));
}

void stacks_read_worker(const char *printed, WorkerStack *stack, WorkerSigns *signs) {
    json_object *answer = json_tokener_parse(printed);
    json_object *place = json_member(answer, "place");
    if (!place) {
        error_set(&stack->fault, "its answer names no place; its tputop may be older than this one");
    } else if (read_integer(answer, "samples", INT32_MAX) < LEAST_SAMPLES) {
        error_set(&stack->fault, "too few samples to compare");
    } else {
        double number = json_as_number(json_member(answer, "worker"));
        stack->own_number = value_of(number >= 0 && number < HOST_LIMIT ? floor(number) : NAN);
        signs->suspended = json_as_number(json_member(answer, "stopped_pct")) == 100;
        read_place(place, &signs->stack, &stack->calls);
    }
    json_object_put(answer);
}

// Stacks alone do not say whether steps are taken. If any worker has moved, a straggler is likelier than a hang.
static Holdup judge(const PodStacks *pod) {
    bool any_moved = false;
    for (int i = 0; i < pod->count; i++)
        any_moved |= pod->signs[i].stack.access == STACK_READ && pod->signs[i].stack.share_pct < 100;
    Holdup hang = holdup_in_hang(pod->signs, pod->count);
    Holdup slowdown = holdup_in_slowdown(pod->signs, pod->count);
    bool is_slow = slowdown.cause && hang.sign != HOLDUP_BY_SUSPENSION && (any_moved || !hang.cause);
    Holdup holdup = is_slow ? slowdown : hang;
    if (!holdup.cause)
        TEXT_SET(holdup.words, "no worker can be blamed: only a few that wait on their own hosts would be");
    *holdup.words = (char)toupper((unsigned char)*holdup.words);
    return holdup;
}

static bool is_among(const WorkerSet *set, const PodStacks *pod, int index) {
    return worker_set_has(set, pod->signs[index].number);
}

static void write_names(const WorkerSet *set, const PodStacks *pod, Buf *out) {
    int named = 0;
    for (int i = 0; i < pod->count && named < NAMED_HOSTS; i++) {
        if (!is_among(set, pod, i))
            continue;
        buf_format(out, "%s%s", named ? ", " : "", pod->stacks[i].name);
        named++;
    }
    if (set->count > named)
        buf_format(out, " and %d more", set->count - named);
}

static void write_group_text(const PodStacks *pod, const StackGroup *group, Buf *out) {
    int least_pct = 100, most_pct = 0;
    for (int i = 0; i < pod->count; i++) {
        if (!is_among(&group->workers, pod, i))
            continue;
        least_pct = MIN(least_pct, pod->signs[i].stack.share_pct);
        most_pct = MAX(most_pct, pod->signs[i].stack.share_pct);
    }
    buf_format(out, "\nWorker%s %s (", text_plural(group->workers.count), worker_set_spell(&group->workers).text);
    write_names(&group->workers, pod, out);
    buf_format(out, "): %s, %d", KIND_WORDS[pod->signs[group->first].stack.kind], least_pct);
    if (most_pct > least_pct)
        buf_format(out, "-%d", most_pct);
    buf_text(out, "% of the time\n");
    const StackCalls *calls = &pod->stacks[group->first].calls;
    for (int i = 0; i < calls->count; i++)
        buf_format(out, "    %s\n", calls->items[i].text);
}

static bool has_same_fault(const PodStacks *pod, int a, int b) {
    return text_equal(pod->stacks[a].fault.text, pod->stacks[b].fault.text);
}

// Workers with one fault share a line.
static void write_fault_text(const PodStacks *pod, int index, Buf *out) {
    int alike = 0;
    for (int i = 0; i < pod->count; i++) {
        if (i < index && has_same_fault(pod, i, index))
            return;
        alike += i > index && has_same_fault(pod, i, index);
    }
    buf_format(out, "%sNo stack from %s", out->length ? "\n" : "", pod->stacks[index].name);
    if (alike)
        buf_format(out, " and %d more", alike);
    buf_format(out, ": %s\n", pod->stacks[index].fault.text);
}

static void write_text(const PodStacks *pod, const Holdup *holdup, const StackGroup *groups, int count, Buf *out) {
    if (count)
        buf_wrapped(out, holdup->words, 0, TEXT_WIDTH);
    if (holdup->cause)
        buf_wrapped(out, holdup->evidence, 2, TEXT_WIDTH);
    for (int g = 0; g < count; g++)
        write_group_text(pod, &groups[g], out);
    for (int i = 0; i < pod->count; i++)
        if (*pod->stacks[i].fault.text)
            write_fault_text(pod, i, out);
}

static void write_group_json(const PodStacks *pod, const StackGroup *group, Buf *out) {
    json_open(out, NULL, '{');
    worker_set_write_json(&group->workers, "workers", out);
    json_open(out, "hosts", '[');
    for (int i = 0; i < pod->count; i++)
        if (is_among(&group->workers, pod, i))
            json_text(out, NULL, pod->stacks[i].name);
    json_close(out, ']');
    write_place_fields(&pod->signs[group->first].stack, &pod->stacks[group->first].calls, out);
    json_close(out, '}');
}

static void write_json(const PodStacks *pod, const Holdup *holdup, const StackGroup *groups, int count, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    json_open(out, "verdict", '{');
    json_text(out, "cause", holdup->cause ? CAUSE_NAMES[holdup->cause] : NULL);
    json_text_or_null(out, "where", holdup->where);
    worker_set_write_json(&holdup->workers, "workers", out);
    worker_set_write_json(&holdup->waiting, "victims", out);
    json_flag(out, "confirmed", holdup->confirmed);
    json_text(out, "summary", holdup->words);
    json_text_or_null(out, "evidence", holdup->evidence);
    json_close(out, '}');
    json_open(out, "groups", '[');
    for (int g = 0; g < count; g++)
        write_group_json(pod, &groups[g], out);
    json_close(out, ']');
    json_open(out, "unread", '[');
    for (int i = 0; i < pod->count; i++) {
        if (!*pod->stacks[i].fault.text)
            continue;
        json_open(out, NULL, '{');
        json_text(out, "host", pod->stacks[i].name);
        json_text(out, "error", pod->stacks[i].fault.text);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
    buf_char(out, '\n');
}

void stacks_write_pod(Format format, const PodStacks *pod, Buf *out) {
    Holdup holdup = judge(pod);
    int count;
    StackGroup *groups = holdup_group(pod->signs, pod->count, &count);
    if (format == FORMAT_JSON)
        write_json(pod, &holdup, groups, count, out);
    else
        write_text(pod, &holdup, groups, count, out);
    free(groups);
}
