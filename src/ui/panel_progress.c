// How far a job has come, how fast it goes and what that costs; for a server, its load and its latencies.
#include "frame.h"
#include "jobs.h"
#include "panels.h"
#include "times.h"

#include "model/progress.h"
#include "panels.h"
#include "times.h"

#include <time.h>

#define LEAST_BAR 8
#define MOST_BAR 60
#define LEAST_SPARK 8
#define MOST_SPARK 20
#define CACHE_GAUGE_LEAST_WIDTH 72

typedef struct {
    const ViewContext *context;
    const JobRecord *record;
    const JobTrack *track; // or NULL, long after it has ended
    const Value *figures;
    bool stale;
    Strip strip;
    StripItem *bar, *spark;
} ProgressLine;

static bool knows(const Value *figures, unsigned group) {
    for (JobFigure figure = JOB_STEP; figure < FIRST_DERIVED_FIGURE; figure++)
        if (figures[figure].quality && JOB_FIGURES[figure].traits & group)
            return true;
    return false;
}

static bool is_server(const JobRecord *record) {
    return knows(record->job.figures, METRIC_SERVING);
}

static bool has_finding(const ProgressLine *line, FindingId id) {
    return line->track && active_findings_find(&line->track->active_findings, id);
}

static ProgressLine line_of(const ViewContext *context, const JobRecord *record) {
    const Value *figures = record->job.figures;
    bool is_silent = progress_stale(figures) || record->silence.overdue_s > 0;
    return (ProgressLine){context, record, jobs_find_track(context->model, record->serial), figures,
                          .stale = !record->ended && is_silent};
}

// NULL where the figure is not known.
static StripItem *add_figure(ProgressLine *line, int rank, const char *before, JobFigure figure, const char *after) {
    Value value = line->figures[figure];
    if (!value.quality)
        return NULL;
    bool stale = value.quality == QUALITY_STALE || (line->stale && figure != JOB_STEP && figure != JOB_LOSS);
    ShortText text = progress_spell(figure, value);
    return strip_add(&line->strip, rank, before, stale ? INK_LABEL : INK_TITLE,
                     stale ? text_short("~%s", text.text) : text, after);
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
    if (line->record->job.log.skipping && !line->record->ended)
        strip_add(&line->strip, 3, NULL, INK_KEY, text_short("skipping output"), NULL);
}

// "14:02", "Sat 14:02" or "Jan 3".
static ShortText finish_time(const Model *model, double left_s) {
    time_t at = (time_t)(model->now.wall_ms / 1000 + (int64_t)left_s);
    struct tm local;
    ShortText text = {""};
    if (localtime_r(&at, &local))
        strftime(text.text, sizeof text.text,
                 left_s < 12 * 3600   ? "at %H:%M"
                 : left_s < 6 * 86400 ? "%a %H:%M"
                                      : "%b %d",
                 &local);
    return text;
}

static void add_completion(ProgressLine *line) {
    const Model *model = line->context->model;
    double total = value_last_or_nan(line->figures[JOB_TOTAL_STEPS]), left_s = value_or_nan(line->figures[JOB_ETA]);
    StripItem *step = add_figure(line, 2, "step", JOB_STEP, NULL);
    if (step && total > 0) {
        TEXT_APPEND(step->value.text, " of %s", progress_spell(JOB_TOTAL_STEPS, value_of(total)).text);
        line->bar = strip_add(&line->strip, 4, NULL, INK_TITLE,
                              units_percent(100 * line->figures[JOB_STEP].number / total), NULL);
        line->bar->bar_width = LEAST_BAR;
        line->bar->most_bar_width = MOST_BAR;
    }
    if (line->record->ended)
        return;
    add_figure(line, 1, "done in", JOB_ETA, NULL);
    if (left_s > 0 && left_s < 300 * 86400 && !line->stale && model->now.timing == TIMING_WATCHED &&
        line->context->screen->width >= 100)
        strip_add(&line->strip, 9, NULL, INK_LABEL, finish_time(model, left_s), NULL);
    add_figure(line, 6, "for", JOB_COST_TO_FINISH, "more");
}

static void add_pace(ProgressLine *line, bool graphed) {
    static const JobFigure rates[] = {JOB_TOKEN_RATE,          JOB_DEVICE_TOKEN_RATE, JOB_EXAMPLE_RATE,
                                      JOB_DEVICE_EXAMPLE_RATE, JOB_LOGGED_TOKEN_RATE, JOB_LOGGED_EXAMPLE_RATE};
    colour_if(add_figure(line, 0, "step time", JOB_STEP_TIME, NULL), has_finding(line, FINDING_SLOWDOWN), INK_WARNING);
    StripItem *loss = add_figure(line, 3, "loss", JOB_LOSS, NULL);
    colour_if(loss, !isfinite(line->figures[JOB_LOSS].number), INK_CRITICAL);
    if (loss && graphed && line->track) {
        line->spark = loss;
        loss->bar_width = LEAST_SPARK;
        loss->most_bar_width = MOST_SPARK;
    }
    for (int i = 0, rank = 5; i < COUNT_OF(rates); i++)
        rank = add_figure(line, rank, NULL, rates[i], JOB_FIGURES[rates[i]].title) ? 10 : rank;
    add_figure(line, 7, "MFU", JOB_MFU, NULL);
    add_figure(line, 11, NULL, JOB_DEVICE_TFLOPS, JOB_FIGURES[JOB_DEVICE_TFLOPS].title);
    add_figure(line, 11, NULL, JOB_LOGGED_TFLOPS, JOB_FIGURES[JOB_LOGGED_TFLOPS].title);
    add_figure(line, 8, NULL, JOB_TOKEN_COST, "a million tokens");
}

static void add_load(ProgressLine *line) {
    add_figure(line, 0, NULL, JOB_OUTPUT_RATE, "tokens/s out");
    add_figure(line, 8, NULL, JOB_PROMPT_RATE, "prompt tokens/s");
    add_figure(line, 4, NULL, JOB_RUNNING, "running");
    colour_if(add_figure(line, 1, NULL, JOB_WAITING, "waiting"), has_finding(line, FINDING_QUEUEING), INK_WARNING);
    StripItem *cache = add_figure(line, 3, "KV cache", JOB_KV_CACHE, NULL);
    colour_if(cache, line->figures[JOB_KV_CACHE].number >= CACHE_NEARLY_FULL_PCT, INK_WARNING);
    if (cache && line->context->screen->width >= CACHE_GAUGE_LEAST_WIDTH) {
        line->bar = cache;
        line->bar->bar_width = LEAST_BAR - 2;
        line->bar->most_bar_width = MOST_BAR / 2;
    }
}

static void add_latencies(ProgressLine *line) {
    bool first = add_figure(line, 2, "first token", JOB_TTFT_P50, NULL);
    add_figure(line, first ? 5 : 2, first ? "p99" : "first token p99", JOB_TTFT_P99, NULL);
    add_figure(line, 6, "next token", JOB_INTER_TOKEN_P50, NULL);
    add_figure(line, 9, "next p99", JOB_INTER_TOKEN_P99, NULL);
    add_figure(line, 7, NULL, JOB_OUTPUT_COST, "a million tokens");
}

static void draw_line(Pen *pen, ProgressLine *line) {
    strip_draw(pen, &line->strip);
    if (line->bar && line->bar->shown) {
        const Value *figures = line->figures;
        Value share = figures[JOB_KV_CACHE];
        pen->x = line->bar->bar_x;
        if (is_server(line->record))
            chart_alarm_gauge(pen, GRADIENT_HBM, (Value){share.number, line->stale ? QUALITY_STALE : share.quality},
                              line->bar->bar_width, share.number >= CACHE_NEARLY_FULL_PCT);
        else
            chart_progress_bar(pen, 100 * figures[JOB_STEP].number / figures[JOB_TOTAL_STEPS].number,
                               line->bar->bar_width);
    }
    if (line->spark && line->spark->shown) {
        Axis axis = chart_axis(line->context->model, SPAN_COUNT - 1, line->spark->bar_width);
        Lane lane = graphs_job_lane(&line->track->graphs, JOB_LOSS);
        pen->x = line->spark->bar_x;
        chart_plot(pen, &(Plot){lane, GRADIENT_LOSS, chart_fit(lane, &axis, SCALE_RANGE), .height = 1}, &axis);
    }
    pen_newline(pen);
    line->strip.count = 0;
    line->bar = line->spark = NULL;
}

// Why there is none, where that is worth a row.
static const char *absence(const JobRecord *record) {
    static const char *const briefly[OUTPUT_COUNT] = {
        [OUTPUT_PIPE] = "No progress from a pipe: pass --log FILE, or add 2>&1 | tee train.log",
        [OUTPUT_TERMINAL] = "No progress from a terminal: launch it under tputop record, or in tmux",
        [OUTPUT_DISCARDED] = "No progress from discarded output: add > train.log 2>&1",
        [OUTPUT_DENIED] = "No progress from another user's output: run tputop as that user, or with sudo"};
    const OutputFacts *told = &record->job.log;
    if (record->ended)
        return NULL;
    if (progress_cure(&record->job))
        return briefly[told->output] ? briefly[told->output] : progress_cure(&record->job);
    if (told->skipping)
        return "No step found yet: skipping output, which comes too fast to read it all";
    return told->output >= OUTPUT_FILE ? "No step in its output yet" : NULL;
}

bool progress_has_figures(const JobRecord *record) {
    return knows(record->job.figures, METRIC_GROUPS);
}

int progress_rows(const JobRecord *record) {
    return knows(record->job.figures, METRIC_GROUPS) ? 2 : absence(record) != NULL;
}

bool progress_is_brief(const JobRecord *record) {
    return !is_server(record) && !record->job.figures[JOB_TOTAL_STEPS].quality;
}

void progress_draw(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed) {
    ProgressLine line = line_of(context, record);
    if (progress_rows(record) < 2) {
        const char *cure = progress_cure(&record->job);
        pen_phrases(pen, INK_LABEL,
                    cure && pen_width(pen, cure) <= pen_room(pen) ? cure
                    : absence(record)                             ? absence(record)
                                                                  : "");
        pen_newline(pen);
        return;
    }
    add_warnings(&line);
    (is_server(record) ? add_load : add_completion)(&line);
    if (rows > 1)
        draw_line(pen, &line);
    if (is_server(record))
        add_latencies(&line);
    else
        add_pace(&line, graphed);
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

// The time of day means something only beside the time left.
static bool stands_alone(const StripItem *item) {
    return item->before || item->after || item->ink != INK_LABEL;
}

// What has no room on its row joins `rest`.
static void draw_line_keeping(Pen *pen, ProgressLine *line, Strip *rest) {
    int count = line->strip.count;
    draw_line(pen, line);
    for (int i = 0; i < count; i++)
        if (!line->strip.items[i].shown && stands_alone(&line->strip.items[i]) && rest->count < STRIP_ITEM_LIMIT)
            rest->items[rest->count++] = line->strip.items[i];
}

void progress_draw_all(const ViewContext *context, Pen *pen, const JobRecord *record) {
    ProgressLine line = line_of(context, record);
    if (progress_rows(record) < 2) {
        const char *cure = record->ended ? NULL : progress_cure(&record->job);
        if (absence(record))
            pen_paragraph(pen, INK_LABEL, cure ? cure : absence(record));
        return;
    }
    add_warnings(&line);
    Value whole_run[JOB_FIGURE_COUNT];
    if (record->ended) {
        progress_of_record(context->model, record, whole_run);
        line.figures = whole_run;
    }
    (is_server(record) ? add_load : add_completion)(&line);
    Strip rest = {0};
    if (!progress_is_brief(record))
        draw_line_keeping(pen, &line, &rest);
    if (is_server(record))
        add_latencies(&line);
    else
        add_pace(&line, true);
    add_figure(&line, 12, NULL, JOB_WALL_STEP, "a step with pauses");
    draw_line_keeping(pen, &line, &rest);
    strip_flow(pen, &rest);
    if (rest.count)
        pen_newline(pen);
}

static void draw_identity(const ViewContext *context, Pen rule, const JobRecord *record, Ink ink) {
    const Job *job = &record->job;
    const Process *process = record->ended || job->orphaned ? NULL : host_process(context->host, job->pid);
    Strip load = {0};
    if (job->pid || *device_set_spell(&record->devices).text || record->host_id == NO_HOST_ID)
        frame_title(&rule, ink, "%s%s%s", jobs_label(record).text, *job->user ? " " : "", job->user);
    else
        frame_title(&rule, ink, "the job");
    if (record->ended && context->model->now.timing == TIMING_WATCHED)
        strip_add(&load, 0, "ended", INK_TEXT, times_elapsed(summary_age_s(context->model, record->last_ms)), "ago");
    if (!record->ended && value_good(job->figures[JOB_CPU]) && pen_room(&rule) >= 44)
        strip_add(&load, 1, "CPU", INK_TEXT, text_short("%.0f%%", 100 * job->figures[JOB_CPU].number), NULL);
    if (!record->ended && value_good(job->figures[JOB_MEMORY]) && pen_room(&rule) >= 80)
        strip_add(&load, 2, "memory", INK_TEXT, units_bytes(job->figures[JOB_MEMORY].number * MIB), NULL);
    strip_draw_right(&rule, &load);
    const char *name = record->host_id == NO_HOST_ID && !job->pid ? "" : jobs_name(context, record);
    frame_title(&rule, ink == INK_TITLE ? INK_TEXT : INK_LABEL, "%s",
                process && *process->command ? process->command : name);
}

void progress_draw_job(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed) {
    bool selected = context->job_or_last && record == &context->job_or_last->record;
    draw_identity(context, frame_rule(pen), record, selected ? INK_TITLE : INK_LABEL);
    if (rows)
        progress_draw(context, pen, record, rows, graphed);
}
