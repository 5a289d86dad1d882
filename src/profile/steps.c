#include "steps.h"

#include "core_ops.h"

#include "base/median.h"

#include <stdlib.h>
#include <string.h>

#define KEPT_RUNS 8192
// With this many, the median outvotes the first and the last, which the session's edges stretch or cut.
#define SELF_CORRECTING_RUNS 5

static StepRuns *program_named(TraceTally *tally, CoreOps *core, int name) {
    int at = index_get(&core->program_index, (uint64_t)name);
    if (at < 0) {
        at = core->program_count;
        index_put(&core->program_index, (uint64_t)name, at);
        APPEND(core->programs, core->program_count)->name = name;
        if (!*tally->profile->framework && text_starts(texts_get(&tally->texts, name), "jit_"))
            TEXT_SET(tally->profile->framework, "JAX");
    }
    return &core->programs[at];
}

static float seconds_of(Interval time) {
    return (float)((double)(time.end - time.start) / SECOND_PS);
}

void steps_add(TraceTally *tally, CoreOps *core, int name, const TraceTime *when) {
    if (!tally_accepts(tally, when))
        return;
    Interval time = core_place(core, when);
    Interval edges = core->program_count ? core->program_edges : time;
    if (name)
        core->program_edges = (Interval){MIN(edges.start, time.start), MAX(edges.end, time.end)};
    StepRuns *series = name ? program_named(tally, core, name) : &core->marked;
    if (!series->runs) {
        series->first = series->last = time;
        series->stride = 1;
    }
    if (series->kept == KEPT_RUNS) {
        // Taking the odd and the even by turns keeps both kinds of a job that alternates.
        for (int i = 0; i < KEPT_RUNS / 2; i++)
            series->seconds[i] = series->seconds[2 * i + i % 2];
        series->kept = KEPT_RUNS / 2;
        core->kept_runs -= KEPT_RUNS / 2;
        series->stride = 2 * series->stride + 1;
    }
    if (series->runs++ % series->stride == 0) {
        *APPEND(series->seconds, series->kept) = seconds_of(time);
        core->kept_runs++;
        core_count_memory(tally, core);
    }
    series->first = time.start < series->first.start ? time : series->first;
    series->last = time.end >= series->last.end ? time : series->last;
    series->total_ps += (double)(time.end - time.start);
}

static double among_ops_ps(const CoreOps *core, Interval time) {
    return (double)MAX(MIN(time.end, core->span.end) - MAX(time.start, core->span.start), 0);
}

static double overhang_ps(const CoreOps *core, Interval time) {
    return (double)(time.end - time.start) - among_ops_ps(core, time);
}

static double taken_ps(const CoreOps *core, const StepRuns *series) {
    return series->total_ps - overhang_ps(core, series->first) -
           (series->runs > 1 ? overhang_ps(core, series->last) : 0);
}

// How much of a step an event at the session's edge falls short by.
static double shortfall(const CoreOps *core, Interval time) {
    double share = among_ops_ps(core, time) / SECOND_PS / core->step_s;
    return share < 0.9 ? 1 - share : 0;
}

// A run begins a little before its first op, at a barrier. More than that is the session's edge, or in a partial trace
// ops that are lost, and then its length is not known.
static double lone_run_s(const TraceTally *tally, const CoreOps *core, Interval time) {
    double whole_ps = (double)(time.end - time.start), inside_ps = among_ops_ps(core, time);
    return (inside_ps > 0.98 * whole_ps ? whole_ps : tally->profile->partial ? 0 : inside_ps) / SECOND_PS;
}

// Programs come before ops in a file, so a cut one has runs with none of their ops.
static double count_steps(const TraceTally *tally, const CoreOps *core, const StepRuns *step, bool opens, bool closes) {
    Interval all = {step->first.start, step->last.end};
    if (tally->profile->partial && step->runs > 2 && step->last.start >= core->span.end)
        return (double)step->runs * among_ops_ps(core, all) / (double)(all.end - all.start);
    return (double)step->runs - (opens ? shortfall(core, step->first) : 0) -
           (closes && step->runs > 1 ? shortfall(core, step->last) : 0);
}

// "jit_step(12)" and "jit_step(34)" are one function, compiled for two shapes.
static bool same_function(const TraceTally *tally, const StepRuns *a, const StepRuns *b) {
    const char *name = texts_get(&tally->texts, a->name);
    return strncmp(name, texts_get(&tally->texts, b->name), strcspn(name, "(") + 1) == 0;
}

static void forget_run(StepRuns *series, Interval time) {
    for (int i = 0; i < series->kept; i++)
        if (series->seconds[i] == seconds_of(time)) {
            series->seconds[i] = series->seconds[--series->kept];
            return;
        }
}

void steps_finish(const TraceTally *tally, CoreOps *core) {
    StepRuns *step = core->marked.runs ? &core->marked : core->programs;
    for (int i = 0; !core->marked.runs && i < core->program_count; i++)
        if (taken_ps(core, &core->programs[i]) > taken_ps(core, step))
            step = &core->programs[i];
    core->step_s = core->steps = NAN;
    core->work_start = core->span.start;
    if (!step || !(taken_ps(core, step) > 0))
        return;
    bool opens = !step->name || step->first.start == core->program_edges.start;
    bool closes = !step->name || step->last.end == core->program_edges.end;
    if (step->runs <= 2 && step->runs <= opens + closes) {
        double first_s = lone_run_s(tally, core, step->first), last_s = lone_run_s(tally, core, step->last);
        core->step_s = (first_s + last_s) / ((first_s > 0) + (last_s > 0));
    } else {
        if (opens && step->runs < SELF_CORRECTING_RUNS)
            forget_run(step, step->first);
        if (closes && step->runs < SELF_CORRECTING_RUNS)
            forget_run(step, step->last);
        core->step_s = median_between(step->seconds, step->kept);
    }
    if (!(core->step_s > 0)) {
        core->step_s = NAN;
        return;
    }
    core->step_name = step->name;
    core->steps = count_steps(tally, core, step, opens, closes);
    int64_t first_start = step->first.start;
    for (const StepRuns *other = core->programs; step->name && other < core->programs + core->program_count; other++)
        if (other != step && same_function(tally, step, other)) {
            core->steps += taken_ps(core, other) / SECOND_PS / core->step_s;
            first_start = MIN(first_start, other->first.start);
        }
    if (core->steps >= 3)
        core->work_start = CLAMP(first_start, core->span.start, core->span.end - 1);
}

void steps_free(CoreOps *core) {
    for (int i = 0; i < core->program_count; i++)
        free(core->programs[i].seconds);
    free(core->programs);
    free(core->marked.seconds);
    index_free(&core->program_index);
    core->programs = NULL;
    core->program_count = 0;
    core->marked = (StepRuns){0};
}
