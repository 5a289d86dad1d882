// The parts of a text snapshot that one host's and a pod's share.
#pragma once

#include "../shared/formats.h"

// A host with each of its cores.
void snapshot_text_host(const Model *model, int index, Buf *out);
void snapshot_text_source(const Model *model, const Source *source, Buf *out);
// All that follows the heading of a pod's or a fleet's snapshot, which must have a host.
void snapshot_text_pod(const Model *model, int lines_written, Buf *out);
