#include "export/snapshot.h"

#include "writers.h"

const char *const FORMAT_NAMES[FORMAT_COUNT] = {NULL, "text", "line", "json", "csv", "prometheus", "html"};

void snapshot_write(Format format, const Model *model, bool first, Buf *out) {
    if (!first && (format == FORMAT_TEXT || format == FORMAT_PROMETHEUS))
        buf_char(out, '\n');
    switch (format) {
    case FORMAT_LINE: snapshot_line(model, out); break;
    case FORMAT_JSON: snapshot_json(model, out); break;
    case FORMAT_CSV: snapshot_csv(model, first, out); break;
    case FORMAT_PROMETHEUS: snapshot_prometheus(model, out); break;
    default: snapshot_text(model, out);
    }
}
