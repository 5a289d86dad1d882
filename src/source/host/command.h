// What a command line runs, whether that is a model server, and how much of it may be shown off the screen.
// A command comes as `words` that each end in a NUL, as /proc/PID/cmdline has it.
#pragma once

#include "base/buf.h"

// These two take the name of a program's file, without its folder.
bool command_is_shell(const char *name);
// It takes python, python3.12 and python3.13t, but not python-runner, whose arguments may mean anything.
bool command_is_python(const char *name);

// The script, module or code that Python runs, or for any other program the path of its executable.
const char *command_program(const Buf *words);
// "vllm", "jetstream" or "sglang" if that program is such a server or its engine, else NULL.
const char *command_server(const Buf *words);
// A process's name, unless that is a title of its own, which may hold anything: then the name of its executable.
// This never blocks. Without `words`, which may be NULL, a script's name is taken for a title.
ShortText command_safe_name(const char *root, int pid, const char *name, const Buf *words);
// All of a command that may be printed or stored: its program and its script or module, as in "python3 train.py ...".
// Any other word may be a secret, whatever it looks like.
void command_safe_form(const Buf *words, const char *safe_name, char *out, size_t size);
// The name of the .py file or the module that Python is given, without its folder. Otherwise it is "".
const char *command_script(const Buf *words);
// Joins the words with spaces, in place, and returns the line.
const char *command_from_words(Buf *words);
