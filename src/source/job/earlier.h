// Decides how much of what is already in a file was left there by an earlier run or another program, and so is not this
// job's. In each function `started_ms` is the job's start on the wall clock, or 0 if that is not known.
#pragma once

#include "route.h"

// Whether the file was created since the job began.
bool earlier_file_created_since(int fd, int64_t started_ms);
// Whether the file can be taken to hold nothing from before the job began.
bool earlier_runs_ruled_out(const LogTarget *target, const Route *route, int fd, int64_t started_ms);
// The offset at which this job's lines begin, in a file that may hold several runs and last changed at `written_ms`.
off_t earlier_runs_end(const LogTarget *target, int fd, off_t size, int64_t started_ms, int64_t written_ms);
// The offset past the last lines that another program has put between the job's, as their steps show, or 0.
off_t earlier_intrusion_end(const LogTarget *target, const Route *route, int fd, off_t size);
