// The default screen: the cores, the jobs' progress, and below them the graphs and the side column.
#include "frame.h"
#include "jobs.h"
#include "panels.h"

#include <stdlib.h>

#define SIDE_BY_SIDE_WIDTH 72
// The graphs, the histogram and the session, each with its rule.
#define LOWER_ROWS 8
#define LOWER_LEAST_ROWS 6
#define STACKED_SIDE_ROWS 9
#define LANES_LEAST_ROWS 4
#define NOTE_LIMIT 3

typedef struct {
    char text[NOTE_LIMIT][280];
    int count;
} OverviewNotes;

// Each counts its rule. A job of one row has none.
typedef struct {
    int devices, notes, job, neighbours, lower;
} OverviewHeights;

static void add_note(OverviewNotes *notes, const char *label, const char *text) {
    if (notes->count < NOTE_LIMIT)
        text_format(notes->text[notes->count++], sizeof *notes->text, "%s: %s", label, text);
}

static OverviewNotes notes_of(const ViewContext *context) {
    const Host *host = context->host;
    OverviewNotes notes;
    notes.count = 0;
    if (summary_one_of_slice(context->model))
        add_note(&notes, "one worker of a slice", "try --pod");
    if (host->placement_inferred)
        add_note(&notes, "placement", "which cores the job has is a guess");
    for (const Source *source = host->sources; source < host->sources + host->source_count; source++)
        if (*source->error && source->health != HEALTH_REFUSED && !jobs_is_neighbours_source(context, source))
            add_note(&notes, SOURCE_KINDS[source->kind], source->error);
    if (host->accelerator_inferred)
        add_note(&notes, host->accelerator, "generation inferred from HBM size");
    return notes;
}

// The fewest columns that leave `rows` enough, or else the most that the width allows.
static int device_rows(int count, int most_columns, int rows) {
    int columns = CLAMP((count + MAX(rows, 1) - 1) / MAX(rows, 1), 1, most_columns);
    return (count + columns - 1) / columns;
}

static int devices_height(int count, int width, int height, int job, int least_job) {
    int wide = devices_most_columns(width, false), narrow = devices_most_columns(width, true);
    const struct {
        int columns, kept;
    } tries[] = {
        {1, job + LOWER_LEAST_ROWS}, // so that pausing, which takes two rows, leaves eight cores where they are
        {wide, job + LOWER_ROWS},    {wide, job + LOWER_LEAST_ROWS}, {wide, job}, {wide, least_job},
        {narrow, least_job}};
    for (int i = height >= 2 * LOWER_ROWS ? 0 : 3; i < COUNT_OF(tries); i++) {
        int room = height - 1 - tries[i].kept, rows = device_rows(count, tries[i].columns, room);
        if (rows <= room)
            return 1 + rows;
    }
    // Too many to show at once: they are paged.
    return height >= 2 * LOWER_ROWS + job ? height - job - LOWER_ROWS : MAX(height - least_job, MIN(height, 2));
}

static OverviewHeights lay_out(const ViewContext *context, const Pen *pen, int notes, int neighbours) {
    int height = pen->area.height, count = context->host->device_count;
    int rows = context->job_or_last ? progress_rows(&context->job_or_last->record) : 0;
    int job = context->job_or_last ? 1 + rows - (rows == 2 && progress_is_brief(&context->job_or_last->record)) : 0;
    OverviewHeights heights = {0};
    if (count || !context->job_or_last)
        heights.devices = devices_height(MAX(count, 1), pen->area.width, height, job, rows == 2);
    int spare = height - heights.devices;
    heights.job = spare >= job ? job : rows == 2 ? spare : 0;
    spare -= heights.job;
    heights.notes = spare >= LOWER_LEAST_ROWS ? MIN(notes, spare - LOWER_LEAST_ROWS) : MIN(notes, spare);
    spare -= heights.notes;
    heights.neighbours = CLAMP((spare - LOWER_ROWS) / 2, 0, neighbours);
    heights.lower = spare - 2 * heights.neighbours;
    return heights;
}

// The part of the lower area that the graphs get.
static Rect lanes_size(const ViewContext *context, int width, int height) {
    if (height < LANES_LEAST_ROWS)
        return (Rect){0};
    if (!side_has_content(context))
        return (Rect){.width = width, .height = height};
    if (width >= SIDE_BY_SIDE_WIDTH)
        return (Rect){.width = width - side_width(width) - 3, .height = height};
    int rows = height - MAX(STACKED_SIDE_ROWS, height / 2);
    if (!context->host->device_count && rows < LANES_LEAST_ROWS)
        rows = height;
    return rows >= LANES_LEAST_ROWS ? (Rect){.width = width, .height = rows} : (Rect){0};
}

static void draw_lower(const ViewContext *context, Pen *pen, int height, Rect lanes) {
    if (lanes.width && lanes.width < pen->area.width) {
        Halves halves = frame_halve(pen, side_width(pen->area.width));
        lanes_draw(context, &halves.left, height);
        side_draw(context, &halves.right, height);
        frame_join(pen, &halves);
        return;
    }
    if (lanes.height)
        lanes_draw(context, pen, lanes.height);
    side_draw(context, pen, height - lanes.height);
}

static bool is_neighbour_with_progress(const ViewContext *context, const JobRecord *record) {
    return record != &context->job_or_last->record && progress_rows(record) == 2;
}

static void draw_jobs(const ViewContext *context, Pen *pen, const JobList *list, OverviewHeights heights,
                      bool graphed) {
    if (heights.job == 1 && progress_rows(&context->job_or_last->record) == 2)
        progress_draw(context, pen, &context->job_or_last->record, 1, graphed);
    else if (heights.job)
        progress_draw_job(context, pen, &context->job_or_last->record, heights.job - 1, graphed);
    for (int i = 0; i < list->running && heights.neighbours; i++) {
        if (!is_neighbour_with_progress(context, list->items[i]))
            continue;
        Pen start = *pen;
        progress_draw_job(context, pen, list->items[i], 1, true);
        for (; start.y < pen->y; start.y++)
            pen_target(&start, start.area.width, TARGET_JOB, i);
        heights.neighbours--;
    }
}

static void draw(const ViewContext *context, Pen *pen) {
    JobList list = joblist_of(context);
    OverviewNotes notes = notes_of(context);
    int neighbours = 0;
    for (int i = 0; i < list.running; i++)
        neighbours += is_neighbour_with_progress(context, list.items[i]);
    OverviewHeights heights = lay_out(context, pen, notes.count, neighbours);
    Rect lanes = lanes_size(context, pen->area.width, heights.lower);
    if (heights.devices)
        devices_draw(context, pen, heights.devices);
    for (int i = 0; i < heights.notes; i++, pen_newline(pen))
        pen_phrases(pen, INK_LABEL, notes.text[i]);
    draw_jobs(context, pen, &list, heights, lanes.height < LOWER_LEAST_ROWS);
    draw_lower(context, pen, heights.lower, lanes);
    free(list.items);
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    if (request.kind == REQUEST_MOVE) {
        // The first press shows where the selection is, which must not be on a neighbour.
        if (!screen->device_chosen && context->job_among_others)
            selection_choose_job(screen, context, context->job_among_others);
        screen->device += screen->device_chosen ? request.amount : 0;
        screen->device_chosen = true;
    } else if (request.kind == REQUEST_OPEN) {
        screen->host_chosen = true;
        screen_open(screen, context->model, VIEW_DEVICE);
    } else if (request.kind == REQUEST_BACK && screen_has_many_hosts(context->model)) {
        screen_open(screen, context->model, VIEW_POD);
    } else if (request.kind == REQUEST_BACK) {
        screen->device_chosen = false;
        screen->job = 0;
    } else {
        return false;
    }
    return true;
}

const View OVERVIEW_VIEW = {.name = "overview", .key = '1', .draw = draw, .take = take};
