// Draws each host's duty cycle over time as a strip of colours, so that the odd one in a pod stands out.
#include "base/mem.h"
#include "html_charts.h"
#include "html_parts.h"
#include "words.h"

#define MOST_ROWS 64
#define MOST_COLUMNS 96
// A shade is a duty cycle in tenths, from 0 to this.
#define SHADES 10
#define NO_SHADE (-1)

// They run from red for idle to green for busy.
static const char *const COLOURS[SHADES + 1] = {"#c9303c", "#e5484d", "#e95d3f", "#ea7232", "#e68725", "#e09b17",
                                                "#d7af00", "#c2b619", "#9ab83a", "#1fa971", "#00a37a"};

// The time at which one of so many equal parts of the run begins.
static int64_t start_of_part_ms(const Model *model, int part, int parts) {
    return model->start_ms + (model->now.at_ms - model->start_ms) * part / parts;
}

static int shade_at(const Model *model, const RosterHost *host, int column, int columns) {
    bool has_left = host->index < 0;
    if (has_left)
        return NO_SHADE;
    Lane duty = graphs_host_lane(&model->tracks[host->index].graphs, SIGNAL_MEAN_DUTY);
    int64_t from_ms = start_of_part_ms(model, column, columns);
    int64_t to_ms = start_of_part_ms(model, column + 1, columns);
    double duty_pct = lane_range(duty, from_ms, to_ms).mean;
    return isnan(duty_pct) ? NO_SHADE : (int)lround(duty_pct * SHADES / 100);
}

static void add_cell(int shade, int width, Buf *out) {
    if (shade == NO_SHADE)
        buf_format(out, "<i style=\"flex:%d;background:var(--unknown)\" title=\"no reading\"></i>", width);
    else
        buf_format(out, "<i style=\"flex:%d;background:%s\" title=\"busy about %d%%\"></i>", width, COLOURS[shade],
                   shade * 100 / SHADES);
}

// Neighbouring columns of one shade are drawn as one cell, which keeps a pod's page small.
static void add_host_row(const Model *model, const RosterHost *host, int columns, Buf *out) {
    html_element(out, "span", "", host->name);
    buf_text(out, "<div>");
    int column = 0;
    while (column < columns) {
        int shade = shade_at(model, host, column, columns);
        int end = column + 1;
        while (end < columns && shade_at(model, host, end, columns) == shade)
            end++;
        add_cell(shade, end - column, out);
        column = end;
    }
    buf_text(out, "</div>\n");
}

void report_heat_map(const Report *report, Buf *out) {
    const Model *model = report->model;
    int columns = (int)CLAMP((model->now.at_ms - model->start_ms) / WINDOW_MS, 1, MOST_COLUMNS);
    int rows = MIN(report->roster.count, MOST_ROWS);
    buf_text(out, "<h2>Hosts over time</h2><p class=\"dim\">");
    if (rows < report->roster.count)
        buf_format(out, "The worst %d of %d.", rows, report->roster.count);
    else
        buf_text(out, "The worst first.");
    buf_text(out, " Green is busy and red idle. Grey has no reading, or is a host that left before the end.</p>"
                  "<div class=\"heat\">");
    for (int i = 0; i < rows; i++)
        add_host_row(model, report->host_ranks[i].member, columns, out);
    buf_text(out, "<span></span><div class=\"ticks\">");
    for (int half = 0; half <= 2; half++)
        html_element(out, "span", "", report_clock(report, start_of_part_ms(model, half, 2), false).text);
    buf_text(out, "</div></div>\n");
}
