// The panel of a host's cores, in as many columns and pages as they need.
#include "core_row.h"
#include "frame.h"
#include "panels.h"

#define COLUMN_LEAST_WIDTH 36
#define NARROW_COLUMN_WIDTH 14
#define COLUMN_GAP 3

int devices_most_columns(int width, bool narrow) {
    int column_width = narrow ? NARROW_COLUMN_WIDTH : COLUMN_LEAST_WIDTH;
    return MAX((width + COLUMN_GAP) / (column_width + COLUMN_GAP), 1);
}

// Columns are made narrow only if that gets every core on one page.
static int columns_for(int count, int rows, int width) {
    int wanted = MAX(divide_up(count, rows), 1);
    return wanted <= devices_most_columns(width, true) ? wanted : devices_most_columns(width, false);
}

// Draws the page of cores that has the selected one, filling each column from the top.
static void draw_page(const ViewContext *context, const Pen *pen, Pen rule, int rows) {
    int count = context->host->device_count;
    int columns = columns_for(count, rows, pen->area.width);
    int width = (pen->area.width + COLUMN_GAP) / columns - COLUMN_GAP;
    int per_column = MIN(divide_up(count, columns), rows);
    int per_page = per_column * columns;
    int first = context->screen->device / per_page * per_page;
    int shown = MIN(per_page, count - first);
    DeviceRowLayout layout = core_row_lay_out(context, pen, width);

    if (shown < count && shown == 1)
        frame_title(&rule, INK_KEY, "%d of %d", first, count);
    else if (shown < count)
        frame_title(&rule, INK_KEY, "%d-%d of %d", first, first + shown - 1, count);
    for (int column = 0; column < columns; column++) {
        Pen titles = pen_part(&rule, column * (width + COLUMN_GAP), width + 2, 1);
        titles.x = MAX(titles.x, rule.x);
        core_row_draw_titles(context, titles, &layout);
    }
    for (int i = 0; i < shown; i++) {
        Pen row = *pen;
        row.y += i % per_column;
        core_row_draw(context, pen_part(&row, i / per_column * (width + COLUMN_GAP), width, 1), first + i, &layout);
    }
}

void devices_draw(const ViewContext *context, Pen *pen, int height) {
    Pen rule = frame_rule(pen);
    ShortText tag = workers_tag(&context->model->now, context->host_index);
    if (context->screen->view == VIEW_POD)
        frame_title(&rule, INK_HEADING, "%s", *tag.text ? tag.text : context->host->name);
    if (context->host->device_count)
        draw_page(context, pen, rule, MAX(height - 1, 1));
    else
        pen_format(pen, INK_LABEL, "No cores known yet: %s", summary_duty_gap(context->host, 0));
    pen_to(pen, 0);
    pen->y += height - 1;
}
