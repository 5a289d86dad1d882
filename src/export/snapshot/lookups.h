// Questions about the model that more than one format of a snapshot asks.
#pragma once

#include "model/summary.h"

// Finds the track of a job that a host lists. The track has the job's derived figures.
const JobTrack *snapshot_track_of(const Model *model, const Job *listed);
// Whether a finding before `index` in the list has the same id.
bool snapshot_repeats_id(FindingList findings, int index);
