// Writes the sources' raw metrics by name, as text or JSON.
#pragma once

#include "base/error.h"
#include "export/snapshot.h"

// Writes the named metrics, or with no names lists all that are on offer. It returns false if some name is not on offer
// or the list is not whole, and still writes the rest.
bool metrics_write(Format format, const Model *model, const char *const *names, int name_count, Buf *out, Error *error);
