#include "json_parts.h"

#include "model/progress.h"
#include "model/summary.h"

void export_json_pid(int pid, Buf *out) {
    json_number(out, "pid", pid ? (double)pid : NAN);
}

void export_json_job_facts(const Job *job, Buf *out) {
    export_json_pid(job->pid, out);
    json_text_or_null(out, "user", job->user);
    json_text_or_null(out, "name", job->name);
    json_text_or_null(out, "kind", JOB_KINDS[job->kind]);
    json_text_or_null(out, "framework", job->framework);
    json_flag(out, "orphaned", job->orphaned);
}

void export_json_values(const Metric *table, int count, unsigned group, const Value *values, Buf *out) {
    for (int i = 0; i < count; i++) {
        if (!table[i].exported || (table[i].traits & METRIC_GROUPS) != group)
            continue;
        if (table[i].unit == UNIT_FLAG && value_good(values[i]))
            json_flag(out, table[i].key, value_is_set(values[i]));
        else
            value_write_json(out, table[i].key, values[i]);
    }
}

void export_json_figure_group(const Job *job, unsigned group, Buf *out) {
    const char *key = group == METRIC_PROGRESS ? "progress" : "serving";
    if (!job || !progress_has(job->figures, group)) {
        json_null(out, key);
        return;
    }
    json_open(out, key, '{');
    export_json_values(JOB_FIGURES, JOB_FIGURE_COUNT, group, job->figures, out);
    json_text_or_null(out, "format", job->log.format);
    json_close(out, '}');
}

void export_json_finding_id(const Finding *finding, Buf *out) {
    json_text(out, "id", FINDING_IDS[finding->id]);
    json_text(out, "severity", SEVERITY_NAMES[finding->severity]);
    json_flag(out, "confirmed", finding->confirmed);
}

void export_json_finding_words(const Finding *finding, Buf *out) {
    json_open(out, "values", '{');
    for (int i = 0; i < FINDING_VALUES && finding->values[i].key; i++)
        json_rounded(out, finding->values[i].key, finding->values[i].number, 2);
    json_close(out, '}');
    Buf advice = {0};
    finding_advice(finding, &advice);
    json_text(out, "summary", finding->summary);
    json_text(out, "evidence", finding->evidence);
    json_text(out, "advice", buf_string(&advice));
    buf_free(&advice);
    json_open(out, "advice_steps", '[');
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++)
        json_text(out, NULL, finding->steps[i]);
    json_close(out, ']');
}

void export_json_notes(const Notes *notes, Buf *out) {
    json_open(out, "notes", '[');
    for (int i = 0; i < notes->count; i++)
        json_text(out, NULL, notes->lines[i].text);
    json_close(out, ']');
}

void export_json_failure(const Model *model, const Failure *failure, Buf *out) {
    const Finding *stuck = summary_finding(model, FINDING_WORKER_STUCK);
    const JobTrack *attempt = summary_attempt(model);
    if ((failure && failure->cause) || !stuck || !attempt) {
        failure_write_json(failure, out);
        return;
    }
    Failure holdup = {.cause = stuck->cause,
                      .confirmed = stuck->confirmed,
                      .step = attempt->record.job.figures[JOB_STEP],
                      .workers = stuck->workers};
    TEXT_SET(holdup.log.where, stuck->where);
    for (int h = 0; h < model->now.host_count; h++) {
        int number = worker_number(&model->now, h);
        if (model->tracks[h].worker.state == WORKER_RUNNING && !worker_set_has(&stuck->workers, number))
            worker_set_add(&holdup.victims, number);
    }
    failure_write_json_as(&holdup, stuck->summary, out);
}
