// All that is known of the selected job, its processes, the host and the sources.
#include "frame.h"
#include "jobs.h"
#include "panels.h"
#include "times.h"

#include "model/outcome.h"
#include "model/progress.h"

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

// `sole_job` is the process's job if that has no other process, or else NULL. The facts that the two then share are
// left out, since the job's row has them.
static void draw_process(const ViewContext *context, Pen *pen, const Process *process, const JobTrack *sole_job) {
    const Host *host = context->host;
    // A finding is only borrowed here, to collect a set of devices.
    Finding held = {0};
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].pid == process->pid)
            finding_add_device(&held, 0, i);
    double age_s = (double)context->model->now.wall_ms / 1000 - value_or_nan(process->started_wall_s);
    frame_heading(pen, "process %d, %s", process->pid, process->name);
    if (*process->command)
        draw_fact(pen, "command", "%s", process->command);
    else if (host_source(host, SOURCE_REMOTE))
        draw_fact(pen, "command", "%s (arguments stay on the worker)",
                  *process->safe_command ? process->safe_command : process->name);
    else
        draw_fact(pen, "command", "-- (arguments are never recorded)");
    if (!sole_job) {
        draw_fact(pen, "user", "%s", process->user);
        draw_fact(pen, "cores", "%s", device_set_spell(&held.devices).text);
    }
    draw_fact(pen, "age", "%s", isnan(age_s) ? "--" : times_elapsed(age_s).text);
    draw_fact(pen, "CPU", "%s of a core", whole_number(process->cpu_pct, "%").text);
    draw_fact(pen, "threads", "%s; the busiest on %s of a core", whole_number(process->threads, "").text,
              whole_number(process->busiest_thread_pct, "%").text);
    ShortText memory = mebibytes(process->memory_mib, "");
    bool repeats_job =
        sole_job && text_equal(memory.text, mebibytes(sole_job->record.job.figures[JOB_MEMORY], "").text);
    if (!repeats_job)
        draw_fact(pen, "memory", "%s", memory.text);
    draw_fact(pen, "loaders", "%s child processes, on %s of a core", whole_number(process->loaders, "").text,
              whole_number(process->loader_cpu_pct, "%").text);
    draw_fact(pen, "libtpu", "%s", *process->libtpu ? process->libtpu : "--");
}

// A sentence on what is unusual about a job's processes, or NULL.
static const char *remark_on(const ViewContext *context, const JobRecord *record) {
    if (jobs_is_hidden(context, record))
        return "It is another user's job, whose processes cannot be read. Root can see them.";
    if (record->job.orphaned)
        return "Its cores are held by workers whose parent has gone.";
    if (record->job.stopped)
        return "It is stopped, as by Ctrl-Z, and still holds its cores.";
    if (record->job.pid || context->host->scan == SCAN_COMPLETE)
        return NULL;
    if (context->host->scan == SCAN_CONTAINER)
        return "Its processes cannot be seen from this container.";
    if (context->host->scan == SCAN_PENDING)
        return "Looking for its processes.";
    return context->host->process_count ? NULL : "Its processes can be seen only on the TPU host itself.";
}

static bool has_duty(const Model *model, const JobTrack *job) {
    for (Core core = model_cores(job); model_next_core(model, job, &core);)
        if (value_good(core.device->figures[FIGURE_DUTY]))
            return true;
    return false;
}

static void draw_findings(const Model *model, Pen *pen, const ActiveFindings *findings) {
    // A lone job's one finding is the verdict, which stands above.
    bool is_alone = model->job_count == 1 && findings->count == 1;
    if (is_alone && text_equal(findings->items[0].summary, summary_verdict(model).text))
        return;
    for (int i = 0; i < findings->count; i++) {
        frame_sign(pen, summary_tone(findings->items[i].severity));
        pen_paragraph(pen, INK_TEXT, findings->items[i].summary);
    }
}

// Says how the open worker's part of the pod's job stands.
static void draw_worker(const ViewContext *context, Pen *pen) {
    const Job *job = &context->track->worker.job;
    WorkerNews news = workers_news(context->model, context->host_index);
    if (!context->host->jobs_listed || host_is_out_of_sight(context->host))
        return;
    char text[600];
    TEXT_SET(text, context->host->name);
    if (job->pid)
        TEXT_APPEND(text, ", pid %d", job->pid);
    if (value_good(job->figures[JOB_STEP]))
        TEXT_APPEND(text, ", at step %s", progress_spell(JOB_STEP, job->figures[JOB_STEP]).text);
    draw_fact(pen, "worker", "%s%s%s", text, *news.words ? ": " : "", news.words);
}

void facts_draw_job(const ViewContext *context, Pen *pen, const JobTrack *job) {
    const Job *listed = &job->record.job;
    draw_findings(context->model, pen, &job->active_findings);
    progress_draw_all(context, pen, &job->record);
    if (job->host == EVERY_HOST)
        draw_worker(context, pen);
    const char *remark = remark_on(context, &job->record);
    if (remark && !host_is_out_of_sight(context->host))
        pen_paragraph(pen, INK_KEY, remark);
    if (job->host != EVERY_HOST && !has_duty(context->model, job)) {
        int job_id = context->host->jobs_listed ? listed->id : 0;
        draw_fact(pen, "busy", "unknown: %s", summary_duty_gap(context->host, job_id));
    }
    Totals totals = summary_job_totals(context->model, job);
    draw_fact(pen, "watched", "%s%s: %s", context->scene->partial ? "in part, " : "",
              times_elapsed(totals.covered_s).text, summary_chip_cost(context->model, totals.chip_s, totals.usd).text);
    draw_fact(pen, "framework", "%s %s", *listed->framework ? listed->framework : "--", listed->framework_version);
}

void facts_draw_processes(const ViewContext *context, Pen *pen, const JobTrack *job) {
    const Host *host = context->host;
    int count = 0;
    for (int i = 0; i < host->process_count; i++)
        if (jobs_owns_process(job, &host->processes[i]))
            count++;
    const JobTrack *sole_job = count == 1 && job->host != EVERY_HOST ? job : NULL;
    for (int i = 0; i < host->process_count; i++)
        if (jobs_owns_process(job, &host->processes[i]))
            draw_process(context, pen, &host->processes[i], sole_job);
}

// Says when and how a job ended, and what it cost.
static void draw_ending(const Model *model, Pen *pen, const JobRecord *record) {
    ShortText age = times_elapsed(summary_age_s(model, record->last_ms));
    if (value_or_nan(record->exit_status) > 0)
        draw_fact(pen, "ended", "%s ago, with status %.0f", age.text, record->exit_status.number);
    else
        draw_fact(pen, "ended", "%s ago", age.text);
    if (record->outcome != OUTCOME_RUNNING && record->outcome != OUTCOME_ENDED)
        draw_fact(pen, "outcome", "%s", outcome_title(record->outcome));
    Totals totals = summary_record_totals(record);
    draw_fact(pen, "watched", "%s: %s", units_duration(totals.covered_s).text,
              summary_chip_cost(model, totals.chip_s, totals.usd).text);
    if (isnan(totals.idle_chip_s))
        draw_fact(pen, "idle", "--");
    else
        draw_fact(pen, "idle", "%s", summary_chip_cost(model, totals.idle_chip_s, totals.idle_usd).text);
}

void facts_draw_ended(const ViewContext *context, Pen *pen, const JobRecord *record) {
    progress_draw_all(context, pen, record);
    if (context->model->now.timing == TIMING_WATCHED)
        draw_ending(context->model, pen, record);
    if (*record->job.framework)
        draw_fact(pen, "framework", "%s %s", record->job.framework, record->job.framework_version);
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (record->findings[id].episodes)
            draw_fact(pen, "finding", "%s, for %s", FINDING_IDS[id], units_duration(record->findings[id].seconds).text);
}

// In a container the whole is a limit, and not all that the machine has.
static const char *limit_words(Value limit) {
    return value_good(limit) ? "a limit of " : "";
}

static void draw_load(Pen *pen, const Value *signals) {
    Value cpus = signals[SIGNAL_CPUS];
    draw_fact(pen, "CPU", "%s of %s%s cores; waiting on I/O %s", whole_number(signals[SIGNAL_CPU], "%").text,
              limit_words(signals[SIGNAL_CPU_LIMIT]), value_good(cpus) ? text_short("%.4g", cpus.number).text : "--",
              whole_number(signals[SIGNAL_IO_WAIT], "%").text);
    draw_fact(pen, "memory", "%s of %s%s", mebibytes(signals[SIGNAL_MEMORY_USED], "").text,
              limit_words(signals[SIGNAL_MEMORY_LIMIT]), mebibytes(signals[SIGNAL_MEMORY_TOTAL], "").text);
    if (value_good(signals[SIGNAL_DISK_USED]))
        draw_fact(pen, "disk", "%s used, where jobs write", units_percent(signals[SIGNAL_DISK_USED].number).text);
    draw_fact(pen, "reading", "disk %s, network %s", mebibytes(signals[SIGNAL_DISK_READ], "/s").text,
              mebibytes(signals[SIGNAL_NETWORK_IN], "/s").text);
}

static void draw_source(const ViewContext *context, Pen *pen, const Source *source) {
    const Job *job = context->host->job_count > 1 ? host_job(context->host, source->job) : NULL;
    ShortText for_job = {""};
    if (job)
        for_job = text_short(", for %s", jobs_label(&context->model->jobs[job->track - 1].record).text);
    const char *state = *source->error ? source->error : HEALTH_NAMES[source->health];
    ShortText age = times_notable_age(context->model, source->answered_ms, "; answered ", " ago");
    draw_fact(pen, SOURCE_KINDS[source->kind], "%s%s: %s%s", source->address, for_job.text, state, age.text);
}

void facts_draw_host(const ViewContext *context, Pen *pen) {
    frame_heading(pen, "host");
    draw_load(pen, context->host->signals);
    frame_heading(pen, "sources");
    for (int i = 0; i < context->host->source_count; i++)
        draw_source(context, pen, &context->host->sources[i]);
}
