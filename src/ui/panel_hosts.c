// The list of a pod's hosts, with the outliers first.
#include "frame.h"
#include "panels.h"

#include <stdlib.h>
#include <string.h>

#define FIGURE_WIDTH 5
#define COLUMN_LEAST_WIDTH 56
#define COLUMN_GAP 4
#define MARKER_WIDTH 2
#define NAME_LEAST_WIDTH 8
#define NAME_MOST_WIDTH 40
#define SPARK_LEAST_ROOM 10

static const char *const FIGURE_TITLES[] = {"busy", "low", "MXU", "HBM"};

enum { SORT_OUTLIERS, SORT_ORDER, SORT_BUSY, SORT_MXU, SORT_HBM };
const char *const HOST_SORT_NAMES[HOST_SORTS] = {"outliers first", "as listed", "by busy", "by MXU", "by HBM"};

typedef struct {
    double key;
    int host;
} RankedHost;

// The first of these findings that sets a host or one of its devices apart from the others, or NO_FINDING.
static FindingId singled_out_by(const ActiveFindings *findings, int host_id, int device) {
    static const FindingId ids[] = {FINDING_STRAGGLER, FINDING_IDLE_DEVICES, FINDING_HBM_PRESSURE};
    if (!findings->count)
        return NO_FINDING;
    for (int i = 0; i < COUNT_OF(ids); i++) {
        const Finding *finding = active_findings_find(findings, ids[i]);
        if (!finding)
            continue;
        // A finding about several hosts does not say which device is on which.
        bool can_tell = device == ANY_DEVICE || finding->host_count == 1;
        if (can_tell && finding_names(finding, host_id, device))
            return ids[i];
    }
    return NO_FINDING;
}

FindingId hostlist_finding_on(const Model *model, int host, int device) {
    const Host *listed = &model->now.hosts[host];
    int host_id = model->tracks[host].id;
    FindingId id = singled_out_by(&model->active_findings, host_id, device);
    for (int i = 0; id == NO_FINDING && i < listed->job_count; i++)
        id = singled_out_by(&model->jobs[listed->jobs[i].track - 1].active_findings, host_id, device);
    return id;
}

bool hostlist_is_flagged(const Model *model, int host, int device) {
    return hostlist_finding_on(model, host, device) != NO_FINDING;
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
    for (int host = 0; host < count; host++)
        for (int i = 0; i < hosts[host].device_count; i++) {
            Value mxu = hosts[host].devices[i].figures[FIGURE_MXU];
            mean_add_known(&mean, value_last_or_nan(mxu));
            if (mxu.quality == QUALITY_STALE)
                stale = true;
        }
    return stale ? (Value){mean_of(mean), QUALITY_STALE} : value_of(mean_of(mean));
}

// Flagged hosts come first, then those that do not answer, and then the rest from the least busy core up.
static double outlier_key(const Model *model, int index) {
    const Host *host = &model->now.hosts[index];
    if (hostlist_is_flagged(model, index, ANY_DEVICE) || has_suspect(model, index))
        return -2;
    if (summary_host_failing(host))
        return -1;
    // Duty counts in steps of ten and only below 80, or noise would shuffle the healthy hosts at every reading.
    return floor(fmin(lowest_duty(host), 89) / 10);
}

// The lowest key stands first. It is NaN for a host that lacks the figure.
static double sort_key(const Model *model, int index, int sort) {
    const Host *host = &model->now.hosts[index];
    switch (sort) {
    case SORT_OUTLIERS: return outlier_key(model, index);
    case SORT_BUSY: return host_mean(host, FIGURE_DUTY);
    case SORT_MXU: return value_last_or_nan(hostlist_last_mxu(host, 1));
    case SORT_HBM: return -highest_hbm(host);
    default: return 0;
    }
}

static int by_key(const void *left, const void *right) {
    const RankedHost *a = left, *b = right;
    if (a->key == b->key)
        return a->host - b->host;
    return a->key < b->key ? -1 : 1;
}

// The hosts that pass the filter, in the order chosen.
typedef struct {
    RankedHost *items;
    int count;
    int selected; // a place in `items`, or -1 if the selected host does not pass
} HostOrder;

// The caller frees `items`.
static HostOrder order_of(const Screen *screen, const Model *model) {
    HostOrder order = {.items = mem_alloc((size_t)(model->now.host_count + 1) * sizeof *order.items), .selected = -1};
    for (int i = 0; i < model->now.host_count; i++) {
        if (!strcasestr(model->now.hosts[i].name, screen->host_filter))
            continue;
        double key = sort_key(model, i, screen->host_sort);
        order.items[order.count++] = (RankedHost){.key = isnan(key) ? INFINITY : key, .host = i};
    }
    qsort(order.items, (size_t)order.count, sizeof *order.items, by_key);
    for (int i = 0; i < order.count; i++)
        if (order.items[i].host == screen->host)
            order.selected = i;
    return order;
}

void hostlist_update_selection(Screen *screen, const Model *model) {
    HostOrder order = order_of(screen, model);
    bool keeps_choice = screen->host_chosen && order.selected >= 0;
    if (order.count && !keeps_choice)
        screen->host = order.items[0].host;
    free(order.items);
}

void hostlist_move(Screen *screen, const Model *model, int step) {
    HostOrder order = order_of(screen, model);
    if (order.count) {
        int place = order.selected < 0 ? 0 : CLAMP(order.selected + step, 0, order.count - 1);
        screen->host = order.items[place].host;
    }
    screen->host_chosen = true;
    free(order.items);
}

// A name that is too long loses its start, since a pod's names differ at their ends.
static void draw_name(Pen *pen, Ink ink, const char *name, int width) {
    if (pen_width(pen, name) > width) {
        pen_glyph(pen, INK_LABEL, U'…', '<');
        width--;
    }
    while (*name && pen_width(pen, name) > width)
        text_next(&name);
    pen_left(pen, ink, width, name);
}

typedef struct {
    int name, spark; // widths; the sparkline is left out at 0
    Axis axis;
} HostListLayout;

// It shows idle time, since a wall of busy hosts would hide the one that is not.
static void draw_sparkline(Pen *pen, const HostTrack *track, const HostListLayout *layout) {
    Plot idle = {.lane = graphs_host_lane(&track->graphs, SIGNAL_MEAN_DUTY),
                 .gradient = GRADIENT_IDLE,
                 .scale = {0, 100, SCALE_REST},
                 .height = 1};
    pen->x++;
    chart_plot(pen, &idle, &layout->axis);
    pen->x += layout->spark;
}

static void draw_duty(Pen *pen, double percent, bool suspect, bool warn) {
    if (suspect)
        pen_right(pen, INK_WARNING, FIGURE_WIDTH, text_short("%s?", units_percent(percent).text).text);
    else
        chart_alarm_percent(pen, value_of(percent), FIGURE_WIDTH, warn);
}

static void draw_figures(const Model *model, Pen *pen, int index, const HostListLayout *layout) {
    const Host *host = &model->now.hosts[index];
    FindingId finding = hostlist_finding_on(model, index, ANY_DEVICE);
    bool flagged_for_hbm = finding == FINDING_HBM_PRESSURE;
    bool suspect = has_suspect(model, index);
    double hbm_pct = highest_hbm(host);
    if (layout->spark)
        draw_sparkline(pen, &model->tracks[index], layout);
    draw_duty(pen, host_mean(host, FIGURE_DUTY), suspect, false);
    draw_duty(pen, lowest_duty(host), suspect, finding != NO_FINDING && !flagged_for_hbm);
    chart_percent(pen, hostlist_last_mxu(host, 1), FIGURE_WIDTH);
    chart_alarm_percent(pen, value_of(hbm_pct), FIGURE_WIDTH, flagged_for_hbm || hbm_pct >= HBM_NEARLY_FULL_PCT);
}

// Draws the sign of what is wrong with a host, if anything is, and returns the ink for its name.
static Ink draw_marker(const Model *model, Pen *pen, int index) {
    if (summary_host_failing(&model->now.hosts[index])) {
        frame_sign(pen, TONE_CRITICAL);
        return INK_CRITICAL;
    }
    if (hostlist_is_flagged(model, index, ANY_DEVICE)) {
        frame_sign(pen, TONE_WARNING);
        return INK_WARNING;
    }
    if (has_suspect(model, index)) {
        pen_text(pen, INK_WARNING, "?");
        return INK_WARNING;
    }
    return INK_TEXT;
}

static void draw_row(const ViewContext *context, Pen *pen, int index, const HostListLayout *layout) {
    const Host *host = &context->model->now.hosts[index];
    bool failing = summary_host_failing(host);
    Ink ink = draw_marker(context->model, pen, index);
    pen_to(pen, MARKER_WIDTH);
    draw_name(pen, ink, host->name, layout->name);
    if (host_has(host, FIGURE_DUTY) || (host_has(host, FIGURE_MXU) && !failing)) {
        draw_figures(context->model, pen, index, layout);
    } else {
        pen->x++;
        pen_phrases(pen, failing ? INK_CRITICAL : INK_LABEL, summary_duty_gap(host, 0));
    }
    pen_to(pen, 0);
    Pen name = pen_part(pen, 0, MARKER_WIDTH + layout->name, 1);
    if (index == context->screen->host)
        pen_select_row(&name);
    pen_target(pen, pen->area.width, TARGET_HOST, index);
    pen_newline(pen);
}

// The names get the room that they need, and a sparkline gets the rest if that is enough.
static HostListLayout lay_out(const ViewContext *context, const Pen *pen) {
    int longest = NAME_LEAST_WIDTH;
    for (int i = 0; i < context->model->now.host_count; i++)
        longest = MAX(longest, (int)strlen(context->model->now.hosts[i].name));
    longest = MIN(longest, NAME_MOST_WIDTH);
    int room = pen->area.width - MARKER_WIDTH - COUNT_OF(FIGURE_TITLES) * FIGURE_WIDTH;
    HostListLayout layout = {.name = MAX(room, NAME_LEAST_WIDTH)};
    if (room - longest >= SPARK_LEAST_ROOM) {
        layout.name = longest + 1;
        layout.spark = room - layout.name - 1;
    }
    layout.axis = chart_spark_axis(context->model, context->screen->span, layout.spark);
    return layout;
}

static void draw_titles(Pen *pen, const HostListLayout *layout) {
    pen_left(pen, INK_LABEL, MARKER_WIDTH + layout->name, "  host");
    if (layout->spark) {
        ShortText title = text_short("idle, %s", chart_axis_title(&layout->axis).text);
        pen->x++;
        pen_left(pen, INK_LABEL, layout->spark, pen_width(pen, title.text) <= layout->spark ? title.text : "idle");
    }
    for (int i = 0; i < COUNT_OF(FIGURE_TITLES); i++)
        pen_right(pen, INK_LABEL, FIGURE_WIDTH, FIGURE_TITLES[i]);
    pen_newline(pen);
}

void hostlist_draw(const ViewContext *context, Pen *pen) {
    HostOrder order = order_of(context->screen, context->model);
    int rows = MAX(pen_rows(pen) - 1, 1);
    int columns = CLAMP(divide_up(order.count, rows), 1, MAX(pen->area.width / COLUMN_LEAST_WIDTH, 1));
    int width = (pen->area.width + COLUMN_GAP) / columns - COLUMN_GAP;
    int per_page = rows * columns;
    int page_start = MAX(order.selected, 0) / per_page * per_page;
    for (int column = 0; column < columns; column++) {
        int first = page_start + column * rows;
        if (column > 0 && first >= order.count)
            break;
        Pen part = pen_part(pen, column * (width + COLUMN_GAP), width, pen_rows(pen));
        HostListLayout layout = lay_out(context, &part);
        draw_titles(&part, &layout);
        for (int i = first; i < MIN(first + rows, order.count); i++)
            draw_row(context, &part, order.items[i].host, &layout);
        if (!order.count)
            pen_phrases(&part, INK_LABEL, "  No name matches the filter. Esc clears it");
    }
    free(order.items);
}
