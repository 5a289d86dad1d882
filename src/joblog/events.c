#include "events.h"

#include <string.h>

// Within this many lines, a traceback or a signal follows from the failure before it.
#define AFTERMATH_LINES 300
// After this many, a log no longer ends in a failure.
#define SURVIVED_LINES 1000
// A traceback is this close to the line that says it does no harm.
#define HARMLESS_LINES 2

void events_init(Events *events) {
    events->saving_step = NAN;
    events->checkpoint_step = NAN;
    events->restored_step = NAN;
    events->save_s = NAN;
}

// Each worker prints an event, and a traceback prints it again.
static bool is_repeat(const Events *events, const LogEvent *event) {
    const LogEvent *last = &events->facts.last[event->kind];
    bool asks_the_same = isnan(event->asked_bytes) || event->asked_bytes == last->asked_bytes;
    bool has_the_same_holder = !event->holder_pid || event->holder_pid == last->holder_pid;
    bool may_repeat = event->kind != EVENT_COMPILE && events->repeats[event->kind];
    return may_repeat && asks_the_same && has_the_same_holder;
}

bool events_add(Events *events, EventKind kind, LogEvent *event) {
    event->kind = kind;
    if (is_repeat(events, event))
        return false;
    events->repeats[kind] = true;
    events->facts.counts[kind]++;
    events->facts.last[kind] = *event;
    return true;
}

static bool take_compilation(Events *events, const LineEvent *line, LogEvent *event) {
    // A format that gives no times yields to any that does.
    if (!events->compiler || (!events->compiler_is_timed && !isnan(event->seconds))) {
        events->compiler = line->format;
        events->compiler_is_timed = !isnan(event->seconds);
    }
    return line->format == events->compiler && events_add(events, EVENT_COMPILE, event);
}

static bool take_failure(Events *events, const LineEvent *line, int stream, LogEvent *event) {
    LogFacts *facts = &events->facts;
    EventKind kind = line->failure;
    events->last_error_was_harmless = kind == EVENT_ERROR && facts->lines < events->harmless_until;
    if (events->last_error_was_harmless)
        return false;
    bool has_known_cause = facts->ending && facts->ending->kind != EVENT_ERROR;
    bool follows = kind == EVENT_ERROR || (kind == EVENT_TERMINATED && has_known_cause);
    if (!facts->ending)
        events->failed_at = facts->lines;
    if (!facts->ending || !follows || events->since_ending > AFTERMATH_LINES)
        facts->ending = &facts->last[kind];
    // A job that falls back to the CPU goes on without the TPU.
    if (kind == EVENT_ON_CPU)
        facts->ending = NULL;
    // The job may go on after a save has failed, so going on no longer shows that the save is whole.
    if (kind == EVENT_ERROR)
        events->saving_blocks = false;
    events->ending_stream = stream;
    events->since_ending = 0;
    return events_add(events, kind, event);
}

static void take_harmless(Events *events) {
    LogFacts *facts = &events->facts;
    events->harmless_until = facts->lines + HARMLESS_LINES;
    bool is_only_error =
        facts->ending && facts->ending->kind == EVENT_ERROR && facts->lines - events->failed_at < HARMLESS_LINES;
    if (!is_only_error)
        return;
    facts->ending = NULL;
    events->last_error_was_harmless = true;
}

// A traceback that is chained to a harmless one is harmless too. It comes after an empty line.
static void take_clue(Events *events, const LineEvent *line) {
    if (line->signature.shows == SHOWS_CHAIN && events->last_error_was_harmless)
        events->harmless_until = events->facts.lines + HARMLESS_LINES + 1;
}

// A save is told of once, by the first of its lines. Those of a save in the background can be many steps apart.
static bool take_save(Events *events, const LineEvent *line, double step, LogEvent *event) {
    bool is_durable = line->kind == SAYS_SAVE_DURABLE, is_named = !isnan(event->step);
    bool is_known = is_named ? event->step == events->saving_step : is_durable && events->saving;
    bool ends_no_save = !is_known && is_durable && line->flags & LINE_LIKELY;
    if (ends_no_save || (!is_named && !event->after_steps))
        return false;
    if (!is_known && (is_named || !events->repeats[EVENT_SAVE]))
        events->saving_step = is_named ? event->step : step;
    if (line_event_has(line, SAID_SECONDS))
        events->save_s = line->values[SAID_SECONDS];
    if (is_durable)
        events->checkpoint_step = events->saving_step;
    events->saving = !is_durable && events->saving_step != events->checkpoint_step;
    events->saving_blocks |= line->flags & LINE_BLOCKING;
    return !is_known && events_add(events, EVENT_SAVE, event);
}

// A save that blocks the job is whole once the job has gone on.
static void end_blocking_save(Events *events) {
    if (!events->saving_blocks)
        return;
    events->checkpoint_step = events->saving_step;
    events->saving = false;
    events->saving_blocks = false;
}

// The job is trying again, so the failure before is no longer its last word. `step` is the one that it restores.
static void take_start(Events *events, double step) {
    if (!isnan(step) || !events->has_just_started)
        events->restored_step = step;
    if (!isnan(step))
        events->checkpoint_step = step;
    events->has_just_started = true;
    events->saving_step = events->checkpoint_step;
    events->saving = false;
    events->saving_blocks = false;
    events->facts.done = false;
    // The same failure again is that of another attempt, and no repeat of the line before.
    if (events->facts.ending)
        memset(events->repeats, 0, sizeof events->repeats);
    events->facts.ending = NULL;
}

bool events_take(Events *events, const LineEvent *line, int stream, double step, LogEvent *event) {
    const double *values = line->values;
    event->step = values[SAID_STEP];
    event->seconds = line->kind == SAYS_COMPILATION ? values[SAID_SECONDS] : NAN;
    event->asked_bytes = values[SAID_ASKED_BYTES];
    event->available_bytes = values[SAID_AVAILABLE_BYTES];
    event->holder_pid = values[SAID_HOLDER_PID] < INT32_MAX ? (int)values[SAID_HOLDER_PID] : 0;
    event->signal = line->signal;
    switch (line->kind) {
    case SAYS_EVALUATION: return events_add(events, EVENT_EVAL, event);
    case SAYS_COMPILATION: return take_compilation(events, line, event);
    case SAYS_FAILURE: return take_failure(events, line, stream, event);
    case SAYS_SAVE_BEGUN:
    case SAYS_SAVE_DURABLE: return take_save(events, line, step, event);
    case SAYS_RESTORE:
    case SAYS_START: take_start(events, event->step); break;
    case SAYS_END:
        end_blocking_save(events);
        events->facts.done = event->after_steps;
        break;
    case SAYS_CLUE: take_clue(events, line); break;
    case SAYS_HARMLESS: take_harmless(events); break;
    default: break;
    }
    return false;
}

void events_line(Events *events, int stream) {
    events->facts.lines++;
    if (stream == events->ending_stream && ++events->since_ending > SURVIVED_LINES)
        events->facts.ending = NULL;
}

void events_restart(Events *events, double step) {
    if (!events->has_just_started)
        events->restored_step = NAN;
    // What was saved past this step belongs to the attempt before, and a save that was cut short stays so.
    if (events->checkpoint_step > step)
        events->checkpoint_step = NAN;
    if (events->saving_step > step) {
        events->saving_step = events->checkpoint_step;
        events->saving = false;
        events->saving_blocks = false;
    }
}

void events_progress(Events *events) {
    events->has_just_started = false;
    events->last_error_was_harmless = false;
    end_blocking_save(events);
    events->facts.done = false;
    events->facts.ending = NULL;
    memset(events->repeats, 0, sizeof events->repeats);
}
