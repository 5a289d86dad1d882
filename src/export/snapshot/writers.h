// One writer for each format of a snapshot. Each appends the model's present moment to `out`.
#pragma once

#include "export/snapshot.h"

void snapshot_text(const Model *model, Buf *out);
void snapshot_line(const Model *model, Buf *out);
void snapshot_json(const Model *model, Buf *out);
void snapshot_csv(const Model *model, bool header, Buf *out);
void snapshot_prometheus(const Model *model, Buf *out);
