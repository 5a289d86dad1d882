// Writes a snapshot for people. It is plain ASCII, apart from names that come from outside.
#include "../shared/text_parts.h"
#include "model/summary.h"
#include "text_host.h"
#include "text_pod.h"
#include "writers.h"

#include <stdlib.h>

#define HEADING_LINES 2

void snapshot_text(const Model *model, Buf *out) {
    buf_format(out, "tputop  %s%s\n%s\n", summary_iso_time(model, model->now.wall_ms).text,
               model->now.simulated ? "  SIMULATED" : "", summary_verdict(model).text);
    if (model->now.scope != SCOPE_HOST && model->now.host_count) {
        snapshot_text_pod(model, HEADING_LINES, out);
        return;
    }
    for (int i = 0; i < model->now.host_count; i++)
        snapshot_text_host(model, i, out);
    if (summary_part_of_slice(model))
        buf_text(out, "This host is one worker of a slice: --pod shows them all.\n");
    FindingList findings = summary_findings(model);
    for (int i = 0; i < findings.count; i++)
        export_text_finding(findings.items[i], "", out);
    free(findings.items);
}
