#include "../shared/formats.h"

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

const JobTrack *snapshot_track_of(const Model *model, const Job *listed) {
    return &model->jobs[listed->track - 1];
}

bool snapshot_repeats_id(FindingList findings, int index) {
    for (int i = index - 1; i >= 0; i--)
        if (findings.items[i]->id == findings.items[index]->id)
            return true;
    return false;
}
