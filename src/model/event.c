#include "model/event.h"

#include "base/mem.h"
#include "base/units.h"

#include <string.h>

// A duty cycle shows a stop up to two windows late.
#define GAUGE_LAG_MS (INT64_C(2) * WINDOW_MS)
#define LONGEST_CAUSE_MS (INT64_C(30) * 60 * 1000)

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

static void drop_one(PastEvents *list) {
    int counts[EVENT_KIND_COUNT] = {0}, index = 0;
    EventKind commonest = 0;
    for (int i = 0; i < list->count; i++)
        if (++counts[list->items[i].kind] > counts[commonest])
            commonest = list->items[i].kind;
    while (list->items[index].kind != commonest)
        index++;
    REMOVE(list->items, list->count, index);
    list->dropped++;
}

void past_events_add(PastEvents *list, PastEvent event) {
    if (list->count == PAST_EVENT_LIMIT)
        drop_one(list);
    PastEvent *slot = APPEND(list->items, list->count);
    for (; slot > list->items && slot[-1].at_ms > event.at_ms; slot--)
        *slot = slot[-1];
    *slot = event;
    list->stamp = mem_new_stamp();
}

const PastEvent *past_events_last(const PastEvents *list, int job, EventKind kind) {
    for (int i = list->count - 1; i >= 0; i--)
        if (list->items[i].job == job && list->items[i].kind == kind)
            return &list->items[i];
    return NULL;
}

int64_t past_event_end_ms(const PastEvent *event) {
    return event->at_ms + llround(fmin(fmax(event->seconds, 0), 1e8) * 1000);
}

// Compilations say how long they took, and must fill half of it. Saves and evaluations often say only that they
// happened.
EventKind past_events_explain(const PastEvents *list, int job, int64_t from_ms, int64_t to_ms) {
    int64_t compiling_ms = 0;
    EventKind other = EVENT_UNKNOWN;
    for (int i = list->count - 1; i >= 0 && list->items[i].at_ms >= from_ms - LONGEST_CAUSE_MS; i--) {
        const PastEvent *event = &list->items[i];
        int64_t overlap_ms = MIN(past_event_end_ms(event), to_ms) - MAX(event->at_ms, from_ms - GAUGE_LAG_MS);
        if (event->job != job || overlap_ms < 0)
            continue;
        compiling_ms += event->kind == EVENT_COMPILE ? overlap_ms : 0;
        if (event->kind == EVENT_SAVE || (event->kind == EVENT_EVAL && other != EVENT_SAVE))
            other = event->kind;
    }
    return 2 * compiling_ms >= to_ms - from_ms && compiling_ms ? EVENT_COMPILE : other;
}

ShortText past_event_text(const PastEvent *event) {
    if (event->kind == EVENT_HOLE)
        return text_short("Nothing was recorded for %s", units_duration(event->seconds).text);
    ShortText text = event->pid ? text_short("Job %d", event->pid) : text_short("The job");
    const EventWords *words = &EVENT_KINDS[event->kind];
    TEXT_APPEND(text.text, " %s", words->deed);
    if (!isnan(event->seconds) && *words->before_time)
        TEXT_APPEND(text.text, " %s %s", words->before_time,
                    event->seconds < 1 ? units_microseconds(event->seconds * 1e6).text
                                       : units_duration(event->seconds).text);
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
