// Hosts come and go in a fleet, and a continued recording may list others. Each keeps its own past, by name.
#include "tracking.h"

#include "base/mem.h"

#include <stdlib.h>

void membership_save_totals(Roster *roster, const HostTrack *track, int64_t now_ms) {
    if (track->id == NO_HOST_ID)
        return;
    RosterHost *member = roster_edit(roster, track->id);
    member->totals = track->totals;
    member->totals.last_ms = now_ms;
    RESIZE(member->devices, member->device_count, track->device_count);
    for (int d = 0; d < track->device_count; d++)
        member->devices[d] = track->devices[d].totals;
}

static void start_track(Model *model, HostTrack *track, int id, int64_t now_ms) {
    const RosterHost *member = id == NO_HOST_ID ? &(RosterHost){.totals.price_usd = NAN} : &model->roster.members[id];
    *track = (HostTrack){.id = id, .totals = member->totals, .blocked_s = NAN};
    if (!track->totals.first_ms)
        track->totals.first_ms = now_ms;
    RESIZE(track->devices, track->device_count, member->device_count);
    for (int d = 0; d < member->device_count; d++) {
        activity_start(&track->devices[d], now_ms);
        track->devices[d].totals = member->devices[d];
    }
}

static bool same_hosts(const Sample *now, const Sample *sample) {
    bool same = now->host_count == sample->host_count;
    for (int i = 0; same && i < sample->host_count; i++)
        same = sample->hosts[i].unchanged || text_equal(now->hosts[i].name, sample->hosts[i].name);
    return same;
}

// Files the hosts that have not been taken over.
static void retire_leftover_hosts(Model *model, int64_t left_ms) {
    model->now.at_ms = left_ms;
    for (int i = 0; i < model->track_count; i++) {
        HostTrack *track = &model->tracks[i];
        activity_interrupt(model, i);
        membership_save_totals(&model->roster, track, left_ms);
        if (track->id != NO_HOST_ID)
            roster_edit(&model->roster, track->id)->index = -1;
        model_free_track(track);
    }
    free(model->tracks);
    sample_free(&model->now);
}

bool membership_follow(Model *model, const Sample *sample) {
    if (same_hosts(&model->now, sample))
        return false;
    Sample matched = {0};
    HostTrack *tracks = NULL;
    int count = 0;
    bool *taken = mem_alloc((size_t)model->roster.count + (size_t)sample->host_count + 1);
    sample_resize(&matched, sample->host_count);
    RESIZE(tracks, count, sample->host_count);
    for (int i = 0; i < count; i++) {
        int id = roster_enrol(&model->roster, sample->hosts[i].name, taken);
        int old = id == NO_HOST_ID ? -1 : model->roster.members[id].index;
        if (old < 0) {
            start_track(model, &tracks[i], id, sample->at_ms);
        } else {
            matched.hosts[i] = model->now.hosts[old];
            tracks[i] = model->tracks[old];
            model->now.hosts[old] = (Host){0};
            model->tracks[old] = (HostTrack){.id = NO_HOST_ID};
        }
        if (id != NO_HOST_ID) {
            taken[id] = true;
            roster_edit(&model->roster, id)->index = i;
        }
    }
    for (JobTrack *job = model->jobs; job && job < model->jobs + model->job_count; job++) {
        int id = job->record.host_id;
        if (job->host != EVERY_HOST)
            job->host = id != NO_HOST_ID && taken[id] ? model->roster.members[id].index : GONE_HOST;
    }
    retire_leftover_hosts(model, model->now.at_ms + model->step_ms);
    free(taken);
    model->now = matched;
    model->tracks = tracks;
    model->track_count = count;
    return true;
}
