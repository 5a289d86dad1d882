// Writes a snapshot as CSV, with a row for each device. Every cell but the first is written with the comma before it.
#include "../shared/csv_parts.h"
#include "lookups.h"
#include "writers.h"

#include <stdlib.h>

static void add_keys(Buf *out, const char *prefix, const Metric *table, int count) {
    for (int i = 0; i < count; i++)
        if (table[i].exported)
            buf_format(out, ",%s%s%s", prefix, table[i].traits & METRIC_SERVING ? "serving_" : "", table[i].key);
}

// A value that is not known leaves its cell empty, while a loss that was logged as no number is spelt out.
static void add_values(Buf *out, const Metric *table, int count, const Value *values) {
    for (int i = 0; i < count; i++) {
        if (!table[i].exported)
            continue;
        if (value_good(values[i]) && !isfinite(values[i].number))
            buf_text(out, isnan(values[i].number) ? ",nan" : ",inf");
        else
            export_csv_number(out, value_or_nan(values[i]));
    }
}

static void add_header(Buf *out) {
    buf_text(out, "time,host,device,chip,state,duty_pct,idle_pct,mxu_pct,hbm_bandwidth_pct,hbm_used_bytes,"
                  "hbm_total_bytes,pid,accelerator,simulated,findings");
    add_keys(out, "", FIGURES + MAIN_FIGURE_COUNT, FIGURE_COUNT - MAIN_FIGURE_COUNT);
    add_keys(out, "host_", SIGNALS, SIGNAL_COUNT);
    buf_text(out, ",job_pid,job_user,job_name,job_findings");
    add_keys(out, "job_", JOB_FIGURES, JOB_FIGURE_COUNT);
    buf_char(out, '\n');
}

static void add_pid(Buf *out, int pid) {
    export_csv_number(out, pid ? (double)pid : NAN);
}

// The cells are empty if `track` is NULL.
static void add_job(Buf *out, const JobTrack *track) {
    const Job *job = track ? &track->record.job : &(Job){0};
    int finding_count = track ? track->active_findings.count : 0;
    char ids[400] = "";
    for (int i = 0; i < finding_count; i++)
        TEXT_APPEND(ids, "%s%s", i ? " " : "", FINDING_IDS[track->active_findings.items[i].id]);
    add_pid(out, job->pid);
    export_csv_text(out, job->user);
    export_csv_text(out, job->name);
    export_csv_text(out, ids);
    add_values(out, JOB_FIGURES, JOB_FIGURE_COUNT, job->figures);
}

// What every row of one snapshot repeats.
typedef struct {
    ShortText time;
    char finding_ids[400];
    bool simulated;
} CommonCells;

static CommonCells common_cells_of(const Model *model) {
    CommonCells cells = {.time = summary_iso_time(model, model->now.wall_ms), .simulated = model->now.simulated};
    FindingList findings = summary_findings(model);
    for (int i = 0; i < findings.count; i++)
        if (!snapshot_repeats_id(findings, i))
            TEXT_APPEND(cells.finding_ids, "%s%s", i ? " " : "", FINDING_IDS[findings.items[i]->id]);
    free(findings.items);
    return cells;
}

// Writes the cells that follow a device's state, and ends the row.
static void end_row(const CommonCells *common, const Host *host, const Device *device, const JobTrack *job, Buf *out) {
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        double number = value_or_nan(device->figures[figure]);
        export_csv_number(out, number);
        if (figure == FIGURE_DUTY)
            export_csv_number(out, round(100 * (100 - number)) / 100); // idle_pct
    }
    add_pid(out, device->pid);
    export_csv_text(out, host->accelerator);
    buf_text(out, common->simulated ? ",true" : ",false");
    export_csv_text(out, common->finding_ids);
    add_values(out, FIGURES + MAIN_FIGURE_COUNT, FIGURE_COUNT - MAIN_FIGURE_COUNT, device->figures + MAIN_FIGURE_COUNT);
    add_values(out, SIGNALS, SIGNAL_COUNT, host->signals);
    add_job(out, job);
    buf_char(out, '\n');
}

static void add_device_row(const Model *model, const CommonCells *common, int host_index, int device_index, Buf *out) {
    const Host *host = &model->now.hosts[host_index];
    const Device *device = &host->devices[device_index];
    const DeviceTrack *track = &model->tracks[host_index].devices[device_index];
    buf_text(out, common->time.text);
    export_csv_text(out, host->name);
    export_csv_number(out, device_index);
    export_csv_number(out, device->chip);
    export_csv_text(out, STATE_NAMES[track->state]);
    end_row(common, host, device, model_job_of(model, track), out);
}

// A job whose log is read alone has no devices, so it gets one row in which their cells are empty.
static void add_log_row(const Model *model, const CommonCells *common, Buf *out) {
    const Host *host = &model->now.hosts[0];
    buf_text(out, common->time.text);
    export_csv_text(out, host->name);
    buf_text(out, ",,,");
    end_row(common, host, &(Device){0}, &model->jobs[0], out);
}

void snapshot_csv(const Model *model, bool header, Buf *out) {
    if (header)
        add_header(out);
    CommonCells common = common_cells_of(model);
    for (int h = 0; h < model->now.host_count; h++)
        for (int d = 0; d < model->now.hosts[h].device_count; d++)
            add_device_row(model, &common, h, d, out);
    bool is_log_only = model->now.timing != TIMING_WATCHED;
    if (is_log_only && model->job_count && model->now.host_count)
        add_log_row(model, &common, out);
}
