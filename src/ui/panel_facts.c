// All that is known of the selected job, its processes, the host and the sources.
#include "view.h"

#include "model/outcome.h"

#define LABEL_WIDTH 11

PRINTF_LIKE(3) static void draw_fact(Pen *pen, const char *label, const char *format, ...) {
    char text[512];
    TEXT_FORMAT_ARGUMENTS(text, format);
    pen_left(pen, INK_LABEL, LABEL_WIDTH, label);
    pen_paragraph(pen, INK_TEXT, text);
}

static ShortText whole(Value value, const char *unit) {
    return value_good(value) ? text_short("%.0f%s", value.number, unit) : text_short("--");
}

static ShortText mebibytes(Value value, const char *unit) {
    return value_good(value) ? text_short("%s%s", units_bytes(value.number * MIB).text, unit) : text_short("--");
}

// What a job's `only` process shares with it stands in the job's row.
static void draw_process(const Canvas *canvas, Pen *pen, const Process *process, const JobTrack *only) {
    const Host *host = canvas->host;
    Finding held = {0};
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].pid == process->pid)
            finding_add_device(&held, 0, i);
    double age_s = (double)canvas->model->now.wall_ms / 1000 - value_or_nan(process->started_wall_s);
    frame_heading(pen, "process %d, %s", process->pid, process->name);
    draw_fact(pen, "command", "%s", *process->command ? process->command : "-- (arguments are never recorded)");
    if (!only) {
        draw_fact(pen, "user", "%s", process->user);
        draw_fact(pen, "cores", "%s", device_set_spell(&held.devices).text);
    }
    draw_fact(pen, "age", "%s", isnan(age_s) ? "--" : times_elapsed(age_s).text);
    draw_fact(pen, "CPU", "%s of a core", whole(process->cpu_pct, "%").text);
    draw_fact(pen, "threads", "%s; the busiest on %s of a core", whole(process->threads, "").text,
              whole(process->busiest_thread_pct, "%").text);
    ShortText memory = mebibytes(process->memory_mib, "");
    if (!only || !text_equal(memory.text, mebibytes(only->record.job.figures[JOB_MEMORY], "").text))
        draw_fact(pen, "memory", "%s", memory.text);
    draw_fact(pen, "loaders", "%s child processes, on %s of a core", whole(process->loaders, "").text,
              whole(process->loader_cpu_pct, "%").text);
    draw_fact(pen, "libtpu", "%s", *process->libtpu ? process->libtpu : "--");
}

// What sets the job apart, or NULL.
static const char *state_of(const Canvas *canvas, const JobRecord *record) {
    if (whose_is_hidden(canvas, record))
        return "It is another user's job, whose processes cannot be read. Root can see them.";
    if (record->job.orphaned)
        return "Its holders are workers whose parent has gone.";
    if (record->job.stopped)
        return "It is stopped, as by Ctrl-Z, and still holds its cores.";
    if (record->job.pid || canvas->host->scan == SCAN_COMPLETE)
        return NULL;
    return canvas->host->scan == SCAN_CONTAINER ? "Its processes cannot be seen from this container."
           : canvas->host->scan == SCAN_PENDING ? "Looking for its processes."
           : canvas->host->process_count        ? NULL
                                                : "Its processes can be seen only on the TPU host itself.";
}

static bool has_duty(const Model *model, const JobTrack *job) {
    for (Core core = model_cores(job); model_next_core(model, job, &core);)
        if (value_good(core.device->figures[FIGURE_DUTY]))
            return true;
    return false;
}

void facts_draw_job(const Canvas *canvas, Pen *pen, const JobTrack *job) {
    const Job *listed = &job->record.job;
    Totals totals = summary_job_totals(canvas->model, job);
    // A lone job's one finding is the verdict, which stands above.
    bool said = canvas->model->job_count == 1 && job->active_findings.count == 1 &&
                text_equal(job->active_findings.items->summary, summary_verdict(canvas->model).text);
    for (int i = 0; !said && i < job->active_findings.count; i++) {
        frame_sign(pen, summary_tone(job->active_findings.items[i].severity));
        pen_paragraph(pen, INK_TEXT, job->active_findings.items[i].summary);
    }
    progress_draw_all(canvas, pen, &job->record);
    if (state_of(canvas, &job->record))
        pen_paragraph(pen, INK_KEY, state_of(canvas, &job->record));
    if (job->host != EVERY_HOST && !has_duty(canvas->model, job))
        draw_fact(pen, "busy", "unknown: %s",
                  summary_duty_gap(canvas->host, canvas->host->jobs_listed ? listed->id : 0));
    draw_fact(pen, "watched", "%s%s: %s", canvas->scene->partial ? "in part, " : "",
              times_elapsed(totals.covered_s).text, summary_chip_cost(canvas->model, totals.chip_s, totals.usd).text);
    draw_fact(pen, "framework", "%s %s", *listed->framework ? listed->framework : "--", listed->framework_version);
}

void facts_draw_processes(const Canvas *canvas, Pen *pen, const JobTrack *job) {
    int count = 0;
    for (int i = 0; i < canvas->host->process_count; i++)
        count += whose_process(job, &canvas->host->processes[i]);
    for (int i = 0; i < canvas->host->process_count; i++)
        if (whose_process(job, &canvas->host->processes[i]))
            draw_process(canvas, pen, &canvas->host->processes[i], count == 1 && job->host != EVERY_HOST ? job : NULL);
}

void facts_draw_ended(const Canvas *canvas, Pen *pen, const JobRecord *record) {
    Totals totals = summary_record_totals(record);
    progress_draw_all(canvas, pen, record);
    if (canvas->model->now.timing == TIMING_WATCHED) {
        ShortText status = text_short(", with status %.0f", record->exit_status.number);
        draw_fact(pen, "ended", "%s ago%s", times_elapsed(summary_age_s(canvas->model, record->last_ms)).text,
                  value_or_nan(record->exit_status) > 0 ? status.text : "");
        if (record->outcome != OUTCOME_RUNNING && record->outcome != OUTCOME_ENDED)
            draw_fact(pen, "outcome", "%s", outcome_title(record->outcome));
        draw_fact(pen, "watched", "%s: %s", units_duration(totals.covered_s).text,
                  summary_chip_cost(canvas->model, totals.chip_s, totals.usd).text);
        draw_fact(pen, "idle", "%s",
                  isnan(totals.idle_chip_s)
                      ? "--"
                      : summary_chip_cost(canvas->model, totals.idle_chip_s, totals.idle_usd).text);
    }
    if (*record->job.framework)
        draw_fact(pen, "framework", "%s %s", record->job.framework, record->job.framework_version);
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (record->findings[id].episodes)
            draw_fact(pen, "finding", "%s, for %s", FINDING_IDS[id], units_duration(record->findings[id].seconds).text);
}

void facts_draw_host(const Canvas *canvas, Pen *pen) {
    const Host *host = canvas->host;
    const Value *signals = host->signals;
    frame_heading(pen, "host");
    draw_fact(pen, "CPU", "%s of %s%s cores; waiting on I/O %s", whole(signals[SIGNAL_CPU], "%").text,
              value_good(signals[SIGNAL_CPU_LIMIT]) ? "a limit of " : "",
              value_good(signals[SIGNAL_CPUS]) ? text_short("%.4g", signals[SIGNAL_CPUS].number).text : "--",
              whole(signals[SIGNAL_IO_WAIT], "%").text);
    draw_fact(pen, "memory", "%s of %s%s", mebibytes(signals[SIGNAL_MEMORY_USED], "").text,
              value_good(signals[SIGNAL_MEMORY_LIMIT]) ? "a limit of " : "",
              mebibytes(signals[SIGNAL_MEMORY_TOTAL], "").text);
    if (value_good(signals[SIGNAL_DISK_USED]))
        draw_fact(pen, "disk", "%s used, where jobs write", units_percent(signals[SIGNAL_DISK_USED].number).text);
    draw_fact(pen, "reading", "disk %s, network %s", mebibytes(signals[SIGNAL_DISK_READ], "/s").text,
              mebibytes(signals[SIGNAL_NETWORK_IN], "/s").text);
    frame_heading(pen, "sources");
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        ShortText age = times_notable_age(canvas->model, source->answered_ms, "; answered ", " ago");
        const Job *job = host->job_count > 1 ? host_job(host, source->job) : NULL;
        ShortText whose = job ? whose_label(&canvas->model->jobs[job->track - 1].record) : (ShortText){""};
        draw_fact(pen, SOURCE_KINDS[source->kind], "%s%s%s: %s%s", source->address, job ? ", for " : "", whose.text,
                  *source->error ? source->error : HEALTH_NAMES[source->health], age.text);
    }
}
