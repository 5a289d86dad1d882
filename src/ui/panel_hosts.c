// The list of a pod's hosts, with the outliers first.
#include "frame.h"
#include "panels.h"

#include <stdlib.h>
#include <string.h>

#define FIGURE_WIDTH 5
#define COLUMN_LEAST_WIDTH 56
#define COLUMN_GAP 4

enum { SORT_OUTLIERS, SORT_ORDER, SORT_BUSY, SORT_MXU, SORT_HBM };
const char *const HOST_SORT_NAMES[HOST_SORTS] = {"outliers first", "as listed", "by busy", "by MXU", "by HBM"};

typedef struct {
    double key;
    int host;
} RankedHost;

static FindingId singles_out(const ActiveFindings *active_findings, int host_id, int device) {
    static const FindingId singling[] = {FINDING_STRAGGLER, FINDING_IDLE_DEVICES, FINDING_HBM_PRESSURE};
    for (int i = 0; active_findings->count && i < COUNT_OF(singling); i++) {
        const Finding *finding = active_findings_find(active_findings, singling[i]);
        if (finding && (device < 0 || finding->host_count == 1) && finding_names(finding, host_id, device))
            return singling[i];
    }
    return FINDING_COUNT;
}

FindingId hostlist_finding_on(const Model *model, int host, int device) {
    const Host *listed = &model->now.hosts[host];
    FindingId flag = singles_out(&model->active_findings, model->tracks[host].id, device);
    for (int i = 0; flag == FINDING_COUNT && i < listed->job_count; i++)
        flag = singles_out(&model->jobs[listed->jobs[i].track - 1].active_findings, model->tracks[host].id, device);
    return flag;
}

bool hostlist_is_flagged(const Model *model, int host, int device) {
    return hostlist_finding_on(model, host, device) != FINDING_COUNT;
}

static bool has_suspect(const Model *model, int host) {
    for (int i = 0; i < model->now.hosts[host].device_count; i++)
        if (model->tracks[host].devices[i].suspect)
            return true;
    return false;
}

static double lowest_duty(const Host *host) {
    double lowest = NAN;
    for (int i = 0; i < host->device_count; i++)
        lowest = fmin(lowest, value_or_nan(host->devices[i].figures[FIGURE_DUTY]));
    return lowest;
}

static double highest_hbm(const Host *host) {
    double highest = NAN;
    for (int i = 0; i < host->device_count; i++)
        highest = fmax(highest, value_or_nan(device_hbm_pct(&host->devices[i])));
    return highest;
}

Value hostlist_last_mxu(const Host *hosts, int count) {
    Mean mean = {0};
    bool stale = false;
    for (const Host *host = hosts; host < hosts + count; host++)
        for (int i = 0; i < host->device_count; i++) {
            Value mxu = host->devices[i].figures[FIGURE_MXU];
            mean_add(&mean, mxu.number, mxu.quality != QUALITY_UNAVAILABLE);
            stale |= mxu.quality == QUALITY_STALE;
        }
    return stale ? (Value){mean_of(mean), QUALITY_STALE} : value_of(mean_of(mean));
}

static double sort_key(const Model *model, int index, int sort) {
    const Host *host = &model->now.hosts[index];
    switch (sort) {
    case SORT_OUTLIERS:
        if (hostlist_is_flagged(model, index, -1) || has_suspect(model, index))
            return -2;
        // In steps, or noise would shuffle the healthy hosts at every reading.
        return summary_host_failing(host) ? -1 : floor(fmin(lowest_duty(host), 89) / 10);
    case SORT_BUSY: return host_mean(host, FIGURE_DUTY);
    case SORT_MXU: return value_last_or_nan(hostlist_last_mxu(host, 1));
    case SORT_HBM: return -highest_hbm(host);
    default: return 0;
    }
}

static int by_key(const void *left, const void *right) {
    const RankedHost *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->host - b->host;
}

// The hosts that pass the filter, in the order chosen. The caller frees it.
static int *hostlist_order(const Screen *screen, const Model *model, int *count) {
    size_t hosts = (size_t)model->now.host_count + 1;
    RankedHost *ranked = mem_alloc(hosts * sizeof *ranked);
    int *order = mem_alloc(hosts * sizeof *order);
    *count = 0;
    for (int i = 0; i < model->now.host_count; i++)
        if (strcasestr(model->now.hosts[i].name, screen->host_filter))
            ranked[(*count)++] = (RankedHost){fmin(sort_key(model, i, screen->host_sort), INFINITY), i};
    qsort(ranked, (size_t)*count, sizeof *ranked, by_key);
    for (int i = 0; i < *count; i++)
        order[i] = ranked[i].host;
    free(ranked);
    return order;
}

// Or -1.
static int place_in(const int *order, int count, int host) {
    while (count && order[count - 1] != host)
        count--;
    return count - 1;
}

void hostlist_update_selection(Screen *screen, const Model *model) {
    int count, *order = hostlist_order(screen, model, &count);
    if (count && (!screen->host_chosen || place_in(order, count, screen->host) < 0))
        screen->host = *order;
    free(order);
}

void hostlist_move(Screen *screen, const Model *model, int step) {
    int count, *order = hostlist_order(screen, model, &count), at = place_in(order, count, screen->host);
    if (count)
        screen->host = order[at < 0 ? 0 : CLAMP(at + step, 0, count - 1)];
    screen->host_chosen = true;
    free(order);
}

// A pod's names differ at their ends.
static void draw_name(Pen *pen, Ink ink, const char *name, int width) {
    bool cut = pen_width(pen, name) > width;
    if (cut)
        pen_glyph(pen, INK_LABEL, U'…', '<');
    while (*name && pen_width(pen, name) > width - cut)
        text_next(&name);
    pen_left(pen, ink, width - cut, name);
}

typedef struct {
    int name, spark;
    Axis axis;
} HostListLayout;

static void draw_figures(const ViewContext *context, Pen *pen, int index, const HostListLayout *layout) {
    const Host *host = &context->model->now.hosts[index];
    FindingId flag = hostlist_finding_on(context->model, index, -1);
    double duties[] = {host_mean(host, FIGURE_DUTY), lowest_duty(host)}, hbm = highest_hbm(host);
    if (layout->spark) {
        pen->x++;
        // Idle time, since a wall of busy hosts would hide the one that is not.
        Lane busy = graphs_host_lane(&context->model->tracks[index].graphs, SIGNAL_MEAN_DUTY);
        chart_plot(pen, &(Plot){busy, GRADIENT_IDLE, {0, 100, SCALE_REST}, .height = 1}, &layout->axis);
        pen->x += layout->spark;
    }
    for (int i = 0; i < COUNT_OF(duties); i++)
        if (has_suspect(context->model, index))
            pen_right(pen, INK_WARNING, FIGURE_WIDTH, text_short("%s?", units_percent(duties[i]).text).text);
        else
            chart_alarm_percent(pen, value_of(duties[i]), FIGURE_WIDTH,
                                i && flag != FINDING_COUNT && flag != FINDING_HBM_PRESSURE);
    chart_percent(pen, hostlist_last_mxu(host, 1), FIGURE_WIDTH);
    chart_alarm_percent(pen, value_of(hbm), FIGURE_WIDTH, flag == FINDING_HBM_PRESSURE || hbm >= HBM_NEARLY_FULL_PCT);
}

static void draw_row(const ViewContext *context, Pen *pen, int index, const HostListLayout *layout) {
    const Host *host = &context->model->now.hosts[index];
    bool failing = summary_host_failing(host), flagged = hostlist_is_flagged(context->model, index, -1);
    bool suspect = has_suspect(context->model, index);
    if (failing || flagged)
        frame_sign(pen, failing ? TONE_CRITICAL : TONE_WARNING);
    else if (suspect)
        pen_text(pen, INK_WARNING, "?");
    pen_to(pen, 2);
    draw_name(pen, failing ? INK_CRITICAL : flagged || suspect ? INK_WARNING : INK_TEXT, host->name, layout->name);
    if (host_has(host, FIGURE_DUTY) || (host_has(host, FIGURE_MXU) && !failing)) {
        draw_figures(context, pen, index, layout);
    } else {
        pen->x++;
        pen_phrases(pen, failing ? INK_CRITICAL : INK_LABEL, summary_duty_gap(host, 0));
    }
    pen_to(pen, 0);
    Pen name = pen_part(pen, 0, layout->name + 2, 1);
    if (index == context->screen->host)
        pen_select_row(&name);
    pen_target(pen, pen->area.width, TARGET_HOST, index);
    pen_newline(pen);
}

static HostListLayout lay_out(const ViewContext *context, const Pen *pen) {
    int longest = 8, room = pen->area.width - 2 - 4 * FIGURE_WIDTH;
    for (int i = 0; i < context->model->now.host_count; i++)
        longest = MAX(longest, (int)strlen(context->model->now.hosts[i].name));
    longest = MIN(longest, 40);
    HostListLayout layout = {.spark = room - longest >= 10 ? room - longest - 2 : 0};
    layout.name = MAX(room - (layout.spark ? layout.spark + 1 : 0), 8);
    layout.axis = chart_spark_axis(context->model, context->screen->span, layout.spark);
    return layout;
}

static void draw_titles(Pen *pen, const HostListLayout *layout) {
    static const char *const titles[] = {"busy", "low", "MXU", "HBM"};
    pen_left(pen, INK_LABEL, layout->name + 2, "  host");
    if (layout->spark) {
        ShortText title = text_short("idle, %s", chart_axis_title(&layout->axis).text);
        pen->x++;
        pen_left(pen, INK_LABEL, layout->spark, pen_width(pen, title.text) <= layout->spark ? title.text : "idle");
    }
    for (int i = 0; i < COUNT_OF(titles); i++)
        pen_right(pen, INK_LABEL, FIGURE_WIDTH, titles[i]);
    pen_newline(pen);
}

void hostlist_draw(const ViewContext *context, Pen *pen) {
    int count, *order = hostlist_order(context->screen, context->model, &count);
    int at = MAX(place_in(order, count, context->screen->host), 0), rows = MAX(pen_rows(pen) - 1, 1);
    int columns = CLAMP((count + rows - 1) / rows, 1, MAX(pen->area.width / COLUMN_LEAST_WIDTH, 1));
    int width = (pen->area.width + COLUMN_GAP) / columns - COLUMN_GAP, next = at / (rows * columns) * rows * columns;
    for (int column = 0; column < columns && (!column || next < count); column++) {
        Pen part = pen_part(pen, column * (width + COLUMN_GAP), width, pen_rows(pen));
        HostListLayout layout = lay_out(context, &part);
        draw_titles(&part, &layout);
        for (int end = MIN(next + rows, count); next < end; next++)
            draw_row(context, &part, order[next], &layout);
        if (!count)
            pen_phrases(&part, INK_LABEL, "  No name matches the filter. Esc clears it");
    }
    free(order);
}
