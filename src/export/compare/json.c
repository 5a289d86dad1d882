// Writes a comparison as JSON: both reports whole, the change in each number, and the verdict.
#include "../report/writers.h"
#include "../shared/json_parts.h"
#include "writers.h"

// The change is that of the numbers as they are written, so that it adds up for the reader.
static void write_number_change(const RunComparison *comparison, ReportNumber number, Buf *out) {
    double scale = pow(10, REPORT_NUMBERS[number].decimals);
    double before = round(comparison->before->numbers[number] * scale);
    double after = round(comparison->after->numbers[number] * scale);
    json_number(out, REPORT_NUMBERS[number].key, (after - before) / scale);
}

static void write_job_changes(const RunComparison *comparison, unsigned group, Buf *out) {
    const Value *before = report_job_figures(comparison->before, group);
    const Value *after = report_job_figures(comparison->after, group);
    Job changes = {0};
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        changes.figures[figure] = comparison_figure_change(before, after, figure);
    export_json_figure_group(&changes, group, out);
}

void comparison_json(const RunComparison *comparison, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    report_json(comparison->before, "before", out);
    report_json(comparison->after, "after", out);
    json_open(out, "change", '{');
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++)
        write_number_change(comparison, number, out);
    write_job_changes(comparison, METRIC_PROGRESS, out);
    write_job_changes(comparison, METRIC_SERVING, out);
    json_close(out, '}');
    export_json_trend(comparison->trend, out);
    json_text(out, "summary", comparison->verdict.data);
    buf_text(out, "}\n");
}
