#include "steps.h"

#include "core_ops.h"

#include "base/median.h"

#include <stdlib.h>
#include <string.h>

// The lengths of at most this many runs of one program are kept for the median.
#define KEPT_RUNS 8192
// The edges of the profiling session stretch or cut the first run and the last. With this many runs, the median is not
// moved by those two.
#define SELF_CORRECTING_RUNS 5
// A run at the session's edge counts as a whole step if it has this share of one.
#define WHOLE_STEP_SHARE 0.9
// With fewer steps than this, what comes before the first is not taken for start-up.
#define LEAST_STEPS_AFTER_STARTUP 3

// Finds the runs of a program, and adds the program if it is new. Its name may also show that the job is JAX's.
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

// Halves the lengths that are kept. Taking the odd and the even by turns, and an odd stride from then on, keeps both
// kinds of step in a job that alternates between two.
static void thin_out(CoreOps *core, StepRuns *series) {
    for (int i = 0; i < KEPT_RUNS / 2; i++)
        series->seconds[i] = series->seconds[2 * i + i % 2];
    series->kept = KEPT_RUNS / 2;
    core->kept_runs -= KEPT_RUNS / 2;
    series->stride = 2 * series->stride + 1;
}

static void add_run(TraceTally *tally, CoreOps *core, StepRuns *series, Interval time) {
    if (!series->runs) {
        series->first = time;
        series->last = time;
        series->stride = 1;
    }
    if (series->kept == KEPT_RUNS)
        thin_out(core, series);
    if (series->runs % series->stride == 0) {
        *APPEND(series->seconds, series->kept) = seconds_of(time);
        core->kept_runs++;
        core_count_memory(tally, core);
    }
    series->runs++;
    series->total_ps += (double)(time.end - time.start);
    if (time.start < series->first.start)
        series->first = time;
    if (time.end >= series->last.end)
        series->last = time;
}

void steps_add(TraceTally *tally, CoreOps *core, int name, const TraceTime *when) {
    if (!tally_accepts(tally, when))
        return;
    Interval time = core_place(core, when);
    StepRuns *series = &core->marked;
    if (name) {
        Interval edges = core->program_count ? core->program_edges : time;
        core->program_edges = (Interval){MIN(edges.start, time.start), MAX(edges.end, time.end)};
        series = program_named(tally, core, name);
    }
    add_run(tally, core, series, time);
}

// How much of a time lies between the core's first op and its last.
static double within_span_ps(const CoreOps *core, Interval time) {
    int64_t start = MAX(time.start, core->span.start);
    int64_t end = MIN(time.end, core->span.end);
    return (double)MAX(end - start, 0);
}

static double outside_span_ps(const CoreOps *core, Interval time) {
    return (double)(time.end - time.start) - within_span_ps(core, time);
}

// The time that all the runs took, less what the first and the last have outside the span of the ops.
static double taken_ps(const CoreOps *core, const StepRuns *series) {
    double ps = series->total_ps - outside_span_ps(core, series->first);
    if (series->runs > 1)
        ps -= outside_span_ps(core, series->last);
    return ps;
}

// The share of a step that a run at the session's edge is missing.
static double missing_share(const CoreOps *core, Interval time) {
    double share = within_span_ps(core, time) / SECOND_PS / core->step_s;
    return share < WHOLE_STEP_SHARE ? 1 - share : 0;
}

// The length of a run at the session's edge, or 0 if it is not known. A run begins a little before its first op, at a
// barrier. More time than that outside the ops is the session's edge, or in a partial trace it may be ops that are
// lost.
static double edge_run_s(const TraceTally *tally, const CoreOps *core, Interval time) {
    double whole_ps = (double)(time.end - time.start);
    double inside_ps = within_span_ps(core, time);
    if (inside_ps > 0.98 * whole_ps)
        return whole_ps / SECOND_PS;
    return tally->profile->partial ? 0 : inside_ps / SECOND_PS;
}

// Which of a step's runs lie at an edge of the session, and so may be stretched or cut.
typedef struct {
    bool first, last;
} RunsAtEdges;

// A program's run is at an edge only if no other program ran beyond it. That cannot be told for marked steps.
static RunsAtEdges runs_at_edges(const CoreOps *core, const StepRuns *step) {
    if (!step->name)
        return (RunsAtEdges){.first = true, .last = true};
    return (RunsAtEdges){.first = step->first.start == core->program_edges.start,
                         .last = step->last.end == core->program_edges.end};
}

static bool has_only_runs_at_edges(const StepRuns *step, RunsAtEdges at_edge) {
    if (step->runs == 1)
        return at_edge.first || at_edge.last;
    return step->runs == 2 && at_edge.first && at_edge.last;
}

static double count_steps(const TraceTally *tally, const CoreOps *core, const StepRuns *step, RunsAtEdges at_edge) {
    // Programs come before ops in a file, so a file that is cut short has runs with none of their ops.
    bool outlasts_ops = tally->profile->partial && step->runs > 2 && step->last.start >= core->span.end;
    if (outlasts_ops) {
        Interval all = {step->first.start, step->last.end};
        return (double)step->runs * within_span_ps(core, all) / (double)(all.end - all.start);
    }
    double steps = (double)step->runs;
    if (at_edge.first)
        steps -= missing_share(core, step->first);
    if (at_edge.last && step->runs > 1)
        steps -= missing_share(core, step->last);
    return steps;
}

// "jit_step(12)" and "jit_step(34)" are one function, compiled for two shapes.
static bool same_function(const TraceTally *tally, const StepRuns *a, const StepRuns *b) {
    const char *name = texts_get(&tally->texts, a->name);
    return strncmp(name, texts_get(&tally->texts, b->name), strcspn(name, "(") + 1) == 0;
}

// Takes a run's length out of those that are kept for the median.
static void forget_run(StepRuns *series, Interval time) {
    for (int i = 0; i < series->kept; i++) {
        if (series->seconds[i] == seconds_of(time)) {
            series->kept--;
            series->seconds[i] = series->seconds[series->kept];
            return;
        }
    }
}

// The steps that the job marked, or else the runs of the program that took most time. It gives NULL for neither.
static StepRuns *choose_step(CoreOps *core) {
    if (core->marked.runs)
        return &core->marked;
    StepRuns *longest = NULL;
    for (int i = 0; i < core->program_count; i++)
        if (!longest || taken_ps(core, &core->programs[i]) > taken_ps(core, longest))
            longest = &core->programs[i];
    return longest;
}

// The usual length of a step. It is not above 0 if that cannot be known.
static double measure_step_s(const TraceTally *tally, const CoreOps *core, StepRuns *step, RunsAtEdges at_edge) {
    if (has_only_runs_at_edges(step, at_edge)) {
        double first_s = edge_run_s(tally, core, step->first);
        double last_s = edge_run_s(tally, core, step->last);
        return first_s > 0 && last_s > 0 ? (first_s + last_s) / 2 : fmax(first_s, last_s);
    }
    if (step->runs < SELF_CORRECTING_RUNS) {
        if (at_edge.first)
            forget_run(step, step->first);
        if (at_edge.last)
            forget_run(step, step->last);
    }
    return median_interpolated(step->seconds, step->kept);
}

// Counts the time of the step's function in its other shapes as steps too. It returns when the first step of all began.
static int64_t add_other_shapes(const TraceTally *tally, CoreOps *core, const StepRuns *step) {
    int64_t first_start = step->first.start;
    for (int i = 0; i < core->program_count; i++) {
        const StepRuns *other = &core->programs[i];
        if (other == step || !same_function(tally, step, other))
            continue;
        core->steps += taken_ps(core, other) / SECOND_PS / core->step_s;
        first_start = MIN(first_start, other->first.start);
    }
    return first_start;
}

void steps_finish(const TraceTally *tally, CoreOps *core) {
    core->step_s = NAN;
    core->steps = NAN;
    core->work_start = core->span.start;
    StepRuns *step = choose_step(core);
    if (!step || !(taken_ps(core, step) > 0))
        return;
    RunsAtEdges at_edge = runs_at_edges(core, step);
    double step_s = measure_step_s(tally, core, step, at_edge);
    if (!(step_s > 0))
        return;
    core->step_s = step_s;
    core->step_name = step->name;
    core->steps = count_steps(tally, core, step, at_edge);
    int64_t first_start = step->first.start;
    if (step->name)
        first_start = add_other_shapes(tally, core, step);
    if (core->steps >= LEAST_STEPS_AFTER_STARTUP)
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
