// Writes a snapshot as one line, for a status bar.
#include "base/units.h"
#include "lookups.h"
#include "model/progress.h"
#include "writers.h"

#include <stdlib.h>

static void add_progress(const JobRecord *record, Buf *out) {
    const Value *figures = record->job.figures;
    if (record->ended || !value_good(figures[JOB_STEP]))
        return;
    buf_format(out, " step %.0f", figures[JOB_STEP].number);
    // A guess has the question mark that a finding has while it is not confirmed.
    if (value_is_set(figures[JOB_GUESSED]))
        buf_char(out, '?');
    if (value_good(figures[JOB_ETA]) && !progress_stale(figures))
        buf_format(out, " ETA %s", units_age(figures[JOB_ETA].number).text);
}

// Lists each id once, with a question mark if the finding is not confirmed.
static void add_findings(const Model *model, Buf *out) {
    FindingList findings = summary_findings(model);
    for (int i = 0; i < findings.count; i++) {
        if (snapshot_repeats_id(findings, i))
            continue;
        buf_text(out, i ? "," : " | ");
        buf_text(out, FINDING_IDS[findings.items[i]->id]);
        if (!findings.items[i]->confirmed)
            buf_char(out, '?');
    }
    free(findings.items);
}

// No text from outside goes into the line, since tmux would run any command that it found there.
void snapshot_line(const Model *model, Buf *out) {
    Summary now = summary_now(model);
    buf_format(out, "%s%s busy %s MXU %s HBM %s", model->now.simulated ? "SIMULATED " : "",
               summary_accelerator(model, -1).text, units_percent(now.duty_pct).text, units_percent(now.mxu_pct).text,
               units_percent(now.hbm_pct).text);
    for (int i = 0; i < model->job_count; i++)
        add_progress(&model->jobs[i].record, out);
    add_findings(model, out);
    buf_char(out, '\n');
}
