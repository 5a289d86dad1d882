#include "text_host.h"

#include "../shared/text_parts.h"
#include "base/units.h"
#include "lookups.h"
#include "model/port_cure.h"
#include "model/progress.h"

#include <string.h>

// A source's age is given once its data is this old.
#define NOTABLE_AGE_S 10

// Spells a value divided by `scale`. A stale one is marked with "~", and a missing one is "--" and never 0.
static ShortText spell(Value value, double scale, const char *unit) {
    if (!value.quality)
        return text_short("--");
    return text_short("%s%.2f%s", value.quality == QUALITY_STALE ? "~" : "", value.number / scale, unit);
}

static void write_device(const Device *device, const DeviceTrack *track, int index, Buf *out) {
    const Value *figures = device->figures;
    ShortText hbm = spell(figures[FIGURE_HBM_USED], GIB, "");
    if (figures[FIGURE_HBM_TOTAL].quality)
        TEXT_APPEND(hbm.text, " / %.2f", figures[FIGURE_HBM_TOTAL].number / GIB);
    ShortText pid = device->pid ? text_short("%d", device->pid) : text_short("--");
    buf_format(out, "%4d %4d  %-8s %8s %8s %9s %16s %8s", index, device->chip, STATE_NAMES[track->state],
               spell(figures[FIGURE_DUTY], 1, "%").text, spell(figures[FIGURE_MXU], 1, "%").text,
               spell(figures[FIGURE_BANDWIDTH], 1, "%").text, hbm.text, pid.text);
    buf_text(out, track->suspect ? "  busy gauge suspect\n" : "\n");
}

static void write_devices(const Model *model, int index, Buf *out) {
    const Host *host = &model->now.hosts[index];
    if (!host->device_count)
        return;
    buf_format(out, "%4s %4s  %-8s %8s %8s %9s %16s %8s\n", "core", "chip", "state", "busy", "MXU", "bandwidth",
               "HBM GiB", "pid");
    for (int i = 0; i < host->device_count; i++)
        write_device(&host->devices[i], &model->tracks[index].devices[i], i, out);
}

static const char *separator_before(JobFigure figure, bool is_first, bool wraps) {
    if (is_first)
        return "  ";
    // The total goes on from the step, as in "step 10 of 500".
    if (figure == JOB_TOTAL_STEPS)
        return " ";
    return wraps ? ",\n  " : ", ";
}

// Writes a job's figures of one group as a paragraph, which breaks only between figures.
static void write_figure_group(const Value *figures, unsigned group, Buf *out) {
    int column = 0;
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++) {
        if (!(JOB_FIGURES[figure].traits & group) || !export_shows_figure(figures, figure))
            continue;
        ShortText phrase = progress_phrase(figure, figures[figure]);
        int width = (int)(strlen(phrase.text) + strlen(", "));
        bool wraps = column + width >= TEXT_WIDTH;
        buf_text(out, separator_before(figure, column == 0, wraps));
        buf_text(out, phrase.text);
        column = wraps ? width : column + width;
    }
    if (column)
        buf_char(out, '\n');
}

// The command of the job's first process that has one, or else the job's name.
static const char *command_of(const Host *host, const Job *job) {
    for (int i = 0; i < host->process_count; i++)
        if (host->processes[i].job == job->id && *host->processes[i].safe_command)
            return host->processes[i].safe_command;
    return job->name;
}

// A job that cannot be seen is worth a line only if it has figures, or must be told from another.
static bool is_worth_a_line(const Host *host, const Job *job) {
    bool can_be_seen = job->pid || job->log.output == OUTPUT_FILE;
    return can_be_seen || host->job_count > 1 || progress_has(job->figures, METRIC_GROUPS);
}

static void write_job_heading(const Host *host, const Job *job, Buf *out) {
    if (job->pid)
        buf_format(out, "pid %d  %s  %s", job->pid, job->user, command_of(host, job));
    else if (job->log.output == OUTPUT_FILE)
        buf_text(out, "the job that writes the log");
    else
        buf_format(out, "%s, which cannot be seen", job_title(job).text);
    if (host->job_count > 1) {
        DeviceSet devices = device_set_of_job(host, job->id);
        buf_format(out, "  (cores %s, busy %s)", device_set_spell(&devices).text,
                   units_percent(value_or_nan(job->figures[JOB_DUTY])).text);
    }
    buf_text(out, job->orphaned ? "  (its parent has gone)\n" : "\n");
}

static void write_cure(const char *cure, Buf *out) {
    if (cure)
        buf_wrapped(out, cure, 2, TEXT_WIDTH);
}

static void write_job(const Model *model, const Host *host, const Job *listed, Buf *out) {
    const Job *job = &snapshot_track_of(model, listed)->record.job;
    if (!is_worth_a_line(host, job))
        return;
    write_job_heading(host, job, out);
    write_figure_group(job->figures, METRIC_PROGRESS, out);
    write_figure_group(job->figures, METRIC_SERVING, out);
    if (*job->log.given_up)
        buf_format(out, "  A pattern of the format %s backtracks too much, and was given up.\n", job->log.given_up);
    if (job->log.skipping)
        buf_text(out, "  It prints too fast for all of it to be read, so events may be missed.\n");
    write_cure(progress_cure(job), out);
    write_cure(port_cure(host, listed), out);
}

static void write_load(const Host *host, Buf *out) {
    const Value *signals = host->signals;
    if (!value_good(signals[SIGNAL_MEMORY_USED]) || !value_good(signals[SIGNAL_MEMORY_TOTAL]))
        return;
    buf_format(out, "host CPU %s", units_percent(value_or_nan(signals[SIGNAL_CPU])).text);
    if (value_good(signals[SIGNAL_CPU_LIMIT]))
        buf_format(out, " of a limit of %g", signals[SIGNAL_CPU_LIMIT].number);
    buf_format(out, ", memory %s of %s%s\n", units_bytes(signals[SIGNAL_MEMORY_USED].number * MIB).text,
               value_good(signals[SIGNAL_MEMORY_LIMIT]) ? "a limit of " : "",
               units_bytes(signals[SIGNAL_MEMORY_TOTAL].number * MIB).text);
}

static void write_capacities(const Host *host, Buf *out) {
    for (int i = 0; i < host->capacity_count; i++) {
        const Capacity *capacity = &host->capacities[i];
        // The host's memory is on the line of its load.
        if (capacity->kind == CAPACITY_MEMORY)
            continue;
        buf_format(out, "%s %s: ", CAPACITY_KINDS[capacity->kind], capacity->name);
        if (isnan(capacity_free_pct(capacity)))
            buf_text(out, "no reading\n");
        else
            buf_format(out, "%s of %s free\n", units_bytes(capacity->free_mib.number * MIB).text,
                       units_bytes(capacity->total_mib.number * MIB).text);
    }
}

void snapshot_text_source(const Model *model, const Source *source, Buf *out) {
    buf_format(out, "%s %s: %s", SOURCE_KINDS[source->kind], source->address,
               *source->error ? source->error : HEALTH_NAMES[source->health]);
    if (source->answered_ms && summary_age_s(model, source->answered_ms) >= NOTABLE_AGE_S)
        buf_format(out, ", data %s old", units_duration(summary_age_s(model, source->answered_ms)).text);
    buf_char(out, '\n');
}

void snapshot_text_host(const Model *model, int index, Buf *out) {
    const Host *host = &model->now.hosts[index];
    buf_format(out, "\n%s  %s", host->name, summary_accelerator(model, index).text);
    if (*host->framework)
        buf_format(out, "  %s %s", host->framework, host->framework_version);
    buf_char(out, '\n');
    write_devices(model, index, out);
    if (model->now.scope == SCOPE_HOST)
        for (int i = 0; i < host->job_count; i++)
            write_job(model, host, &host->jobs[i], out);
    write_load(host, out);
    write_capacities(host, out);
    for (int i = 0; i < host->source_count; i++)
        snapshot_text_source(model, &host->sources[i], out);
    if (host->device_count && !host_has(host, FIGURE_MXU))
        buf_format(out, "No fresh MXU: %s\n", summary_mxu_gap(host));
    if (host->placement_inferred)
        buf_text(out, "The job's process cannot be seen, so which cores it has is a guess.\n");
}
