// The profile view while it has no profile to show: empty, asking, capturing, or saying why it could not.
#include "profile.h"
#include "table.h"

#include <ctype.h>
#include <string.h>

#define BAR_WIDTH 40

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
                live ? "P captures one from the running job, once you have seen the cost and said yes."
                     : "Beside a running job, P captures one.",
                "The job needs a profiler server. In JAX:", "jax.profiler.start_server(9999)");
    pen_newline(pen);
    table_empty(pen, "An XProf trace that you have opens on any machine.",
                "Give the file, or a folder above it:", "tputop profile PATH");
}

static void draw_question(Pen *pen, const CaptureStatus *status) {
    for (int i = 0; i < status->terms.count; i++) {
        const char *term = status->terms.lines[i].text;
        bool matters_most = text_starts(term, "Cost") || text_starts(term, "Risk");
        pen_paragraph(pen, matters_most ? INK_TEXT : INK_LABEL, term);
        pen_newline(pen);
    }
    pen_paragraph(pen, INK_TITLE, status->words.text);
    pen_paragraph(pen, INK_KEY, "y captures; any other key does not.");
}

static void draw_progress(Pen *pen, const CaptureStatus *status) {
    bool is_running = status->stage == CAPTURE_RUNNING;
    if (status->received_bytes) {
        pen_paragraph(pen, INK_TEXT, text_short("%s received", units_bytes(status->received_bytes).text).text);
    } else if (is_running && status->elapsed_s < status->duration_s) {
        chart_progress_bar(pen, 100 * status->elapsed_s / status->duration_s, MIN(pen_room(pen), BAR_WIDTH));
        pen_newline(pen);
        pen_paragraph(pen, INK_TEXT, text_short("%.1f s of %g s", status->elapsed_s, status->duration_s).text);
    } else {
        pen_paragraph(pen, INK_TEXT, "The job is putting its trace together.");
    }
    pen_newline(pen);
    pen_paragraph(pen, INK_LABEL,
                  is_running ? "Esc or Ctrl-C ends it early, and keeps the trace." : "Esc gives the trace up.");
}

static bool looks_like_code(const char *text) {
    return strchr(text, '=') || strstr(text, "start") || text_starts(text, "tputop ");
}

// Finds something to type after a message's last colon, or returns NULL.
static char *code_in(char *message) {
    char *last_part = NULL;
    for (char *colon = strstr(message, ": "); colon; colon = strstr(colon + 1, ": "))
        last_part = colon + 2;
    return last_part && looks_like_code(last_part) ? last_part : NULL;
}

// Draws an error as a sentence. What is to be typed gets a row of its own.
static void draw_failure(Pen *pen, Error failure) {
    failure.text[0] = (char)toupper((unsigned char)failure.text[0]);
    char *code = code_in(failure.text);
    if (code)
        code[-1] = '\0';
    pen_paragraph(pen, INK_TEXT, failure.text);
    if (code)
        pen_paragraph(pen, INK_KEY, code);
}

void capture_draw(const ViewContext *context, Pen *pen) {
    const CaptureStatus *status = context->scene->capture;
    CaptureStage stage = capture_stage(context->scene);
    frame_heading(pen, stage == CAPTURE_NONE ? "profile" : "capture");
    switch (stage) {
    case CAPTURE_NONE: draw_empty(context, pen); break;
    case CAPTURE_PLANNING: pen_paragraph(pen, INK_LABEL, "Nothing connects to the job until you say yes."); break;
    case CAPTURE_ASKING: draw_question(pen, status); break;
    case CAPTURE_RUNNING:
    case CAPTURE_ENDING: draw_progress(pen, status); break;
    case CAPTURE_FAILED: draw_failure(pen, status->words); break;
    case CAPTURE_ANALYSING: pen_paragraph(pen, INK_LABEL, "The capture has ended, and its trace is saved."); break;
    }
}
