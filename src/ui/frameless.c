// The screen where there is no room for a frame: the means, then the verdict, then a bar for each core.
#include "frame.h"
#include "jobs.h"
#include "panels.h"
#include "profile.h"

// The badges, the means and the verdict.
#define TOP_ROWS 2
#define SIMULATED_BADGE_WIDTH 3
#define BUSY_LABEL_LEAST_WIDTH 14
#define VERDICT_LEAST_WIDTH 13
// A screen of one row has the job's progress only from this width on.
#define PROGRESS_LEAST_WIDTH 120
// A core's part of a row has its number and figure from the first width on, and a gauge too from the second.
#define FIGURE_LEAST_WIDTH 9
#define GAUGE_LEAST_WIDTH 13

// The means of the moment, of a job or for NULL of everything.
static Summary means_of(const ViewContext *context, const JobTrack *job) {
    if (scene_is_in_hole(context->scene))
        return (Summary){.duty_pct = NAN, .mxu_pct = NAN, .hbm_pct = NAN};
    if (!job)
        return summary_now(context->model);
    const Value *figures = job->record.job.figures;
    Mean hbm = {0};
    for (Core core = model_cores(job); model_next_core(context->model, job, &core);)
        mean_add_known(&hbm, value_or_nan(device_hbm_pct(core.device)));
    return (Summary){.duty_pct = value_or_nan(figures[JOB_DUTY]),
                     .mxu_pct = value_or_nan(figures[JOB_MXU]),
                     .hbm_pct = mean_of(hbm)};
}

static void draw_means(const ViewContext *context, Pen *pen) {
    const Grid *grid = pen->grid;
    const JobTrack *job = screen_has_many_hosts(context->model) ? NULL : context->job_among_others;
    Strip strip = {0};
    frame_badges(&strip, context);
    if (job)
        strip_add(&strip, 2, NULL, INK_LABEL, jobs_label(&job->record), NULL);
    if (context->host->device_count || !context->job_or_last) {
        Summary means = means_of(context, job);
        const char *label = grid->width >= BUSY_LABEL_LEAST_WIDTH ? "busy" : NULL;
        strip_add(&strip, 1, label, INK_TEXT, units_percent(means.duty_pct), NULL);
        strip_add(&strip, 5, "MXU", INK_TEXT, units_percent(means.mxu_pct), NULL);
        strip_add(&strip, 6, "HBM", INK_TEXT, units_percent(means.hbm_pct), NULL);
    }
    bool has_room_for_progress = grid->height > 1 || grid->width >= PROGRESS_LEAST_WIDTH;
    if (context->job_or_last && has_room_for_progress && !scene_is_in_hole(context->scene))
        progress_add_brief(context, &strip, &context->job_or_last->record, 3);
    strip_draw_tight(pen, &strip);
}

static void draw_core(const ViewContext *context, Pen *pen, int index, int width) {
    Value duty = context->host->devices[index].figures[FIGURE_DUTY];
    if (context->track->devices[index].suspect)
        duty = (Value){0};
    if (width < FIGURE_LEAST_WIDTH) {
        chart_bar(pen, GRADIENT_BUSY, value_or_nan(duty), 1);
        return;
    }
    pen_right(pen, INK_LABEL, 2, text_short("%d", index).text);
    if (width >= GAUGE_LEAST_WIDTH) {
        pen->x++;
        chart_gauge(pen, GRADIENT_BUSY, duty, width - FIGURE_LEAST_WIDTH - 1);
    }
    chart_percent(pen, duty, 6);
}

static void draw_cores(const ViewContext *context, Pen *pen) {
    int count = context->host->device_count;
    int rows = MAX(pen->grid->height - TOP_ROWS, 1);
    int columns = CLAMP(divide_up(count, rows), 1, pen->grid->width);
    int width = pen->grid->width / columns;
    // Where even a cell each is too much, the last cell says that there are more.
    if (count > rows * columns) {
        count = rows * columns - 1;
        pen->y = TOP_ROWS + rows - 1;
        pen_to(pen, columns - 1);
        pen_glyph(pen, INK_LABEL, U'…', '>');
    }
    for (int i = 0; i < count; i++) {
        pen->y = TOP_ROWS + i / columns;
        pen_to(pen, i % columns * width);
        draw_core(context, pen, i, width);
    }
}

static void draw_profile(const Scene *scene, Pen *pen) {
    if (capture_stage(scene) == CAPTURE_ASKING)
        pen_paragraph(pen, INK_TEXT, "Enlarge the window to see the question");
    else
        pen_paragraph(pen, INK_TEXT, profile_verdict(scene).text);
}

void frameless_draw(const ViewContext *context, Grid *grid) {
    Pen pen = pen_in(grid, (Rect){.width = grid->width, .height = grid->height});
    if (context->screen->view == VIEW_PROFILE) {
        draw_profile(context->scene, &pen);
        return;
    }
    // A number never shows without the label that says it is simulated.
    if (context->model->now.simulated && grid->width < SIMULATED_BADGE_WIDTH)
        return;
    draw_means(context, &pen);
    if (grid->height > 1)
        pen_newline(&pen);
    else
        pen.x += 2;
    if (pen_room(&pen) >= VERDICT_LEAST_WIDTH)
        frame_verdict(&pen, context);
    if (!scene_is_in_hole(context->scene) && !screen_has_many_hosts(context->model))
        draw_cores(context, &pen);
}
