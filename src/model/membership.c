// Matches a sample's hosts with the model's. Hosts come and go in a fleet, and a continued recording may list others,
// so each host keeps its own past by its name.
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

// A host that comes back goes on from the totals that the roster has kept for it.
static void start_track(Model *model, HostTrack *track, int id, int64_t now_ms) {
    static const RosterHost UNKNOWN_HOST = {.totals.price_usd = NAN};
    const RosterHost *member = id == NO_HOST_ID ? &UNKNOWN_HOST : &model->roster.members[id];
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
    if (now->host_count != sample->host_count)
        return false;
    for (int i = 0; i < sample->host_count; i++)
        if (!sample->hosts[i].unchanged && !text_equal(now->hosts[i].name, sample->hosts[i].name))
            return false;
    return true;
}

// Moves what the model has of a host into its new place, and leaves an empty host in the old one.
static void move_host(Model *model, int old_index, Host *host, HostTrack *track) {
    *host = model->now.hosts[old_index];
    *track = model->tracks[old_index];
    model->now.hosts[old_index] = (Host){0};
    model->tracks[old_index] = (HostTrack){.id = NO_HOST_ID};
}

// Points each job at its host's new place. `present` says for each id whether that host is in the new sample.
static void move_jobs(Model *model, const bool *present) {
    for (int i = 0; i < model->job_count; i++) {
        JobTrack *job = &model->jobs[i];
        if (job->host == EVERY_HOST)
            continue;
        int id = job->record.host_id;
        bool host_is_present = id != NO_HOST_ID && present[id];
        job->host = host_is_present ? model->roster.members[id].index : GONE_HOST;
    }
}

// The hosts that were not moved have left. Saves their totals, and frees the model's old hosts and tracks.
static void retire_leftover_hosts(Model *model, int64_t left_ms) {
    // Their idle spells end at the model's time.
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
    sample_resize(&matched, sample->host_count);
    HostTrack *tracks = NULL;
    int count = 0;
    RESIZE(tracks, count, sample->host_count);
    // This is indexed by id, and every host of the sample may add an id to the roster.
    bool *present = mem_alloc((size_t)model->roster.count + (size_t)sample->host_count + 1);
    for (int i = 0; i < count; i++) {
        int id = roster_enrol(&model->roster, sample->hosts[i].name, present);
        int old_index = id == NO_HOST_ID ? -1 : model->roster.members[id].index;
        if (old_index < 0)
            start_track(model, &tracks[i], id, sample->at_ms);
        else
            move_host(model, old_index, &matched.hosts[i], &tracks[i]);
        if (id != NO_HOST_ID) {
            present[id] = true;
            roster_edit(&model->roster, id)->index = i;
        }
    }
    move_jobs(model, present);
    free(present);
    retire_leftover_hosts(model, model->now.at_ms + model->step_ms);
    model->now = matched;
    model->tracks = tracks;
    model->track_count = count;
    return true;
}
