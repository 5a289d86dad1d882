// Finds where the attempts of an appended log begin: where the step falls, or where the job says that it starts again.
#include "job_output.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

static void begin_attempt(AttemptFinder *finder, int waypoint) {
    int latest = finder->count ? finder->firsts[finder->count - 1] : 0;
    if (waypoint > latest)
        *APPEND(finder->firsts, finder->count) = waypoint;
    finder->has_steps = false;
}

bool job_attempts_take_start(AttemptFinder *finder, int waypoint, double restored_step, bool in_failure) {
    // One start often takes several lines.
    if (finder->claim.is_open && !in_failure) {
        if (!isnan(restored_step))
            finder->claim.restored_step = restored_step;
        return false;
    }
    if (finder->claim.is_open)
        begin_attempt(finder, finder->claim.waypoint);
    // A traceback before the log's first start may be any library's, and harmless.
    bool follows_attempt = finder->has_steps || (finder->has_started && in_failure);
    finder->has_started = true;
    memset(&finder->claim, 0, sizeof finder->claim);
    finder->claim.is_open = follows_attempt;
    finder->claim.follows_failure = in_failure;
    finder->claim.waypoint = waypoint + 1;
    finder->claim.restored_step = restored_step;
    return follows_attempt;
}

void job_attempts_take_event(AttemptFinder *finder, EventKind kind) {
    bool is_routine = kind == EVENT_COMPILE || kind == EVENT_SAVE || kind == EVENT_EVAL;
    finder->claim.has_evaluated |= kind == EVENT_EVAL;
    finder->claim.has_failed |= !is_routine;
}

// Steps that go on without a fall follow a restart too, if the job saved at its last line or the one before. But
// a job can also load that checkpoint only to evaluate it.
static bool claim_holds_without_fall(const AttemptFinder *finder, double step, double step_before) {
    double line_before = step_before - (step - step_before);
    bool restores_last_step = finder->claim.restored_step >= line_before && !finder->claim.has_evaluated;
    return finder->claim.follows_failure || restores_last_step;
}

void job_attempts_take_step(AttemptFinder *finder, int waypoint, double step, double step_before) {
    bool has_fallen = step < step_before;
    if (finder->claim.is_open && (has_fallen || claim_holds_without_fall(finder, step, step_before)))
        begin_attempt(finder, finder->claim.waypoint);
    else if (has_fallen)
        begin_attempt(finder, waypoint);
    finder->claim.is_open = false;
    finder->has_steps = true;
}

// The bar of a download or a tokenizer can count before the training does. The step then falls, but nothing has ended.
static bool is_only_preparation(const Waypoint *last) {
    bool has_trained = last->progress.kind == LOG_TRAINING;
    bool was_cut_short = last->progress.step < last->progress.total_steps;
    return !has_trained && !was_cut_short && !last->log.ending && !last->event_count;
}

void job_attempts_finish(AttemptFinder *finder, JobOutput *output) {
    if (finder->claim.is_open && (finder->claim.follows_failure || finder->claim.has_failed))
        begin_attempt(finder, finder->claim.waypoint);
    while (finder->count && finder->firsts[0] < output->waypoint_count &&
           is_only_preparation(&output->waypoints[finder->firsts[0] - 1]))
        REMOVE(finder->firsts, finder->count, 0);
    int attempt = 0;
    int64_t earlier_records = 0;
    for (int i = 0; i < output->waypoint_count; i++) {
        Waypoint *waypoint = &output->waypoints[i];
        if (attempt < finder->count && finder->firsts[attempt] == i) {
            attempt++;
            earlier_records = waypoint[-1].progress.records;
        }
        waypoint->attempt = attempt;
        waypoint->has_steps = waypoint->progress.records > earlier_records;
    }
    free(finder->firsts);
}
