// The runtime's view of each core: its program, its sequencers and its queue.
#include "frame.h"
#include "table.h"

#define CORE_WIDTH 11
#define WIDE_INDENT_FROM 90
// Each comparison walks all the cores, so only this many are compared.
#define MOST_COMPARED 256

static const char *label_of(const Point *point, const char *key) {
    const char *value = point_label(point, key);
    return value && *value ? value : "--";
}

static int indent(const Pen *pen) {
    return pen->area.width >= WIDE_INDENT_FROM ? CORE_WIDTH : 2;
}

static bool has_label(const Point *point, const char *key, const char *value) {
    return text_equal(label_of(point, key), value);
}

// The program that most cores of a type run, if one has a majority. Boyer and Moore's vote finds it in one pass.
static const char *leading_program(const Family *cores, const char *type) {
    const char *leader = "";
    int lead = 0;
    for (int i = 0; i < cores->point_count; i++) {
        const Point *core = &cores->points[i];
        if (!has_label(core, "type", type))
            continue;
        if (lead == 0)
            leader = label_of(core, "fingerprint");
        lead += has_label(core, "fingerprint", leader) ? 1 : -1;
    }
    return leader;
}

static int cores_running(const Family *cores, const char *type, const char *program) {
    int count = 0;
    for (int i = 0; i < cores->point_count; i++)
        if (has_label(&cores->points[i], "type", type) && has_label(&cores->points[i], "fingerprint", program))
            count++;
    return count;
}

// Whether more cores of a core's type run one other program than run its own.
static bool stands_out(const Family *cores, int index) {
    if (index >= MOST_COMPARED)
        return false;
    const char *type = label_of(&cores->points[index], "type");
    const char *own = label_of(&cores->points[index], "fingerprint");
    const char *leader = leading_program(cores, type);
    return !text_equal(leader, own) && cores_running(cores, type, leader) > cores_running(cores, type, own);
}

// A pair that does not fit goes on the next row, indented. A value that is too long even for that is wrapped.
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
    static const struct {
        const char *title, *label;
    } fields[] = {{"pc", "pc"}, {"program", "program_id"}, {"run", "run_id"}, {"tag", "tag"}, {"trace", "tracemark"}};
    pen_format(pen, INK_LABEL, "%s %s  ", label_of(point, "type"), label_of(point, "index"));
    for (int i = 0; i < COUNT_OF(fields); i++)
        draw_pair(pen, fields[i].title, INK_TEXT, label_of(point, fields[i].label));
    const char *location = point_label(point, "hlo_location");
    bool needs_own_row = location && !pen_pair(pen, "at", INK_KEY, location);
    pen_newline(pen);
    if (needs_own_row)
        draw_text(pen, INK_KEY, location);
    draw_text(pen, INK_TEXT, point_label(point, "hlo_detail"));
}

static void draw_queued(Pen *pen, const Point *point) {
    draw_pair(pen, "queued run", INK_TEXT, label_of(point, "run_id"));
    draw_pair(pen, "launch", INK_TEXT, label_of(point, "launch_id"));
    draw_pair(pen, "program", INK_TEXT, label_of(point, "fingerprint"));
    pen_newline(pen);
}

// Draws the rows of a series that belong to a core, starting at `next`, and returns where the next core's start. That
// works because the rows come in the order of their cores. The series may be NULL.
static int draw_rows(Pen *pen, const Series *series, const Point *core, int next,
                     void (*draw_row)(Pen *pen, const Point *point)) {
    for (; series && next < series->family->point_count; next++) {
        const Point *point = &series->family->points[next];
        if (!has_label(point, "core", label_of(core, "core")))
            break;
        pen_to(pen, indent(pen));
        draw_row(pen, point);
    }
    return next;
}

// The cores that stand out are named first, since they may be a long way down.
static void draw_warnings(Pen *pen, const Family *cores) {
    for (int i = 0; i < cores->point_count; i++) {
        if (!stands_out(cores, i))
            continue;
        frame_sign(pen, TONE_WARNING);
        pen_format(pen, INK_WARNING, "core %s runs another program than the rest", label_of(&cores->points[i], "core"));
        pen_newline(pen);
    }
}

static void draw_core(Pen *pen, const Point *core, bool is_odd) {
    ShortText name = text_short("%score %s", is_odd ? "! " : "", label_of(core, "core"));
    pen_left(pen, is_odd ? INK_WARNING : INK_TITLE, MIN(CORE_WIDTH, pen_room(pen)), name.text);
    draw_pair(pen, "chip", INK_TEXT, label_of(core, "chip"));
    draw_pair(pen, label_of(core, "type"), INK_TEXT, label_of(core, "index"));
    draw_pair(pen, "launch", INK_TEXT, label_of(core, "launch_id"));
    draw_pair(pen, "xdb", INK_TEXT, has_label(core, "debugger", "true") ? "on" : "off");
    draw_pair(pen, "", is_odd ? INK_WARNING : INK_TEXT, label_of(core, "fingerprint"));
    pen_newline(pen);
    draw_text(pen, INK_CRITICAL, point_label(core, "error"));
}

static void draw(const ViewContext *context, Pen *pen) {
    const SeriesList *list = &context->host->series;
    const Series *series = series_find(list, FAMILY_CORES);
    table_heading(context, pen, "cores and sequencers", series);
    if (!series || !series->family->point_count) {
        table_runtime_empty(context, pen, "The runtime has reported no core state.",
                            "It shows which program each core runs, and where it is in it, to find the core that "
                            "hangs. An older libtpu does not say.");
        return;
    }
    const Family *cores = series->family;
    draw_warnings(pen, cores);
    int next_sequencer = 0, next_queued = 0;
    for (int i = 0; i < cores->point_count; i++) {
        const Point *core = &cores->points[i];
        draw_core(pen, core, stands_out(cores, i));
        next_sequencer = draw_rows(pen, series_find(list, FAMILY_SEQUENCERS), core, next_sequencer, draw_sequencer);
        next_queued = draw_rows(pen, series_find(list, FAMILY_QUEUED), core, next_queued, draw_queued);
    }
}

const View CORES_VIEW = {
    .name = "cores", .key = '5', .seldom_wanted = 3, .wants = WANT_CORES, .subject = OF_HOST_ALONE, .draw = draw};
