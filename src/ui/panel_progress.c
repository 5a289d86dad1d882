// How far a job has come, how fast it goes and what that costs; for a server, its load and its latencies.
#include "attempts.h"
#include "base/calendar.h"
#include "frame.h"
#include "jobs.h"
#include "panels.h"
#include "times.h"

#include "model/progress.h"

#include <time.h>

#define LEAST_BAR 8
#define MOST_BAR 60
#define LEAST_SPARK 8
#define MOST_SPARK 20
#define SQUEEZED_RUN_RANK 6
// These are widths of the whole screen.
#define CACHE_GAUGE_LEAST_WIDTH 72
#define FINISH_TIME_LEAST_WIDTH 100
// These are the room that is left on a job's rule.
#define CPU_LEAST_ROOM 44
#define MEMORY_LEAST_ROOM 80

// A row of a job's figures while it is put together. Each figure has a rank, and the highest is dropped first.
typedef struct {
    const ViewContext *context;
    const JobRecord *record;
    const JobTrack *track; // or NULL, long after it has ended
    const Value *figures;
    bool stale; // the job has gone quiet, so its pace may no longer hold
    Strip strip;
    ShortText checkpoint_age; // an item's words point to it
    StripItem *bar, *spark;   // the items that a bar and the loss's sparkline follow, or NULL
} ProgressLine;

// Whether any stated figure of a group is known. Unlike progress_has, this counts stale ones too.
static bool has_any(const Value *figures, unsigned group) {
    for (JobFigure figure = JOB_STEP; figure < FIRST_DERIVED_FIGURE; figure++)
        if (figures[figure].quality && JOB_FIGURES[figure].traits & group)
            return true;
    return false;
}

static bool is_server(const JobRecord *record) {
    return has_any(record->job.figures, METRIC_SERVING);
}

static bool has_finding(const ProgressLine *line, FindingId id) {
    return line->track && active_findings_find(&line->track->active_findings, id);
}

static ProgressLine line_of(const ViewContext *context, const JobRecord *record) {
    const Value *figures = record->job.figures;
    bool is_silent = progress_stale(figures) || silence_is_overdue(&record->silence);
    return (ProgressLine){.context = context,
                          .record = record,
                          .track = model_find_track(context->model, record->serial),
                          .figures = figures,
                          .stale = !record->ended && is_silent};
}

// Adds a figure between two words and returns its item, or returns NULL if the figure is not known.
static StripItem *add_figure(ProgressLine *line, int rank, const char *before, JobFigure figure, const char *after) {
    Value value = line->figures[figure];
    if (!value.quality)
        return NULL;
    ShortText text = progress_spell(figure, value);
    if (JOB_FIGURES[figure].unit == UNIT_USD && summary_usd_is_upper_bound(line->context->model))
        text = text_short("up to %s", progress_spell(figure, value).text);
    // The last step and loss stay true however long a job is quiet.
    bool can_go_stale = !(JOB_FIGURES[figure].traits & METRIC_LATEST);
    if (value.quality == QUALITY_STALE || (line->stale && can_go_stale))
        return strip_add(&line->strip, rank, before, INK_LABEL, text_short("~%s", text.text), after);
    return strip_add(&line->strip, rank, before, INK_TITLE, text, after);
}

static void colour_if(StripItem *item, bool warn, Ink ink) {
    if (item && warn)
        item->ink = ink;
}

static void add_warnings(ProgressLine *line) {
    const char *silence = has_finding(line, FINDING_NO_PROGRESS) ? "no step" : "silent";
    if (line->stale)
        strip_add(&line->strip, 0, NULL, INK_WARNING,
                  text_short("%s for %s", silence, units_age(line->figures[JOB_LOG_AGE].number).text), NULL);
    if (value_is_set(line->figures[JOB_GUESSED]))
        strip_add(&line->strip, 0, NULL, INK_LABEL, text_short("guessed"), NULL);
    if (value_is_set(line->figures[JOB_TIME_OVERRULED]))
        strip_add(&line->strip, 5, NULL, INK_KEY, text_short("%s", JOB_FIGURES[JOB_TIME_OVERRULED].title), NULL);
    if (*line->record->job.log.given_up)
        strip_add(&line->strip, 3, NULL, INK_KEY, text_short("log format given up"), NULL);
    if (line->record->job.log.skipping && !line->record->ended)
        strip_add(&line->strip, 3, NULL, INK_KEY, text_short("skipping output"), NULL);
}

// "at 14:02", "Sat 14:02" or "Jan 03", as the end lies further off.
static ShortText finish_time(const Model *model, double left_s) {
    time_t at = (time_t)(model->now.wall_ms / 1000 + (int64_t)left_s);
    struct tm local;
    ShortText text = {""};
    if (!localtime_r(&at, &local))
        return text;
    if (left_s < 12 * HOUR_S)
        strftime(text.text, sizeof text.text, "at %H:%M", &local);
    else if (left_s < 6 * DAY_S)
        strftime(text.text, sizeof text.text, "%a %H:%M", &local);
    else
        strftime(text.text, sizeof text.text, "%b %d", &local);
    return text;
}

static void add_finish_time(ProgressLine *line) {
    const Model *model = line->context->model;
    double left_s = value_or_nan(line->figures[JOB_ETA]);
    // The date has no year, so it must lie well within one.
    bool is_in_sight = left_s > 0 && left_s < 300 * DAY_S;
    bool is_trusted = !line->stale && model->now.timing == TIMING_WATCHED;
    if (is_in_sight && is_trusted && line->context->screen->width >= FINISH_TIME_LEAST_WIDTH)
        strip_add(&line->strip, 9, NULL, INK_LABEL, finish_time(model, left_s), NULL);
}

// Adds how far a training job has come, and the time and money that the rest will take.
static void add_completion(ProgressLine *line) {
    double total = value_last_or_nan(line->figures[JOB_TOTAL_STEPS]);
    StripItem *step = add_figure(line, 2, "step", JOB_STEP, NULL);
    if (step && total > 0) {
        TEXT_APPEND(step->value.text, " of %s", progress_spell(JOB_TOTAL_STEPS, value_of(total)).text);
        ShortText done = units_percent(100 * line->figures[JOB_STEP].number / total);
        line->bar = strip_add(&line->strip, 4, NULL, INK_TITLE, done, NULL);
        line->bar->bar_width = LEAST_BAR;
        line->bar->most_bar_width = MOST_BAR;
    }
    if (line->record->ended)
        return;
    add_figure(line, 1, "done in", JOB_ETA, NULL);
    add_finish_time(line);
    add_figure(line, 6, "for", JOB_COST_TO_FINISH, "more");
}

// A finished job has nothing to lose.
static bool has_checkpoint(const JobRecord *record) {
    return value_good(record->job.figures[JOB_CHECKPOINT_STEP]) && record->outcome != OUTCOME_FINISHED;
}

// The job's run if that has had several attempts, and the job is its latest. Else the run's figures are not the job's.
static const Run *continued_run(const Model *model, const JobRecord *record) {
    const Run *run = attempts_restarted_run(model, record);
    return run && run_last_attempt(run)->job == record->serial ? run : NULL;
}

// Adds the last safe checkpoint, and what an interruption would lose now.
static void add_checkpoint(ProgressLine *line, int rank) {
    const Model *model = line->context->model;
    const Run *run = attempts_run_of(model, line->record);
    StripItem *step = add_figure(line, rank + 1, "safe at step", JOB_CHECKPOINT_STEP, NULL);
    if (!step || !run || line->record->ended)
        return;
    if (run->checkpoint_ms && model->now.timing == TIMING_WATCHED) {
        line->checkpoint_age = text_short("(%s ago)", times_elapsed(summary_age_s(model, run->checkpoint_ms)).text);
        step->after = line->checkpoint_age.text;
    }
    StripItem *risk = add_figure(line, rank + 2, NULL, JOB_USD_AT_RISK, "at risk");
    double steps = run_work_at_risk(run).steps;
    if (!risk && steps > 0)
        risk = strip_add(&line->strip, rank + 2, NULL, INK_TITLE, progress_spell_step(steps), "steps at risk");
    colour_if(risk, has_finding(line, FINDING_WORK_AT_RISK), INK_WARNING);
}

static void add_restarts(ProgressLine *line, const Run *run, int rank) {
    Goodput goodput = run_goodput(&line->context->model->run_list, run);
    StripItem *attempt =
        strip_add(&line->strip, rank, "attempt", INK_TITLE, text_short("%d", run_attempt_total(run)), NULL);
    colour_if(attempt, summary_finding(line->context->model, FINDING_CRASH_LOOP) && run_failures_in_a_row(run),
              INK_CRITICAL);
    if (!isnan(goodput.pct))
        strip_add(&line->strip, rank, "goodput", INK_TITLE, run_spell_goodput(&goodput), NULL);
    double redone = goodput.split.steps_redone;
    if (redone > 0)
        strip_add(&line->strip, rank + 5, NULL, INK_TITLE, progress_spell_step(redone),
                  redone == 1 ? "step done twice" : "steps done twice");
}

static bool has_run_row(const Model *model, const JobRecord *record) {
    return !is_server(record) && (has_checkpoint(record) || continued_run(model, record));
}

// Adds what the job's run knows, with ranks from `rank` on.
static void add_run_row(ProgressLine *line, int rank) {
    const Run *run = continued_run(line->context->model, line->record);
    if (run)
        add_restarts(line, run, rank);
    if (has_checkpoint(line->record))
        add_checkpoint(line, rank);
}

// The first rate that is known is worth far more than the others, which say much the same.
static void add_rates(ProgressLine *line) {
    static const JobFigure rates[] = {JOB_TOKEN_RATE,          JOB_DEVICE_TOKEN_RATE, JOB_EXAMPLE_RATE,
                                      JOB_DEVICE_EXAMPLE_RATE, JOB_LOGGED_TOKEN_RATE, JOB_LOGGED_EXAMPLE_RATE};
    int rank = 5;
    for (int i = 0; i < COUNT_OF(rates); i++) {
        StripItem *rate = add_figure(line, rank, NULL, rates[i], JOB_FIGURES[rates[i]].title);
        if (rate)
            rank = 10;
    }
}

static void add_pace(ProgressLine *line, bool graphed) {
    StripItem *step_time = add_figure(line, 0, "step time", JOB_STEP_TIME, NULL);
    colour_if(step_time, has_finding(line, FINDING_SLOWDOWN), INK_WARNING);
    StripItem *loss = add_figure(line, 3, "loss", JOB_LOSS, NULL);
    colour_if(loss, has_finding(line, FINDING_LOSS_DIVERGED), INK_WARNING);
    colour_if(loss, !isfinite(line->figures[JOB_LOSS].number), INK_CRITICAL);
    if (loss && graphed && line->track) {
        line->spark = loss;
        loss->bar_width = LEAST_SPARK;
        loss->most_bar_width = MOST_SPARK;
    }
    add_figure(line, 6, "eval", JOB_EVAL_LOSS, NULL);
    add_figure(line, 3, "reward", JOB_REWARD, NULL);
    add_rates(line);
    add_figure(line, 7, "MFU", JOB_MFU, NULL);
    add_figure(line, 11, NULL, JOB_DEVICE_TFLOPS, JOB_FIGURES[JOB_DEVICE_TFLOPS].title);
    add_figure(line, 11, NULL, JOB_LOGGED_TFLOPS, JOB_FIGURES[JOB_LOGGED_TFLOPS].title);
    add_figure(line, 8, NULL, JOB_TOKEN_COST, "a million tokens");
}

static void add_load(ProgressLine *line) {
    add_figure(line, 0, NULL, JOB_OUTPUT_RATE, "tokens/s out");
    add_figure(line, 8, NULL, JOB_PROMPT_RATE, "prompt tokens/s");
    add_figure(line, 4, NULL, JOB_RUNNING, "running");
    StripItem *waiting = add_figure(line, 1, NULL, JOB_WAITING, "waiting");
    colour_if(waiting, has_finding(line, FINDING_QUEUEING), INK_WARNING);
    StripItem *cache = add_figure(line, 3, "KV cache", JOB_KV_CACHE, NULL);
    colour_if(cache, line->figures[JOB_KV_CACHE].number >= CACHE_NEARLY_FULL_PCT, INK_WARNING);
    if (cache && line->context->screen->width >= CACHE_GAUGE_LEAST_WIDTH) {
        line->bar = cache;
        line->bar->bar_width = LEAST_BAR - 2;
        line->bar->most_bar_width = MOST_BAR / 2;
    }
}

static void add_latencies(ProgressLine *line) {
    StripItem *median = add_figure(line, 2, "first token", JOB_TTFT_P50, NULL);
    if (median)
        add_figure(line, 5, "p99", JOB_TTFT_P99, NULL);
    else
        add_figure(line, 2, "first token p99", JOB_TTFT_P99, NULL);
    add_figure(line, 6, "next token", JOB_INTER_TOKEN_P50, NULL);
    add_figure(line, 9, "next p99", JOB_INTER_TOKEN_P99, NULL);
    add_figure(line, 7, NULL, JOB_OUTPUT_COST, "a million tokens");
}

static void add_first_row(ProgressLine *line) {
    if (is_server(line->record))
        add_load(line);
    else
        add_completion(line);
}

static void add_second_row(ProgressLine *line, bool graphed) {
    if (is_server(line->record))
        add_latencies(line);
    else
        add_pace(line, graphed);
}

// A server's bar is its KV cache, and a training job's is how much of it is done.
static void draw_bar(Pen *pen, const ProgressLine *line) {
    const Value *figures = line->figures;
    pen->x = line->bar->bar_x;
    if (!is_server(line->record)) {
        chart_progress_bar(pen, 100 * figures[JOB_STEP].number / figures[JOB_TOTAL_STEPS].number, line->bar->bar_width);
        return;
    }
    Value cache = figures[JOB_KV_CACHE];
    if (line->stale)
        cache.quality = QUALITY_STALE;
    chart_alarm_gauge(pen, GRADIENT_HBM, cache, line->bar->bar_width, cache.number >= CACHE_NEARLY_FULL_PCT);
}

// The sparkline of the loss always covers the whole run.
static void draw_loss(Pen *pen, const ProgressLine *line) {
    Axis axis = chart_axis(line->context->model, SPAN_COUNT - 1, line->spark->bar_width);
    Lane lane = graphs_job_lane(&line->track->graphs, JOB_LOSS);
    Plot plot = {.lane = lane, .gradient = GRADIENT_LOSS, .height = 1};
    plot.scale = chart_fit(&plot, &axis, SCALE_RANGE);
    pen->x = line->spark->bar_x;
    chart_plot(pen, &plot, &axis);
}

// Draws the figures that have been added, and empties the line for the next row.
static void draw_line(Pen *pen, ProgressLine *line) {
    strip_draw(pen, &line->strip);
    if (line->bar && line->bar->shown)
        draw_bar(pen, line);
    if (line->spark && line->spark->shown)
        draw_loss(pen, line);
    pen_newline(pen);
    line->strip.count = 0;
    line->bar = NULL;
    line->spark = NULL;
}

// Says briefly why a job shows no progress, or gives NULL where that is not worth a row.
static const char *why_no_progress(const JobRecord *record) {
    static const char *const briefly[OUTPUT_COUNT] = {
        [OUTPUT_PIPE] = "No progress from a pipe: pass --log FILE, or add 2>&1 | tee train.log",
        [OUTPUT_TERMINAL] = "No progress from a terminal: launch it under tputop record, or in tmux",
        [OUTPUT_DISCARDED] = "No progress from discarded output: add > train.log 2>&1",
        [OUTPUT_DENIED] = "No progress from another user's output: run tputop as that user, or with sudo"};
    const OutputFacts *log = &record->job.log;
    if (record->ended)
        return NULL;
    const char *cure = progress_cure(&record->job);
    if (cure)
        return briefly[log->output] ? briefly[log->output] : cure;
    if (*log->given_up)
        return "No step found yet: a pattern of a log format backtracks too much, and was given up";
    if (log->skipping)
        return "No step found yet: skipping output, which comes too fast to read it all";
    bool was_sought = log->output >= OUTPUT_FILE;
    return was_sought ? "No step in its output yet" : NULL;
}

bool progress_has_figures(const JobRecord *record) {
    return has_any(record->job.figures, METRIC_GROUPS);
}

// Whether one row holds a job's own figures, since it has no known end and is not a server.
static bool is_brief(const JobRecord *record) {
    return !is_server(record) && !record->job.figures[JOB_TOTAL_STEPS].quality;
}

int progress_rows(const Model *model, const JobRecord *record) {
    if (!progress_has_figures(record))
        return why_no_progress(record) ? 1 : 0;
    return (is_brief(record) ? 1 : 2) + (has_run_row(model, record) ? 1 : 0);
}

// The whole cure is given if it fits on the row.
static void draw_why_no_progress(Pen *pen, const JobRecord *record) {
    const char *text = progress_cure(&record->job);
    if (!text || !pen_fits(pen, text))
        text = why_no_progress(record);
    if (text)
        pen_phrases(pen, INK_LABEL, text);
    pen_newline(pen);
}

void progress_draw(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed) {
    if (!progress_has_figures(record)) {
        draw_why_no_progress(pen, record);
        return;
    }
    ProgressLine line = line_of(context, record);
    add_warnings(&line);
    add_first_row(&line);
    // With too few rows, the figures compete for the last, and the run's give way first.
    int own_rows = is_brief(record) ? 1 : MIN(rows, 2);
    if (own_rows > 1)
        draw_line(pen, &line);
    add_second_row(&line, graphed);
    if (has_run_row(context->model, record)) {
        if (rows > own_rows)
            draw_line(pen, &line);
        add_run_row(&line, rows > own_rows ? 0 : SQUEEZED_RUN_RANK);
    }
    draw_line(pen, &line);
}

void progress_add_brief(const ViewContext *context, Strip *strip, const JobRecord *record, int rank) {
    if (record->ended)
        return;
    ProgressLine line = line_of(context, record);
    line.strip = *strip;
    add_figure(&line, rank, "step time", JOB_STEP_TIME, NULL);
    add_figure(&line, rank + 1, "done in", JOB_ETA, NULL);
    add_figure(&line, rank, NULL, JOB_OUTPUT_RATE, "tokens/s");
    add_figure(&line, rank + 1, NULL, JOB_WAITING, "waiting");
    *strip = line.strip;
}

// This is false only for the finish time, which is dim, has no words, and means something only beside the time left.
static bool stands_alone(const StripItem *item) {
    return item->before || item->after || item->ink != INK_LABEL;
}

// Draws a line, and adds the figures that had no room on it to `rest`.
static void draw_line_keeping(Pen *pen, ProgressLine *line, Strip *rest) {
    int count = line->strip.count;
    draw_line(pen, line);
    for (int i = 0; i < count && rest->count < STRIP_ITEM_LIMIT; i++) {
        const StripItem *item = &line->strip.items[i];
        if (!item->shown && stands_alone(item))
            rest->items[rest->count++] = *item;
    }
}

void progress_draw_all(const ViewContext *context, Pen *pen, const JobRecord *record) {
    if (!progress_has_figures(record)) {
        const char *why = why_no_progress(record);
        const char *cure = progress_cure(&record->job);
        if (why)
            pen_paragraph(pen, INK_LABEL, cure ? cure : why);
        return;
    }
    ProgressLine line = line_of(context, record);
    add_warnings(&line);
    Value whole_run[JOB_FIGURE_COUNT];
    if (record->ended) {
        progress_of_record(context->model, record, whole_run);
        line.figures = whole_run;
    }
    Strip rest = {0};
    add_first_row(&line);
    if (!is_brief(record))
        draw_line_keeping(pen, &line, &rest);
    add_second_row(&line, true);
    add_figure(&line, 12, NULL, JOB_WALL_STEP, "a step with pauses");
    draw_line_keeping(pen, &line, &rest);
    if (has_run_row(context->model, record)) {
        add_run_row(&line, 0);
        draw_line_keeping(pen, &line, &rest);
    }
    strip_flow(pen, &rest);
    if (rest.count)
        pen_newline(pen);
}

// A whole pod's CPU would be tens of thousands of percent.
static void add_cpu(Strip *strip, const JobRecord *record) {
    double cpus = record->job.figures[JOB_CPU].number;
    if (jobs_spans_pod(record))
        strip_add(strip, 1, NULL, INK_TEXT, text_short("%.*f", cpus < 10 ? 1 : 0, cpus), "CPUs");
    else
        strip_add(strip, 1, "CPU", INK_TEXT, text_short("%.0f%%", 100 * cpus), NULL);
}

// Draws a job's CPU and memory at the right of its rule, or how long ago it ended.
static void draw_usage(const Model *model, Pen *rule, const JobRecord *record) {
    const Value *figures = record->job.figures;
    Strip strip = {0};
    if (!record->ended) {
        if (value_good(figures[JOB_CPU]) && pen_room(rule) >= CPU_LEAST_ROOM)
            add_cpu(&strip, record);
        if (value_good(figures[JOB_MEMORY]) && pen_room(rule) >= MEMORY_LEAST_ROOM)
            strip_add(&strip, 2, "memory", INK_TEXT, units_bytes(figures[JOB_MEMORY].number * MIB), NULL);
    } else if (model->now.timing == TIMING_WATCHED) {
        strip_add(&strip, 0, "ended", INK_TEXT, times_elapsed(summary_age_s(model, record->last_ms)), "ago");
    }
    strip_draw_right(rule, &strip);
}

// A job's command line while that can be read, and else its name.
static const char *command_of(const ViewContext *context, const JobRecord *record) {
    const Job *job = &record->job;
    int pid = jobs_spans_pod(record) ? context->track->worker.job.pid : job->pid;
    const Process *process = record->ended || job->orphaned ? NULL : host_process(context->host, pid);
    if (process && *process->command)
        return process->command;
    // A worker sends no arguments.
    if (process && *process->safe_command && jobs_spans_pod(record))
        return process->safe_command;
    // The label has already said "the pod's job".
    if (jobs_spans_pod(record) && !*job->name)
        return "";
    return jobs_name(context, record);
}

static void draw_identity(const ViewContext *context, Pen rule, const JobRecord *record, bool selected) {
    const Job *job = &record->job;
    Ink ink = selected ? INK_TITLE : INK_LABEL;
    bool has_label = job->pid || jobs_spans_pod(record) || *device_set_spell(&record->devices).text;
    if (has_label)
        frame_title(&rule, ink, "%s%s%s", jobs_label(record).text, *job->user ? " " : "", job->user);
    else
        frame_title(&rule, ink, "the job");
    draw_usage(context->model, &rule, record);
    frame_title(&rule, selected ? INK_TEXT : INK_LABEL, "%s", command_of(context, record));
}

void progress_draw_job(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed) {
    bool selected = context->job_or_last && record == &context->job_or_last->record;
    draw_identity(context, frame_rule(pen), record, selected);
    if (rows)
        progress_draw(context, pen, record, rows, graphed);
}
