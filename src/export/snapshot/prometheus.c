// Writes a snapshot in Prometheus's text format. A figure that is not known has no series, so it is never read as 0.
#include "base/units.h"
#include "model/summary.h"
#include "writers.h"

static void begin_family(Buf *out, const char *name, const char *type, const char *help) {
    buf_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_label(Buf *out, const char *key, const char *value) {
    buf_text(out, out->data[out->length - 1] == '{' ? "" : ",");
    buf_text(out, key);
    buf_text(out, "=\"");
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            buf_char(out, '\\');
        buf_char(out, *value);
    }
    buf_char(out, '"');
}

static void begin_series(Buf *out, const char *name, const char *host) {
    buf_text(out, name);
    buf_char(out, '{');
    if (host)
        add_label(out, "host", host);
}

static void end_series(Buf *out, double value) {
    buf_text(out, "} ");
    if (isfinite(value))
        buf_number(out, value);
    else
        buf_text(out, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
    buf_char(out, '\n');
}

// The first of these are the figures, under their own numbers.
enum { IDLE_SECONDS = FIGURE_COUNT, IS_FREE, IS_SUSPECT };

static double device_number(const Device *device, const DeviceTrack *track, int which) {
    if (which == IDLE_SECONDS)
        return track->totals.duty.seconds > 0 || track->totals.idle_most_s > 0
                   ? round(track->totals.idle_most_s * 1000) / 1000
               : track->state == STATE_UNKNOWN ? NAN
                                               : 0;
    if (which >= IS_FREE)
        return which == IS_FREE ? track->state == STATE_FREE : track->suspect;
    return metric_in_base_unit(&FIGURES[which], value_or_nan(device->figures[which]));
}

static void write_devices(const Model *model, int which, const char *name, const char *help, Buf *out) {
    begin_family(out, name, which == IDLE_SECONDS ? "counter" : "gauge", help);
    for (int h = 0; h < model->now.host_count; h++)
        for (int d = 0; d < model->now.hosts[h].device_count; d++) {
            double number = device_number(&model->now.hosts[h].devices[d], &model->tracks[h].devices[d], which);
            if (isnan(number))
                continue;
            begin_series(out, name, model->now.hosts[h].name);
            add_label(out, "device", text_short("%d", d).text);
            end_series(out, number);
        }
}

static bool repeats_earlier(const Host *host, int index) {
    for (int i = 0; i < index; i++)
        if (host->sources[i].kind == host->sources[index].kind &&
            text_equal(host->sources[i].address, host->sources[index].address))
            return true;
    return false;
}

static void write_hosts(const Model *model, Buf *out) {
    begin_family(out, "tputop_host_info", "gauge", "A host that tputop watches.");
    for (int h = 0; h < model->now.host_count; h++) {
        begin_series(out, "tputop_host_info", model->now.hosts[h].name);
        add_label(out, "accelerator", model->now.hosts[h].accelerator);
        add_label(out, "simulated", model->now.simulated ? "true" : "false");
        end_series(out, 1);
    }
    begin_family(out, "tputop_source_up", "gauge", "Whether a source answered its last poll.");
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        for (int i = 0; i < host->source_count; i++) {
            if (host->sources[i].health == HEALTH_WAITING || repeats_earlier(host, i))
                continue;
            begin_series(out, "tputop_source_up", host->name);
            add_label(out, "kind", SOURCE_KINDS[host->sources[i].kind]);
            add_label(out, "address", host->sources[i].address);
            end_series(out, host->sources[i].health == HEALTH_OK);
        }
    }
}

static void write_signals(const Model *model, Buf *out) {
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        const Metric *metric = &SIGNALS[signal];
        bool begun = false;
        for (int h = 0; metric->exported && h < model->now.host_count; h++) {
            Value value = model->now.hosts[h].signals[signal];
            if (!value_good(value))
                continue;
            if (!begun)
                begin_family(out, metric->exported, "gauge", metric->help);
            begun = true;
            begin_series(out, metric->exported, model->now.hosts[h].name);
            end_series(out, metric_in_base_unit(metric, value.number));
        }
    }
}

static void write_capacities(const Model *model, bool total, Buf *out) {
    const char *name = total ? "tputop_reserve_total_bytes" : "tputop_reserve_free_bytes";
    begin_family(out, name, "gauge",
                 total ? "Size of the memory, a cgroup's limit or a file system."
                       : "What is left of the memory, a cgroup's limit or a file system.");
    for (int h = 0; h < model->now.host_count; h++)
        for (int i = 0; i < model->now.hosts[h].capacity_count; i++) {
            const Capacity *capacity = &model->now.hosts[h].capacities[i];
            if (isnan(capacity_free_pct(capacity)))
                continue;
            begin_series(out, name, model->now.hosts[h].name);
            add_label(out, "kind", CAPACITY_KINDS[capacity->kind]);
            add_label(out, "name", capacity->name);
            end_series(out, (total ? capacity->total_mib : capacity->free_mib).number * MIB);
        }
}

// A job that cannot be seen has no pid, so its devices tell it apart. A pod's has no labels.
static void add_job_labels(const JobRecord *record, Buf *out) {
    if (record->job.pid)
        add_label(out, "pid", text_short("%d", record->job.pid).text);
    else if (record->host_id != NO_HOST_ID)
        add_label(out, "devices", device_set_spell(&record->devices).text);
}

static void begin_job_series(const Model *model, const char *name, const JobRecord *record, Buf *out) {
    begin_series(out, name, roster_name(&model->roster, record->host_id));
    add_job_labels(record, out);
}

// The first of these are the job's figures, under their own numbers.
enum { JOB_CHIPS = JOB_FIGURE_COUNT, JOB_CHIP_SECONDS };

static void write_job_number(const Model *model, int which, const Metric *metric, Buf *out) {
    if (which >= JOB_CHIPS && !summary_counts_chips(model))
        return;
    bool begun = false;
    for (int i = 0; metric->exported && i < model->job_count; i++) {
        const JobRecord *record = &model->jobs[i].record;
        Value value = which == JOB_CHIPS          ? value_of(model->jobs[i].chips)
                      : which == JOB_CHIP_SECONDS ? value_of(round(record->totals.chip_s))
                                                  : record->job.figures[which];
        if (record->ended || !value_good(value))
            continue;
        if (!begun)
            begin_family(out, metric->exported, which == JOB_CHIP_SECONDS ? "counter" : "gauge", metric->help);
        begun = true;
        begin_job_series(model, metric->exported, record, out);
        end_series(out, metric_in_base_unit(metric, value.number));
    }
}

static void write_jobs(const Model *model, Buf *out) {
    begin_family(out, "tputop_job_info", "gauge", "A job that holds devices.");
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *record = &model->jobs[i].record;
        if (record->ended)
            continue;
        begin_job_series(model, "tputop_job_info", record, out);
        if (record->job.pid)
            add_label(out, "devices", device_set_spell(&record->devices).text);
        add_label(out, "user", record->job.user);
        add_label(out, "name", record->job.name);
        add_label(out, "kind", JOB_KINDS[record->job.kind]);
        end_series(out, 1);
    }
    for (int figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        write_job_number(model, figure, &JOB_FIGURES[figure], out);
    write_job_number(
        model, JOB_CHIPS,
        &(Metric){.unit = UNIT_NUMBER, .exported = "tputop_job_chips", .help = "Chips that the job holds."}, out);
    write_job_number(model, JOB_CHIP_SECONDS,
                     &(Metric){.unit = UNIT_SECONDS,
                               .exported = "tputop_job_chip_seconds_total",
                               .help = "Chip time that the job has had while watched."},
                     out);
}

static void write_finding(const Model *model, const JobTrack *job, const Finding *finding, Buf *out) {
    const char *host = summary_finding_host(model, finding);
    begin_series(out, "tputop_finding", NULL);
    add_label(out, "id", FINDING_IDS[finding->id]);
    if (host)
        add_label(out, "host", host);
    add_label(out, "severity", SEVERITY_NAMES[finding->severity]);
    add_label(out, "confirmed", finding->confirmed ? "true" : "false");
    if (job && (job->record.job.pid || model->now.scope == SCOPE_HOST))
        add_job_labels(&job->record, out);
    else if (finding->pid)
        add_label(out, "pid", text_short("%d", finding->pid).text);
    end_series(out, 1);
}

void snapshot_prometheus(const Model *model, Buf *out) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (FIGURES[figure].exported)
            write_devices(model, figure, FIGURES[figure].exported, FIGURES[figure].help, out);
    write_devices(model, IDLE_SECONDS, "tputop_idle_seconds_total",
                  "Idle share of measured time, and time without a job.", out);
    write_devices(model, IS_FREE, "tputop_device_free", "Whether it is known that no job has the device.", out);
    write_devices(model, IS_SUSPECT, "tputop_device_suspect", "Whether the duty cycle gauge seems stuck.", out);
    write_hosts(model, out);
    write_signals(model, out);
    write_capacities(model, false, out);
    write_capacities(model, true, out);
    write_jobs(model, out);
    begin_family(out, "tputop_finding", "gauge", "A finding that holds now.");
    for (int j = -1; j < model->job_count; j++) {
        const ActiveFindings *active_findings = j < 0 ? &model->active_findings : &model->jobs[j].active_findings;
        for (int i = 0; i < active_findings->count; i++)
            write_finding(model, j < 0 ? NULL : &model->jobs[j], &active_findings->items[i], out);
    }
}
