// Writes a snapshot as one line of JSON, and a finding as the body that a webhook is sent.
#include "../shared/json_parts.h"
#include "base/mem.h"
#include "lookups.h"
#include "model/progress.h"
#include "writers.h"

#include <stdlib.h>

// A stale figure is null among the device's fields, and its last reading goes under "stale". That object is left out
// when there is none.
static void write_stale(const Device *device, Buf *out) {
    bool any = false;
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        if (device->figures[figure].quality != QUALITY_STALE)
            continue;
        if (!any)
            json_open(out, "stale", '{');
        any = true;
        json_number(out, FIGURES[figure].key, device->figures[figure].number);
    }
    if (any)
        json_close(out, '}');
}

// The user of the process that holds the device, or else of its job. It is NULL if neither is known.
static const char *user_of(const Host *host, const Device *device) {
    const Process *owner = host_process(host, device->pid);
    if (owner)
        return owner->user;
    const Job *job = host_job(host, device->job);
    return job ? job->user : NULL;
}

static void write_device(const Host *host, const DeviceTrack *track, int index, Buf *out) {
    const Device *device = &host->devices[index];
    json_open(out, NULL, '{');
    json_number(out, "index", index);
    json_number(out, "chip", device->chip);
    json_number(out, "runtime_id", value_or_nan(device->runtime_id));
    json_text(out, "state", STATE_NAMES[track->state]);
    export_json_pid(device->pid, out);
    json_text_or_null(out, "user", user_of(host, device));
    json_flag(out, "suspect", track->suspect);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (figure < MAIN_FIGURE_COUNT || value_good(device->figures[figure]))
            json_number(out, FIGURES[figure].key, value_or_nan(device->figures[figure]));
        if (figure == FIGURE_DUTY)
            json_rounded(out, "idle_pct", 100 - value_or_nan(device->figures[figure]), 2);
    }
    write_stale(device, out);
    json_close(out, '}');
}

static void write_source(const Model *model, const Source *source, Buf *out) {
    json_open(out, NULL, '{');
    json_text(out, "kind", SOURCE_KINDS[source->kind]);
    json_text(out, "address", source->address);
    json_flag(out, "ok", source->health == HEALTH_OK);
    json_rounded(out, "age_s", source->answered_ms ? summary_age_s(model, source->answered_ms) : NAN, 1);
    json_text_or_null(out, "error", source->health == HEALTH_WAITING ? "not asked yet" : source->error);
    json_close(out, '}');
}

// A listed job with its derived figures. On a pod those are the worker's own, and the attempt's stand at the top.
static const Job *derived_job(const Model *model, int host_index, const Job *listed) {
    if (model->now.scope != SCOPE_POD)
        return &snapshot_track_of(model, listed)->record.job;
    const WorkerJob *worker = &model->tracks[host_index].worker;
    return worker->state == WORKER_RUNNING && worker->job.id == listed->id ? &worker->job : listed;
}

static void write_job(const Model *model, int host_index, const Job *listed, Buf *out) {
    const Host *host = &model->now.hosts[host_index];
    const Job *job = derived_job(model, host_index, listed);
    DeviceSet devices = device_set_of_job(host, listed->id);
    json_open(out, NULL, '{');
    export_json_job_facts(job, out);
    device_set_write_json(&devices, "devices", out);
    json_open(out, "holders", '[');
    for (int i = 0; i < host->process_count; i++)
        if (host->processes[i].job == listed->id)
            json_number(out, NULL, host->processes[i].pid);
    json_close(out, ']');
    export_json_values(JOB_FIGURES, JOB_FIGURE_COUNT, 0, job->figures, out);
    export_json_figure_group(job, METRIC_PROGRESS, out);
    export_json_figure_group(job, METRIC_SERVING, out);
    json_open(out, "log", '{');
    json_text_or_null(out, "output", OUTPUT_NAMES[listed->log.output]);
    json_flag(out, "skipping", listed->log.skipping);
    json_text(out, "cure", progress_cure(listed));
    json_close(out, '}');
    json_close(out, '}');
}

static void write_capacities(const Host *host, Buf *out) {
    json_open(out, "reserves", '[');
    for (int i = 0; i < host->capacity_count; i++) {
        const Capacity *capacity = &host->capacities[i];
        json_open(out, NULL, '{');
        json_text(out, "kind", CAPACITY_KINDS[capacity->kind]);
        json_text_or_null(out, "name", capacity->name);
        export_json_pid(capacity->pid, out);
        value_write_json(out, "free_mib", capacity->free_mib);
        value_write_json(out, "total_mib", capacity->total_mib);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_host(const Model *model, int index, Buf *out) {
    const Host *host = &model->now.hosts[index];
    json_open(out, NULL, '{');
    json_text(out, "name", host->name);
    json_text_or_null(out, "accelerator", host->accelerator);
    bool has_chips = host->device_count && !model->tracks[index].chips_guessed;
    json_number(out, "chips", has_chips ? (double)model->tracks[index].chips : NAN);
    json_flag(out, "slice_worker", host->slice_worker);
    json_number(out, "slice_size", host->slice_size ? (double)host->slice_size : NAN);
    json_number(out, "worker", value_or_nan(host->worker));
    json_text_or_null(out, "mxu_missing", host_has(host, FIGURE_MXU) ? NULL : summary_mxu_gap(host));
    json_open(out, "devices", '[');
    for (int i = 0; i < host->device_count; i++)
        write_device(host, &model->tracks[index].devices[i], i, out);
    json_close(out, ']');
    json_flag(out, "placement_inferred", host->placement_inferred);
    export_json_values(SIGNALS, SIGNAL_COUNT, 0, host->signals, out);
    write_capacities(host, out);
    json_open(out, "jobs", '[');
    for (int i = 0; i < host->job_count; i++)
        write_job(model, index, &host->jobs[i], out);
    json_close(out, ']');
    json_open(out, "sources", '[');
    for (int i = 0; i < host->source_count; i++)
        write_source(model, &host->sources[i], out);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_finding(const Model *model, const Finding *finding, const char *key, Buf *out) {
    json_open(out, key, '{');
    export_json_finding_id(finding, out);
    json_text(out, "host", summary_finding_host(model, finding));
    json_open(out, "hosts", '[');
    for (int i = 0; i < MIN(finding->host_count, FINDING_NAMED_HOSTS); i++)
        json_text(out, NULL, roster_name(&model->roster, finding->hosts[i]));
    json_close(out, ']');
    export_json_pid(finding->pid, out);
    device_set_write_json(&finding->devices, "devices", out);
    json_text(out, "cause", finding->cause ? CAUSE_NAMES[finding->cause] : NULL);
    worker_set_write_json(&finding->workers, "workers", out);
    json_text_or_null(out, "since", summary_iso_time(model, finding->since_wall_ms).text);
    export_json_finding_words(finding, out);
    json_close(out, '}');
}

// That of a pod's latest attempt, or else of the latest job that has failed and is still in view. It may be NULL.
static const Failure *latest_failure(const Model *model) {
    for (int i = model->job_count - 1; i >= 0; i--)
        if (model->jobs[i].record.failure.cause || model->jobs[i].host == EVERY_HOST)
            return &model->jobs[i].record.failure;
    return NULL;
}

void snapshot_json(const Model *model, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    json_text_or_null(out, "time", summary_iso_time(model, model->now.wall_ms).text);
    json_flag(out, "simulated", model->now.simulated);
    json_text(out, "verdict", summary_verdict(model).text);
    json_flag(out, "part_of_slice", summary_part_of_slice(model));
    json_flag(out, "cost_is_upper_bound", summary_usd_is_upper_bound(model));
    if (model->now.scope == SCOPE_POD) {
        const JobTrack *attempt = summary_attempt(model);
        export_json_figure_group(attempt ? &attempt->record.job : NULL, METRIC_PROGRESS, out);
    }
    export_json_failure(model, latest_failure(model), out);
    json_open(out, "hosts", '[');
    for (int i = 0; i < model->now.host_count; i++)
        write_host(model, i, out);
    json_close(out, ']');
    json_open(out, "findings", '[');
    FindingList findings = summary_findings(model);
    for (int i = 0; i < findings.count; i++)
        write_finding(model, findings.items[i], NULL, out);
    free(findings.items);
    buf_text(out, "]}\n");
}

// Slack reads these three characters as the start of a mention or a link.
static void add_escaped_for_slack(const char *text, Buf *out) {
    for (; *text; text++) {
        switch (*text) {
        case '&': buf_text(out, "&amp;"); break;
        case '<': buf_text(out, "&lt;"); break;
        case '>': buf_text(out, "&gt;"); break;
        default: buf_char(out, *text);
        }
    }
}

void snapshot_write_alert(const Model *model, const Finding *finding, Buf *out) {
    Buf plain = {0};
    const char *host = summary_finding_host(model, finding);
    buf_text(&plain, "tputop");
    if (host)
        buf_format(&plain, " on %s", host);
    buf_format(&plain, ": %s. %s ", finding->summary, finding->evidence);
    finding_advice(finding, &plain);
    Buf escaped = {0};
    add_escaped_for_slack(plain.data, &escaped);

    json_open(out, NULL, '{');
    json_text(out, "text", escaped.data);
    write_finding(model, finding, "finding", out);
    json_close(out, '}');
    buf_free(&plain);
    buf_free(&escaped);
}
