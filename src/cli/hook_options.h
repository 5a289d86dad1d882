// Reads --on-finding and --webhook. Both values may hold secrets, so they are wiped from the command line.
#pragma once

#include "cli/options.h"

// Adds a hook from ID=COMMAND or ID:DURATION=COMMAND.
bool hook_options_add_command(Options *options, const char *value, Error *error);
// Adds a webhook from a URL, or one for each line of @FILE.
bool hook_options_add_webhooks(Options *options, const char *value, Error *error);
