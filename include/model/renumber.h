// Gives a host's jobs other ids, so that the samples of one tputop can go on from those of another.
#pragma once

#include "model/sample.h"

// Replaces every job id in the host with what `new_id` gives for it. An id of 0 names no job, and stays.
void host_renumber_jobs(Host *host, int (*new_id)(const void *context, int id), const void *context);
// Whether two tputops that watch one host mean the same job, going by its pid, or by its devices if it has none.
bool hosts_list_same_job(const Host *old_host, const Job *old_job, const Host *new_host, const Job *new_job);
