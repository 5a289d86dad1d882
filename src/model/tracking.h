// The parts that model_add is made of.
#pragma once

#include "model/model.h"

// Past this many hosts, jobs, or devices on a host, graphs keep less time.
#define THIN_GRAPHS_COUNT 256
// In JobTrack.host, until the track is filed.
#define GONE_HOST (-2)

// activity.c: what a new reading says of each device. Returns whether any state changed.
bool activity_observe(Model *model, int host_index, const Host *before, const Host *host);
// Forgets what does not hold across a hole.
void activity_interrupt(Model *model, int host_index);
void activity_start(DeviceTrack *track, int64_t now_ms);

// totals.c: counts the time up to `to_ms`, for which the current readings held.
void totals_elapse(Model *model, int64_t to_ms);
// Takes back what a gauge has counted since it stuck.
void totals_retract(Model *model, int host_index, int device_index);
void totals_end_spell(Totals *totals, IdleSpell spell);

// Sets what a host's chips cost, and bills the time that it has had without a price. NaN changes nothing.
void totals_set_price(Totals *totals, HostTotals *host, double price_usd);
// Sets the track's chips and a device's share of one, by the host's own word or else by its last known generation.
void totals_count_chips(Totals *totals, HostTrack *track, const Host *host);

// membership.c: gives the model the sample's hosts, in its order. Returns whether they have changed.
bool membership_follow(Model *model, const Sample *sample);
void membership_save_totals(Roster *roster, const HostTrack *track, int64_t now_ms);

// model_time.c
void model_follow_wall_clock(Model *model);

// model_memory.c
void model_free_track(HostTrack *track);

// windows.c: closes every window that ends by `to_ms`.
void windows_elapse(Model *model, int64_t to_ms, bool hole);
void windows_start_job(JobTrack *job);

// reserve.c
void capacities_derive(Host *host);
// Keeps a trend for each reserve. A hole ends them.
void capacities_observe(const Model *model, const Host *host, HostTrack *track);

// stops.c
void stops_observe(Model *model, JobTrack *job);
// Gives the latest stops the causes that the job's log has told of.
void stops_explain(const Model *model, JobTrack *job);
void stops_add_checkpoint(Stops *stops, int64_t now_ms, double blocked_s);

// job_inference.c: lists the job of a host that does not do so itself.
void jobs_infer(HostTrack *track, const Host *before, Host *host);
// job.c: brings the tracks in line with the sample.
void jobs_follow(Model *model);
// The wrapped command has ended, and its jobs with it. Returns the one that has taken its status, or NULL.
const JobRecord *jobs_end_command(Model *model, Value status, double seconds);
// One that has just ended.
void jobs_note_stop(Model *model, const JobTrack *job, double seconds);
void jobs_free_track(JobTrack *job);
// job_figures.c
void jobs_take_listed(Model *model, JobTrack *job, const Job *listed, int host);
void jobs_derive(Model *model, JobTrack *job);
// What changes with time alone.
void jobs_update_times(Model *model, JobTrack *job);

// progress.c
void progress_count_steps(const Model *model, JobRecord *record, const Job *listed);
void progress_close_window(const Model *model, JobTrack *job);

// Duty that counts: good, and from a gauge that is not suspect. Else NaN.
static inline double trusted_duty(const Device *device, const DeviceTrack *track) {
    return track->suspect ? NAN : value_or_nan(device->figures[FIGURE_DUTY]);
}
