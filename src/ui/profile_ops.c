// A trace's ops: the list that sorts and filters, and the page of one.
#include "profile.h"

#include <stdlib.h>
#include <string.h>

#define NAME_LEAST_WIDTH 14
#define NAME_MOST_WIDTH 44
#define SOURCE_LEAST_WIDTH 20
#define SOURCE_MOST_WIDTH 40
#define GAUGE_WIDTH 10
// The table has a column of sources from this width on.
#define SOURCES_FROM 60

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

// The list can be sorted by each of these columns, and after them by name.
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
#define BY_TIME 0
#define BY_NAME COUNT_OF(COLUMNS)

// The largest comes first, and what is not known comes last.
static int compare_figures(double a, double b) {
    a = fmax(a, -1);
    b = fmax(b, -1);
    if (a == b)
        return 0;
    return a > b ? -1 : 1;
}

// Ops that tie keep the profile's order.
static int compare_ops(const void *left, const void *right, void *chosen_sort) {
    const ProfileOp *a = *(const ProfileOp *const *)left, *b = *(const ProfileOp *const *)right;
    int sort = *(int *)chosen_sort;
    int order = sort == BY_NAME ? strcasecmp(a->share.name, b->share.name)
                                : compare_figures(COLUMNS[sort].figure(a), COLUMNS[sort].figure(b));
    return order ? order : (int)(a - b);
}

static bool passes_filter(const ProfileOp *op, const char *filter) {
    return strcasestr(op->share.name, filter) || strcasestr(op->category, filter) || strcasestr(op->source, filter);
}

OpList ops_list(const Screen *screen, const Profile *profile) {
    OpList list = {0};
    for (int i = 0; i < profile->op_count; i++)
        if (passes_filter(&profile->ops[i], screen->profile.filter))
            *APPEND(list.items, list.count) = &profile->ops[i];
    // The profile already has them in order of time.
    int sort = screen->profile.sort;
    if (sort != BY_TIME && list.count)
        qsort_r(list.items, (size_t)list.count, sizeof(const ProfileOp *), compare_ops, &sort);
    return list;
}

typedef struct {
    bool shown[COUNT_OF(COLUMNS)];
    int name_width, gauge_width, source_width;
    bool has_sources;
} OpTableLayout;

static bool any_op_has(const Profile *profile, int column) {
    for (int i = 0; i < profile->op_count; i++)
        if (!isnan(COLUMNS[column].figure(&profile->ops[i])))
            return true;
    return false;
}

// Shows a column if it fits in `room`, and returns the room that is left.
static int offer_room(OpTableLayout *layout, int column, int room) {
    if (COLUMNS[column].width > room)
        return room;
    layout->shown[column] = true;
    return room - COLUMNS[column].width;
}

// The column of the sort gets its room first, and then by rank those that any op has a figure for. What is left goes to
// long names, then to long sources, and last to a gauge.
static OpTableLayout lay_out(const Profile *profile, int width, int sort) {
    int longest_name = NAME_LEAST_WIDTH, longest_source = 0;
    for (int i = 0; i < profile->op_count; i++) {
        longest_name = CLAMP((int)strlen(profile->ops[i].share.name), longest_name, NAME_MOST_WIDTH);
        longest_source = CLAMP((int)strlen(profile->ops[i].source) + 2, longest_source, SOURCE_MOST_WIDTH);
    }
    OpTableLayout layout = {.name_width = MIN(longest_name, width / 3),
                            .source_width = width >= SOURCES_FROM ? SOURCE_LEAST_WIDTH : 0,
                            .has_sources = profile->source_count > 0};
    int room = width - layout.name_width - layout.source_width;
    if (sort != BY_NAME)
        room = offer_room(&layout, sort, room);
    for (int rank = 0; rank < COUNT_OF(COLUMNS); rank++)
        for (int i = 0; i < COUNT_OF(COLUMNS); i++)
            if (COLUMNS[i].rank == rank && i != sort && any_op_has(profile, i))
                room = offer_room(&layout, i, room);

    int more_for_name = MIN(longest_name - layout.name_width, room);
    int more_for_source = MAX(longest_source - SOURCE_LEAST_WIDTH, 0);
    layout.name_width += more_for_name;
    if (room - more_for_name - more_for_source > GAUGE_WIDTH)
        layout.gauge_width = GAUGE_WIDTH;
    return layout;
}

// Where "file:line" does not fit, the file's name is cut so that the line's number still shows.
static void draw_source(Pen *pen, const char *source) {
    const char *line = strrchr(source, ':');
    int room = line ? pen_room(pen) - pen_width(pen, line) : 0;
    if (!pen_fits(pen, source) && room > 1) {
        pen_left(pen, INK_TEXT, room, text_short("%.*s", (int)(line - source), source).text);
        source = line;
    }
    pen_text(pen, INK_TEXT, source);
}

// The title of the column that the list is sorted by stands out.
static void draw_column_titles(Pen *pen, const OpTableLayout *layout, int sort) {
    pen_left(pen, sort == BY_NAME ? INK_KEY : INK_LABEL, layout->name_width, "op");
    for (int i = 0; i < COUNT_OF(COLUMNS); i++) {
        if (!layout->shown[i])
            continue;
        pen_right(pen, i == sort ? INK_KEY : INK_LABEL, COLUMNS[i].width, COLUMNS[i].title);
        if (i == BY_TIME && layout->gauge_width)
            pen->x += 1 + layout->gauge_width;
    }
    pen->x += 2;
    if (layout->source_width)
        pen_text(pen, INK_LABEL, layout->has_sources ? "source" : "category");
    pen_newline(pen);
}

static void draw_row(Pen *pen, const OpTableLayout *layout, const ProfileOp *op) {
    bool is_costly_wait = op->share.waits && op->share.time_pct >= 1;
    pen_left(pen, is_costly_wait ? INK_WARNING : INK_TEXT, layout->name_width, op->share.name);
    for (int i = 0; i < COUNT_OF(COLUMNS); i++) {
        if (!layout->shown[i])
            continue;
        double figure = COLUMNS[i].figure(op);
        pen_right(pen, isnan(figure) ? INK_LABEL : INK_TEXT, COLUMNS[i].width, COLUMNS[i].format(figure).text);
        if (i == BY_TIME && layout->gauge_width) {
            pen->x++;
            chart_gauge(pen, GRADIENT_BUSY, value_of(figure), layout->gauge_width);
        }
    }
    pen->x += 2;
    if (layout->source_width && *op->source)
        draw_source(pen, op->source);
    else if (layout->source_width)
        pen_text(pen, INK_LABEL, op->category);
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
    if (pen_rows(pen) > 1 && list->count)
        draw_column_titles(pen, &layout, choice->sort);
    int rows = MAX(pen_rows(pen), 1);
    int first = choice->op / rows * rows;
    for (int i = first; i < MIN(first + rows, list->count); i++) {
        Pen start = *pen;
        draw_row(pen, &layout, list->items[i]);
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

// An op's source line, or why it has none.
static const char *source_of(const Profile *profile, const ProfileOp *op) {
    if (*op->source)
        return op->source;
    const char *why_withheld = profile->withheld[WITHHELD_SOURCES];
    return why_withheld ? why_withheld : "The trace has no line for this op.";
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
    findings_draw_part(pen, "source", source_of(profile, op));
    for (int i = 0; i < op->frame_count; i++)
        findings_draw_part(pen, i ? "" : "stack", op->frames[i]);
    findings_draw_part(pen, "scope", op->scope);
    findings_draw_part(pen, "HLO", op->expression);
}
