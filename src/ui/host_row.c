#include "host_row.h"

#include "chart.h"
#include "panels.h"

#include "model/progress.h"

#include <ctype.h>
#include <string.h>

static HostCell text_cell(ShortText text, Ink ink) {
    return (HostCell){.text = text, .ink = ink};
}

static HostCell percent_cell(Value percent, bool warn) {
    HostCell cell = {.percent = percent, .warn = warn && value_good(percent)};
    cell.ink = cell.warn ? INK_WARNING : chart_ink(percent);
    if (percent.quality)
        cell.text = text_short("%s%s", percent.quality == QUALITY_STALE ? "~" : "", units_percent(percent.number).text);
    return cell;
}

static HostCell duty_cell(Value percent, bool suspect, bool warn) {
    HostCell cell = percent_cell(percent, warn || suspect);
    if (suspect && cell.percent.quality) {
        TEXT_APPEND(cell.text.text, "?");
        cell.percent = (Value){0};
    }
    return cell;
}

// Whether a name ends in a worker's number, as "pod-w-12" does, so that its tag would say nothing new.
static bool name_has_number(const char *name, const char *tag) {
    const char *number = name + strlen(name);
    while (number > name && isdigit((unsigned char)number[-1]))
        number--;
    return *tag && text_equal(number, tag + 1);
}

// A worker's part in its pod's attempt. A host of a fleet has none, so its first job with a process stands in.
static const Job *job_of(const Model *model, int index, WorkerState *state) {
    const Host *host = &model->now.hosts[index];
    const WorkerJob *worker = &model->tracks[index].worker;
    *state = worker->state;
    if (model->now.scope == SCOPE_POD)
        return &worker->job;
    *state = host->job_count ? WORKER_RUNNING : WORKER_JOBLESS;
    for (int i = 0; i < host->job_count; i++)
        if (host->jobs[i].pid)
            return &model->jobs[host->jobs[i].track - 1].record.job;
    return NULL;
}

static void fill_job(HostCell *cells, const Model *model, int index) {
    static const Job no_job = {0};
    const Host *host = &model->now.hosts[index];
    if (!host->jobs_listed)
        return;
    WorkerState state;
    const Job *found = job_of(model, index, &state);
    const Job *job = found ? found : &no_job;
    bool runs = state == WORKER_RUNNING;
    if (runs && job->pid)
        cells[HOST_JOB] = text_cell(text_short("%d %s", job->pid, job->name), INK_TEXT);
    else if (state == WORKER_ENDED)
        cells[HOST_JOB] = text_cell(text_short("ended"), INK_LABEL);
    else if (!runs && host->scan == SCAN_COMPLETE)
        cells[HOST_JOB] = text_cell(text_short("none"), INK_LABEL);
    if (value_good(job->figures[JOB_STEP]))
        cells[HOST_STEP] = text_cell(progress_spell(JOB_STEP, job->figures[JOB_STEP]), runs ? INK_TEXT : INK_LABEL);
    if (runs && value_good(job->figures[JOB_STEP_TIME]) && !progress_stale(job->figures))
        cells[HOST_STEP_TIME] = text_cell(progress_spell(JOB_STEP_TIME, job->figures[JOB_STEP_TIME]), INK_TEXT);
}

static void fill_cores(HostCell *cells, const Model *model, int index) {
    const Host *host = &model->now.hosts[index];
    FindingId finding = workers_finding_on(model, index, ANY_DEVICE);
    bool flagged_for_hbm = finding == FINDING_HBM_PRESSURE;
    bool flagged_for_duty = finding != NO_FINDING && !flagged_for_hbm;
    bool suspect = workers_has_suspect(model, index);
    double hbm_pct = workers_highest_hbm(host);
    cells[HOST_BUSY] = duty_cell(workers_last_mean(host, 1, FIGURE_DUTY), suspect, flagged_for_duty);
    cells[HOST_LOW] = duty_cell(value_of(workers_lowest_duty(host)), suspect, flagged_for_duty);
    cells[HOST_MXU] = percent_cell(workers_last_mean(host, 1, FIGURE_MXU), false);
    cells[HOST_HBM] = percent_cell(value_of(hbm_pct), flagged_for_hbm || hbm_pct >= HBM_NEARLY_FULL_PCT);
}

static HostCell capacity_cell(const Model *model, int index, Value percent, FindingId finding) {
    return percent_cell(percent, percent.number >= HOST_NEARLY_FULL_PCT || workers_is_named_by(model, index, finding));
}

void host_row_fill(HostRow *row, const Model *model, int index) {
    const Host *host = &model->now.hosts[index];
    HostCell *cells = row->cells;
    row->host = index;
    row->news = workers_news(model, index);
    ShortText tag = workers_tag(&model->now, index);
    if (!name_has_number(host->name, tag.text))
        cells[HOST_TAG] = text_cell(tag, INK_LABEL);
    row->is_unseen = host_is_out_of_sight(host) || summary_host_failing(host);
    if (row->is_unseen)
        return;
    fill_job(cells, model, index);
    fill_cores(cells, model, index);
    cells[HOST_CPU] = percent_cell(host->signals[SIGNAL_CPU], false);
    cells[HOST_MEMORY] = capacity_cell(model, index, workers_memory_pct(host), FINDING_HOST_MEMORY);
    cells[HOST_DISK] = capacity_cell(model, index, host->signals[SIGNAL_DISK_USED], FINDING_DISK_SPACE);
}
