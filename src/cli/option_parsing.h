// The parts of options_parse: the config file, the command line, and the checks that follow both.
#pragma once

#include "cli/options.h"

// The option whose name is the first `length` bytes of `name`, or NULL.
const OptionInfo *options_find(const char *name, size_t length);
// Applies the user's config file, if there is one.
bool options_read_config_file(Options *options, Error *error);
// Applies the command line. `given` has a flag for each row of OPTIONS, which is set if that option was used.
bool options_read_command_line(Options *options, int argc, char **argv, bool *given, Error *error);
// Refuses options and arguments that do not suit the command or each other.
bool options_check(const Options *options, const bool *given, Error *error);
// The word after `tputop history`, or its default.
const char *options_history_action(const Options *options);
bool options_check_remote(const Options *options, const bool *given, Error *error);
