// The event loop of the live table of a project's TPUs, from which their dashboards are opened.
#pragma once

#include "cli/options.h"
#include "ui/theme.h"

// Runs until the user leaves, and gives the terminal back. It fails if the project cannot be read the first time.
bool list_live_run(const Options *options, const Theme *theme, Error *error);
