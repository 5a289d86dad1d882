// Draws a whole frame: the open view inside its border, or the bare figures where there is no room for one.
#include "frame.h"
#include "jobs.h"
#include "panels.h"

#define FRAMED_LEAST_WIDTH 24
#define FRAMED_LEAST_HEIGHT 6
#define TIMELINE_LEAST_HEIGHT 12

#define ADDRESS_OF_VIEW(id, view) [id] = &(view),
const View *const VIEWS[VIEW_COUNT] = {EACH_VIEW(ADDRESS_OF_VIEW)};

bool screen_has_many_hosts(const Model *model) {
    return model->now.host_count > 1;
}

bool screen_offers(const Model *model, ViewId view) {
    return !VIEWS[view]->needs_many_hosts || screen_has_many_hosts(model);
}

bool screen_has_tab(const Model *model, ViewId view) {
    return screen_offers(model, view) && !VIEWS[view]->has_no_tab;
}

const View *screen_view(const Screen *screen) {
    return screen->help ? &HELP_VIEW : VIEWS[screen->view];
}

int screen_page(const Screen *screen) {
    return MAX(screen->page_rows - 2, 1);
}

static bool has_timeline(const Scene *scene, const Grid *grid) {
    return scene_is_rewound(scene) && grid->height >= TIMELINE_LEAST_HEIGHT;
}

// The area that a view gets: under the frame's top line and the verdict, and above the timeline and the bottom line.
static Rect body_of(const Scene *scene, const Grid *grid) {
    int top = frame_top(grid) + 2;
    int bottom = grid->height - 1 - (has_timeline(scene, grid) ? TIMELINE_ROWS : 0);
    return (Rect){.x = FRAME_SIDE_WIDTH, .y = top, .width = grid->width - 2 * FRAME_SIDE_WIDTH, .height = bottom - top};
}

// Says why the open worker cannot be seen, and takes the rows that this needs off the top of `body`.
static void draw_lost_sight(const ViewContext *context, Grid *grid, Rect *body) {
    const Source *link = host_source(context->host, SOURCE_REMOTE);
    Tone tone = link->health == HEALTH_WAITING ? TONE_NEUTRAL : TONE_WARNING;
    ShortText last_seen = workers_last_seen(context->model, context->host_index);
    char text[600];
    TEXT_FORMAT(text, "%s is out of sight: %s", context->host->name, *link->error ? link->error : "connecting");
    if (*last_seen.text)
        TEXT_APPEND(text, ". Its job was %s", last_seen.text);
    Pen whole = pen_in(grid, *body);
    Pen pen = pen_part(&whole, 0, body->width, MAX(body->height / 3, 1));
    frame_sign(&pen, tone);
    pen_paragraph(&pen, frame_tone_ink(tone), text);
    int rows = MIN(pen.y - body->y, pen.area.height);
    body->y += rows;
    body->height -= rows;
}

// Returns how many rows of the view lie below the screen, which is negative when it has been scrolled too far.
static int draw_view(const ViewContext *context, Grid *grid, const View *view) {
    const Scene *scene = context->scene;
    Rect body = body_of(scene, grid);
    bool has_moment = view->ignores_time || !scene_is_in_hole(scene);
    bool is_unseen = view->subject != OF_ALL_HOSTS && host_is_out_of_sight(context->host);
    if (has_moment && is_unseen)
        draw_lost_sight(context, grid, &body);
    Pen pen = pen_in(grid, body);
    pen.y -= context->screen->scroll;
    if (has_moment && !(is_unseen && view->subject == OF_HOST_ALONE))
        view->draw(context, &pen);
    if (has_timeline(scene, grid)) {
        Pen timeline = pen_in(grid, (Rect){body.x, body.y + body.height, body.width, TIMELINE_ROWS});
        timeline_draw(context, &timeline);
    }
    return pen.y - body.y - body.height;
}

void screen_draw(Screen *screen, const Scene *scene, Grid *grid) {
    ViewContext context = selection_update(screen, scene);
    screen->width = grid->width;
    screen->question_seen = false;
    if (grid->width < FRAMED_LEAST_WIDTH || grid->height < FRAMED_LEAST_HEIGHT) {
        frameless_draw(&context, grid);
        return;
    }
    const View *view = screen_view(screen);
    screen->page_rows = body_of(scene, grid).height;
    int rows_below = draw_view(&context, grid, view);
    // Only drawing finds where a view ends, so one that must move to its end is drawn again.
    bool is_past_end = rows_below < 0 && screen->scroll;
    bool lags_behind_end = rows_below > 0 && view->follows_end && !screen->scrolled_back;
    bool is_back_at_end = rows_below <= 0 && screen->scrolled_back;
    if (is_past_end || lags_behind_end || is_back_at_end) {
        screen->scrolled_back = false;
        screen->scroll = MAX(screen->scroll + rows_below, 0);
        grid_reset(grid, grid->width, grid->height);
        rows_below = draw_view(&context, grid, view);
    }
    bool is_asking = view == &PROFILE_VIEW && capture_stage(scene) == CAPTURE_ASKING;
    screen->question_seen = is_asking && rows_below <= 0;
    frame_draw(&context, grid, view, rows_below > 0);
}

int screen_pid(Screen *screen, const Scene *scene) {
    const JobTrack *job = selection_update(screen, scene).job;
    return job ? job->record.job.pid : 0;
}

Wants screen_wants(const Screen *screen, const Scene *scene) {
    bool shows_one_host = screen->started && screen->view != VIEW_POD;
    if (!shows_one_host || scene->in_past)
        return (Wants){.host = -1};
    unsigned details = screen_view(screen)->wants;
    if ((details & WANT_CORES) && screen->hlo_location)
        details |= WANT_HLO_LOCATION;
    Wants wants = {.details = details, .host = screen->host};
    if (details & WANT_OUTPUT)
        wants.output = jobs_output_request(scene->model, screen->output_job, screen->host);
    return wants;
}
