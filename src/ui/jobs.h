// Which job the screen speaks of, and what a job is called.
#pragma once

#include "model/job_lookup.h"
#include "view.h"

// Whether a job still runs, on the open host or on the whole pod.
bool jobs_runs_here(const ViewContext *context, const JobTrack *job);
// Whether a job runs or ran on the open host or on the whole pod.
bool jobs_belongs_here(const ViewContext *context, const JobRecord *record);
// The job to select until the user chooses one: the command that tputop wraps, else the user's own, else the first
// whose processes can be seen, else the first. It is NULL if none runs on the open host.
const JobTrack *jobs_default(const ViewContext *context);
// The last job to have ended on the open host, while its track is kept, or NULL.
const JobTrack *jobs_last_ended(const ViewContext *context);
// Whether the run has had a job other than this one and its user's earlier ones on its host.
bool jobs_has_neighbours(const Model *model, const JobTrack *job);

// What to ask a host for, to get the lines of the job with this serial. Of a pod's job they are that worker's own,
// which are known only for the latest attempt. It stands for no job where there is nothing to ask.
OutputRequest jobs_output_request(const Model *model, int serial, int host);

// Whether a process of the open host is the job's.
bool jobs_owns_process(const JobTrack *job, const Process *process);
// Whether a job is another user's, so that its processes cannot be read.
bool jobs_is_hidden(const ViewContext *context, const JobRecord *record);
// Whether a source is a neighbour's, and so says nothing of the selected job.
bool jobs_is_neighbours_source(const ViewContext *context, const Source *source);

// Tells a job from the others: "pid 4242", or "cores 0-3" where no pid is seen.
ShortText jobs_label(const JobRecord *record);
// A job's program, such as "python3", or a few words that stand for it, or "".
const char *jobs_name(const ViewContext *context, const JobRecord *record);

// Whether a record is of a job that spans every host of a pod.
static inline bool jobs_spans_pod(const JobRecord *record) {
    return record->host_id == NO_HOST_ID;
}
