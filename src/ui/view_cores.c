// The runtime's view of each core: its program, its sequencers and its queue.
#include "frame.h"
#include "table.h"

#define CORE_WIDTH 11

static const char *label_of(const Point *point, const char *key) {
    const char *value = point_label(point, key);
    return value && *value ? value : "--";
}

static int indent(const Pen *pen) {
    return pen->area.width >= 90 ? CORE_WIDTH : 2;
}

// Whether more cores of its type run one other program than run its own.
static bool stands_out(const Family *cores, const Point *core) {
    const char *type = label_of(core, "type"), *own = label_of(core, "fingerprint"), *leader = own;
    int votes = 0, own_count = 0, leader_count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < cores->point_count; i++) {
            const char *other = label_of(&cores->points[i], "fingerprint");
            if (!text_equal(label_of(&cores->points[i], "type"), type))
                continue;
            if (!pass) {
                leader = votes ? leader : other;
                votes += text_equal(other, leader) ? 1 : -1;
            } else {
                own_count += text_equal(other, own);
                leader_count += text_equal(other, leader);
            }
        }
    return leader_count > own_count;
}

static void draw_pair(Pen *pen, const char *label, Ink ink, const char *value) {
    if (pen_pair(pen, label, ink, value))
        return;
    pen_newline(pen);
    pen_to(pen, indent(pen) + 2);
    if (!pen_pair(pen, label, ink, value)) {
        pen_paragraph(pen, ink, value);
        pen_to(pen, indent(pen) + 2);
    }
}

static void draw_text(Pen *pen, Ink ink, const char *text) {
    if (!text)
        return;
    pen_to(pen, indent(pen) + 2);
    pen_paragraph(pen, ink, text);
}

static void draw_sequencer(Pen *pen, const Point *point) {
    static const char *const fields[][2] = {
        {"pc", "pc"}, {"program", "program_id"}, {"run", "run_id"}, {"tag", "tag"}, {"trace", "tracemark"}};
    pen_format(pen, INK_LABEL, "%s %s  ", label_of(point, "type"), label_of(point, "index"));
    for (int i = 0; i < COUNT_OF(fields); i++)
        draw_pair(pen, fields[i][0], INK_TEXT, label_of(point, fields[i][1]));
    const char *location = point_label(point, "hlo_location");
    bool beside = location && pen_pair(pen, "at", INK_KEY, location);
    pen_newline(pen);
    draw_text(pen, INK_KEY, beside ? NULL : location);
    draw_text(pen, INK_TEXT, point_label(point, "hlo_detail"));
}

static void draw_queued(Pen *pen, const Point *point) {
    draw_pair(pen, "queued run", INK_TEXT, label_of(point, "run_id"));
    draw_pair(pen, "launch", INK_TEXT, label_of(point, "launch_id"));
    draw_pair(pen, "program", INK_TEXT, label_of(point, "fingerprint"));
    pen_newline(pen);
}

// A family's rows come in the order of their cores, so `next` only moves on.
static void draw_rows(Pen *pen, const Series *series, const Point *core, int *next,
                      void (*draw_row)(Pen *pen, const Point *point)) {
    for (; series && *next < series->family->point_count; ++*next) {
        const Point *point = &series->family->points[*next];
        if (!text_equal(label_of(point, "core"), label_of(core, "core")))
            return;
        pen_to(pen, indent(pen));
        draw_row(pen, point);
    }
}

static void draw(const ViewContext *context, Pen *pen) {
    const SeriesList *list = &context->host->series;
    const Series *cores = series_find(list, FAMILY_CORES);
    int count = cores ? cores->family->point_count : 0, sequencer = 0, queued = 0;
    table_heading(context, pen, "cores and sequencers", cores);
    if (!count)
        table_runtime_empty(context, pen, "The runtime has reported no core state.",
                            "It shows which program each core runs, and where it is in it, to find the core that "
                            "hangs. An older libtpu does not say.");
    // Those that stand out are named first, since they may be a long way down.
    for (int i = 0; i < MIN(count, 256); i++)
        if (stands_out(cores->family, &cores->family->points[i])) {
            frame_sign(pen, TONE_WARNING);
            pen_format(pen, INK_WARNING, "core %s runs another program than the rest",
                       label_of(&cores->family->points[i], "core"));
            pen_newline(pen);
        }
    for (int i = 0; i < count; i++) {
        const Point *core = &cores->family->points[i];
        bool odd = i < 256 && stands_out(cores->family, core);
        pen_left(pen, odd ? INK_WARNING : INK_TITLE, MIN(CORE_WIDTH, pen_room(pen)),
                 text_short("%score %s", odd ? "! " : "", label_of(core, "core")).text);
        draw_pair(pen, "chip", INK_TEXT, label_of(core, "chip"));
        draw_pair(pen, label_of(core, "type"), INK_TEXT, label_of(core, "index"));
        draw_pair(pen, "launch", INK_TEXT, label_of(core, "launch_id"));
        draw_pair(pen, "xdb", INK_TEXT, text_equal(label_of(core, "debugger"), "true") ? "on" : "off");
        draw_pair(pen, "", odd ? INK_WARNING : INK_TEXT, label_of(core, "fingerprint"));
        pen_newline(pen);
        draw_text(pen, INK_CRITICAL, point_label(core, "error"));
        draw_rows(pen, series_find(list, FAMILY_SEQUENCERS), core, &sequencer, draw_sequencer);
        draw_rows(pen, series_find(list, FAMILY_QUEUED), core, &queued, draw_queued);
    }
}

const View CORES_VIEW = {.name = "cores", .key = '5', .seldom_wanted = 3, .wants = WANT_CORES, .draw = draw};
