#include "model/renumber.h"

#include "model/device_set.h"

typedef struct {
    int (*new_id)(const void *context, int id);
    const void *context;
} IdRule;

static void renumber(IdRule rule, int *id) {
    if (*id)
        *id = rule.new_id(rule.context, *id);
}

void host_renumber_jobs(Host *host, int (*new_id)(const void *context, int id), const void *context) {
    IdRule rule = {new_id, context};
    renumber(rule, &host->loader_job);
    for (int i = 0; i < host->job_count; i++)
        renumber(rule, &host->jobs[i].id);
    for (int i = 0; i < host->device_count; i++)
        renumber(rule, &host->devices[i].job);
    for (int i = 0; i < host->source_count; i++)
        renumber(rule, &host->sources[i].job);
    for (int i = 0; i < host->process_count; i++)
        renumber(rule, &host->processes[i].job);
    for (int i = 0; i < host->event_count; i++)
        renumber(rule, &host->events[i].job);
}

bool hosts_list_same_job(const Host *old_host, const Job *old_job, const Host *new_host, const Job *new_job) {
    if (old_job->pid || new_job->pid)
        return old_job->pid == new_job->pid;
    DeviceSet old_devices = device_set_of_job(old_host, old_job->id);
    DeviceSet new_devices = device_set_of_job(new_host, new_job->id);
    return device_set_overlaps(&old_devices, &new_devices);
}
