#include "events.h"

#include <math.h>

#define AFTERMATH_LINES 300 // within which a traceback or a signal follows from the failure before it
#define SURVIVED_LINES 1000 // after which a log no longer ends in it

static bool is_listened_to(Events *events, Compiler compiler) {
    // torch_xla gives no times, so any other is better.
    if (events->compiler <= COMPILER_TORCH_XLA && compiler > events->compiler)
        events->compiler = compiler;
    return compiler == events->compiler;
}

static void end_in(Events *events, EventKind kind, int stream) {
    const LogEvent *ending = events->facts.ending;
    bool follows = kind == EVENT_ERROR || (kind == EVENT_TERMINATED && ending && ending->kind != EVENT_ERROR);
    if (!ending || !follows || events->since_ending > AFTERMATH_LINES)
        events->facts.ending = &events->facts.last[kind];
    events->ending_stream = stream;
    events->since_ending = 0;
}

// Each worker prints it, and a traceback prints it again.
static bool is_repeat(const Events *events, const LogEvent *event) {
    const LogEvent *last = &events->facts.last[event->kind];
    return event->kind != EVENT_COMPILE && events->repeats[event->kind] &&
           (isnan(event->asked_bytes) || event->asked_bytes == last->asked_bytes) &&
           (!event->holder_pid || event->holder_pid == last->holder_pid);
}

bool events_add(Events *events, const LogEvent *event, const Pattern *pattern, int stream) {
    LogFacts *facts = &events->facts;
    unsigned flags = pattern ? pattern->flags : 0;
    if (flags & PATTERN_DONE) {
        facts->done = event->after_steps;
        return false;
    }
    if (flags & PATTERN_HARMLESS)
        events->harmless_until = facts->lines + 2;
    if (event->kind == EVENT_ERROR && facts->lines < events->harmless_until)
        return false;
    if (pattern && event->kind == EVENT_COMPILE && !is_listened_to(events, pattern->compiler))
        return false;
    if (flags & PATTERN_FATAL)
        end_in(events, event->kind, stream);
    if (event->kind == EVENT_ON_CPU) // it goes on without the TPU
        facts->ending = NULL;
    if (is_repeat(events, event))
        return false;
    events->repeats[event->kind] = true;
    facts->counts[event->kind]++;
    facts->last[event->kind] = *event;
    return true;
}

void events_line(Events *events, int stream) {
    events->facts.lines++;
    if (stream == events->ending_stream && ++events->since_ending > SURVIVED_LINES)
        events->facts.ending = NULL;
}

void events_progress(Events *events) {
    events->facts.done = false;
    events->facts.ending = NULL;
    for (EventKind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        events->repeats[kind] = false;
}
