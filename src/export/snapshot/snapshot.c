#include "export/snapshot.h"

#include "writers.h"

const char *const FORMAT_NAMES[FORMAT_COUNT] = {
    [FORMAT_TEXT] = "text",
    [FORMAT_LINE] = "line",
    [FORMAT_JSON] = "json",
    [FORMAT_CSV] = "csv",
    [FORMAT_PROMETHEUS] = "prometheus",
    [FORMAT_HTML] = "html",
};

void snapshot_write(Format format, const Model *model, bool first, Buf *out) {
    bool needs_blank_line_between = format == FORMAT_TEXT || format == FORMAT_PROMETHEUS;
    if (!first && needs_blank_line_between)
        buf_char(out, '\n');
    switch (format) {
    case FORMAT_LINE: snapshot_line(model, out); break;
    case FORMAT_JSON: snapshot_json(model, out); break;
    case FORMAT_CSV: snapshot_csv(model, first, out); break;
    case FORMAT_PROMETHEUS: snapshot_prometheus(model, out); break;
    default: snapshot_text(model, out);
    }
}
