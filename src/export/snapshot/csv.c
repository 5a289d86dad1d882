// Writes a snapshot as CSV, with a row for each device. Every cell but the first is written with the comma before it.
#include "lookups.h"
#include "writers.h"

#include <stdlib.h>
#include <string.h>

static void add_text(Buf *out, const char *text) {
    bool quoted = strpbrk(text, ",;\"") != NULL;
    buf_text(out, quoted ? ",\"" : ",");
    // A spreadsheet would run a cell that starts like a formula.
    if (*text && strchr("=+-@'", text[strspn(text, " ")]))
        buf_char(out, '\'');
    for (; *text; text++)
        buf_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buf_text(out, quoted ? "\"" : "");
}

static void add_number(Buf *out, double number) {
    buf_char(out, ',');
    if (!isnan(number))
        buf_number(out, number);
}

static void add_keys(Buf *out, const char *prefix, const Metric *table, int count) {
    for (int i = 0; i < count; i++)
        if (table[i].exported)
            buf_format(out, ",%s%s%s", prefix, table[i].traits & METRIC_SERVING ? "serving_" : "", table[i].key);
}

static void add_values(Buf *out, const Metric *table, int count, const Value *values) {
    for (int i = 0; i < count; i++) {
        if (table[i].exported && value_good(values[i]) && !isfinite(values[i].number))
            buf_text(out, isnan(values[i].number) ? ",nan" : ",inf");
        else if (table[i].exported)
            add_number(out, value_or_nan(values[i]));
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

static void add_job(Buf *out, const JobTrack *track) {
    const Job *job = track ? &track->record.job : &(Job){0};
    char ids[400] = "";
    for (int i = 0; track && i < track->active_findings.count; i++)
        TEXT_APPEND(ids, "%s%s", i ? " " : "", FINDING_IDS[track->active_findings.items[i].id]);
    add_number(out, job->pid ? (double)job->pid : NAN);
    add_text(out, job->user);
    add_text(out, job->name);
    add_text(out, ids);
    add_values(out, JOB_FIGURES, JOB_FIGURE_COUNT, job->figures);
}

// A `d` of -1 is the row of a job whose output is read alone.
static void add_row(const Model *model, int h, int d, const char *time, const char *ids, Buf *out) {
    const Host *host = &model->now.hosts[h];
    const DeviceTrack *track = d < 0 ? NULL : &model->tracks[h].devices[d];
    const Device *device = track ? &host->devices[d] : &(Device){0};
    buf_text(out, time);
    add_text(out, host->name);
    add_number(out, track ? (double)d : NAN);
    add_number(out, track ? (double)device->chip : NAN);
    add_text(out, track ? STATE_NAMES[track->state] : "");
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        add_number(out, value_or_nan(device->figures[figure]));
        if (figure == FIGURE_DUTY)
            add_number(out, round(100 * (100 - value_or_nan(device->figures[figure]))) / 100);
    }
    add_number(out, device->pid ? (double)device->pid : NAN);
    add_text(out, host->accelerator);
    buf_text(out, model->now.simulated ? ",true" : ",false");
    add_text(out, ids);
    add_values(out, FIGURES + MAIN_FIGURE_COUNT, FIGURE_COUNT - MAIN_FIGURE_COUNT, device->figures + MAIN_FIGURE_COUNT);
    add_values(out, SIGNALS, SIGNAL_COUNT, host->signals);
    add_job(out, track ? model_job_of(model, track) : model->jobs);
    buf_char(out, '\n');
}

void snapshot_csv(const Model *model, bool header, Buf *out) {
    if (header)
        add_header(out);
    FindingList findings = summary_findings(model);
    char ids[400] = "";
    for (int i = 0; i < findings.count; i++)
        if (!snapshot_repeats_id(findings, i))
            TEXT_APPEND(ids, "%s%s", i ? " " : "", FINDING_IDS[findings.items[i]->id]);
    free(findings.items);
    ShortText time = summary_iso_time(model, model->now.wall_ms);
    for (int h = 0; h < model->now.host_count; h++)
        for (int d = 0; d < model->now.hosts[h].device_count; d++)
            add_row(model, h, d, time.text, ids, out);
    if (model->now.timing != TIMING_WATCHED && model->job_count && model->now.host_count)
        add_row(model, 0, -1, time.text, ids, out);
}
