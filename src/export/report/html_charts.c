// Draws the charts of the HTML report as inline SVG. No outside text goes into a picture.
#include "html_charts.h"

#include "base/mem.h"
#include "html_parts.h"
#include "model/progress.h"
#include "words.h"

enum { CHART_WIDTH = 900, CHART_HEIGHT = 190, LEFT = 70, TOP = 10, BOTTOM = 26, TICKS = 6 };
enum { PLOT_WIDTH = CHART_WIDTH - LEFT - 30, PLOT_HEIGHT = CHART_HEIGHT - TOP - BOTTOM };

static double y_of(double share) {
    return TOP + PLOT_HEIGHT * (1 - fmin(share, 1));
}

static void open_chart(Buf *out, const char *label) {
    buf_format(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">", CHART_WIDTH, CHART_HEIGHT, label);
}

static void add_level(Buf *out, double share, const char *text) {
    buf_format(out, "<path d=\"M%d %.1fh%d\" class=\"grid\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>",
               LEFT, y_of(share), PLOT_WIDTH, LEFT - 6, y_of(share) + 4, text);
}

static void begin_chart(Buf *out, const char *label) {
    open_chart(out, label);
    for (int pct = 0; pct <= 100; pct += 25)
        add_level(out, pct / 100.0, text_short("%d%%", pct).text);
}

// A narrow page shows every other one.
static void add_tick(Buf *out, int index, double x, const char *text) {
    buf_format(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\"%s>%s</text>", x, CHART_HEIGHT,
               index % 2 ? " class=\"minor\"" : "", text);
}

static double x_of(const Model *model, int64_t at_ms) {
    return LEFT +
           PLOT_WIDTH *
               fmin((double)MAX(at_ms - model->start_ms, 0) / (double)MAX(model->now.at_ms - model->start_ms, 1), 1);
}

// Steps, broken wherever there is no reading.
static void add_curve(const Model *model, Curve curve, const char *attributes, Buf *out) {
    const Timeline *timeline = &model->timeline;
    bool drawing = false, filled = curve == CURVE_DUTY;
    buf_format(out, "<path %s d=\"", attributes);
    for (int i = 0; i <= TIMELINE_SLOTS; i++) {
        double pct = i < TIMELINE_SLOTS ? mean_of(timeline->slots[i].means[curve]) : NAN;
        int64_t from_ms = timeline->start_ms + i * timeline->slot_ms;
        if (!isnan(pct) && !drawing)
            buf_format(out, "M%.1f %.1f", x_of(model, from_ms), y_of(filled ? 0 : pct / 100));
        if (!isnan(pct))
            buf_format(out, "V%.1fH%.1f", y_of(pct / 100), x_of(model, from_ms + timeline->slot_ms));
        else if (drawing && filled)
            buf_format(out, "V%.1f", y_of(0));
        drawing = !isnan(pct);
    }
    buf_text(out, "\"/>");
}

static const struct {
    const char *colour, *name;
} MARKS[EVENT_KIND_COUNT] = {[EVENT_COMPILE] = {"#d64545", "compilations"},
                             [EVENT_SAVE] = {"#616e7c", "saves"},
                             [EVENT_EVAL] = {"#0e9aa7", "evaluations"}};

// A strip under the plot, with at most one mark of a kind to a pixel.
static void add_events(const Model *model, Buf *out) {
    double drawn_to[EVENT_KIND_COUNT] = {0};
    for (int i = 0; i < model->past_events.count; i++) {
        const PastEvent *event = &model->past_events.items[i];
        double from = x_of(model, event->at_ms), to = fmax(x_of(model, past_event_end_ms(event)), from + 2);
        if (!MARKS[event->kind].colour || event->untimed || past_event_end_ms(event) < model->start_ms ||
            to < drawn_to[event->kind] + 1)
            continue;
        buf_format(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"6\" fill=\"%s\"><title>%s</title></rect>",
                   from, y_of(0) + 1, to - from, MARKS[event->kind].colour, past_event_text(event).text);
        drawn_to[event->kind] = to;
    }
}

static void write_key_to_events(const Model *model, Buf *out) {
    bool seen[EVENT_KIND_COUNT] = {0}, any = false;
    for (int i = 0; i < model->past_events.count; i++)
        seen[model->past_events.items[i].kind] |= !model->past_events.items[i].untimed;
    for (EventKind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (seen[kind] && MARKS[kind].colour) {
            buf_format(out, "%s<b style=\"color:%s\">%s</b>",
                       any ? ", " : "<div class=\"dim\">Marks under a chart: ", MARKS[kind].colour, MARKS[kind].name);
            any = true;
        }
    buf_text(out, any ? ".</div>\n" : "");
}

static void end_time_chart(const Report *report, Buf *out) {
    const Model *model = report->model;
    add_events(model, out);
    if (model->now.timing == TIMING_ORDER)
        add_tick(out, 0, LEFT + PLOT_WIDTH / 2.0, "in the order of the log, which has no times");
    for (int i = 0; model->now.timing != TIMING_ORDER && i <= TICKS; i++) {
        int64_t at_ms = model->start_ms + (model->now.at_ms - model->start_ms) * i / TICKS;
        add_tick(out, i, x_of(model, at_ms), report_clock(report, at_ms, summary_duration_s(model) < 600).text);
    }
    buf_text(out, "</svg>\n");
}

// Whether there was enough to draw. The scale starts at 0, or below it where a loss does.
static bool write_course(const Report *report, const JobRecord *job, JobFigure figure, const char *title, Buf *out) {
    double low = 0, high = 0;
    int count = 0;
    for (int i = 0; i < job->progress_history.count; i++) {
        double number = progress_point_figure(&job->progress_history.points[i], figure);
        count += isfinite(number);
        low = isfinite(number) ? fmin(low, number) : low;
        high = isfinite(number) ? fmax(high, number) : high;
    }
    if (count < 2 || high == low)
        return false;
    char heading[2 * sizeof(ShortText)];
    TEXT_SET(heading, title);
    if (report->job_count > 1)
        TEXT_APPEND(heading, " of %s", job_title(&job->job).text);
    html_element(out, "h2", "", heading);
    open_chart(out, title);
    for (int i = 0; i <= 2; i++)
        add_level(out, i / 2.0,
                  progress_spell(figure, value_of(units_significant(low + (high - low) * i / 2, 3))).text);
    buf_text(out, "<path stroke=\"#5f87af\" fill=\"none\" stroke-width=\"2\" stroke-linecap=\"round\" d=\"");
    bool drawing = false;
    for (const ProgressPoint *point = job->progress_history.points;
         point < job->progress_history.points + job->progress_history.count; point++) {
        double number = progress_point_figure(point, figure);
        if (isfinite(number))
            buf_format(out, "%c%.1f %.1fh0", drawing ? 'L' : 'M', x_of(report->model, point->at_ms),
                       y_of((number - low) / (high - low)));
        // A loss that is no number breaks the line, and one that was not logged does not.
        drawing = isnan(number) ? drawing : isfinite(number);
    }
    buf_text(out, "\"/>");
    end_time_chart(report, out);
    return true;
}

void report_timeline(const Report *report, Buf *out) {
    const Model *model = report->model;
    buf_text(out,
             "<div class=\"dim\">Mean of all cores: <b style=\"color:#00a37a\">busy</b>, "
             "<b style=\"color:#875fff\">MXU</b> and <b style=\"color:#0087d7\">HBM used</b>. A gap has no reading, "
             "and a <b style=\"color:#de911d\">mark</b> is a finding.</div>");
    begin_chart(out, "Busy, MXU and HBM over time");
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
    begin_chart(out, "Share of core time in each band of idle time");
    for (int i = 0; i < section->row_count; i++) {
        const SectionRow *row = &section->rows[i];
        double top = y_of(row->share), middle = LEFT + (i + 0.5) * width;
        buf_format(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"hsl(%d,62%%,45%%)\"/>",
                   LEFT + i * width + 4, top, width - 8, y_of(0) - top, 160 - 17 * i);
        buf_format(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">", middle, top - 3);
        html_text(out, row->cells[1]);
        buf_text(out, "</text>");
        add_tick(out, i, middle, row->cells[0]);
    }
    buf_text(out, "</svg>\n");
}

void report_job_charts(const Report *report, const JobRecord *job, Buf *out) {
    bool any = write_course(report, job, JOB_LOSS, "Loss", out);
    any |= write_course(report, job, JOB_STEP_TIME, "Step time", out);
    any |= write_course(report, job, JOB_OUTPUT_RATE, "Output tokens a second", out);
    any |= write_course(report, job, JOB_WAITING, "Requests waiting", out);
    // Any other report has the key under its timeline.
    if (any && report_is_log_only(report))
        write_key_to_events(report->model, out);
}
