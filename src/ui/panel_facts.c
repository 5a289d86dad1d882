// All that is known of the selected job, its processes, the host and the sources.
#include "frame.h"
#include "jobs.h"
#include "panels.h"
#include "times.h"

#include "model/outcome.h"

#define LABEL_WIDTH 11

PRINTF_LIKE(3) static void draw_fact(Pen *pen, const char *label, const char *format, ...) {
    char text[512];
    TEXT_FORMAT_ARGUMENTS(text, format);
    pen_left(pen, INK_LABEL, LABEL_WIDTH, label);
    pen_paragraph(pen, INK_TEXT, text);
}

static ShortText whole_number(Value value, const char *unit) {
    return value_good(value) ? text_short("%.0f%s", value.number, unit) : text_short("--");
}

static ShortText mebibytes(Value value, const char *unit) {
    return value_good(value) ? text_short("%s%s", units_bytes(value.number * MIB).text, unit) : text_short("--");
}

// What a job's `only` process shares with it stands in the job's row.
static void draw_process(const ViewContext *context, Pen *pen, const Process *process, const JobTrack *only) {
    const Host *host = context->host;
    Finding held = {0};
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].pid == process->pid)
            finding_add_device(&held, 0, i);
    double age_s = (double)context->model->now.wall_ms / 1000 - value_or_nan(process->started_wall_s);
    frame_heading(pen, "process %d, %s", process->pid, process->name);
    draw_fact(pen, "command", "%s", *process->command ? process->command : "-- (arguments are never recorded)");
    if (!only) {
        draw_fact(pen, "user", "%s", process->user);
        draw_fact(pen, "cores", "%s", device_set_spell(&held.devices).text);
    }
    draw_fact(pen, "age", "%s", isnan(age_s) ? "--" : times_elapsed(age_s).text);
    draw_fact(pen, "CPU", "%s of a core", whole_number(process->cpu_pct, "%").text);
    draw_fact(pen, "threads", "%s; the busiest on %s of a core", whole_number(process->threads, "").text,
              whole_number(process->busiest_thread_pct, "%").text);
    ShortText memory = mebibytes(process->memory_mib, "");
    if (!only || !text_equal(memory.text, mebibytes(only->record.job.figures[JOB_MEMORY], "").text))
        draw_fact(pen, "memory", "%s", memory.text);
    draw_fact(pen, "loaders", "%s child processes, on %s of a core", whole_number(process->loaders, "").text,
              whole_number(process->loader_cpu_pct, "%").text);
    draw_fact(pen, "libtpu", "%s", *process->libtpu ? process->libtpu : "--");
}

// What sets the job apart, or NULL.
static const char *state_of(const ViewContext *context, const JobRecord *record) {
    if (jobs_is_hidden(context, record))
        return "It is another user's job, whose processes cannot be read. Root can see them.";
    if (record->job.orphaned)
        return "Its holders are workers whose parent has gone.";
    if (record->job.stopped)
        return "It is stopped, as by Ctrl-Z, and still holds its cores.";
    if (record->job.pid || context->host->scan == SCAN_COMPLETE)
        return NULL;
    return context->host->scan == SCAN_CONTAINER ? "Its processes cannot be seen from this container."
           : context->host->scan == SCAN_PENDING ? "Looking for its processes."
           : context->host->process_count        ? NULL
                                                 : "Its processes can be seen only on the TPU host itself.";
}

static bool has_duty(const Model *model, const JobTrack *job) {
    for (Core core = model_cores(job); model_next_core(model, job, &core);)
        if (value_good(core.device->figures[FIGURE_DUTY]))
            return true;
    return false;
}

void facts_draw_job(const ViewContext *context, Pen *pen, const JobTrack *job) {
    const Job *listed = &job->record.job;
    Totals totals = summary_job_totals(context->model, job);
    // A lone job's one finding is the verdict, which stands above.
    bool said = context->model->job_count == 1 && job->active_findings.count == 1 &&
                text_equal(job->active_findings.items->summary, summary_verdict(context->model).text);
    for (int i = 0; !said && i < job->active_findings.count; i++) {
        frame_sign(pen, summary_tone(job->active_findings.items[i].severity));
        pen_paragraph(pen, INK_TEXT, job->active_findings.items[i].summary);
    }
    progress_draw_all(context, pen, &job->record);
    if (state_of(context, &job->record))
        pen_paragraph(pen, INK_KEY, state_of(context, &job->record));
    if (job->host != EVERY_HOST && !has_duty(context->model, job))
        draw_fact(pen, "busy", "unknown: %s",
                  summary_duty_gap(context->host, context->host->jobs_listed ? listed->id : 0));
    draw_fact(pen, "watched", "%s%s: %s", context->scene->partial ? "in part, " : "",
              times_elapsed(totals.covered_s).text, summary_chip_cost(context->model, totals.chip_s, totals.usd).text);
    draw_fact(pen, "framework", "%s %s", *listed->framework ? listed->framework : "--", listed->framework_version);
}

void facts_draw_processes(const ViewContext *context, Pen *pen, const JobTrack *job) {
    int count = 0;
    for (int i = 0; i < context->host->process_count; i++)
        count += jobs_owns_process(job, &context->host->processes[i]);
    for (int i = 0; i < context->host->process_count; i++)
        if (jobs_owns_process(job, &context->host->processes[i]))
            draw_process(context, pen, &context->host->processes[i],
                         count == 1 && job->host != EVERY_HOST ? job : NULL);
}

void facts_draw_ended(const ViewContext *context, Pen *pen, const JobRecord *record) {
    Totals totals = summary_record_totals(record);
    progress_draw_all(context, pen, record);
    if (context->model->now.timing == TIMING_WATCHED) {
        ShortText status = text_short(", with status %.0f", record->exit_status.number);
        draw_fact(pen, "ended", "%s ago%s", times_elapsed(summary_age_s(context->model, record->last_ms)).text,
                  value_or_nan(record->exit_status) > 0 ? status.text : "");
        if (record->outcome != OUTCOME_RUNNING && record->outcome != OUTCOME_ENDED)
            draw_fact(pen, "outcome", "%s", outcome_title(record->outcome));
        draw_fact(pen, "watched", "%s: %s", units_duration(totals.covered_s).text,
                  summary_chip_cost(context->model, totals.chip_s, totals.usd).text);
        draw_fact(pen, "idle", "%s",
                  isnan(totals.idle_chip_s)
                      ? "--"
                      : summary_chip_cost(context->model, totals.idle_chip_s, totals.idle_usd).text);
    }
    if (*record->job.framework)
        draw_fact(pen, "framework", "%s %s", record->job.framework, record->job.framework_version);
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (record->findings[id].episodes)
            draw_fact(pen, "finding", "%s, for %s", FINDING_IDS[id], units_duration(record->findings[id].seconds).text);
}

void facts_draw_host(const ViewContext *context, Pen *pen) {
    const Host *host = context->host;
    const Value *signals = host->signals;
    frame_heading(pen, "host");
    draw_fact(pen, "CPU", "%s of %s%s cores; waiting on I/O %s", whole_number(signals[SIGNAL_CPU], "%").text,
              value_good(signals[SIGNAL_CPU_LIMIT]) ? "a limit of " : "",
              value_good(signals[SIGNAL_CPUS]) ? text_short("%.4g", signals[SIGNAL_CPUS].number).text : "--",
              whole_number(signals[SIGNAL_IO_WAIT], "%").text);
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
        ShortText age = times_notable_age(context->model, source->answered_ms, "; answered ", " ago");
        const Job *job = host->job_count > 1 ? host_job(host, source->job) : NULL;
        ShortText whose = job ? jobs_label(&context->model->jobs[job->track - 1].record) : (ShortText){""};
        draw_fact(pen, SOURCE_KINDS[source->kind], "%s%s%s: %s%s", source->address, job ? ", for " : "", whose.text,
                  *source->error ? source->error : HEALTH_NAMES[source->health], age.text);
    }
}
