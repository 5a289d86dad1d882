// Draws each host's duty cycle over time as a strip of colours, so that the odd one in a pod stands out.
#include "base/mem.h"
#include "html_charts.h"
#include "html_parts.h"
#include "words.h"

#include <stdlib.h>

#define HEAT_HOSTS 64
#define HEAT_COLUMNS 96
#define SHADES 10
#define NO_SHADE (-1)

static const char *const COLOURS[SHADES + 1] = {"#c9303c", "#e5484d", "#e95d3f", "#ea7232", "#e68725", "#e09b17",
                                                "#d7af00", "#c2b619", "#9ab83a", "#1fa971", "#00a37a"};

static int shade_at(const Model *model, const RosterHost *host, int column, int columns) {
    int64_t span_ms = model->now.at_ms - model->start_ms;
    if (host->index < 0)
        return NO_SHADE;
    Lane lane = graphs_host_lane(&model->tracks[host->index].graphs, SIGNAL_MEAN_DUTY);
    double duty = lane_range(lane, model->start_ms + span_ms * column / columns,
                             model->start_ms + span_ms * (column + 1) / columns)
                      .mean;
    return isnan(duty) ? NO_SHADE : (int)lround(duty * SHADES / 100);
}

static void add_cell(int shade, int width, Buf *out) {
    if (shade == NO_SHADE)
        buf_format(out, "<i style=\"flex:%d;background:var(--unknown)\" title=\"no reading\"></i>", width);
    else
        buf_format(out, "<i style=\"flex:%d;background:%s\" title=\"busy about %d%%\"></i>", width, COLOURS[shade],
                   shade * 100 / SHADES);
}

void report_heat_map(const Report *report, Buf *out) {
    const HostRank *ranks = report->host_ranks;
    const Model *model = report->model;
    int columns = (int)CLAMP((model->now.at_ms - model->start_ms) / WINDOW_MS, 1, HEAT_COLUMNS);
    int rows = MIN(report->roster.count, HEAT_HOSTS);
    buf_format(out,
               "<h2>Hosts over time</h2><p class=\"dim\">%s. Green is busy and red idle. Grey has no reading, or is a "
               "host that left before the end.</p><div class=\"heat\">",
               rows < report->roster.count ? text_short("The worst %d of %d", rows, report->roster.count).text
                                           : "The worst first");
    for (const HostRank *rank = ranks; rank < ranks + rows; rank++) {
        html_element(out, "span", "", rank->member->name);
        buf_text(out, "<div>");
        for (int column = 0, width; column < columns; column += width) {
            int shade = shade_at(model, rank->member, column, columns);
            for (width = 1;
                 column + width < columns && shade_at(model, rank->member, column + width, columns) == shade;)
                width++;
            add_cell(shade, width, out);
        }
        buf_text(out, "</div>\n");
    }
    buf_text(out, "<span></span><div class=\"ticks\">");
    for (int i = 0; i <= 2; i++)
        html_element(out, "span", "",
                     report_clock(report, model->start_ms + (model->now.at_ms - model->start_ms) * i / 2, false).text);
    buf_text(out, "</div></div>\n");
}
