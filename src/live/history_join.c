#include "history_join.h"

#include "base/mem.h"
#include "model/device_set.h"

#include <stdlib.h>

// One that cannot be seen is known by its devices.
static bool is_same(const Host *before, const Job *was, const Host *host, const Job *job) {
    DeviceSet had = device_set_of_job(before, was->id), has = device_set_of_job(host, job->id);
    return job->pid == was->pid && (job->pid || device_set_overlaps(&had, &has));
}

static int renamed(const HistoryJoin *join, int id) {
    for (int i = 0; i < join->renaming_count; i++)
        if (join->renamings[i].live == id)
            return join->renamings[i].past;
    return id;
}

void history_join_init(HistoryJoin *join, const Sample *last, const Sample *first) {
    if (last->host_count != 1 || first->host_count != 1)
        return;
    const Host *before = last->hosts, *host = first->hosts;
    int same = 0;
    for (int i = 0; i < host->job_count; i++)
        for (int k = 0; k < before->job_count; k++) {
            int live = host->jobs[i].id, past = before->jobs[k].id;
            if (!is_same(before, &before->jobs[k], host, &host->jobs[i]))
                continue;
            same++;
            // The two change places, so that a later job cannot come to share an id.
            if (live != past && renamed(join, live) == live && renamed(join, past) == past) {
                *APPEND(join->renamings, join->renaming_count) = (JobRenumbering){live, past};
                *APPEND(join->renamings, join->renaming_count) = (JobRenumbering){past, live};
            }
        }
    bool changed = same != host->job_count || same != before->job_count;
    join->at_ms = last->at_ms;
    join->change_shift = before->job % (INT32_MAX / 2) + changed - host->job;
}

void history_join_apply(const HistoryJoin *join, Sample *sample) {
    if (!join->at_ms)
        return;
    Host *host = sample->hosts;
    host->job += join->change_shift;
    host->loader_job = renamed(join, host->loader_job);
    for (int i = 0; i < host->job_count; i++)
        host->jobs[i].id = renamed(join, host->jobs[i].id);
    for (int i = 0; i < host->device_count; i++)
        host->devices[i].job = renamed(join, host->devices[i].job);
    for (int i = 0; i < host->source_count; i++)
        host->sources[i].job = renamed(join, host->sources[i].job);
    for (int i = 0; i < host->process_count; i++)
        host->processes[i].job = renamed(join, host->processes[i].job);
    for (int i = host->event_count - 1; i >= 0; i--) {
        host->events[i].job = renamed(join, host->events[i].job);
        if (value_or_nan(host->events[i].age_s) * 1000 >= (double)(sample->at_ms - join->at_ms))
            REMOVE(host->events, host->event_count, i);
    }
}

void history_join_free(HistoryJoin *join) {
    free(join->renamings);
}
