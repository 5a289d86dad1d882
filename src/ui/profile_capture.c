// The profile view while it has no profile to show: empty, asking, capturing, or saying why it could not.
#include "profile.h"
#include "table.h"

#include <ctype.h>
#include <string.h>

#define TRACK_WIDTH 40

const char *capture_headline(const Scene *scene) {
    static const char *const headlines[] = {
        [CAPTURE_NONE] = "No profile yet",
        [CAPTURE_PLANNING] = "Looking for the job's profiler",
        [CAPTURE_ASKING] = "A capture slows the job, and can harm it",
        [CAPTURE_RUNNING] = "Capturing a profile",
        [CAPTURE_ENDING] = "Ending the capture",
        [CAPTURE_ANALYSING] = "Analysing the trace",
        [CAPTURE_FAILED] = "No profile was made",
    };
    return headlines[capture_stage(scene)];
}

Action capture_answer(Screen *screen, bool yes) {
    // A yes counts only once all of the question has been on the screen. Until then it scrolls there.
    if (yes && !screen->question_seen) {
        screen->scroll += screen_page(screen);
        return (Action){.kind = ACTION_NONE};
    }
    screen->scroll = 0;
    if (!yes)
        return (Action){.kind = ACTION_CANCEL};
    screen->profile = (ProfileChoice){0};
    return (Action){.kind = ACTION_CONFIRM};
}

static void draw_empty(const ViewContext *context, Pen *pen) {
    bool live = !context->scene->replay && !context->model->now.simulated;
    pen_paragraph(pen, INK_TEXT,
                  "A profile shows which ops take the time, their source lines, and every idle gap down to a "
                  "microsecond.");
    pen_newline(pen);
    table_empty(pen,
                live ? "P captures one from the running job, after saying what that costs and asking."
                     : "Beside a running job, P captures one.",
                "The job needs a profiler server. In JAX:", "jax.profiler.start_server(9999)");
    pen_newline(pen);
    table_empty(pen, "An XProf trace that you have opens on any machine.",
                "Give the file, or a folder above it:", "tputop profile PATH");
}

static void draw_question(Pen *pen, const CaptureStatus *status) {
    for (int i = 0; i < status->terms.count; i++) {
        const char *term = status->terms.lines[i].text;
        pen_paragraph(pen, text_starts(term, "Cost") || text_starts(term, "Risk") ? INK_TEXT : INK_LABEL, term);
        pen_newline(pen);
    }
    pen_paragraph(pen, INK_TITLE, status->words.text);
    pen_paragraph(pen, INK_KEY, "y captures; any other key does not.");
}

static void draw_progress(Pen *pen, const CaptureStatus *status) {
    bool tracing =
        status->stage == CAPTURE_RUNNING && status->elapsed_s < status->duration_s && !status->received_bytes;
    ShortText words = tracing                  ? text_short("%.1f s of %g s", status->elapsed_s, status->duration_s)
                      : status->received_bytes ? text_short("%s received", units_bytes(status->received_bytes).text)
                                               : text_short("The job is putting its trace together.");
    if (tracing) {
        chart_progress_bar(pen, 100 * status->elapsed_s / status->duration_s, MIN(pen_room(pen), TRACK_WIDTH));
        pen_newline(pen);
    }
    pen_paragraph(pen, INK_TEXT, words.text);
    pen_newline(pen);
    pen_paragraph(pen, INK_LABEL,
                  status->stage == CAPTURE_RUNNING ? "Esc or Ctrl-C ends it early, and keeps the trace."
                                                   : "Esc gives the trace up.");
}

// A message that ends in something to type has it after its last colon, and it gets a row of its own.
static void draw_failure(Pen *pen, const char *message) {
    Error words;
    error_set(&words, "%c%s", toupper((unsigned char)*message), message + (*message != 0));
    char *code = NULL;
    for (char *colon = words.text; (colon = strstr(colon, ": ")); colon++)
        code = colon + 1;
    if (code && (strchr(code, '=') || strstr(code, "start") || text_starts(code, " tputop ")))
        *code++ = '\0';
    else
        code = NULL;
    pen_paragraph(pen, INK_TEXT, words.text);
    if (code)
        pen_paragraph(pen, INK_KEY, code);
}

void capture_draw(const ViewContext *context, Pen *pen) {
    const CaptureStatus *status = context->scene->capture;
    CaptureStage stage = capture_stage(context->scene);
    frame_heading(pen, stage ? "capture" : "profile");
    if (!stage)
        draw_empty(context, pen);
    else if (stage == CAPTURE_ASKING)
        draw_question(pen, status);
    else if (stage == CAPTURE_FAILED)
        draw_failure(pen, status->words.text);
    else if (capture_touches_job(status))
        draw_progress(pen, status);
    else
        pen_paragraph(pen, INK_LABEL,
                      stage == CAPTURE_PLANNING ? "Nothing is called until you say yes."
                                                : "The capture has ended, and its trace is saved.");
}
