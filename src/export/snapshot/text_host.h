// One host in a text snapshot. A pod's snapshot uses it too, while all of its hosts fit.
#pragma once

#include "model/model.h"

// Writes the host at `index` of the present sample, with each of its cores, jobs and sources.
void snapshot_text_host(const Model *model, int index, Buf *out);
// Writes one line on whether a source answers.
void snapshot_text_source(const Model *model, const Source *source, Buf *out);
