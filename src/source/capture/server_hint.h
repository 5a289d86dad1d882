// Tells a user how to give a job a profiler server.
#pragma once

// The text ends in the line to paste. Either argument may be empty, where it is not known.
const char *capture_line_to_add(const char *framework, const char *command);
