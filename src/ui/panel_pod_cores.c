// The cores of a small pod, each with its own gauge. A worker's cores stand abreast, in one row or several.
#include "core_row.h"
#include "frame.h"
#include "panels.h"

#include <string.h>

// A core's row has its HBM as a gauge or an amount from the first width on, and all its figures from the second. With
// the third it has only its gauge and its sparkline.
#define ROOMY_WIDTH 52
#define FULL_WIDTH 33
#define COMPACT_WIDTH 15
#define LABEL_MOST_WIDTH 12
#define COLUMN_GAP 2

// A worker goes by its number, and any other host by its name.
static ShortText label_of(const Model *model, int index) {
    const Host *host = &model->now.hosts[index];
    ShortText tag = workers_tag(&model->now, index);
    if (*tag.text)
        return tag;
    size_t length = strlen(host->name);
    return text_short("%s", host->name + length - MIN(length, sizeof tag.text - 1));
}

// The width of the hosts' labels, with the space after them.
static int label_width(const Model *model) {
    int widest = 0;
    for (int i = 0; i < model->now.host_count; i++)
        widest = MAX(widest, (int)strlen(label_of(model, i).text));
    return MIN(widest, LABEL_MOST_WIDTH) + 1;
}

static int most_cores(const Model *model) {
    int most = 1;
    for (int i = 0; i < model->now.host_count; i++)
        most = MAX(most, model->now.hosts[i].device_count);
    return most;
}

static int core_width(const Model *model, int width, int abreast) {
    return (width - label_width(model) + COLUMN_GAP) / abreast - COLUMN_GAP;
}

// Every host gets as many rows as the largest, so that nothing moves when one goes out of sight.
static int rows_needed(const Model *model, int abreast) {
    return 1 + model->now.host_count * divide_up(most_cores(model), abreast);
}

int pod_cores_rows(const Model *model, int width, int most_rows, bool compact) {
    int least_width = compact ? COMPACT_WIDTH : FULL_WIDTH;
    for (int abreast = 1; core_width(model, width, abreast) >= least_width; abreast *= 2) {
        bool is_one_row = abreast >= most_cores(model);
        bool has_room_for_more = !is_one_row && core_width(model, width, 2 * abreast) >= ROOMY_WIDTH;
        if (!has_room_for_more && rows_needed(model, abreast) <= most_rows)
            return rows_needed(model, abreast);
        if (is_one_row)
            break;
    }
    return 0;
}

// The layout of all rows is that of a host that has MXU, if any has.
static ViewContext example_host(const ViewContext *context) {
    const Sample *now = &context->model->now;
    for (int i = 0; i < now->host_count; i++)
        if (workers_last_mean(&now->hosts[i], 1, FIGURE_MXU).quality)
            return selection_with_host(context, i);
    return *context;
}

typedef struct {
    int label, width; // of a host's label, and of a core's row
    int host_rows;
    DeviceRowLayout row;
} PodCoresLayout;

static void draw_host(const ViewContext *context, Pen pen, const PodCoresLayout *layout) {
    const Host *host = context->host;
    WorkerNews news = workers_news(context->model, context->host_index);
    Pen label = pen;
    label.selected = context->screen->host_chosen && context->screen->host == context->host_index;
    Ink ink = news.tone ? frame_tone_ink(news.tone) : INK_TEXT;
    workers_draw_name(&label, ink, label_of(context->model, context->host_index).text, layout->label - 1);
    pen_target(&pen, layout->label, TARGET_HOST, context->host_index);
    // The list below has the reason.
    if (host_is_out_of_sight(host) || !host->device_count) {
        pen_to(&pen, layout->label);
        pen_phrases(&pen, frame_tone_ink(news.tone), host_is_out_of_sight(host) ? "out of sight" : "no cores known");
        return;
    }
    for (int i = 0; i < host->device_count; i++) {
        Pen row = pen;
        row.y += i % layout->host_rows;
        int column = layout->label + i / layout->host_rows * (layout->width + COLUMN_GAP);
        core_row_draw(context, pen_part(&row, column, layout->width, 1), i, &layout->row);
    }
}

void pod_cores_draw(const ViewContext *context, Pen *pen, int height) {
    const Model *model = context->model;
    PodCoresLayout layout = {.label = label_width(model), .host_rows = (height - 1) / model->now.host_count};
    int abreast = divide_up(most_cores(model), layout.host_rows);
    layout.width = core_width(model, pen->area.width, abreast);
    ViewContext example = example_host(context);
    if (layout.width >= FULL_WIDTH)
        layout.row = core_row_lay_out(&example, pen, layout.width);
    else
        layout.row = core_row_lay_out_compact(&example, layout.width);

    Pen rule = frame_rule(pen);
    for (int i = 0; i < abreast; i++) {
        Pen titles = pen_part(&rule, layout.label + i * (layout.width + COLUMN_GAP), layout.width + 2, 1);
        core_row_draw_titles(&example, titles, &layout.row);
    }
    for (int i = 0; i < model->now.host_count; i++) {
        ViewContext worker = selection_with_host(context, i);
        draw_host(&worker, *pen, &layout);
        pen->y += layout.host_rows;
    }
}
