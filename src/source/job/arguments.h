// Reads a job's command lines for its total of steps, and for whether it is a model server with a metrics page.
#pragma once

#include "target.h"

typedef struct {
    double total_steps; // or NaN
    bool serves;
    int port; // of its metrics page, or 0
    char host[64];
} JobArguments;

// Adds what one command line says. Its words end in NULs. Only the root process makes a job a server, because a trainer
// can run a server too.
void arguments_read(const Buf *line, bool is_root, JobArguments *arguments);
// Reads the command lines of all the target's processes, which can block for good.
void arguments_of(const LogTarget *target, JobArguments *arguments);
// Writes the URL of the job's metrics page. Returns false unless the job itself is seen to listen there.
bool arguments_page(const LogTarget *target, const JobArguments *arguments, char *url, size_t size);
