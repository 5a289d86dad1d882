// Tells a job's own Python files from those of its libraries, by their paths. Stacks and tracebacks both need that.
#pragma once

#include <stdbool.h>

bool python_path_is_installed(const char *path);
// Whether the file is of Python itself, of a framework, or the stub that pip writes for a command.
bool python_path_is_framework(const char *path);
