// Finds the model's jobs, whether they still have a track or only a record. A record outlives its track.
#pragma once

#include "model/model.h"

// These find a job by its serial. They return NULL once it has been dropped.
const JobTrack *model_find_track(const Model *model, int job_serial);
const JobRecord *model_find_record(const Model *model, int job_serial);

// These walk every job: first those that have only a record, and then those that have a track.
int model_record_count(const Model *model);
const JobRecord *model_record_at(const Model *model, int index);
