// Writes a snapshot in Prometheus's text format. A figure that is not known has no series, so it is never read as 0.
#include "base/units.h"
#include "model/summary.h"
#include "writers.h"

static void begin_family(Buf *out, const char *name, const char *type, const char *help) {
    buf_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_label(Buf *out, const char *key, const char *value) {
    bool is_first = out->data[out->length - 1] == '{';
    if (!is_first)
        buf_char(out, ',');
    buf_text(out, key);
    buf_text(out, "=\"");
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            buf_char(out, '\\');
        buf_char(out, *value);
    }
    buf_char(out, '"');
}

// A series is written by begin_series, any number of add_label, and end_series. `host` is NULL for no such label.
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
    else if (isnan(value))
        buf_text(out, "NaN");
    else
        buf_text(out, value > 0 ? "+Inf" : "-Inf");
    buf_char(out, '\n');
}

// A number that is exported for each device is either a Figure or one of these, which are numbered after them.
enum { IDLE_SECONDS = FIGURE_COUNT, IS_FREE, IS_SUSPECT };

// It is NaN for a device of which nothing has been known yet.
static double idle_seconds(const DeviceTrack *track) {
    bool was_measured = track->totals.duty.seconds > 0 || track->totals.idle_most_s > 0;
    if (was_measured)
        return round(track->totals.idle_most_s * 1000) / 1000;
    return track->state == STATE_UNKNOWN ? NAN : 0;
}

static double device_number(const Device *device, const DeviceTrack *track, int which) {
    switch (which) {
    case IDLE_SECONDS: return idle_seconds(track);
    case IS_FREE: return track->state == STATE_FREE;
    case IS_SUSPECT: return track->suspect;
    default: return metric_in_base_unit(&FIGURES[which], value_or_nan(device->figures[which]));
    }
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

// Whether an earlier source of the host has the same labels. Prometheus does not allow a series twice.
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
    begin_family(out, "tputop_part_of_slice", "gauge", "Whether the job has more workers than are watched here.");
    buf_format(out, "tputop_part_of_slice %d\n", summary_part_of_slice(model));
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
        if (!metric->exported)
            continue;
        bool begun = false;
        for (int h = 0; h < model->now.host_count; h++) {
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

static Value free_mib_of(const Capacity *capacity) {
    return capacity->free_mib;
}

static Value total_mib_of(const Capacity *capacity) {
    return capacity->total_mib;
}

static void write_capacities(const Model *model, Value (*mib_of)(const Capacity *), const char *name, const char *help,
                             Buf *out) {
    begin_family(out, name, "gauge", help);
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        for (int i = 0; i < host->capacity_count; i++) {
            const Capacity *capacity = &host->capacities[i];
            if (isnan(capacity_free_pct(capacity)))
                continue;
            begin_series(out, name, host->name);
            add_label(out, "kind", CAPACITY_KINDS[capacity->kind]);
            add_label(out, "name", capacity->name);
            end_series(out, mib_of(capacity).number * MIB);
        }
    }
}

// A job that cannot be seen has no pid, so its devices tell it apart. A pod's job needs neither label.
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

// A number that is exported for each job is either a JobFigure or one of these, which are numbered after them.
enum { JOB_CHIPS = JOB_FIGURE_COUNT, JOB_CHIP_SECONDS };

static const Metric CHIPS_METRIC = {
    .unit = UNIT_NUMBER, .exported = "tputop_job_chips", .help = "Chips that the job holds."};
static const Metric CHIP_SECONDS_METRIC = {.unit = UNIT_SECONDS,
                                           .exported = "tputop_job_chip_seconds_total",
                                           .help = "Chip time that the job has had while watched."};

static Value job_value(const JobTrack *track, int which) {
    switch (which) {
    case JOB_CHIPS: return value_of(track->chips);
    case JOB_CHIP_SECONDS: return value_of(round(track->record.totals.chip_s));
    default: return track->record.job.figures[which];
    }
}

// Writes a series for each running job that has the number. With no such job, the family is left out too.
static void write_job_number(const Model *model, int which, const Metric *metric, Buf *out) {
    bool begun = false;
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *record = &model->jobs[i].record;
        Value value = job_value(&model->jobs[i], which);
        if (record->ended || !value_good(value))
            continue;
        if (!begun)
            begin_family(out, metric->exported, which == JOB_CHIP_SECONDS ? "counter" : "gauge", metric->help);
        begun = true;
        begin_job_series(model, metric->exported, record, out);
        end_series(out, metric_in_base_unit(metric, value.number));
    }
}

static void write_job_info(const Model *model, const JobRecord *record, Buf *out) {
    begin_job_series(model, "tputop_job_info", record, out);
    // A job without a pid has this label already.
    if (record->job.pid)
        add_label(out, "devices", device_set_spell(&record->devices).text);
    add_label(out, "user", record->job.user);
    add_label(out, "name", record->job.name);
    add_label(out, "kind", JOB_KINDS[record->job.kind]);
    end_series(out, 1);
}

static void write_jobs(const Model *model, Buf *out) {
    begin_family(out, "tputop_job_info", "gauge", "A job that holds devices.");
    for (int i = 0; i < model->job_count; i++)
        if (!model->jobs[i].record.ended)
            write_job_info(model, &model->jobs[i].record, out);
    for (int figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        if (JOB_FIGURES[figure].exported)
            write_job_number(model, figure, &JOB_FIGURES[figure], out);
    if (summary_counts_chips(model)) {
        write_job_number(model, JOB_CHIPS, &CHIPS_METRIC, out);
        write_job_number(model, JOB_CHIP_SECONDS, &CHIP_SECONDS_METRIC, out);
    }
}

// `job` is NULL for a finding that concerns no one job.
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

static void write_findings(const Model *model, Buf *out) {
    begin_family(out, "tputop_finding", "gauge", "A finding that holds now.");
    for (int i = 0; i < model->active_findings.count; i++)
        write_finding(model, NULL, &model->active_findings.items[i], out);
    for (int j = 0; j < model->job_count; j++) {
        const JobTrack *job = &model->jobs[j];
        for (int i = 0; i < job->active_findings.count; i++)
            write_finding(model, job, &job->active_findings.items[i], out);
    }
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
    write_capacities(model, free_mib_of, "tputop_reserve_free_bytes",
                     "What is left of the memory, a cgroup's limit or a file system.", out);
    write_capacities(model, total_mib_of, "tputop_reserve_total_bytes",
                     "Size of the memory, a cgroup's limit or a file system.", out);
    write_jobs(model, out);
    write_findings(model, out);
}
