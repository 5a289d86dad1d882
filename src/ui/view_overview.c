// The default screen: the cores, the jobs' progress, and below them the graphs and the side column.
#include "frame.h"
#include "jobs.h"
#include "panels.h"

#include <stdlib.h>

#define SIDE_BY_SIDE_WIDTH 72
// The lower part needs these rows to show the graphs, the histogram and the session, each with its rule.
#define LOWER_ROWS 8
#define LOWER_LEAST_ROWS 6
// A neighbour has a rule and one row of progress.
#define NEIGHBOUR_ROWS 2
#define STACKED_SIDE_ROWS 9
#define LANES_LEAST_ROWS 4
#define NOTE_LIMIT 3

// The dim rows under the cores, about guesses and about sources that fail.
typedef struct {
    char text[NOTE_LIMIT][280];
    int count;
} OverviewNotes;

// The rows that each part gets, with its rule.
typedef struct {
    int devices, notes;
    int job;        // with only one row, the job has no rule
    int neighbours; // how many other jobs are shown, and not their rows
    int lower;
} OverviewHeights;

static void add_note(OverviewNotes *notes, const char *label, const char *text) {
    if (notes->count == NOTE_LIMIT)
        return;
    TEXT_FORMAT(notes->text[notes->count], "%s: %s", label, text);
    notes->count++;
}

static OverviewNotes notes_of(const ViewContext *context) {
    const Host *host = context->host;
    OverviewNotes notes;
    notes.count = 0;
    if (summary_part_of_slice(context->model))
        add_note(&notes, "one worker of a slice", "try --pod");
    if (host->placement_inferred)
        add_note(&notes, "placement", "which cores the job has is a guess");
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        // A source that is simply not there is left to the header, and a link that is down has a line of its own.
        bool fails = *source->error && source->health != HEALTH_REFUSED && !host_is_out_of_sight(host);
        if (fails && !jobs_is_neighbours_source(context, source))
            add_note(&notes, SOURCE_KINDS[source->kind], source->error);
    }
    if (host->accelerator_inferred)
        add_note(&notes, host->accelerator, "generation inferred from HBM size");
    return notes;
}

// The rows that the cores take in the fewest columns that keep them within `rows`, or else in the most columns allowed.
static int device_rows(int count, int most_columns, int rows) {
    int columns = CLAMP(divide_up(count, MAX(rows, 1)), 1, most_columns);
    return divide_up(count, columns);
}

// The height of the cores' panel. It tries layouts from the most generous down, and takes the first that shows every
// core. The job would like `job_rows`, and must have `least_job_rows`.
static int devices_height(int count, int width, int height, int job_rows, int least_job_rows) {
    int wide = devices_most_columns(width, false);
    int narrow = devices_most_columns(width, true);
    const struct {
        int columns;
        int job_rows, lower_rows; // what it leaves for the parts below
    } layouts[] = {
        // One column asks for few lower rows, so that pausing, which takes two, leaves eight cores where they are.
        {1, job_rows, LOWER_LEAST_ROWS},    {wide, job_rows, LOWER_ROWS},
        {wide, job_rows, LOWER_LEAST_ROWS}, {wide, job_rows, 0},
        {wide, least_job_rows, 0},          {narrow, least_job_rows, 0},
    };
    bool is_tall = height >= 2 * LOWER_ROWS;
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].lower_rows && !is_tall)
            continue;
        int room = height - 1 - layouts[i].job_rows - layouts[i].lower_rows;
        int rows = device_rows(count, layouts[i].columns, room);
        if (rows <= room)
            return 1 + rows;
    }
    // There are too many cores to show at once, so they are paged.
    if (height >= 2 * LOWER_ROWS + job_rows)
        return height - job_rows - LOWER_ROWS;
    return MAX(height - least_job_rows, MIN(height, 2));
}

// The rows that a job would like, with its rule.
static int wanted_job_rows(const Model *model, const JobTrack *job) {
    return job ? 1 + progress_rows(model, &job->record) : 0;
}

// Hands out rows to the cores, the job, the notes and the neighbours in turn. The lower part gets the rest.
static OverviewHeights lay_out(const ViewContext *context, const Pen *pen, int notes, int neighbours) {
    const JobTrack *job = context->job_or_last;
    int count = context->host->device_count;
    int job_rows = wanted_job_rows(context->model, job);
    bool has_figures = job && progress_has_figures(&job->record);
    int spare = pen->area.height;
    OverviewHeights heights = {0};
    // A job on a host without cores needs no panel for them.
    if (count || !job)
        heights.devices = devices_height(MAX(count, 1), pen->area.width, spare, job_rows, has_figures ? 1 : 0);
    spare -= heights.devices;
    // Figures are squeezed into the rows that there are. A job without any is shown whole or not at all.
    if (has_figures || job_rows <= spare)
        heights.job = MIN(job_rows, spare);
    spare -= heights.job;
    heights.notes = MIN(notes, spare >= LOWER_LEAST_ROWS ? spare - LOWER_LEAST_ROWS : spare);
    spare -= heights.notes;
    heights.neighbours = CLAMP((spare - LOWER_ROWS) / NEIGHBOUR_ROWS, 0, neighbours);
    heights.lower = spare - NEIGHBOUR_ROWS * heights.neighbours;
    return heights;
}

// The part of the lower area that the graphs get. The side column stands beside them, or on a narrow screen below.
static Rect lanes_size(const ViewContext *context, int width, int height) {
    if (height < LANES_LEAST_ROWS)
        return (Rect){0};
    if (!side_has_content(context))
        return (Rect){.width = width, .height = height};
    if (width >= SIDE_BY_SIDE_WIDTH)
        return (Rect){.width = width - side_width(width) - FRAME_DIVIDER_WIDTH, .height = height};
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
    return record != &context->job_or_last->record && progress_has_figures(record);
}

static void draw_jobs(const ViewContext *context, Pen *pen, const JobList *list, OverviewHeights heights,
                      bool graphed) {
    if (heights.job == 1 && progress_has_figures(&context->job_or_last->record))
        progress_draw(context, pen, &context->job_or_last->record, 1, graphed);
    else if (heights.job)
        progress_draw_job(context, pen, &context->job_or_last->record, heights.job - 1, graphed);
    for (int i = 0; i < list->running && heights.neighbours; i++) {
        if (!is_neighbour_with_progress(context, list->items[i]))
            continue;
        Pen start = *pen;
        progress_draw_job(context, pen, list->items[i], 1, true);
        pen_target_rows(start, pen->y, TARGET_JOB, i);
        heights.neighbours--;
    }
}

static void draw(const ViewContext *context, Pen *pen) {
    JobList list = joblist_of(context);
    OverviewNotes notes = notes_of(context);
    int neighbours = 0;
    for (int i = 0; i < list.running; i++)
        if (is_neighbour_with_progress(context, list.items[i]))
            neighbours++;
    OverviewHeights heights = lay_out(context, pen, notes.count, neighbours);
    Rect lanes = lanes_size(context, pen->area.width, heights.lower);
    if (heights.devices)
        devices_draw(context, pen, heights.devices);
    for (int i = 0; i < heights.notes; i++) {
        pen_phrases(pen, INK_LABEL, notes.text[i]);
        pen_newline(pen);
    }
    // The loss gets a sparkline where the graphs have too few rows to show it.
    draw_jobs(context, pen, &list, heights, lanes.height < LOWER_LEAST_ROWS);
    draw_lower(context, pen, heights.lower, lanes);
    free(list.items);
}

static void move_selection(Screen *screen, const ViewContext *context, int step) {
    // The first press only shows where the selection is, which must not be on a neighbour.
    if (screen->device_chosen)
        screen->device += step;
    else if (context->job_among_others)
        selection_choose_job(screen, context, context->job_among_others);
    screen->device_chosen = true;
}

// In a pod this goes back to the pod view. On a single host it drops the selection.
static void go_back(Screen *screen, const Model *model) {
    if (screen_has_many_hosts(model)) {
        screen_open(screen, model, VIEW_POD);
        return;
    }
    screen->device_chosen = false;
    screen->job = 0;
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    switch (request.kind) {
    case REQUEST_MOVE: move_selection(screen, context, request.amount); break;
    case REQUEST_BACK: go_back(screen, context->model); break;
    case REQUEST_OPEN:
        screen->host_chosen = true;
        screen_open(screen, context->model, VIEW_DEVICE);
        break;
    default: return false;
    }
    return true;
}

const View OVERVIEW_VIEW = {.name = "overview", .key = '1', .subject = OF_JOB_ON_HOST, .draw = draw, .take = take};
