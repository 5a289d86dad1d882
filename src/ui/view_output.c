// The output view: the last lines that one job has printed, or a sentence that says why there are none.
#include "frame.h"
#include "jobs.h"
#include "model/progress.h"

#include <stdlib.h>
#include <string.h>

// Why no job's lines can be shown at this moment, or NULL.
static const char *why_none_here(const ViewContext *context) {
    const Sample *now = &context->model->now;
    if (context->scene->replay)
        return "A replay has no lines of output, since they may hold secrets and are never recorded.";
    if (scene_is_rewound(context->scene))
        return "Lines of output are shown only live: End goes back there.";
    if (now->simulated)
        return "The demo's jobs are simulated, and have no lines to show.";
    if (now->scope != SCOPE_HOST && !host_source(context->host, SOURCE_REMOTE))
        return "A job's lines are read only on its own host, so run tputop there alone, or watch it with --ssh.";
    return NULL;
}

// The job whose lines are shown. That of a pod is the open worker's own.
typedef struct {
    const Job *job;
    bool ended;
} ShownJob;

static ShownJob shown_job(const ViewContext *context, const JobRecord *record) {
    const WorkerJob *worker = &context->track->worker;
    if (jobs_spans_pod(record))
        return (ShownJob){&worker->job, worker->state == WORKER_ENDED};
    return (ShownJob){&record->job, record->ended};
}

static const char *why_unread(ShownJob shown, LinesState state) {
    Output output = shown.job->log.output;
    if (output == OUTPUT_OFF)
        return "No output is read, because of --log off.";
    // The cure is held back from a job that has figures, but figures are not what is missing here.
    const char *cure = progress_cure(&(Job){.log.output = output});
    if (cure)
        return cure;
    if (state == LINES_AWAITED)
        return "Looking for its lines.";
    if (state == LINES_READ)
        return shown.ended ? "No line of its output was read." : "No line of its output has come yet.";
    if (state == LINES_UNKNOWN && shown.ended)
        return "Lines are kept only of the latest jobs that this tputop saw end.";
    return "Its own output has not been found. If it is in a file on this host, pass --log FILE.";
}

// The heading stays in place while the lines scroll under it.
static void draw_heading(const ViewContext *context, const Pen *pen, const JobRecord *record) {
    Pen top = pen_in(pen->grid, pen->area);
    Pen rule = frame_rule(&top);
    if (context->screen->scrolled_back)
        frame_title_right(&rule, INK_WARNING, "held");
    if (!record) {
        frame_title(&rule, INK_HEADING, "output");
        return;
    }
    const char *ended = shown_job(context, record).ended ? ", ended" : "";
    const char *name = jobs_name(context, record);
    if (jobs_spans_pod(record))
        frame_title(&rule, INK_HEADING, "output of %s%s", context->host->name, ended);
    else
        frame_title(&rule, INK_HEADING, "output of %s%s%s%s", jobs_label(record).text, ended, *name ? ", " : "", name);
}

static void draw_lines(Pen *pen, const char *text) {
    Buf line = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        buf_truncate(&line, 0);
        buf_add(&line, text, length);
        char *printable = text_printable_dup(buf_string(&line));
        pen_paragraph(pen, INK_TEXT, printable);
        free(printable);
        text += length;
        if (*text)
            text++;
    }
    buf_free(&line);
}

static void draw_job(const ViewContext *context, Pen *pen, const JobRecord *record) {
    const OutputLines *lines = context->scene->lines;
    OutputRequest request = jobs_output_request(context->model, record->serial, context->host_index);
    ShownJob shown = shown_job(context, record);
    bool is_of_job = lines && lines->serial == request.serial && lines->id == request.id;
    if (!request.serial)
        pen_paragraph(pen, INK_LABEL, "Lines are known only of a worker's job in the latest attempt.");
    else if (!is_of_job || lines->host != context->host_index)
        pen_paragraph(pen, INK_LABEL, why_unread(shown, LINES_AWAITED));
    else if (!lines->text.length)
        pen_paragraph(pen, INK_LABEL, why_unread(shown, lines->state));
    else
        draw_lines(pen, lines->text.data);
}

static void draw(const ViewContext *context, Pen *pen) {
    const char *obstacle = why_none_here(context);
    const JobRecord *record = obstacle ? NULL : model_find_record(context->model, context->screen->output_job);
    draw_heading(context, pen, record);

    Rect below_heading = pen->area;
    below_heading.y++;
    below_heading.height--;
    Pen body = pen_in(pen->grid, below_heading);
    body.y = pen->y + 1;
    if (record)
        draw_job(context, &body, record);
    else
        pen_paragraph(&body, INK_LABEL, obstacle ? obstacle : "There is no job whose output could be shown.");
    pen->y = body.y;
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    if (request.kind == REQUEST_MOVE && request.amount < 0)
        screen->scrolled_back = true;
    // The next host has a job of its own, whose end is followed.
    if (request.kind == REQUEST_NEIGHBOUR && screen_has_many_hosts(context->model)) {
        screen->output_job = 0;
        screen->scrolled_back = false;
    }
    if (request.kind != REQUEST_BACK)
        return false;
    screen_open(screen, context->model, screen->view_before_output);
    return true;
}

const View OUTPUT_VIEW = {.name = "output",
                          .key = 'o',
                          .has_no_tab = true,
                          .ignores_time = true,
                          .follows_end = true,
                          .wants = WANT_OUTPUT,
                          .subject = OF_JOB_ON_HOST,
                          .draw = draw,
                          .take = take};
