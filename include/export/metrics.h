// Raw metrics by name, as text or JSON.
#pragma once

#include "base/error.h"
#include "export/snapshot.h"

// Prints the named metrics, or lists all for no names. False if some name is not on offer; the others are still
// written.
bool metrics_write(Format format, const Model *model, const char *const *names, int name_count, Buf *out, Error *error);
