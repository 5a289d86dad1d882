// Builds a report, and hands it to the writer of the format that was asked for.
#include "build.h"
#include "writers.h"

void report_write(Format format, const ReportInput *input, Buf *out) {
    Report *report = report_build(input);
    if (format == FORMAT_JSON) {
        report_json(report, NULL, out);
        buf_char(out, '\n');
    } else if (format == FORMAT_HTML) {
        report_html(report, out);
    } else {
        report_text(report, out);
    }
    report_free(report);
}
