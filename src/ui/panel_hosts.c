// The table of a pod's workers or a fleet's hosts. A narrow screen drops the columns of least worth.
#include "frame.h"
#include "host_order.h"
#include "host_row.h"
#include "panels.h"

#include <stdlib.h>
#include <string.h>

// The rule and the titles.
#define HEADING_ROWS 2
// Where hosts give only gauges, tables stand side by side if each gets this width.
#define TABLE_LEAST_WIDTH 56
#define TABLE_GAP 4
#define MARKER_WIDTH 2
#define COLUMN_GAP 2
#define PERCENT_WIDTH 4
#define NAME_LEAST_WIDTH 8
#define NAME_MOST_WIDTH 40
#define JOB_MOST_WIDTH 20
#define GAUGE_LEAST_WIDTH 5
#define GAUGE_MOST_WIDTH 12
#define SPARK_LEAST_WIDTH 10
// The sparkline keeps this width, which also holds most news, before any figure gets a gauge.
#define SPARK_USUAL_WIDTH 22

typedef enum { CELL_WORDS, CELL_NUMBER, CELL_PERCENT, CELL_CORE_GAUGE, CELL_HOST_GAUGE } HostCellKind;

static const struct {
    const char *title;
    int worth; // the lowest is the first to be dropped
    HostCellKind kind;
    Gradient gradient; // of a gauge
} COLUMNS[HOST_COLUMNS] = {
    [HOST_TAG] = {"", 5, CELL_WORDS},
    [HOST_NAME] = {"name", 11, CELL_WORDS},
    [HOST_JOB] = {"job", 4, CELL_WORDS},
    [HOST_STEP] = {"step", 9, CELL_NUMBER},
    [HOST_STEP_TIME] = {"step time", 0, CELL_NUMBER},
    [HOST_BUSY] = {"busy", 10, CELL_CORE_GAUGE, GRADIENT_BUSY},
    [HOST_LOW] = {"low", 1, CELL_PERCENT},
    [HOST_MXU] = {"MXU", 3, CELL_CORE_GAUGE, GRADIENT_MXU},
    [HOST_HBM] = {"HBM", 2, CELL_CORE_GAUGE, GRADIENT_HBM},
    [HOST_CPU] = {"CPU", 7, CELL_HOST_GAUGE, GRADIENT_HOST},
    [HOST_MEMORY] = {"memory", 8, CELL_HOST_GAUGE, GRADIENT_HOST},
    [HOST_DISK] = {"disk", 6, CELL_HOST_GAUGE, GRADIENT_HOST},
};

typedef struct {
    int widths[HOST_COLUMNS]; // without their gauges; 0 leaves a column out
    HostCellKind gauged_from; // the columns of this kind and of later ones have gauges
    int gauge;                // the width of each, or 0
    int middle;               // the width that the sparkline and the news share, with the gap after it
    Axis axis;                // it has no columns where there is no sparkline
} HostTableLayout;

// The width that a column's cells and title need, or 0 if all its cells are empty.
static int column_width(const Pen *pen, HostColumn column, const HostRow *rows, int count) {
    int width = 0;
    for (int i = 0; i < count; i++)
        width = MAX(width, pen_width(pen, rows[i].cells[column].text.text));
    if (!width && column != HOST_BUSY)
        return 0;
    if (COLUMNS[column].kind >= CELL_PERCENT)
        width = MAX(width, PERCENT_WIDTH);
    return MAX(MIN(width, JOB_MOST_WIDTH), pen_width(pen, COLUMNS[column].title));
}

static int name_width(const Model *model) {
    int longest = NAME_LEAST_WIDTH;
    for (int i = 0; i < model->now.host_count; i++)
        longest = MAX(longest, (int)strlen(model->now.hosts[i].name));
    return MIN(longest, NAME_MOST_WIDTH);
}

static bool has_gauge(const HostTableLayout *layout, HostColumn column) {
    return layout->gauge && layout->widths[column] && COLUMNS[column].kind >= layout->gauged_from;
}

// A gauge stands under its column's title, so its figure then needs no more than its own width.
static int field_width(const HostTableLayout *layout, HostColumn column) {
    return has_gauge(layout, column) ? layout->gauge + 1 + PERCENT_WIDTH : layout->widths[column];
}

// Where a column starts. For HOST_COLUMNS that is one gap past the table's end.
static int column_start(const HostTableLayout *layout, HostColumn wanted) {
    int start = MARKER_WIDTH + (wanted >= HOST_BUSY ? layout->middle : 0);
    for (HostColumn column = 0; column < wanted; column++)
        if (layout->widths[column])
            start += field_width(layout, column) + COLUMN_GAP;
    return start;
}

static int spare_width(const HostTableLayout *layout, int width) {
    return width + COLUMN_GAP - column_start(layout, HOST_COLUMNS);
}

// A long name gives way before the worker's job does.
static void drop_columns(HostTableLayout *layout, int width) {
    for (int worth = 0; worth < COLUMNS[HOST_NAME].worth && spare_width(layout, width) < 0; worth++) {
        if (worth == COLUMNS[HOST_JOB].worth)
            layout->widths[HOST_NAME] = MAX(layout->widths[HOST_NAME] + spare_width(layout, width), NAME_LEAST_WIDTH);
        for (HostColumn column = 0; column < HOST_COLUMNS; column++)
            if (COLUMNS[column].worth == worth && spare_width(layout, width) < 0)
                layout->widths[column] = 0;
    }
}

// Gives the columns of one kind and of later ones the widest gauges that fit. Returns false if none do.
static bool add_gauges(HostTableLayout *layout, int width, HostCellKind from) {
    layout->gauged_from = from;
    for (layout->gauge = GAUGE_MOST_WIDTH; layout->gauge >= GAUGE_LEAST_WIDTH; layout->gauge--)
        if (spare_width(layout, width) >= SPARK_USUAL_WIDTH + COLUMN_GAP)
            return true;
    layout->gauge = 0;
    return false;
}

static HostTableLayout lay_out(const ViewContext *context, const Pen *pen, const HostRow *rows, int count) {
    int width = pen->area.width;
    HostTableLayout layout = {0};
    for (HostColumn column = 0; column < HOST_COLUMNS; column++)
        layout.widths[column] = column_width(pen, column, rows, count);
    layout.widths[HOST_NAME] = name_width(context->model);
    drop_columns(&layout, width);
    if (!add_gauges(&layout, width, CELL_CORE_GAUGE))
        add_gauges(&layout, width, CELL_HOST_GAUGE);
    layout.middle = MAX(spare_width(&layout, width), 0);
    if (layout.middle - COLUMN_GAP >= SPARK_LEAST_WIDTH)
        layout.axis = chart_spark_axis(context->model, context->screen->span, layout.middle - COLUMN_GAP);
    return layout;
}

static int middle_start(const HostTableLayout *layout) {
    return column_start(layout, HOST_BUSY) - layout->middle;
}

static void draw_titles(Pen *pen, const HostTableLayout *layout) {
    for (HostColumn column = 0; column < HOST_COLUMNS; column++) {
        if (!layout->widths[column])
            continue;
        pen_to(pen, column_start(layout, column));
        bool is_at_left = COLUMNS[column].kind == CELL_WORDS || has_gauge(layout, column);
        if (is_at_left)
            pen_text(pen, INK_LABEL, COLUMNS[column].title);
        else
            pen_right(pen, INK_LABEL, layout->widths[column], COLUMNS[column].title);
    }
    if (layout->axis.columns) {
        ShortText title = text_short("idle, %s", chart_axis_title(&layout->axis).text);
        pen_to(pen, middle_start(layout));
        pen_text(pen, INK_LABEL, pen_width(pen, title.text) <= layout->axis.columns ? title.text : "idle");
    }
    pen_newline(pen);
}

static void draw_cell(Pen pen, const HostTableLayout *layout, HostColumn column, const HostCell *cell) {
    int width = field_width(layout, column);
    bool is_known = *cell->text.text != '\0';
    const char *text = is_known ? cell->text.text : "--";
    Ink ink = is_known ? cell->ink : INK_LABEL;
    pen_to(&pen, column_start(layout, column));
    if (COLUMNS[column].kind == CELL_WORDS) {
        pen_left(&pen, ink, width, text);
    } else if (has_gauge(layout, column)) {
        chart_alarm_gauge(&pen, COLUMNS[column].gradient, cell->percent, layout->gauge, cell->warn);
        pen_right(&pen, ink, 1 + PERCENT_WIDTH, text);
    } else {
        pen_right(&pen, ink, width, text);
    }
}

// It shows idle time, since a wall of busy hosts would hide the one that is not. It leaves out what lies left of
// `from_column`.
static void draw_sparkline(Pen pen, const HostTrack *track, const HostTableLayout *layout, int from_column) {
    Plot idle = {.lane = graphs_host_lane(&track->graphs, SIGNAL_MEAN_DUTY),
                 .gradient = GRADIENT_IDLE,
                 .scale = {.high = 100, .kind = SCALE_REST},
                 .height = 1};
    int start = MAX(middle_start(layout), from_column);
    Axis axis = layout->axis;
    axis.columns -= start - middle_start(layout);
    pen_to(&pen, start);
    chart_plot(&pen, &idle, &axis);
}

// The columns that a host's news covers. It starts where the sparkline does. News that matters more than the figures
// covers as many of them as it must, and other news is left out where it would cover any.
typedef struct {
    int from, to;
} NewsPlace;

static NewsPlace place_news(const Pen *pen, const HostTableLayout *layout, const HostRow *row) {
    int width = pen_width(pen, row->news.words);
    int from = middle_start(layout);
    if (!width)
        return (NewsPlace){0};
    if (width + COLUMN_GAP <= layout->middle)
        return (NewsPlace){from, from + width + 1};
    bool has_no_duty = !*row->cells[HOST_BUSY].text.text;
    bool outweighs_figures = row->news.oddity == ODD_CULPRIT || row->news.oddity == ODD_ABSENT || has_no_duty;
    if (!outweighs_figures)
        return (NewsPlace){0};
    if (from + width > pen->area.width)
        from = column_start(layout, HOST_JOB);
    return (NewsPlace){from, from + width + 1};
}

static void draw_figures(const Model *model, Pen pen, const HostTableLayout *layout, const HostRow *row) {
    NewsPlace news = place_news(&pen, layout, row);
    for (HostColumn column = HOST_JOB; column < HOST_COLUMNS; column++) {
        int start = column_start(layout, column);
        bool is_covered = start < news.to && start + field_width(layout, column) > news.from;
        if (layout->widths[column] && !is_covered)
            draw_cell(pen, layout, column, &row->cells[column]);
    }
    draw_sparkline(pen, &model->tracks[row->host], layout, news.to);
    pen_to(&pen, news.from);
    if (news.to)
        pen_phrases(&pen, frame_tone_ink(row->news.tone), row->news.words);
}

// A host that cannot be seen has one line and no figures, so that it never passes for idle.
static void draw_unseen(const Model *model, Pen pen, const HostTableLayout *layout, const HostRow *row) {
    ShortText last_seen = workers_last_seen(model, row->host);
    pen_to(&pen, column_start(layout, HOST_JOB));
    bool is_whole = pen_fits(&pen, row->news.words);
    pen_phrases(&pen, frame_tone_ink(row->news.tone), row->news.words);
    pen.x += COLUMN_GAP;
    if (is_whole && pen_room(&pen) >= (int)strcspn(last_seen.text, ","))
        pen_phrases(&pen, INK_LABEL, last_seen.text);
}

static void draw_marker(Pen pen, const WorkerNews *news) {
    bool is_in_doubt = news->oddity == ODD_SUSPECT || (news->oddity == ODD_UNSEEN && news->tone == TONE_WARNING);
    if (is_in_doubt)
        pen_text(&pen, INK_WARNING, "?");
    else if (news->oddity != ODD_NONE)
        frame_sign(&pen, news->tone);
}

static void draw_row(const ViewContext *context, Pen *pen, const HostTableLayout *layout, const HostRow *row) {
    const Host *host = &context->model->now.hosts[row->host];
    draw_marker(*pen, &row->news);
    pen_to(pen, MARKER_WIDTH);
    if (layout->widths[HOST_TAG])
        pen_text(pen, INK_LABEL, workers_tag(&context->model->now, row->host).text);
    pen_to(pen, column_start(layout, HOST_NAME));
    Ink ink = row->news.tone ? frame_tone_ink(row->news.tone) : INK_TEXT;
    workers_draw_name(pen, ink, host->name, layout->widths[HOST_NAME]);
    if (row->is_unseen)
        draw_unseen(context->model, *pen, layout, row);
    else
        draw_figures(context->model, *pen, layout, row);
    // The sign keeps its own colour beside the selection.
    Pen name = pen_part(pen, MARKER_WIDTH, column_start(layout, HOST_JOB) - COLUMN_GAP - MARKER_WIDTH, 1);
    if (row->host == context->screen->host)
        pen_select_row(&name);
    pen_to(pen, 0);
    pen_target(pen, pen->area.width, TARGET_HOST, row->host);
    pen_newline(pen);
}

bool hostlist_has_jobs(const Model *model) {
    for (int i = 0; i < model->now.host_count; i++)
        if (model->now.hosts[i].jobs_listed)
            return true;
    return false;
}

static int most_tables(const Model *model, int width) {
    return hostlist_has_jobs(model) ? 1 : MAX((width + TABLE_GAP) / (TABLE_LEAST_WIDTH + TABLE_GAP), 1);
}

int hostlist_rows(const Model *model, int width) {
    enum { ONE_TABLE_UP_TO = 8 };
    int count = model->now.host_count;
    int tables = CLAMP(divide_up(count, ONE_TABLE_UP_TO), 1, most_tables(model, width));
    return HEADING_ROWS + MAX(divide_up(count, tables), 1);
}

static void draw_heading(const ViewContext *context, Pen *pen, int first, int shown, int count) {
    const Screen *screen = context->screen;
    const char *noun = context->model->now.scope == SCOPE_POD ? "workers" : "hosts";
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "%s, %s", noun, HOST_SORT_NAMES[screen->host_sort]);
    if (*screen->host_filter)
        frame_title(&rule, INK_KEY, "/%s", screen->host_filter);
    if (shown < count)
        frame_title_right(&rule, INK_LABEL, text_short("%d-%d of %d", first + 1, first + shown, count).text);
}

void hostlist_draw(const ViewContext *context, Pen *pen, int height) {
    HostOrder order = host_order_of(context->screen, context->model);
    int bottom = pen->y + height;
    int per_table = MAX(height - HEADING_ROWS, 1);
    int tables = CLAMP(divide_up(order.count, per_table), 1, most_tables(context->model, pen->area.width));
    int width = (pen->area.width + TABLE_GAP) / tables - TABLE_GAP;
    int per_page = per_table * tables;
    int first = MAX(order.selected, 0) / per_page * per_page;
    int shown = MIN(order.count - first, per_page);
    HostRow *rows = mem_alloc((size_t)(shown + 1) * sizeof *rows);
    for (int i = 0; i < shown; i++)
        host_row_fill(&rows[i], context->model, order.items[first + i].host);

    draw_heading(context, pen, first, shown, order.count);
    Pen table = pen_part(pen, 0, width, height - 1);
    HostTableLayout layout = lay_out(context, &table, rows, shown);
    for (int i = 0; i < shown; i++) {
        if (i % per_table == 0) {
            table = pen_part(pen, i / per_table * (width + TABLE_GAP), width, height - 1);
            draw_titles(&table, &layout);
        }
        draw_row(context, &table, &layout, &rows[i]);
    }
    if (!shown)
        pen_phrases(&table, INK_LABEL, "  No name matches the filter. Esc clears it");
    pen->y = bottom;
    free(rows);
    free(order.items);
}
