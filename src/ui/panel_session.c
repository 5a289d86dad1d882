// The session's totals, the job, the host and the sources.
#include "view.h"

const char *session_title(const Canvas *canvas) {
    if (canvas->scene->partial)
        return "only part of the run";
    if (screen_has_many_hosts(canvas->model))
        return "this session, all hosts";
    return summary_one_of_slice(canvas->model) ? "this session, this host" : "this session";
}

void session_totals(const Canvas *canvas, Pen *pen) {
    const Model *model = canvas->model;
    Totals totals = summary_totals(model);
    pen_pair(pen, "busy", INK_TEXT, units_percent(mean_of(totals.duty)).text);
    pen_pair(pen, "MXU", INK_TEXT, units_percent(mean_of(totals.mxu)).text);
    pen_pair(pen, "over", INK_TEXT, units_duration(summary_duration_s(model)).text);
    pen_newline(pen);
    pen_text(pen, INK_LABEL, "idle ");
    bool measured = totals.duty.seconds > 0 || totals.idle_chip_s > 0;
    pen_text(pen, INK_TEXT, measured ? summary_chip_time(model, totals.idle_chip_s).text : "--");
    pen_newline(pen);
}

static void draw_job(const Canvas *canvas, Pen *pen, bool roomy) {
    const Host *host = canvas->host;
    if (!host->process_count) {
        if (host->scan == SCAN_NONE)
            return;
        pen_text(pen, INK_LABEL,
                 host->scan == SCAN_COMPLETE    ? "no process holds the TPU"
                 : host->scan == SCAN_CONTAINER ? "no job seen from this container"
                 : host->scan == SCAN_PENDING   ? "looking for the job"
                                                : "no job that this user can see");
        pen_newline(pen);
        return;
    }
    const Process *process = host->processes;
    pen_pair(pen, "pid", INK_TEXT, text_short("%d", process->pid).text);
    pen_pair(pen, roomy ? "user" : "", INK_TEXT, process->user);
    if (host->process_count > 1)
        pen_pair(pen, "", INK_LABEL, text_short("+%d more", host->process_count - 1).text);
    if (roomy && value_good(process->cpu_pct))
        pen_pair(pen, "CPU", INK_TEXT, text_short("%.0f%%", process->cpu_pct.number).text);
    if (roomy)
        pen_newline(pen);
    pen_text(pen, INK_TEXT, *process->command ? process->command : process->name);
    pen_newline(pen);
}

static void draw_load(const Host *host, Pen *pen) {
    const Value *signals = host->signals;
    if (!signals[SIGNAL_CPU].quality && !signals[SIGNAL_MEMORY_TOTAL].quality)
        return;
    pen_pair(pen, "host CPU", INK_TEXT, units_percent(value_or_nan(signals[SIGNAL_CPU])).text);
    pen_pair(pen, "memory", INK_TEXT,
             units_percent(100 * value_or_nan(signals[SIGNAL_MEMORY_USED]) / value_or_nan(signals[SIGNAL_MEMORY_TOTAL]))
                 .text);
    if (value_good(signals[SIGNAL_INPUT_WAIT]))
        pen_pair(pen, "input wait", INK_TEXT, units_percent(signals[SIGNAL_INPUT_WAIT].number).text);
    pen_newline(pen);
}

static void draw_sources(const Canvas *canvas, Pen *pen) {
    const Host *host = canvas->host;
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        double age_s = source->answered_ms ? summary_age_s(canvas->model, source->answered_ms) : 0;
        Short state = text_short("%s", HEALTH_NAMES[source->health]);
        // An age within the usual pace would only flicker.
        if (age_s >= 10)
            TEXT_APPEND(state.text, ", %s old", units_age(age_s).text);
        Ink ink = source->health == HEALTH_OK ? INK_GOOD : source->health == HEALTH_WAITING ? INK_LABEL : INK_WARNING;
        if (!pen_pair(pen, SOURCE_KINDS[source->kind], ink, state.text) && pen->x > pen->area.x) {
            pen_newline(pen);
            pen_pair(pen, SOURCE_KINDS[source->kind], ink, state.text);
        }
    }
    pen_newline(pen);
}

static void draw_notes(const Canvas *canvas, Pen *pen) {
    const Host *host = canvas->host;
    char note[512];
    if (summary_one_of_slice(canvas->model))
        pen_paragraph(pen, INK_KEY, "one worker of a slice: try --pod");
    if (host->placement_inferred)
        pen_paragraph(pen, INK_LABEL, "which cores the job has is a guess");
    for (int i = 0; i < host->source_count; i++) {
        TEXT_FORMAT(note, "%s: %s", SOURCE_KINDS[host->sources[i].kind], host->sources[i].error);
        if (*host->sources[i].error)
            pen_paragraph(pen, INK_LABEL, note);
    }
    if (host->accelerator_inferred)
        pen_paragraph(pen, INK_LABEL, "generation inferred from HBM size");
}

void session_draw(const Canvas *canvas, Pen *pen) {
    session_totals(canvas, pen);
    draw_job(canvas, pen, pen->area.height >= 7);
    draw_load(canvas->host, pen);
    draw_sources(canvas, pen);
    draw_notes(canvas, pen);
}
