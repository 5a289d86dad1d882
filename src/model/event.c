#include "model/event.h"

#include "base/mem.h"
#include "base/units.h"
#include "tracking.h"

#include <string.h>

// A duty cycle shows a stop up to two windows late.
#define GAUGE_LAG_MS (INT64_C(2) * WINDOW_MS)
// An event that began longer than this before a stop is not looked at as its cause.
#define LONGEST_CAUSE_MS (30 * MINUTE_MS)

const EventWords EVENT_KINDS[EVENT_KIND_COUNT] = {
    [EVENT_UNKNOWN] = {"unknown", "", ""},
    [EVENT_START] = {"start", "started", ""},
    [EVENT_END] = {"end", "ended", "after"},
    [EVENT_STOP] = {"stop", "did no work", "for"},
    [EVENT_OOM_KILL] = {"oom-kill", "had a process killed for want of memory", ""},
    [EVENT_COMPILE] = {"compile", "compiled", "for"},
    [EVENT_SAVE] = {"save", "saved a checkpoint", "in"},
    [EVENT_EVAL] = {"eval", "evaluated", "for"},
    [EVENT_OUT_OF_MEMORY] = {"out-of-memory", "ran out of HBM", ""},
    [EVENT_VMEM_OUT_OF_MEMORY] = {"vmem-out-of-memory", "ran out of VMEM", ""},
    [EVENT_TPU_IN_USE] = {"tpu-in-use", "found the TPU in use", ""},
    [EVENT_ON_CPU] = {"on-cpu", "fell back to the CPU", ""},
    [EVENT_NAN_LOSS] = {"nan-loss", "logged a loss that is not finite", ""},
    [EVENT_TERMINATED] = {"terminated", "was stopped by a signal", ""},
    [EVENT_ERROR] = {"error", "logged an error", ""},
    [EVENT_HOLE] = {"hole", "", ""},
};

static EventKind commonest_kind(const PastEvents *list) {
    int counts[EVENT_KIND_COUNT] = {0};
    EventKind commonest = EVENT_UNKNOWN;
    for (int i = 0; i < list->count; i++) {
        EventKind kind = list->items[i].kind;
        counts[kind]++;
        if (counts[kind] > counts[commonest])
            commonest = kind;
    }
    return commonest;
}

static void drop_oldest_of_kind(PastEvents *list, EventKind kind) {
    int index = 0;
    while (list->items[index].kind != kind)
        index++;
    REMOVE(list->items, list->count, index);
    list->dropped++;
}

void past_events_add(PastEvents *list, PastEvent event) {
    if (list->count == PAST_EVENT_LIMIT)
        drop_oldest_of_kind(list, commonest_kind(list));
    int index = list->count;
    RESIZE(list->items, list->count, index + 1);
    for (; index > 0 && list->items[index - 1].at_ms > event.at_ms; index--)
        list->items[index] = list->items[index - 1];
    list->items[index] = event;
    list->stamp = mem_new_stamp();
}

const PastEvent *past_events_last(const PastEvents *list, int job, EventKind kind) {
    for (int i = list->count - 1; i >= 0; i--)
        if (list->items[i].job == job && list->items[i].kind == kind)
            return &list->items[i];
    return NULL;
}

int64_t past_event_end_ms(const PastEvent *event) {
    return event->at_ms + bounded_ms(event->seconds);
}

// Compilations say how long they took, so they explain a stop only if they fill half of it. Saves and evaluations often
// say only that they happened, so any overlap will do, and a save outranks an evaluation.
EventKind past_events_explain(const PastEvents *list, int job, int64_t from_ms, int64_t to_ms) {
    int64_t compiling_ms = 0;
    bool saved = false;
    bool evaluated = false;
    for (int i = list->count - 1; i >= 0 && list->items[i].at_ms >= from_ms - LONGEST_CAUSE_MS; i--) {
        const PastEvent *event = &list->items[i];
        int64_t overlap_ms = MIN(past_event_end_ms(event), to_ms) - MAX(event->at_ms, from_ms - GAUGE_LAG_MS);
        if (event->job != job || overlap_ms < 0)
            continue;
        if (event->kind == EVENT_COMPILE)
            compiling_ms += overlap_ms;
        saved |= event->kind == EVENT_SAVE;
        evaluated |= event->kind == EVENT_EVAL;
    }
    if (compiling_ms && 2 * compiling_ms >= to_ms - from_ms)
        return EVENT_COMPILE;
    if (saved)
        return EVENT_SAVE;
    return evaluated ? EVENT_EVAL : EVENT_UNKNOWN;
}

ShortText past_event_text(const PastEvent *event) {
    if (event->kind == EVENT_HOLE)
        return text_short("Nothing was recorded for %s", units_duration(event->seconds).text);
    ShortText text = event->pid ? text_short("Job %d", event->pid) : text_short("The job");
    const EventWords *words = &EVENT_KINDS[event->kind];
    // A save is told of by its first line, and may yet be cut short.
    bool has_only_begun = event->kind == EVENT_SAVE && isnan(event->seconds);
    TEXT_APPEND(text.text, " %s", has_only_begun ? "began a checkpoint" : words->deed);
    if (!isnan(event->seconds) && *words->before_time) {
        ShortText took = event->seconds < 1 ? units_microseconds(event->seconds * 1e6) : units_duration(event->seconds);
        TEXT_APPEND(text.text, " %s %s", words->before_time, took.text);
    }
    if (!isnan(event->step))
        TEXT_APPEND(text.text, " at step %.0f", event->step);
    return text;
}

void past_events_copy(PastEvents *to, const PastEvents *from) {
    if (to->stamp != from->stamp)
        ASSIGN(to->items, to->count, from->items, from->count);
    to->dropped = from->dropped;
    to->stamp = from->stamp;
}
