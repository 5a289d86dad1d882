// Builds the reports of two runs, compares them, and hands the result to the writer of the format that was asked for.
#include "../report/build.h"
#include "writers.h"

void compare_write(Format format, const ReportInput *before, const ReportInput *after, Buf *out) {
    Report *before_report = report_build(before);
    Report *after_report = report_build(after);
    RunComparison comparison = comparison_make(before_report, after_report);
    if (format == FORMAT_JSON)
        comparison_json(&comparison, out);
    else
        comparison_text(&comparison, out);
    buf_free(&comparison.verdict);
    report_free(before_report);
    report_free(after_report);
}
