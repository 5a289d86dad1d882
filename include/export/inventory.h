// Writes a project's TPUs and its requests for them.
#pragma once

#include "export/snapshot.h"
#include "model/inventory.h"

// The format is text, JSON or CSV.
void inventory_write(Format format, const Inventory *inventory, Buf *out);
