// How long is a step? The job's own marks say, or else the runs of the program that takes most time.
#include "tally.h"

#include "base/median.h"

#include <stdlib.h>
#include <string.h>

#define KEPT_RUNS 8192
// With this many, the median outvotes the first and the last, which the session's edges stretch or cut.
#define SELF_CORRECTING_RUNS 5

static Cadence *program_named(Tally *tally, Lane *lane, int name) {
    int at = index_get(&lane->program_index, (uint64_t)name);
    if (at < 0) {
        at = lane->program_count;
        index_put(&lane->program_index, (uint64_t)name, at);
        APPEND(lane->programs, lane->program_count)->name = name;
        if (!*tally->profile->framework && text_starts(texts_get(&tally->texts, name), "jit_"))
            TEXT_SET(tally->profile->framework, "JAX");
    }
    return &lane->programs[at];
}

static float seconds_of(Interval time) {
    return (float)((double)(time.end - time.start) / SECOND_PS);
}

void steps_add(Tally *tally, Lane *lane, int name, const When *when) {
    if (!tally_accepts(tally, when))
        return;
    Interval time = lane_place(lane, when);
    Interval edges = lane->program_count ? lane->program_edges : time;
    if (name)
        lane->program_edges = (Interval){MIN(edges.start, time.start), MAX(edges.end, time.end)};
    Cadence *cadence = name ? program_named(tally, lane, name) : &lane->marked;
    if (!cadence->runs) {
        cadence->first = cadence->last = time;
        cadence->stride = 1;
    }
    if (cadence->kept == KEPT_RUNS) {
        // Taking the odd and the even by turns keeps both kinds of a job that alternates.
        for (int i = 0; i < KEPT_RUNS / 2; i++)
            cadence->seconds[i] = cadence->seconds[2 * i + i % 2];
        cadence->kept = KEPT_RUNS / 2;
        lane->kept_runs -= KEPT_RUNS / 2;
        cadence->stride = 2 * cadence->stride + 1;
    }
    if (cadence->runs++ % cadence->stride == 0) {
        *APPEND(cadence->seconds, cadence->kept) = seconds_of(time);
        lane->kept_runs++;
        lane_weigh(tally, lane);
    }
    cadence->first = time.start < cadence->first.start ? time : cadence->first;
    cadence->last = time.end >= cadence->last.end ? time : cadence->last;
    cadence->total_ps += (double)(time.end - time.start);
}

static double among_ops_ps(const Lane *lane, Interval time) {
    return (double)MAX(MIN(time.end, lane->span.end) - MAX(time.start, lane->span.start), 0);
}

static double overhang_ps(const Lane *lane, Interval time) {
    return (double)(time.end - time.start) - among_ops_ps(lane, time);
}

static double taken_ps(const Lane *lane, const Cadence *cadence) {
    return cadence->total_ps - overhang_ps(lane, cadence->first) -
           (cadence->runs > 1 ? overhang_ps(lane, cadence->last) : 0);
}

// How much of a step an event at the session's edge falls short by.
static double shortfall(const Lane *lane, Interval time) {
    double share = among_ops_ps(lane, time) / SECOND_PS / lane->step_s;
    return share < 0.9 ? 1 - share : 0;
}

// A run begins a little before its first op, at a barrier. More than that is the session's edge, or in a partial trace
// ops that are lost, and then its length is not known.
static double lone_run_s(const Tally *tally, const Lane *lane, Interval time) {
    double whole_ps = (double)(time.end - time.start), inside_ps = among_ops_ps(lane, time);
    return (inside_ps > 0.98 * whole_ps ? whole_ps : tally->profile->partial ? 0 : inside_ps) / SECOND_PS;
}

// Programs come before ops in a file, so a cut one has runs with none of their ops.
static double count_steps(const Tally *tally, const Lane *lane, const Cadence *step, bool opens, bool closes) {
    Interval all = {step->first.start, step->last.end};
    if (tally->profile->partial && step->runs > 2 && step->last.start >= lane->span.end)
        return (double)step->runs * among_ops_ps(lane, all) / (double)(all.end - all.start);
    return (double)step->runs - (opens ? shortfall(lane, step->first) : 0) -
           (closes && step->runs > 1 ? shortfall(lane, step->last) : 0);
}

// "jit_step(12)" and "jit_step(34)" are one function, compiled for two shapes.
static bool same_function(const Tally *tally, const Cadence *a, const Cadence *b) {
    const char *name = texts_get(&tally->texts, a->name);
    return strncmp(name, texts_get(&tally->texts, b->name), strcspn(name, "(") + 1) == 0;
}

static void forget_run(Cadence *cadence, Interval time) {
    for (int i = 0; i < cadence->kept; i++)
        if (cadence->seconds[i] == seconds_of(time)) {
            cadence->seconds[i] = cadence->seconds[--cadence->kept];
            return;
        }
}

void steps_finish(const Tally *tally, Lane *lane) {
    Cadence *step = lane->marked.runs ? &lane->marked : lane->programs;
    for (int i = 0; !lane->marked.runs && i < lane->program_count; i++)
        if (taken_ps(lane, &lane->programs[i]) > taken_ps(lane, step))
            step = &lane->programs[i];
    lane->step_s = lane->steps = NAN;
    lane->work_start = lane->span.start;
    if (!step || !(taken_ps(lane, step) > 0))
        return;
    bool opens = !step->name || step->first.start == lane->program_edges.start;
    bool closes = !step->name || step->last.end == lane->program_edges.end;
    if (step->runs <= 2 && step->runs <= opens + closes) {
        double first_s = lone_run_s(tally, lane, step->first), last_s = lone_run_s(tally, lane, step->last);
        lane->step_s = (first_s + last_s) / ((first_s > 0) + (last_s > 0));
    } else {
        if (opens && step->runs < SELF_CORRECTING_RUNS)
            forget_run(step, step->first);
        if (closes && step->runs < SELF_CORRECTING_RUNS)
            forget_run(step, step->last);
        lane->step_s = median_between(step->seconds, step->kept);
    }
    if (!(lane->step_s > 0)) {
        lane->step_s = NAN;
        return;
    }
    lane->step_name = step->name;
    lane->steps = count_steps(tally, lane, step, opens, closes);
    int64_t first_start = step->first.start;
    for (const Cadence *other = lane->programs; step->name && other < lane->programs + lane->program_count; other++)
        if (other != step && same_function(tally, step, other)) {
            lane->steps += taken_ps(lane, other) / SECOND_PS / lane->step_s;
            first_start = MIN(first_start, other->first.start);
        }
    if (lane->steps >= 3)
        lane->work_start = CLAMP(first_start, lane->span.start, lane->span.end - 1);
}

void steps_free(Lane *lane) {
    for (int i = 0; i < lane->program_count; i++)
        free(lane->programs[i].seconds);
    free(lane->programs);
    free(lane->marked.seconds);
    index_free(&lane->program_index);
    lane->programs = NULL;
    lane->program_count = 0;
    lane->marked = (Cadence){0};
}
