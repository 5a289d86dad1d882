// Draws the live table of a project's TPUs.
#include "ui/list_screen.h"

#include "frame.h"
#include "list_rows.h"
#include "model/inventory_words.h"
#include "model/progress.h"
#include "times.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_WIDTH 24
#define LEAST_HEIGHT 7
#define COLUMN_GAP 2
#define SIGN_WIDTH 2
// The rule and the titles above each of the two tables.
#define HEADING_ROWS 2
// The selected row's details have a rule and so many rows, on a screen of at least this height.
#define DETAIL_ROWS 2
#define DETAIL_LEAST_HEIGHT 14

typedef struct {
    const ListScreen *screen;
    const ListScene *scene;
    const Inventory *inventory;
    ListRows rows;
} ListContext;

// One of the two tables. A column of width 0 is not shown.
typedef struct {
    const InventoryColumn *columns;
    int first, end; // its places among the rows
    int widths[INVENTORY_COLUMN_LIMIT];
} ListTable;

static int width_of_column(const ListContext *context, const Pen *pen, const ListTable *table,
                           const InventoryColumn *column) {
    int width = 0;
    for (int place = table->first; place < table->end; place++) {
        int cell_width = pen_width(pen, column->cell(context->inventory, context->rows.items[place]).text);
        width = MAX(width, cell_width);
    }
    return width ? MAX(width, (int)strlen(column->title)) : 0;
}

// Gives the columns their room in order of rank. A long name takes at most half of the screen.
static ListTable lay_out(const ListContext *context, const Pen *pen, const InventoryColumn *columns, int first,
                         int end) {
    ListTable table = {.columns = columns, .first = first, .end = end};
    int room = pen->area.width - SIGN_WIDTH + COLUMN_GAP;
    for (int rank = 0; rank < INVENTORY_COLUMN_LIMIT; rank++) {
        for (int i = 0; columns[i].title; i++) {
            bool has_content = context->scene->asks_tpus || !columns[i].needs_activity;
            if (columns[i].rank != rank || !has_content)
                continue;
            int width = width_of_column(context, pen, &table, &columns[i]);
            if (rank == 0)
                width = MIN(width, pen->area.width / 2);
            if (width && width + COLUMN_GAP <= room) {
                table.widths[i] = width;
                room -= width + COLUMN_GAP;
            }
        }
    }
    return table;
}

static void draw_cell(Pen *pen, const ListTable *table, int column, Ink ink, const char *text) {
    if (!table->widths[column])
        return;
    if (table->columns[column].is_number)
        pen_right(pen, ink, table->widths[column], text);
    else
        pen_left(pen, ink, table->widths[column], text);
    pen->x += COLUMN_GAP;
}

static Tone tone_of_row(const ListContext *context, int place) {
    int row = context->rows.items[place];
    if (place >= context->rows.tpu_count)
        return inventory_request_is_leftover(&context->inventory->requests[row]) ? TONE_WARNING : TONE_NEUTRAL;
    switch (inventory_attention(&context->inventory->tpus[row])) {
    case ATTENTION_NONE: return TONE_NEUTRAL;
    case ATTENTION_MAINTENANCE: return TONE_INFO;
    case ATTENTION_UNHEALTHY: return TONE_CRITICAL;
    default: return TONE_WARNING;
    }
}

static void draw_row(const ListContext *context, Pen *pen, const ListTable *table, int place) {
    Pen start = *pen;
    if (tone_of_row(context, place) != TONE_NEUTRAL)
        frame_sign(pen, tone_of_row(context, place));
    pen_to(pen, SIGN_WIDTH);
    for (int i = 0; table->columns[i].title; i++) {
        InventoryCell cell = table->columns[i].cell(context->inventory, context->rows.items[place]);
        bool is_plain = cell.tone == TONE_NEUTRAL && !text_equal(cell.text, "--");
        draw_cell(pen, table, i, is_plain ? INK_TEXT : frame_tone_ink(cell.tone), cell.text);
    }
    if (place == context->rows.selected)
        pen_select_row(pen);
    // A list can be longer than a target's numbers, so they count from the selection.
    pen_target(&start, start.area.width, TARGET_HOST, place - context->rows.selected + TARGET_NUMBERS / 2);
}

// Says how many rows pass the filter, which of them are shown, and how they are sorted.
static void draw_rule(const ListContext *context, Pen rule, const ListTable *table, int from, int page_end) {
    const Inventory *inventory = context->inventory;
    bool is_of_tpus = table->columns == TPU_COLUMNS;
    int all = is_of_tpus ? inventory->tpu_count : inventory->request_count;
    int passed = table->end - table->first;
    ShortText share = passed < all ? text_short("%d of %d", passed, all) : text_short("%d", all);
    frame_title(&rule, INK_HEADING, "%s %s%s", share.text, is_of_tpus ? "TPU" : "queued resource", text_plural(all));
    if (*context->screen->filter)
        frame_title(&rule, INK_KEY, "filter: %s", context->screen->filter);
    int requests = context->rows.count - context->rows.tpu_count;
    if (requests && page_end <= context->rows.tpu_count)
        frame_title_right(&rule, INK_KEY, text_short("%d queued below", requests).text);
    int end = MIN(page_end, table->end);
    if (end - from < passed)
        frame_title_right(&rule, INK_KEY, text_short("rows %d-%d", from - table->first + 1, end - table->first).text);
    int sort = context->screen->sort;
    if (is_of_tpus)
        frame_title_right(&rule, INK_LABEL,
                          text_short("by %s", sort ? TPU_COLUMNS[sort - 1].title : "need of attention").text);
}

// The heading stays in sight while the rows scroll under it.
static void draw_table(const ListContext *context, Pen *pen, const ListTable *table, int from, int page_end) {
    int sorted_column = table->columns == TPU_COLUMNS ? context->screen->sort - 1 : -1;
    draw_rule(context, frame_rule(pen), table, from, page_end);
    pen_to(pen, SIGN_WIDTH);
    for (int i = 0; table->columns[i].title; i++)
        draw_cell(pen, table, i, i == sorted_column ? INK_KEY : INK_LABEL, table->columns[i].title);
    pen_newline(pen);
    for (int place = from; place < MIN(page_end, table->end); place++) {
        draw_row(context, pen, table, place);
        pen_newline(pen);
    }
}

// The place after the last row that fits, where the first is `scroll`.
static int end_of_page(const ListRows *rows, int scroll, int height) {
    int end = scroll;
    if (scroll < rows->tpu_count) {
        end = MIN(rows->tpu_count, scroll + MAX(height - HEADING_ROWS, 1));
        height -= HEADING_ROWS + end - scroll;
        if (height <= HEADING_ROWS)
            return end;
    }
    return MIN(rows->count, end + MAX(height - HEADING_ROWS, 1));
}

static void draw_tables(ListScreen *screen, const ListContext *context, Pen *pen) {
    const ListRows *rows = &context->rows;
    int height = pen_rows(pen);
    int scroll = CLAMP(screen->scroll, MAX(rows->selected - height, 0), rows->selected);
    while (end_of_page(rows, scroll, height) <= rows->selected)
        scroll++;
    while (scroll > 0 && end_of_page(rows, scroll - 1, height) == rows->count)
        scroll--;
    int end = end_of_page(rows, scroll, height);
    screen->scroll = scroll;
    screen->page_rows = end - scroll;
    if (scroll < rows->tpu_count) {
        ListTable tpus = lay_out(context, pen, TPU_COLUMNS, 0, rows->tpu_count);
        draw_table(context, pen, &tpus, scroll, end);
    }
    if (end > rows->tpu_count) {
        int from = MAX(scroll, rows->tpu_count);
        ListTable requests = lay_out(context, pen, REQUEST_COLUMNS, rows->tpu_count, rows->count);
        draw_table(context, pen, &requests, from, end);
    }
}

static ShortText clock_time(int64_t wall_ms, bool with_date) {
    return times_without_seconds(units_local_time(wall_ms, with_date));
}

// These are the facts that a narrow table drops, or has only in short.
static void draw_tpu_facts(Pen *pen, const ListedTpu *tpu) {
    const TpuActivity *activity = &tpu->activity;
    pen_flow(pen, "zone", INK_TEXT, tpu->zone);
    if (*tpu->accelerator)
        pen_flow(pen, "type", INK_TEXT, tpu->accelerator);
    if (tpu->created_ms)
        pen_flow(pen, "made", INK_TEXT, clock_time(tpu->created_ms, true).text);
    if (tpu->workers)
        pen_flow(pen, "workers", INK_TEXT, text_short("%d", tpu->workers).text);
    pen_flow(pen, "billed as", INK_TEXT, TIER_NAMES[tpu->tier]);
    if (*tpu->health)
        pen_flow(pen, "health", text_equal(tpu->health, "HEALTHY") ? INK_TEXT : INK_CRITICAL, tpu->health);
    if (tpu->maintenance.start_ms)
        pen_flow(pen, "maintenance from", INK_KEY, clock_time(tpu->maintenance.start_ms, true).text);
    if (*activity->job)
        pen_flow(pen, "job", INK_TEXT, activity->job);
    if (value_good(activity->step))
        pen_flow(pen, activity->step_is_guessed ? "step (guessed)" : "step", INK_TEXT,
                 progress_spell(JOB_STEP, activity->step).text);
    if (value_good(activity->eta_s))
        pen_flow(pen, "left", INK_TEXT, progress_spell(JOB_ETA, activity->eta_s).text);
    if (*tpu->request)
        pen_flow(pen, "queued as", INK_TEXT, tpu->request);
}

// `removal` is the command that removes a leftover, or NULL.
static Pen draw_details_heading(Pen *pen, const char *name, const char *removal) {
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "%s%s", name, removal ? " holds quota, and this would remove it" : "");
    if (removal)
        pen_paragraph(pen, INK_KEY, removal);
    return rule;
}

static void draw_request_details(Pen *pen, const char *project, const ListedRequest *request) {
    Error removal;
    bool can_be_removed = inventory_request_removal(project, request, &removal);
    draw_details_heading(pen, request->name, can_be_removed ? removal.text : NULL);
    if (*request->failure)
        pen_paragraph(pen, INK_TEXT, request->failure);
}

static void draw_tpu_details(Pen *pen, const char *project, const ListedTpu *tpu) {
    Error removal;
    bool can_be_removed = inventory_tpu_removal(project, tpu, &removal);
    Pen rule = draw_details_heading(pen, tpu->name, can_be_removed ? removal.text : NULL);
    if (tpu->activity.usage)
        frame_title_right(&rule, INK_LABEL,
                          text_short("asked at %s", clock_time(tpu->activity.asked_wall_ms, false).text).text);
    if (can_be_removed)
        return;
    if (*tpu->activity.note)
        pen_paragraph(pen, INK_WARNING, tpu->activity.note);
    else
        draw_tpu_facts(pen, tpu);
}

static void draw_details(const ListContext *context, Pen *pen) {
    const Inventory *inventory = context->inventory;
    int row = context->rows.items[context->rows.selected];
    if (context->rows.selected < context->rows.tpu_count)
        draw_tpu_details(pen, inventory->project, &inventory->tpus[row]);
    else
        draw_request_details(pen, inventory->project, &inventory->requests[row]);
}

// Half of a command could mean something else, so the details get all the rows that they need, or are left out.
static int rows_of_details(const ListContext *context, const Pen *pen) {
    Pen unseen = pen_part(pen, 0, pen->area.width, 0);
    draw_details(context, &unseen);
    int rows = MAX(unseen.y - pen->y + (unseen.x > unseen.area.x), 1 + DETAIL_ROWS);
    bool fits = pen->grid->height >= DETAIL_LEAST_HEIGHT && rows + HEADING_ROWS < pen_rows(pen);
    return fits ? rows : 0;
}

static void draw_verdict(const ListScene *scene, Pen *pen) {
    const Inventory *inventory = scene->inventory;
    Verdict verdict = {.text = "Asking Google Cloud"};
    if (inventory)
        verdict = inventory_verdict(inventory);
    if (inventory && scene->failure) {
        verdict.tone = TONE_WARNING;
        TEXT_FORMAT(verdict.text, "This list is old: it was read at %s",
                    clock_time(inventory->read_wall_ms, true).text);
    }
    frame_sign(pen, verdict.tone);
    pen_phrases(pen, verdict.tone == TONE_NEUTRAL ? INK_TEXT : frame_tone_ink(verdict.tone), verdict.text);
    pen_newline(pen);
}

// What is wrong takes at most half of the room, and leaves a row of the table.
static void draw_troubles(const ListScene *scene, Pen *pen) {
    Pen part = pen_part(pen, 0, pen->area.width, MIN(pen_rows(pen) / 2, pen_rows(pen) - HEADING_ROWS - 1));
    const Inventory *inventory = scene->inventory;
    if (scene->notice)
        pen_paragraph(&part, INK_WARNING, scene->notice);
    if (scene->failure)
        pen_paragraph(&part, INK_TEXT, scene->failure);
    for (int i = 0; i < inventory->faults.count; i++)
        pen_paragraph(&part, INK_TEXT, inventory->faults.lines[i].text);
    for (int i = 0; i < inventory->notes.count; i++)
        pen_paragraph(&part, INK_LABEL, inventory->notes.lines[i].text);
    pen->y = MIN(part.y, part.area.y + part.area.height);
}

static void draw_body(ListScreen *screen, const ListContext *context, Pen *pen) {
    draw_troubles(context->scene, pen);
    if (!context->rows.count) {
        if (*screen->filter)
            pen_format(pen, INK_LABEL, "Nothing matches the filter %s", screen->filter);
        return;
    }
    int detail_rows = rows_of_details(context, pen);
    Pen tables = pen_part(pen, 0, pen->area.width, pen_rows(pen) - detail_rows);
    draw_tables(screen, context, &tables);
    if (!detail_rows)
        return;
    pen->y += pen_rows(pen) - detail_rows;
    draw_details(context, pen);
}

static void draw_help(Pen *pen) {
    enum { TERM_WIDTH = 12 };
    static const struct {
        const char *term, *meaning;
    } ENTRIES[] = {
        {"j k, arrows", "Select a row. PgUp, PgDn, Home and End go further."},
        {"Enter", "Log in to that TPU and open its dashboard. Esc comes back."},
        {"b", "Log in to the running TPUs to ask what they do, or stop asking."},
        {"s", "Sort by the next column."},
        {"/", "Filter by any text in a row. Esc clears the filter."},
        {"r", "Read the list again. It is read once a minute anyway."},
        {"a", "Switch to ASCII, and back."},
        {"q", "Quit."},
        {"leftover", "It holds quota and will never run. tputop deletes nothing."},
        {"<21.60", "At most the list price: it is Spot, reserved or changing state."},
        {"busy", "A core was working."},
        {"idle", "It has a job, and none of its cores worked while it was watched."},
        {"no job", "Every core was seen to be free."},
        {"unknown", "Anything else. Select the row for the reason."},
    };
    frame_heading(pen, "help");
    for (int i = 0; i < COUNT_OF(ENTRIES); i++) {
        pen_left(pen, INK_KEY, TERM_WIDTH, ENTRIES[i].term);
        pen_paragraph(pen, INK_TEXT, ENTRIES[i].meaning);
    }
}

static void draw_header(const ListScene *scene, Pen *rule) {
    const Inventory *inventory = scene->inventory;
    if (!inventory)
        return;
    if (inventory->simulated)
        frame_title(rule, INK_KEY, "SIMULATED");
    if (inventory->zone)
        frame_title(rule, INK_TITLE, "%s, %s", inventory->project, inventory->zone);
    else
        frame_title(rule, INK_TITLE, "%s", inventory->project);
    // Without its other words a total could pass for the whole, so only "at list prices" may be dropped.
    Error total = inventory_total_words(inventory);
    if (pen_width(rule, total.text) + 2 > pen_room(rule) && text_ends(total.text, AT_LIST_PRICES))
        total.text[strlen(total.text) - strlen(AT_LIST_PRICES)] = '\0';
    if (pen_width(rule, total.text) + 2 <= pen_room(rule))
        frame_title(rule, INK_TEXT, "%s", total.text);
    ShortText read = text_short("read at %s", clock_time(inventory->read_wall_ms, false).text);
    frame_title_right(rule, INK_LABEL, read.text);
    if (scene->is_reading)
        frame_title_right(rule, INK_LABEL, "reading");
}

static void draw_footer(const ListContext *context, Pen *rule) {
    if (context->screen->filtering) {
        footer_draw_filter(rule, context->screen->filter);
        return;
    }
    if (context->screen->shows_help) {
        static const char *const HELP_HINTS[] = {"q quit", "Esc back"};
        footer_draw_hints(rule, HELP_HINTS, COUNT_OF(HELP_HINTS));
        return;
    }
    const char *const hints[] = {
        "q quit", "? help",   "Enter open", context->scene->asks_tpus ? "b stop asking" : "b ask who is busy",
        "s sort", "/ filter", "r refresh"};
    footer_draw_hints(rule, hints, COUNT_OF(hints));
}

void list_screen_draw(ListScreen *screen, const ListScene *scene, Grid *grid) {
    if (grid->width < LEAST_WIDTH || grid->height < LEAST_HEIGHT) {
        Pen pen = pen_in(grid, (Rect){.width = grid->width, .height = grid->height});
        pen_paragraph(&pen, INK_TEXT, "Enlarge the window to see the list");
        return;
    }
    ListContext context = {
        .screen = screen, .scene = scene, .inventory = scene->inventory, .rows = list_rows(screen, scene)};
    Pen pen = pen_in(grid, (Rect){FRAME_SIDE_WIDTH, 1, grid->width - 2 * FRAME_SIDE_WIDTH, grid->height - 2});
    draw_verdict(scene, &pen);
    if (screen->shows_help)
        draw_help(&pen);
    else if (scene->inventory)
        draw_body(screen, &context, &pen);
    FrameLines lines = frame_outline(grid, 0);
    draw_header(scene, &lines.top);
    draw_footer(&context, &lines.bottom);
    free(context.rows.items);
}
