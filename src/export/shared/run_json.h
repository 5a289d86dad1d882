// Writes a run's attempts and its goodput as JSON, the same way in every output.
#pragma once

#include "model/model.h"

// Writes "attempts", which is empty for a NULL run.
void export_json_attempts(const Model *model, const Run *run, Buf *out);
// Writes "goodput", which is null for a NULL run and for one that logged no step.
void export_json_goodput(const Model *model, const Run *run, Buf *out);
