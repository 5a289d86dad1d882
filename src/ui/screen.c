#include "view.h"

#define FRAMED_WIDTH 24
#define FRAMED_HEIGHT 6
#define TIMELINE_HEIGHT 12

const View *const VIEWS[VIEW_COUNT] = {
    [VIEW_OVERVIEW] = &OVERVIEW_VIEW, [VIEW_FINDINGS] = &FINDINGS_VIEW, [VIEW_DEVICE] = &DEVICE_VIEW,
    [VIEW_JOBS] = &JOBS_VIEW,         [VIEW_CORES] = &CORES_VIEW,       [VIEW_NETWORK] = &NETWORK_VIEW,
    [VIEW_INPUT] = &INPUT_VIEW,       [VIEW_POD] = &POD_VIEW,           [VIEW_PROFILE] = &PROFILE_VIEW,
};

bool screen_has_many_hosts(const Model *model) {
    return model->now.host_count > 1;
}

const View *screen_view(const Screen *screen) {
    return screen->help ? &HELP_VIEW : VIEWS[screen->view];
}

// The means of the moment, of a job or for NULL of everything.
static Summary means_of(const ViewContext *context, const JobTrack *job) {
    if (frame_in_hole(context->scene))
        return (Summary){.duty_pct = NAN, .mxu_pct = NAN, .hbm_pct = NAN};
    if (!job)
        return summary_now(context->model);
    const Value *figures = job->record.job.figures;
    Mean hbm = {0};
    for (Core core = model_cores(job); model_next_core(context->model, job, &core);)
        mean_add(&hbm, device_hbm_pct(core.device).number, value_good(device_hbm_pct(core.device)));
    return (Summary){.duty_pct = value_or_nan(figures[JOB_DUTY]),
                     .mxu_pct = value_or_nan(figures[JOB_MXU]),
                     .hbm_pct = mean_of(hbm)};
}

// Without room for a frame: the means, then the verdict, then a bar a device.
static void draw_bare(const ViewContext *context, Grid *grid) {
    Pen pen = pen_in(grid, (Rect){0, 0, grid->width, grid->height});
    const JobTrack *job = screen_has_many_hosts(context->model) ? NULL : context->job_among_others;
    Summary now = means_of(context, job);
    Strip strip = {0};
    frame_badges(&strip, context);
    // A number never shows without the label that says it is simulated.
    if (context->model->now.simulated && grid->width < 3)
        return;
    if (job)
        strip_add(&strip, 2, NULL, INK_LABEL, jobs_label(&job->record), NULL);
    if (context->host->device_count || !context->job_or_last) {
        strip_add(&strip, 1, grid->width >= 14 ? "busy" : NULL, INK_TEXT, units_percent(now.duty_pct), NULL);
        strip_add(&strip, 5, "MXU", INK_TEXT, units_percent(now.mxu_pct), NULL);
        strip_add(&strip, 6, "HBM", INK_TEXT, units_percent(now.hbm_pct), NULL);
    }
    if (context->job_or_last && !frame_in_hole(context->scene) && (grid->height > 1 || grid->width >= 120))
        progress_add_brief(context, &strip, &context->job_or_last->record, 3);
    strip_draw_tight(&pen, &strip);
    pen.x += 2;
    if (grid->height > 1)
        pen_newline(&pen);
    if (pen_room(&pen) > 12)
        frame_verdict(&pen, context);
    pen_newline(&pen);
    if (frame_in_hole(context->scene) || screen_has_many_hosts(context->model))
        return;
    int count = context->host->device_count, rows = MAX(grid->height - 2, 1), columns = (count + rows - 1) / rows;
    columns = CLAMP(columns, 1, grid->width);
    int width = grid->width / columns;
    if (count > rows * columns) {
        count = rows * columns - 1;
        pen.y = 1 + rows;
        pen_to(&pen, columns - 1);
        pen_glyph(&pen, INK_LABEL, U'…', '>');
    }
    for (int i = 0; i < count; i++) {
        Value duty = context->track->devices[i].suspect ? (Value){0} : context->host->devices[i].figures[FIGURE_DUTY];
        pen.y = 2 + i / columns;
        pen_to(&pen, i % columns * width);
        if (width < 9) {
            chart_bar(&pen, GRADIENT_BUSY, value_or_nan(duty), 1);
            continue;
        }
        pen_right(&pen, INK_LABEL, 2, text_short("%d", i).text);
        pen.x += width > 12;
        chart_gauge(&pen, GRADIENT_BUSY, duty, width > 12 ? width - 10 : 0);
        chart_percent(&pen, duty, 6);
    }
}

static void draw_bare_profile(const ViewContext *context, Grid *grid) {
    Pen pen = pen_in(grid, (Rect){0, 0, grid->width, grid->height});
    pen_paragraph(&pen, INK_TEXT,
                  capture_stage(context->scene) == CAPTURE_ASKING ? "Too small to ask: enlarge it"
                                                                  : profile_verdict(context->scene).text);
}

static bool has_timeline(const Scene *scene, const Grid *grid) {
    return (scene->replay || scene->in_past || scene->paused) && grid->height >= TIMELINE_HEIGHT;
}

static Rect body_of(const Scene *scene, const Grid *grid) {
    int top = frame_top(grid) + 2;
    return (Rect){2, top, grid->width - 4, grid->height - top - 1 - (has_timeline(scene, grid) ? TIMELINE_ROWS : 0)};
}

// Returns how many rows of the view lie below the screen; negative when it has been scrolled too far.
static int draw_view(const ViewContext *context, Grid *grid, const View *view) {
    const Scene *scene = context->scene;
    Rect body = body_of(scene, grid);
    Pen pen = pen_in(grid, body);
    pen.y -= context->screen->scroll;
    if (!frame_in_hole(scene) || view == &HELP_VIEW || view == &PROFILE_VIEW)
        view->draw(context, &pen);
    if (has_timeline(scene, grid)) {
        Pen strip = pen_in(grid, (Rect){body.x, body.y + body.height, body.width, TIMELINE_ROWS});
        timeline_draw(context, &strip);
    }
    return pen.y - body.y - body.height;
}

void screen_draw(Screen *screen, const Scene *scene, Grid *grid) {
    ViewContext context = selection_update(screen, scene);
    screen->width = grid->width;
    screen->question_seen = false;
    if (grid->width < FRAMED_WIDTH || grid->height < FRAMED_HEIGHT) {
        (screen->view == VIEW_PROFILE ? draw_bare_profile : draw_bare)(&context, grid);
        return;
    }
    const View *view = screen_view(screen);
    screen->page_rows = body_of(scene, grid).height;
    int below = draw_view(&context, grid, view);
    if (below < 0 && screen->scroll) {
        screen->scroll = MAX(screen->scroll + below, 0);
        grid_reset(grid, grid->width, grid->height);
        below = draw_view(&context, grid, view);
    }
    screen->question_seen = view == &PROFILE_VIEW && capture_stage(scene) == CAPTURE_ASKING && below <= 0;
    frame_draw(&context, grid, view, below > 0);
}

int screen_pid(Screen *screen, const Scene *scene) {
    const JobTrack *job = selection_update(screen, scene).job;
    return job ? job->record.job.pid : 0;
}

Wants screen_wants(const Screen *screen, const Scene *scene) {
    if (screen->view == VIEW_POD || !screen->started || scene->in_past)
        return (Wants){0, -1};
    unsigned details = screen_view(screen)->wants;
    if (details & WANT_CORES && screen->hlo_location)
        details |= WANT_HLO_LOCATION;
    return (Wants){details, screen->host};
}
