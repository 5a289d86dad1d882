// Events are things that happen at one moment, such as a save, as opposed to the states that a sample holds. tputop can
// learn of them late, and of several at a time.
#pragma once

#include "base/text.h"
#include "model/figure.h"

#include <stdint.h>

typedef enum {
    EVENT_UNKNOWN, // a kind that only a later version knows
    EVENT_START,
    EVENT_END,
    EVENT_STOP,     // a pause in a job's work, after which it went on
    EVENT_OOM_KILL, // the kernel ended a process for want of host memory
    // These come from the job's log.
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
    // This one is about the recording itself: a span without samples.
    EVENT_HOLE,
    EVENT_KIND_COUNT
} EventKind;

typedef struct {
    const char *key;                // in recordings and reports
    const char *deed, *before_time; // what the job did, and the word before the time that it took
} EventWords;
extern const EventWords EVENT_KINDS[EVENT_KIND_COUNT];

// A shorter compilation is that of a single op, and is not worth telling of.
#define LEAST_COMPILATION_S 0.1

// An event as a source reports it. It appears in one sample only.
typedef struct {
    EventKind kind;
    int job;       // the job's id on the host, or 0
    Value age_s;   // how long before the sample it ended
    Value seconds; // how long it took
    Value step;    // the job's last step, if it had taken one
} Event;

// How hard the host worked at some time. A figure that is not known is NaN.
typedef struct {
    float cpu_pct, memory_mib;
} HostLoad;

// An event as the model keeps it.
typedef struct {
    EventKind kind;
    int job, pid;         // the job's serial and its pid, or 0
    int host_id;          // in the roster, of the host that told of it, or NO_HOST_ID
    int64_t at_ms;        // when it began
    int64_t noted_ms;     // when tputop learnt of it
    double seconds, step; // each NaN where not known
    bool untimed;         // only its place among the others is known
    HostLoad host_load;
} PastEvent;

#define PAST_EVENT_LIMIT 4096

// A run's events in order of time. Zeroed memory is empty.
typedef struct {
    PastEvent *items;
    int count, dropped;
    uint64_t stamp; // changes with the list, so that an unchanged list need not be copied
} PastEvents;

// Inserts an event by its time. When the list is full, the oldest event of the commonest kind is dropped.
void past_events_add(PastEvents *list, PastEvent event);
// The latest event of that kind for the job with this serial, or NULL.
const PastEvent *past_events_last(const PastEvents *list, int job, EventKind kind);
// What explains a stop of a job's work: a compilation, a save, an evaluation, or else EVENT_UNKNOWN.
EventKind past_events_explain(const PastEvents *list, int job, int64_t from_ms, int64_t to_ms);
int64_t past_event_end_ms(const PastEvent *event);
// The event in words, such as "Job 4242 ended after 2h 14m".
ShortText past_event_text(const PastEvent *event);
void past_events_copy(PastEvents *to, const PastEvents *from);
