// The text snapshot of a pod or a fleet. It lists the unusual hosts first, and keeps to 80 lines.
#pragma once

#include "model/model.h"

// Writes all that follows the heading, which took `lines_written` lines. The sample must have a host.
void snapshot_text_pod(const Model *model, int lines_written, Buf *out);
