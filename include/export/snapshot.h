// Writes the model's present moment, for scripts, notebooks, status bars and Prometheus.
#pragma once

#include "base/buf.h"
#include "model/model.h"

typedef enum {
    FORMAT_NONE,
    FORMAT_TEXT,
    FORMAT_LINE,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_PROMETHEUS,
    FORMAT_HTML,
    FORMAT_COUNT
} Format;
extern const char *const FORMAT_NAMES[FORMAT_COUNT];

// Appends one snapshot. The `first` of a stream has the header, where the format has one.
void snapshot_write(Format format, const Model *model, bool first, Buf *out);
// Appends the body that a webhook is sent: Slack's `text`, and the finding as `--format json` has it.
void snapshot_write_alert(const Model *model, const Finding *finding, Buf *out);
