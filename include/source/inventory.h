// Lists a project's TPUs from Google Cloud, or makes up a project for the demo.
#pragma once

#include "model/inventory.h"

// Blocks until every page has been read, or until `stop_fd`, which may be -1, is readable. With `project` NULL it is
// gcloud's, and with `zone` NULL it lists every zone. It fails only if nothing could be read; otherwise the inventory
// says what it lacks. Any thread may call it.
bool inventory_read(const char *project, const char *zone, int stop_fd, Inventory *inventory, Error *error);
void inventory_make_up(const char *zone, Inventory *inventory);
