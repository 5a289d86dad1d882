#include "late_steps.h"

void late_steps_restart(LateSteps *late) {
    late->step = NAN;
    late->epoch = NAN;
    late->has_stopped = false;
}

// Steps may count from the start of each epoch.
static void take_event(void *context, const LineEvent *event) {
    LateSteps *late = context;
    late->has_stopped |= event->kind == SAYS_FAILURE || event->kind == SAYS_END;
    if (late->has_stopped && (event->kind == SAYS_START || event->kind == SAYS_RESTORE))
        late_steps_restart(late);
    double epoch = floor(event->values[SAID_EPOCH]), step = event->values[SAID_STEP];
    if (!isnan(epoch) && !(epoch <= late->epoch)) {
        late->epoch = epoch;
        late->step = NAN;
    }
    if (event->kind != SAYS_STEP || isnan(step))
        return;
    late->is_late = step < late->step || epoch < late->epoch;
    if (!late->is_late && step != late->step) {
        late->step = step;
        late->has_stopped = false;
    }
}

void late_steps_open(LateSteps *late) {
    late->parser = joblog_new(&(LogListener){.line = take_event, .context = late});
    late_steps_restart(late);
}

bool late_steps_take(LateSteps *late, const char *line, size_t length) {
    late->is_late = false;
    joblog_feed(late->parser, 0, line, length, 0);
    return late->is_late;
}

void late_steps_close(LateSteps *late) {
    joblog_free(late->parser);
}
