#include "model/job_lookup.h"

const JobTrack *model_find_track(const Model *model, int job_serial) {
    for (int i = 0; i < model->job_count; i++)
        if (model->jobs[i].record.serial == job_serial)
            return &model->jobs[i];
    return NULL;
}

const JobRecord *model_find_record(const Model *model, int job_serial) {
    const JobTrack *track = model_find_track(model, job_serial);
    if (track)
        return &track->record;
    for (int i = model->past_jobs.count - 1; i >= 0; i--)
        if (model->past_jobs.items[i].serial == job_serial)
            return &model->past_jobs.items[i];
    return NULL;
}

int model_record_count(const Model *model) {
    return model->past_jobs.count + model->job_count;
}

const JobRecord *model_record_at(const Model *model, int index) {
    if (index < model->past_jobs.count)
        return &model->past_jobs.items[index];
    return &model->jobs[index - model->past_jobs.count].record;
}
