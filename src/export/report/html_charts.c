// Draws the charts of the HTML report as inline SVG. No outside text goes into a picture.
#include "html_charts.h"

#include "base/mem.h"
#include "html_parts.h"
#include "model/outcome.h"
#include "model/progress.h"
#include "words.h"

#include <time.h>

// Sizes are in the units of the SVG. The plot is the chart without its four margins.
enum { CHART_WIDTH = 900, CHART_HEIGHT = 190 };
enum { LEFT = 70, RIGHT = 30, TOP = 10, BOTTOM = 26 };
enum { PLOT_WIDTH = CHART_WIDTH - LEFT - RIGHT, PLOT_HEIGHT = CHART_HEIGHT - TOP - BOTTOM };
// An axis has no more parts than this between its labels.
#define TIME_PARTS 7
#define LEVEL_PARTS 4

// Where a share of the plot's height, from 0 at the bottom to 1 at the top, is drawn.
static double y_of(double share) {
    return TOP + PLOT_HEIGHT * (1 - fmin(share, 1));
}

static void open_chart(Buf *out, const char *label) {
    buf_format(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">", CHART_WIDTH, CHART_HEIGHT, label);
}

// Draws a grid line across the plot, with its label on the left.
static void add_level(Buf *out, double share, const char *text) {
    buf_format(out, "<path d=\"M%d %.1fh%d\" class=\"grid\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>",
               LEFT, y_of(share), PLOT_WIDTH, LEFT - 6, y_of(share) + 4, text);
}

static void open_percent_chart(Buf *out, const char *label) {
    open_chart(out, label);
    for (int pct = 0; pct <= 100; pct += 25)
        add_level(out, pct / 100.0, text_short("%d%%", pct).text);
}

// Draws a label under the plot. A narrow page shows only every other one.
static void add_tick(Buf *out, int index, double x, const char *text) {
    buf_format(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\"%s>%s</text>", x, CHART_HEIGHT,
               index % 2 ? " class=\"minor\"" : "", text);
}

static double x_of(const Model *model, int64_t at_ms) {
    double elapsed_ms = (double)MAX(at_ms - model->start_ms, 0);
    double span_ms = (double)MAX(model->now.at_ms - model->start_ms, 1);
    return LEFT + PLOT_WIDTH * fmin(elapsed_ms / span_ms, 1);
}

// Draws a curve as a staircase, which is broken wherever there is no reading. The duty cycle's is filled, so each of
// its pieces begins and ends on the axis.
static void add_curve(const Model *model, Curve curve, const char *attributes, Buf *out) {
    const Timeline *timeline = &model->timeline;
    bool filled = curve == CURVE_DUTY;
    bool drawing = false;
    buf_format(out, "<path %s d=\"", attributes);
    // One more turn, without a reading, closes the last piece.
    for (int i = 0; i <= TIMELINE_SLOTS; i++) {
        double pct = i < TIMELINE_SLOTS ? mean_of(timeline->slots[i].means[curve]) : NAN;
        if (isnan(pct)) {
            if (drawing && filled)
                buf_format(out, "V%.1f", y_of(0));
            drawing = false;
            continue;
        }
        int64_t from_ms = timeline->start_ms + i * timeline->slot_ms;
        if (!drawing)
            buf_format(out, "M%.1f %.1f", x_of(model, from_ms), y_of(filled ? 0 : pct / 100));
        buf_format(out, "V%.1fH%.1f", y_of(pct / 100), x_of(model, from_ms + timeline->slot_ms));
        drawing = true;
    }
    buf_text(out, "\"/>");
}

static const struct {
    const char *colour, *name;
} MARKS[EVENT_KIND_COUNT] = {[EVENT_COMPILE] = {"#d64545", "compilations"},
                             [EVENT_SAVE] = {"#616e7c", "saves"},
                             [EVENT_EVAL] = {"#0e9aa7", "evaluations"}};

static bool is_marked(const PastEvent *event) {
    return MARKS[event->kind].colour && !event->untimed;
}

// Draws the events as a strip under the plot, with at most one mark of a kind to a pixel.
static void add_events(const Model *model, Buf *out) {
    double drawn_to[EVENT_KIND_COUNT] = {0};
    for (int i = 0; i < model->past_events.count; i++) {
        const PastEvent *event = &model->past_events.items[i];
        if (!is_marked(event) || past_event_end_ms(event) < model->start_ms)
            continue;
        double from = x_of(model, event->at_ms);
        double to = fmax(x_of(model, past_event_end_ms(event)), from + 2);
        if (to < drawn_to[event->kind] + 1)
            continue;
        buf_format(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"6\" fill=\"%s\"><title>%s</title></rect>",
                   from, y_of(0) + 1, to - from, MARKS[event->kind].colour, past_event_text(event).text);
        drawn_to[event->kind] = to;
    }
}

// Says what the colours of the marks mean, for the kinds of event that the run has.
static void write_key_to_events(const Model *model, Buf *out) {
    bool has_kind[EVENT_KIND_COUNT] = {0};
    for (int i = 0; i < model->past_events.count; i++)
        if (is_marked(&model->past_events.items[i]))
            has_kind[model->past_events.items[i].kind] = true;
    bool begun = false;
    for (EventKind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        if (!has_kind[kind])
            continue;
        buf_text(out, begun ? ", " : "<div class=\"dim\">Marks under a chart: ");
        buf_format(out, "<b style=\"color:%s\">%s</b>", MARKS[kind].colour, MARKS[kind].name);
        begun = true;
    }
    if (begun)
        buf_text(out, ".</div>\n");
}

static int64_t round_tick_ms(int64_t span_ms) {
    static const int ROUND_S[] = {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (int i = 0; i < COUNT_OF(ROUND_S); i++)
        if (ROUND_S[i] * SECOND_MS * TIME_PARTS >= span_ms)
            return ROUND_S[i] * SECOND_MS;
    return (span_ms / TIME_PARTS / DAY_MS + 1) * DAY_MS;
}

// What the reader's clock read at the report's start, in milliseconds. Without a clock, times count from there.
static int64_t start_on_clock_ms(const Model *model) {
    time_t seconds = (time_t)(model->start_wall_ms / 1000);
    struct tm parts;
    if (model->now.timing == TIMING_ELAPSED || !localtime_r(&seconds, &parts))
        return 0;
    return MAX(model->start_wall_ms + parts.tm_gmtoff * SECOND_MS, 0);
}

static void add_time_axis(const Report *report, Buf *out) {
    const Model *model = report->model;
    if (model->now.timing == TIMING_ORDER) {
        add_tick(out, 0, LEFT + PLOT_WIDTH / 2.0, "in the order of the log, which has no times");
        return;
    }
    int64_t tick_ms = round_tick_ms(model->now.at_ms - model->start_ms);
    int64_t first_ms = model->start_ms + (tick_ms - start_on_clock_ms(model) % tick_ms) % tick_ms;
    int index = 0;
    for (int64_t at_ms = first_ms; at_ms <= model->now.at_ms; at_ms += tick_ms) {
        add_tick(out, index, x_of(model, at_ms), report_clock(report, at_ms, tick_ms < MINUTE_MS).text);
        index++;
    }
}

static void end_time_chart(const Report *report, Buf *out) {
    add_events(report->model, out);
    add_time_axis(report, out);
    buf_text(out, "</svg>\n");
}

// The range of a chart, and the distance between its grid lines.
typedef struct {
    double low, high, tick;
    int point_count;
} FigureScale;

static void scale_include(FigureScale *scale, double number) {
    if (!isfinite(number))
        return;
    scale->low = fmin(scale->low, number);
    scale->high = fmax(scale->high, number);
    scale->point_count++;
}

// Widens the range to whole ticks of 1, 2 or 5 times a power of ten.
static void scale_round(FigureScale *scale, double least_tick) {
    static const double ROUND[] = {10, 5, 2, 1};
    double part = fmax((scale->high - scale->low) / LEVEL_PARTS, least_tick);
    double power = pow(10, floor(log10(part)));
    for (int i = 0; i < COUNT_OF(ROUND) && ROUND[i] * power >= part; i++)
        scale->tick = ROUND[i] * power;
    scale->low = floor(scale->low / scale->tick) * scale->tick;
    scale->high = fmax(ceil(scale->high / scale->tick) * scale->tick, scale->low + scale->tick);
}

static double y_on(FigureScale scale, double number) {
    return y_of((number - scale.low) / (scale.high - scale.low));
}

static void add_levels(FigureScale scale, JobFigure figure, Buf *out) {
    int parts = (int)lround((scale.high - scale.low) / scale.tick);
    for (int i = 0; i <= parts; i++) {
        double level = round(scale.low / scale.tick + i) * scale.tick + 0.0;
        add_level(out, (double)i / parts, progress_spell(figure, value_of(level)).text);
    }
}

// A chart shows every attempt of a job's run. A loss uses the whole height, and any other figure starts from 0.
static FigureScale scale_of(const Report *report, const JobRecord *job, JobFigure figure) {
    bool is_loss = figure == JOB_LOSS || figure == JOB_EVAL_LOSS;
    FigureScale scale = is_loss ? (FigureScale){.low = INFINITY, .high = -INFINITY} : (FigureScale){0};
    for (const JobRecord *attempt = report->jobs; attempt <= job; attempt++)
        for (int i = 0; attempt->run == job->run && i < attempt->progress_history.count; i++)
            scale_include(&scale, progress_point_figure(&attempt->progress_history.points[i], figure));
    return scale;
}

static void add_figure_line(const Model *model, const ProgressHistory *history, JobFigure figure, FigureScale scale,
                            Buf *out) {
    buf_text(out, "<path stroke=\"#5f87af\" fill=\"none\" stroke-width=\"2\" stroke-linecap=\"round\" d=\"");
    bool drawing = false;
    for (int i = 0; i < history->count; i++) {
        double number = progress_point_figure(&history->points[i], figure);
        // A figure that was not logged is NaN here, and the line goes on past it. A loss that was logged as no number
        // is infinite, and breaks the line.
        if (isnan(number))
            continue;
        if (isfinite(number))
            buf_format(out, "%c%.1f %.1fh0", drawing ? 'L' : 'M', x_of(model, history->points[i].at_ms),
                       y_on(scale, number));
        drawing = isfinite(number);
    }
    buf_text(out, "\"/>");
}

// Draws one of a job's figures over time, under a heading. It returns false if there is too little to draw.
static bool write_figure_chart(const Report *report, const JobRecord *job, JobFigure figure, const char *title,
                               Buf *out) {
    FigureScale scale = scale_of(report, job, figure);
    if (scale.point_count < 2 || (scale.high == 0 && scale.low == 0))
        return false;
    // A label has four digits, which could not tell finer ticks apart.
    scale_round(&scale, fmax(fabs(scale.high), fabs(scale.low)) / 1000);
    char heading[2 * sizeof(ShortText)];
    TEXT_SET(heading, title);
    if (report->job_count > 1 && !report_is_log_only(report))
        TEXT_APPEND(heading, " of %s", job_title(&job->job).text);
    html_element(out, "h2", "", heading);
    open_chart(out, title);
    add_levels(scale, figure, out);
    for (const JobRecord *attempt = report->jobs; attempt <= job; attempt++)
        if (attempt->run == job->run)
            add_figure_line(report->model, &attempt->progress_history, figure, scale, out);
    end_time_chart(report, out);
    return true;
}

// Shades the plot between two moments.
static void add_band(const Model *model, int64_t from_ms, int64_t to_ms, const char *colour, Buf *out) {
    if (to_ms > from_ms)
        buf_format(out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"var(--%s)\" opacity=\".25\"/>",
                   x_of(model, from_ms), TOP, x_of(model, to_ms) - x_of(model, from_ms), PLOT_HEIGHT, colour);
}

// The line is level while the attempt starts, and then goes straight to its last step.
static void add_attempt(const Report *report, const RunAttempt *attempt, int number, FigureScale scale, Buf *out) {
    const Model *model = report->model;
    double from_step = fmin(attempt->from_step, attempt->first_step);
    // An attempt that was under way as the report begins had taken some of its steps by then.
    if (attempt->start_ms <= model->start_ms && attempt->stepping_ms) {
        double stepping_s = (double)(attempt->last_step_ms - attempt->stepping_ms) / 1000;
        from_step = fmax(from_step, attempt->last_step - stepping_s / attempt->step_s);
    }
    double from_y = y_on(scale, fmax(from_step, scale.low));
    double last_y = isnan(attempt->last_step) ? from_y : y_on(scale, attempt->last_step);
    double end_x = x_of(model, attempt->end_ms);
    if (attempt->redone_ms)
        add_band(model, attempt->redone_ms, attempt->end_ms, "unused", out);
    buf_format(out, "<path stroke=\"var(--busy)\" fill=\"none\" stroke-width=\"2\" d=\"M%.1f %.1f",
               x_of(model, attempt->start_ms), from_y);
    if (attempt->last_step_ms)
        buf_format(out, "H%.1fL%.1f %.1f", x_of(model, MAX(attempt->stepping_ms, attempt->start_ms)),
                   x_of(model, attempt->last_step_ms), last_y);
    buf_format(out, "H%.1f\"><title>Attempt %d: %s</title></path>", end_x, number,
               report_attempt_outcome(report, attempt));
    if (outcome_is_failure(attempt->outcome) || attempt->cause != CAUSE_NONE)
        buf_format(out, "<path stroke=\"var(--stopped)\" stroke-width=\"2\" d=\"M%.1f %.1fl8 8m0-8l-8 8\"/>", end_x - 4,
                   last_y - 4);
}

void report_attempts_chart(const Report *report, Buf *out) {
    const Model *model = report->model;
    const Run *run = report->focus.run;
    FigureScale scale = {.low = INFINITY, .high = -INFINITY};
    for (int i = 0; i < run->attempt_count; i++) {
        scale_include(&scale, run->attempts[i].first_step);
        scale_include(&scale, run->attempts[i].last_step);
    }
    if (!scale.point_count)
        return;
    scale_round(&scale, 1);
    buf_text(out, "<div class=\"dim\">The <b style=\"color:var(--busy)\">step</b> over time. Shaded: work that was "
                  "<b style=\"color:var(--unused)\">done again</b>, and time <b style=\"color:var(--unknown)\">between "
                  "attempts</b>. A <b style=\"color:var(--stopped)\">cross</b> is a failure.</div>");
    open_chart(out, "The attempts over time");
    add_levels(scale, JOB_STEP, out);
    for (int i = 0; i < run->attempt_count; i++) {
        if (i > 0)
            add_band(model, run->attempts[i - 1].end_ms, run->attempts[i].start_ms, "unknown", out);
        add_attempt(report, &run->attempts[i], run->dropped_attempts + i + 1, scale, out);
    }
    end_time_chart(report, out);
    write_key_to_events(model, out);
}

void report_timeline(const Report *report, Buf *out) {
    const Model *model = report->model;
    buf_text(out,
             "<div class=\"dim\">Mean of all cores: <b style=\"color:#00a37a\">busy</b>, "
             "<b style=\"color:#875fff\">MXU</b> and <b style=\"color:#0087d7\">HBM used</b>. A gap has no reading, "
             "and a <b style=\"color:#de911d\">mark</b> is a finding.</div>");
    open_percent_chart(out, "Busy, MXU and HBM over time");
    add_curve(model, CURVE_DUTY, "stroke=\"#00a37a\" fill=\"#00a37a\" fill-opacity=\".22\"", out);
    add_curve(model, CURVE_HBM, "stroke=\"#0087d7\" fill=\"none\" stroke-dasharray=\"4 2\"", out);
    add_curve(model, CURVE_MXU, "stroke=\"#875fff\" fill=\"none\" stroke-width=\"1.5\"", out);
    for (int i = 0; i < TIMELINE_SLOTS; i++)
        if (model->timeline.slots[i].mark_ms)
            buf_format(out, "<path d=\"M%.1f 9l-4-8h8z\" fill=\"#de911d\"/>",
                       x_of(model, model->timeline.slots[i].mark_ms));
    end_time_chart(report, out);
    write_key_to_events(model, out);
}

void report_histogram(const Section *section, Buf *out) {
    const double width = (double)PLOT_WIDTH / section->row_count;
    open_percent_chart(out, "Share of core time in each band of idle time");
    for (int i = 0; i < section->row_count; i++) {
        const SectionRow *row = &section->rows[i];
        double top = y_of(row->share);
        double middle = LEFT + (i + 0.5) * width;
        int hue = 160 - 17 * i; // from green for the least idle to red for the most
        buf_format(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"hsl(%d,62%%,45%%)\"/>",
                   LEFT + i * width + 4, top, width - 8, y_of(0) - top, hue);
        buf_format(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">", middle, top - 3);
        html_text(out, row->cells[1]);
        buf_text(out, "</text>");
        add_tick(out, i, middle, row->cells[0]);
    }
    buf_text(out, "</svg>\n");
}

void report_job_charts(const Report *report, const JobRecord *job, Buf *out) {
    bool any = write_figure_chart(report, job, JOB_LOSS, "Loss", out);
    any |= write_figure_chart(report, job, JOB_EVAL_LOSS, "Evaluation loss", out);
    any |= write_figure_chart(report, job, JOB_REWARD, "Reward", out);
    any |= write_figure_chart(report, job, JOB_STEP_TIME, "Step time", out);
    any |= write_figure_chart(report, job, JOB_OUTPUT_RATE, "Output tokens a second", out);
    any |= write_figure_chart(report, job, JOB_WAITING, "Requests waiting", out);
    // Any other report has the key under its timeline.
    if (any && report_is_log_only(report))
        write_key_to_events(report->model, out);
}
