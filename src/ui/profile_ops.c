// A trace's ops: the list that sorts and filters, and the page of one.
#include "profile.h"

#include <stdlib.h>
#include <string.h>

#define NAME_LEAST_WIDTH 14
#define NAME_MOST_WIDTH 44
#define SOURCE_LEAST_WIDTH 20
#define SOURCE_MOST_WIDTH 40
#define GAUGE_WIDTH 10

static double share_of(const ProfileOp *op) {
    return op->share.time_pct;
}

static double runs_of(const ProfileOp *op) {
    return op->share.count;
}

static double each_of(const ProfileOp *op) {
    return op->share.count > 0 ? op->share.seconds / op->share.count : NAN;
}

static double tflops_of(const ProfileOp *op) {
    return op->share.tflops;
}

static double hbm_of(const ProfileOp *op) {
    return op->share.hbm_pct;
}

static double padding_of(const ProfileOp *op) {
    return op->share.padding_pct;
}

static ShortText format_time(double seconds) {
    return isfinite(seconds) ? profile_time(seconds) : text_short("--");
}

static ShortText format_tflops(double tflops) {
    return tflops > 0 && tflops < 0.01 ? text_short("<0.01") : profile_amount(tflops);
}

// Each is also a sort, and the last sort is by name.
static const struct {
    const char *title;
    double (*figure)(const ProfileOp *op);
    ShortText (*format)(double figure);
    int width, rank; // the lowest rank is the last to be dropped
} COLUMNS[OP_SORTS - 1] = {
    {"time", share_of, profile_percent, 7, 0}, {"runs", runs_of, profile_amount, 8, 2},
    {"each", each_of, format_time, 9, 4},      {"TFLOP/s", tflops_of, format_tflops, 9, 1},
    {"HBM", hbm_of, units_percent, 6, 3},      {"padding", padding_of, units_percent, 9, 5},
};
#define BY_NAME COUNT_OF(COLUMNS)

// The largest first, and what is not known last.
static int compare(const void *left, const void *right, void *sort) {
    const ProfileOp *a = *(const ProfileOp *const *)left, *b = *(const ProfileOp *const *)right;
    int by = *(int *)sort, order = by == BY_NAME ? strcasecmp(a->share.name, b->share.name) : 0;
    if (by != BY_NAME) {
        double x = fmax(COLUMNS[by].figure(a), -1), y = fmax(COLUMNS[by].figure(b), -1);
        order = (x < y) - (x > y);
    }
    return order ? order : (a > b) - (a < b);
}

OpList ops_list(const Screen *screen, const Profile *profile) {
    OpList list = {0};
    const char *filter = screen->profile.filter;
    int sort = screen->profile.sort;
    for (const ProfileOp *op = profile->ops; op < profile->ops + profile->op_count; op++)
        if (strcasestr(op->share.name, filter) || strcasestr(op->category, filter) || strcasestr(op->source, filter))
            *APPEND(list.items, list.count) = op;
    // The profile has them in order of time.
    if (sort && list.count)
        qsort_r(list.items, (size_t)list.count, sizeof(const ProfileOp *), compare, &sort);
    return list;
}

typedef struct {
    bool shown[COUNT_OF(COLUMNS)];
    int name_width, gauge_width, source_width;
    bool has_sources;
} OpTableLayout;

// The column of the sort shows wherever any does, and one that no op has a figure for only then.
static OpTableLayout lay_out(const Profile *profile, int width, int sort) {
    OpTableLayout layout = {.source_width = width >= 60 ? SOURCE_LEAST_WIDTH : 0,
                            .has_sources = profile->source_count > 0};
    int name = NAME_LEAST_WIDTH, source = 0;
    bool known[COUNT_OF(COLUMNS)] = {0};
    for (const ProfileOp *op = profile->ops; op < profile->ops + profile->op_count; op++) {
        name = CLAMP((int)strlen(op->share.name), name, NAME_MOST_WIDTH);
        source = CLAMP((int)strlen(op->source) + 2, source, SOURCE_MOST_WIDTH);
        for (int i = 0; i < COUNT_OF(COLUMNS); i++)
            known[i] |= !isnan(COLUMNS[i].figure(op));
    }
    layout.name_width = MIN(name, width / 3);
    int room = width - layout.name_width - layout.source_width;
    for (int rank = -1; rank < COUNT_OF(COLUMNS); rank++)
        for (int i = 0; i < COUNT_OF(COLUMNS); i++)
            if ((i == sort ? rank < 0 : known[i] && COLUMNS[i].rank == rank) && COLUMNS[i].width <= room) {
                layout.shown[i] = true;
                room -= COLUMNS[i].width;
            }
    int more = MIN(name - layout.name_width, room);
    layout.name_width += more;
    layout.gauge_width = room - more - MAX(source - SOURCE_LEAST_WIDTH, 0) > GAUGE_WIDTH ? GAUGE_WIDTH : 0;
    return layout;
}

// A long file's name gives way to its line.
static void draw_source(Pen *pen, const char *source) {
    const char *line = strrchr(source, ':');
    int room = line ? pen_room(pen) - pen_width(pen, line) : 0;
    if (pen_width(pen, source) > pen_room(pen) && room > 1) {
        pen_left(pen, INK_TEXT, room, text_short("%.*s", (int)(line - source), source).text);
        source = line;
    }
    pen_text(pen, INK_TEXT, source);
}

// With `op` NULL, the titles.
static void draw_row(Pen *pen, const OpTableLayout *layout, const ProfileOp *op, int sort) {
    pen_left(pen,
             op                ? (op->share.waits && op->share.time_pct >= 1 ? INK_WARNING : INK_TEXT)
             : sort == BY_NAME ? INK_KEY
                               : INK_LABEL,
             layout->name_width, op ? op->share.name : "op");
    for (int i = 0; i < COUNT_OF(COLUMNS); i++) {
        if (!layout->shown[i])
            continue;
        double figure = op ? COLUMNS[i].figure(op) : NAN;
        Ink ink = !isnan(figure) ? INK_TEXT : !op && i == sort ? INK_KEY : INK_LABEL;
        pen_right(pen, ink, COLUMNS[i].width, op ? COLUMNS[i].format(figure).text : COLUMNS[i].title);
        if (!i && layout->gauge_width) {
            pen->x++;
            chart_gauge(pen, GRADIENT_BUSY, isnan(figure) ? (Value){0} : value_of(figure), GAUGE_WIDTH);
        }
    }
    pen->x += 2;
    if (layout->source_width && op && *op->source)
        draw_source(pen, op->source);
    else if (layout->source_width)
        pen_text(pen, INK_LABEL, op ? op->category : layout->has_sources ? "source" : "category");
}

static void draw_title(Pen *pen, const ProfileChoice *choice, const OpList *list) {
    Pen rule = frame_rule(pen);
    double share_pct = 0;
    for (int i = 0; i < list->count; i++)
        share_pct += list->items[i]->share.time_pct;
    frame_title(&rule, INK_HEADING, "ops, by %s", choice->sort == BY_NAME ? "name" : COLUMNS[choice->sort].title);
    if (list->count)
        frame_title_right(&rule, INK_LABEL, text_short("%d of %d", choice->op + 1, list->count).text);
    if (*choice->filter)
        frame_title(&rule, INK_KEY, "/%s: %s of busy time", choice->filter, profile_percent(share_pct).text);
}

void ops_draw_list(const ViewContext *context, Pen *pen, const OpList *list) {
    const ProfileChoice *choice = &context->screen->profile;
    OpTableLayout layout = lay_out(context->scene->profile, pen->area.width, choice->sort);
    draw_title(pen, choice, list);
    if (pen_rows(pen) > 1 && list->count) {
        draw_row(pen, &layout, NULL, choice->sort);
        pen_newline(pen);
    }
    int rows = MAX(pen_rows(pen), 1), first = choice->op / rows * rows;
    for (int i = first; i < MIN(first + rows, list->count); i++) {
        Pen start = *pen;
        draw_row(pen, &layout, list->items[i], choice->sort);
        if (i == choice->op)
            pen_select_row(pen);
        pen_target(&start, pen->area.width, TARGET_OP, i);
        pen_newline(pen);
    }
    if (!list->count)
        pen_phrases(pen, INK_LABEL, "No op, category or source matches. Esc clears the filter");
}

static void draw_figure(Pen *pen, const char *label, double figure, const char *text) {
    findings_draw_part(pen, label, isnan(figure) ? "-- The trace does not give it for this op." : text);
}

static void draw_rates(Pen *pen, const ProfileShare *share) {
    ShortText flops = text_short("%s TFLOP/s", profile_amount(share->tflops).text);
    if (!isnan(share->peak_pct))
        TEXT_APPEND(flops.text, ", %s of the peak", profile_percent(share->peak_pct).text);
    draw_figure(pen, "FLOPs", share->tflops, flops.text);
    draw_figure(pen, "HBM", share->hbm_pct,
                text_short("%s of its bandwidth", profile_percent(share->hbm_pct).text).text);
    findings_draw_part(pen, "bound by", BOUND_NAMES[share->bound]);
    draw_figure(pen, "padding", share->padding_pct,
                text_short("%s of the bytes that it puts out", profile_percent(share->padding_pct).text).text);
}

void ops_draw_one(Pen *pen, const Profile *profile, const ProfileOp *op) {
    char text[400];
    frame_heading(pen, "%s", op->share.name);
    TEXT_FORMAT(text, "%s of busy time: %s in %s runs of %s%s", profile_percent(op->share.time_pct).text,
                format_time(op->share.seconds).text, profile_amount(op->share.count).text,
                format_time(each_of(op)).text, op->share.waits ? ". It only waits for a transfer to end" : "");
    findings_draw_part(pen, "time", text);
    draw_rates(pen, &op->share);
    if (op->copies > 1)
        frame_heading(pen, "%s, the longest of %d numbered copies", op->longest_copy, op->copies);
    findings_draw_part(pen, "category", op->category);
    findings_draw_part(pen, "source",
                       *op->source                           ? op->source
                       : profile->withheld[WITHHELD_SOURCES] ? profile->withheld[WITHHELD_SOURCES]
                                                             : "The trace has no line for this op.");
    for (int i = 0; i < op->frame_count; i++)
        findings_draw_part(pen, i ? "" : "stack", op->frames[i]);
    findings_draw_part(pen, "scope", op->scope);
    findings_draw_part(pen, "HLO", op->expression);
}
