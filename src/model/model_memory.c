// Makes, copies, measures and frees a model. A pointer that is added to the model must be handled in each of these.
//
// Each copy function first copies what the struct owns into the target's own memory. It then assigns the whole struct,
// so that no plain field can be forgotten, and puts the target's pointers back.
#include "tracking.h"

#include "base/mem.h"

#include <stdlib.h>

Model *model_new(const Settings *settings) {
    Model *model = mem_alloc(sizeof *model);
    model->settings = *settings;
    return model;
}

void model_free_track(HostTrack *track) {
    free(track->devices);
    free(track->trends);
    graphs_free(&track->graphs);
    series_clear(&track->earlier);
    series_clear(&track->recent);
    series_clear(&track->fallen);
}

static void resize_tracks(Model *model, int count) {
    for (int i = count; i < model->track_count; i++)
        model_free_track(&model->tracks[i]);
    RESIZE(model->tracks, model->track_count, count);
}

static void copy_track(HostTrack *to, const HostTrack *from) {
    ASSIGN(to->devices, to->device_count, from->devices, from->device_count);
    ASSIGN(to->trends, to->trend_count, from->trends, from->trend_count);
    graphs_copy(&to->graphs, &from->graphs);
    series_copy(&to->earlier, &from->earlier);
    series_copy(&to->recent, &from->recent);
    series_copy(&to->fallen, &from->fallen);

    HostTrack own = *to;
    *to = *from;
    to->devices = own.devices;
    to->trends = own.trends;
    to->graphs = own.graphs;
    to->earlier = own.earlier;
    to->recent = own.recent;
    to->fallen = own.fallen;
}

static void resize_jobs(Model *model, int count) {
    for (int i = count; i < model->job_count; i++)
        jobs_free_track(&model->jobs[i]);
    RESIZE(model->jobs, model->job_count, count);
}

static void copy_job(JobTrack *to, const JobTrack *from) {
    graphs_copy(&to->graphs, &from->graphs);
    active_findings_copy(&to->active_findings, &from->active_findings);
    ASSIGN(to->stops.items, to->stops.count, from->stops.items, from->stops.count);

    Graphs graphs = to->graphs;
    Finding *findings = to->active_findings.items;
    Stop *stops = to->stops.items;
    *to = *from;
    to->graphs = graphs;
    to->active_findings.items = findings;
    to->stops.items = stops;
}

static void copy_past_jobs(PastJobs *to, const PastJobs *from) {
    if (to->stamp != from->stamp)
        ASSIGN(to->items, to->count, from->items, from->count);
    to->dropped = from->dropped;
    to->stamp = from->stamp;
}

static void copy_owned_memory(Model *to, const Model *from) {
    sample_copy(&to->now, &from->now);
    resize_tracks(to, from->track_count);
    for (int i = 0; i < from->track_count; i++)
        copy_track(&to->tracks[i], &from->tracks[i]);
    roster_copy(&to->roster, &from->roster);
    ASSIGN(to->runs, to->run_count, from->runs, from->run_count);
    resize_jobs(to, from->job_count);
    for (int i = 0; i < from->job_count; i++)
        copy_job(&to->jobs[i], &from->jobs[i]);
    copy_past_jobs(&to->past_jobs, &from->past_jobs);
    runs_copy(&to->run_list, &from->run_list);
    past_events_copy(&to->past_events, &from->past_events);
    active_findings_copy(&to->active_findings, &from->active_findings);
    past_findings_copy(&to->findings, &from->findings);
}

// tests/unit/test_jobs.c checks that a copy shares no memory with its source.
void model_copy(Model *to, const Model *from) {
    copy_owned_memory(to, from);

    Host *hosts = to->now.hosts;
    HostTrack *tracks = to->tracks;
    Roster roster = to->roster;
    CommandRun *runs = to->runs;
    JobTrack *jobs = to->jobs;
    JobRecord *past_jobs = to->past_jobs.items;
    Run *listed_runs = to->run_list.items;
    PastEvent *past_events = to->past_events.items;
    Finding *active_findings = to->active_findings.items;
    Finding *past_findings = to->findings.past;
    Host scratch = to->before;
    *to = *from;
    to->now.hosts = hosts;
    to->tracks = tracks;
    to->roster = roster;
    to->runs = runs;
    to->jobs = jobs;
    to->past_jobs.items = past_jobs;
    to->run_list.items = listed_runs;
    to->past_events.items = past_events;
    to->active_findings.items = active_findings;
    to->findings.past = past_findings;
    to->before = scratch;
}

static size_t graphs_bytes(const Graphs *graphs) {
    return (size_t)graphs->percents.byte_count + (size_t)graphs->amounts.byte_count;
}

static size_t host_bytes(const Host *host, const HostTrack *track) {
    size_t bytes = sizeof *host + sizeof *track + graphs_bytes(&track->graphs);
    bytes += (size_t)host->source_count * sizeof(Source);
    bytes += (size_t)track->trend_count * (sizeof(Capacity) + sizeof(CapacityTrend));
    bytes += (size_t)track->device_count * (sizeof(Device) + sizeof(DeviceTrack));
    return bytes;
}

size_t model_bytes(const Model *model) {
    size_t bytes = sizeof *model;
    bytes += (size_t)model->findings.past_count * sizeof(Finding);
    bytes += (size_t)model->roster.count * sizeof(RosterHost);
    bytes += (size_t)model->past_jobs.count * sizeof(JobRecord);
    bytes += runs_bytes(&model->run_list);
    bytes += (size_t)model->past_events.count * sizeof(PastEvent);
    for (int i = 0; i < model->job_count; i++)
        bytes += sizeof(JobTrack) + graphs_bytes(&model->jobs[i].graphs);
    for (int i = 0; i < model->track_count; i++)
        bytes += host_bytes(&model->now.hosts[i], &model->tracks[i]);
    return bytes;
}

void model_free(Model *model) {
    if (!model)
        return;
    sample_free(&model->now);
    resize_tracks(model, 0);
    free(model->tracks);
    resize_jobs(model, 0);
    free(model->jobs);
    free(model->past_jobs.items);
    runs_free(&model->run_list);
    free(model->past_events.items);
    free(model->active_findings.items);
    host_free(&model->before);
    roster_free(&model->roster);
    free(model->runs);
    free(model->findings.past);
    free(model);
}
