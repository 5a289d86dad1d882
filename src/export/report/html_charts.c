// Draws the charts of the HTML report as inline SVG. No outside text goes into a picture.
#include "html_charts.h"

#include "base/mem.h"
#include "html_parts.h"
#include "model/progress.h"
#include "words.h"

// Sizes are in the units of the SVG. The plot is the chart without its four margins.
enum { CHART_WIDTH = 900, CHART_HEIGHT = 190 };
enum { LEFT = 70, RIGHT = 30, TOP = 10, BOTTOM = 26 };
enum { PLOT_WIDTH = CHART_WIDTH - LEFT - RIGHT, PLOT_HEIGHT = CHART_HEIGHT - TOP - BOTTOM };
// The time axis is labelled at the ends of this many equal parts.
#define TICKS 6
// The labels of a shorter run have seconds.
#define SHORT_RUN_S 600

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

static void add_time_axis(const Report *report, Buf *out) {
    const Model *model = report->model;
    if (model->now.timing == TIMING_ORDER) {
        add_tick(out, 0, LEFT + PLOT_WIDTH / 2.0, "in the order of the log, which has no times");
        return;
    }
    bool with_seconds = summary_duration_s(model) < SHORT_RUN_S;
    for (int i = 0; i <= TICKS; i++) {
        int64_t at_ms = model->start_ms + (model->now.at_ms - model->start_ms) * i / TICKS;
        add_tick(out, i, x_of(model, at_ms), report_clock(report, at_ms, with_seconds).text);
    }
}

static void end_time_chart(const Report *report, Buf *out) {
    add_events(report->model, out);
    add_time_axis(report, out);
    buf_text(out, "</svg>\n");
}

// The range of a figure's chart. It starts at 0, or below it where a loss does.
typedef struct {
    double low, high;
    int point_count;
} FigureScale;

static FigureScale scale_of(const ProgressHistory *history, JobFigure figure) {
    FigureScale scale = {0};
    for (int i = 0; i < history->count; i++) {
        double number = progress_point_figure(&history->points[i], figure);
        if (!isfinite(number))
            continue;
        scale.low = fmin(scale.low, number);
        scale.high = fmax(scale.high, number);
        scale.point_count++;
    }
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
                       y_of((number - scale.low) / (scale.high - scale.low)));
        drawing = isfinite(number);
    }
    buf_text(out, "\"/>");
}

// Draws one of a job's figures over time, under a heading. It returns false if there is too little to draw.
static bool write_figure_chart(const Report *report, const JobRecord *job, JobFigure figure, const char *title,
                               Buf *out) {
    FigureScale scale = scale_of(&job->progress_history, figure);
    if (scale.point_count < 2 || scale.high == scale.low)
        return false;
    char heading[2 * sizeof(ShortText)];
    TEXT_SET(heading, title);
    if (report->job_count > 1)
        TEXT_APPEND(heading, " of %s", job_title(&job->job).text);
    html_element(out, "h2", "", heading);
    open_chart(out, title);
    for (int half = 0; half <= 2; half++) {
        double level = units_significant(scale.low + (scale.high - scale.low) * half / 2, 3);
        add_level(out, half / 2.0, progress_spell(figure, value_of(level)).text);
    }
    add_figure_line(report->model, &job->progress_history, figure, scale, out);
    end_time_chart(report, out);
    return true;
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
