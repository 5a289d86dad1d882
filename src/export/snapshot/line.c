// Writes a snapshot as one line, for a status bar.
#include "base/units.h"
#include "lookups.h"
#include "model/progress.h"
#include "writers.h"

#include <stdlib.h>

// Nothing from outside goes in, since tmux would run what it found there.
void snapshot_line(const Model *model, Buf *out) {
    Summary now = summary_now(model);
    buf_format(out, "%s%s busy %s MXU %s HBM %s", model->now.simulated ? "SIMULATED " : "",
               summary_accelerator(model, -1).text, units_percent(now.duty_pct).text, units_percent(now.mxu_pct).text,
               units_percent(now.hbm_pct).text);
    for (int i = 0; i < model->job_count; i++) {
        const Value *figures = model->jobs[i].record.job.figures;
        if (model->jobs[i].record.ended || !value_good(figures[JOB_STEP]))
            continue;
        buf_format(out, " step %.0f", figures[JOB_STEP].number);
        if (value_good(figures[JOB_ETA]) && !progress_stale(figures))
            buf_format(out, " ETA %s", units_age(figures[JOB_ETA].number).text);
    }
    FindingList findings = summary_findings(model);
    for (int i = 0; i < findings.count; i++)
        if (!snapshot_repeats_id(findings, i))
            buf_format(out, "%s%s%s", i ? "," : " | ", FINDING_IDS[findings.items[i]->id],
                       findings.items[i]->confirmed ? "" : "?");
    free(findings.items);
    buf_char(out, '\n');
}
