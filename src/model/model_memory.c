// All that a model owns: a pointer that is added to it must be copied, counted and freed here.
#include "tracking.h"

#include "base/mem.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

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
    size_t plain = offsetof(HostTrack, generation);
    memcpy((char *)to + plain, (const char *)from + plain, sizeof *to - plain);
}

static void resize_jobs(Model *model, int count) {
    for (int i = count; i < model->job_count; i++)
        jobs_free_track(&model->jobs[i]);
    RESIZE(model->jobs, model->job_count, count);
}

static void copy_job(JobTrack *to, const JobTrack *from) {
    graphs_copy(&to->graphs, &from->graphs);
    active_findings_copy(&to->active_findings, &from->active_findings);
    Stop *stops = ASSIGN(to->stops.items, to->stops.count, from->stops.items, from->stops.count);
    to->stops = from->stops;
    to->stops.items = stops;
    size_t plain = offsetof(JobTrack, record);
    memcpy((char *)to + plain, (const char *)from + plain, sizeof *to - plain);
}

static void copy_past_jobs(PastJobs *to, const PastJobs *from) {
    if (to->stamp != from->stamp)
        ASSIGN(to->items, to->count, from->items, from->count);
    to->dropped = from->dropped;
    to->stamp = from->stamp;
}

// tests/unit/test_jobs.c checks that a copy shares no memory with its source.
void model_copy(Model *to, const Model *from) {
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
    past_events_copy(&to->past_events, &from->past_events);
    active_findings_copy(&to->active_findings, &from->active_findings);
    past_findings_copy(&to->findings, &from->findings);
    size_t plain = offsetof(Model, settings);
    memcpy((char *)to + plain, (const char *)from + plain, sizeof *to - plain);
}

size_t model_bytes(const Model *model) {
    size_t bytes = sizeof *model + (size_t)model->findings.past_count * sizeof(Finding) +
                   (size_t)model->roster.count * sizeof(RosterHost);
    bytes += (size_t)model->past_jobs.count * sizeof(JobRecord) + (size_t)model->past_events.count * sizeof(PastEvent);
    for (int i = 0; i < model->job_count; i++)
        bytes += sizeof(JobTrack) +
                 (size_t)(model->jobs[i].graphs.percents.byte_count + model->jobs[i].graphs.amounts.byte_count);
    for (int i = 0; i < model->track_count; i++) {
        const HostTrack *track = &model->tracks[i];
        bytes += sizeof(Host) + sizeof *track + (size_t)model->now.hosts[i].source_count * sizeof(Source) +
                 (size_t)(track->graphs.percents.byte_count + track->graphs.amounts.byte_count) +
                 (size_t)track->trend_count * (sizeof(Capacity) + sizeof(CapacityTrend)) +
                 (size_t)track->device_count * (sizeof(Device) + sizeof(DeviceTrack));
    }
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
    free(model->past_events.items);
    free(model->active_findings.items);
    host_free(&model->before);
    roster_free(&model->roster);
    free(model->runs);
    free(model->findings.past);
    free(model);
}
