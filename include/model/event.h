// Things that happen, beside the states that a sample holds. They can be learnt of late, and several at a time.
#pragma once

#include "base/text.h"
#include "model/figure.h"

#include <stdint.h>

typedef enum {
    EVENT_UNKNOWN, // a later version's
    EVENT_START,
    EVENT_END,
    EVENT_STOP,     // of its work, which then went on
    EVENT_OOM_KILL, // the kernel ended a process for want of host memory
    // From the job's log.
    EVENT_COMPILE,
    EVENT_SAVE,
    EVENT_EVAL,
    EVENT_OUT_OF_MEMORY, // HBM
    EVENT_VMEM_OUT_OF_MEMORY,
    EVENT_TPU_IN_USE,
    EVENT_ON_CPU,
    EVENT_NAN_LOSS,
    EVENT_TERMINATED, // by a signal
    EVENT_ERROR,      // a traceback or a fatal error
    // Of the recording itself.
    EVENT_HOLE,
    EVENT_KIND_COUNT
} EventKind;

typedef struct {
    const char *key;                // in recordings and reports
    const char *deed, *before_time; // what the job did, and the word before the time that it took
} EventWords;
extern const EventWords EVENT_KINDS[EVENT_KIND_COUNT];

// A shorter one is of a single op, and no news.
#define LEAST_COMPILATION_S 0.1

// As a sample has it, once.
typedef struct {
    EventKind kind;
    int job;       // its id on the host, or 0
    Value age_s;   // how long before the sample it ended
    Value seconds; // how long it took
    Value step;    // the job's last, unless it had yet to take one
} Event;

// How hard the host worked at some time. NaN where not known.
typedef struct {
    float cpu_pct, memory_mib;
} HostLoad;

// As the model keeps it.
typedef struct {
    EventKind kind;
    int job, pid;         // the job's serial and its pid, or 0
    int64_t at_ms;        // it began
    int64_t noted_ms;     // it was learnt of
    double seconds, step; // or NaN
    bool untimed;         // only its place among the others is known
    HostLoad host_load;
} PastEvent;

#define PAST_EVENT_LIMIT 4096

// In order of time. Zeroed memory is empty.
typedef struct {
    PastEvent *items;
    int count, dropped;
    uint64_t stamp;
} PastEvents;

// When it is full, the oldest of the commonest kind goes.
void past_events_add(PastEvents *list, PastEvent event);
// A job's latest of that kind, or NULL.
const PastEvent *past_events_last(const PastEvents *list, int job, EventKind kind);
// What explains a stop of a job's work: a compilation, a save, an evaluation, or else EVENT_UNKNOWN.
EventKind past_events_explain(const PastEvents *list, int job, int64_t from_ms, int64_t to_ms);
int64_t past_event_end_ms(const PastEvent *event);
// "Job 4242 ended after 2h 14m".
ShortText past_event_text(const PastEvent *event);
void past_events_copy(PastEvents *to, const PastEvents *from);
