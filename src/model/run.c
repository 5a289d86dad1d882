// The list of runs, and simple questions about a run.
#include "run_parts.h"

#include "base/mem.h"
#include "model/outcome.h"

#include <stdlib.h>

const char *const SPENT_NAMES[SPENT_COUNT] = {"productive", "redone", "down", "starting", "paused", "unknown"};

static int compare_serial(const void *serial, const void *run) {
    return *(const int *)serial - ((const Run *)run)->serial;
}

const Run *runs_find(const RunList *list, int serial) {
    return list->count ? bsearch(&serial, list->items, (size_t)list->count, sizeof(Run), compare_serial) : NULL;
}

Run *runs_find_to_change(RunList *list, int serial) {
    const Run *run = runs_find(list, serial);
    return run ? &list->items[run - list->items] : NULL;
}

void runs_remove(RunList *list, Run *run) {
    free(run->attempts);
    REMOVE(list->items, list->count, (int)(run - list->items));
}

const char *run_title(const Run *run) {
    if (*run->name)
        return run->name;
    return *run->script ? run->script : run->program;
}

// Where saves cannot be seen, an attempt that has got twice as far as the one before is taken to have made one.
static bool is_past_checkpoint(const Run *run) {
    const RunAttempt *last = run_last_attempt(run);
    const RunAttempt *before = last - 1;
    if (last->checkpoint_step > before->checkpoint_step)
        return true;
    double steps_before = fmax(before->last_step - before->from_step, 0) + fmax(run->steps_a_line, 1);
    return !run->saves && last->last_step - last->from_step > 2 * steps_before;
}

int run_failures_in_a_row(const Run *run) {
    const RunAttempt *last = run_last_attempt(run);
    int earlier = run->attempt_count > 1 && !is_past_checkpoint(run) ? last->failures_in_a_row : 0;
    if (outcome_is_failure(last->outcome))
        return earlier + 1;
    return last->outcome == OUTCOME_RUNNING ? earlier : 0;
}

static void resize_runs(RunList *list, int count) {
    for (int i = count; i < list->count; i++)
        free(list->items[i].attempts);
    RESIZE(list->items, list->count, count);
}

static void copy_run(Run *to, const Run *from) {
    if (to->stamp == from->stamp)
        *run_last_to_change(to) = *run_last_attempt(from);
    else
        ASSIGN(to->attempts, to->attempt_count, from->attempts, from->attempt_count);
    RunAttempt *attempts = to->attempts;
    *to = *from;
    to->attempts = attempts;
}

void runs_copy(RunList *to, const RunList *from) {
    resize_runs(to, from->count);
    for (int i = 0; i < from->count; i++)
        copy_run(&to->items[i], &from->items[i]);
    Run *items = to->items;
    *to = *from;
    to->items = items;
}

size_t runs_bytes(const RunList *list) {
    size_t bytes = 0;
    for (int i = 0; i < list->count; i++)
        bytes += sizeof(Run) + (size_t)list->items[i].attempt_count * sizeof(RunAttempt);
    return bytes;
}

void runs_free(RunList *list) {
    resize_runs(list, 0);
    free(list->items);
    *list = (RunList){0};
}
