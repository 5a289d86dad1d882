#include "lookups.h"

const JobTrack *snapshot_track_of(const Model *model, const Job *listed) {
    // Tracks are numbered from 1, so that 0 means none.
    return &model->jobs[listed->track - 1];
}

bool snapshot_repeats_id(FindingList findings, int index) {
    for (int i = index - 1; i >= 0; i--)
        if (findings.items[i]->id == findings.items[index]->id)
            return true;
    return false;
}
