// The steps that model_add is made of, grouped by the file that defines them. They are private to this folder.
#pragma once

#include "model/model.h"

// With more than this many hosts, jobs, or devices on a host, graphs keep less time.
#define THIN_GRAPHS_COUNT 256
// JobTrack.host has this value from when the job's host leaves until the job moves to the past jobs.
#define GONE_HOST (-2)

// activity.c
// Updates each device's state from a host's new readings. Returns whether any state changed.
bool activity_observe(Model *model, int host_index, const Host *before, const Host *host);
// Ends a host's idle spells and other running clocks, because its readings break off.
void activity_interrupt(Model *model, int host_index);
// Sets up the track of a device that is seen for the first time.
void activity_start(DeviceTrack *track, int64_t now_ms);

// gauge.c
// Marks a device as suspect when its duty cycle stands still while HBM use, MXU or the count of programs shows work.
void gauge_observe(Model *model, const Core *core, double duty, bool hbm_changed, bool counters_show_work);
// Forgets how long the duty cycle has stood still, and what else moved meanwhile.
void gauge_forget_reading(DeviceTrack *track);

// totals.c
// Counts the time up to `to_ms`, for which the current readings held.
void totals_elapse(Model *model, int64_t to_ms);
// Takes back what a device's duty cycle has added to the totals since it got stuck.
void totals_retract(Model *model, int host_index, int device_index);
// Counts an idle spell, and keeps it if it is among the longest.
void totals_end_spell(Totals *totals, IdleSpell spell);
// Sets what a host's chips cost, and bills the time that it has had without a price. NaN changes nothing.
void totals_set_price(Totals *totals, HostTotals *host, double price_usd);
// Counts a host's chips, by what the host says or else by its last known generation.
void totals_count_chips(Totals *totals, HostTrack *track, const Host *host);

// membership.c
// Gives the model the sample's hosts, in the sample's order. Returns whether they have changed.
bool membership_follow(Model *model, const Sample *sample);
// Writes the totals of a host and of its devices into the roster.
void membership_save_totals(Roster *roster, const HostTrack *track, int64_t now_ms);

// model_time.c
// Notes a jump of the wall clock, if the current sample shows one.
void model_follow_wall_clock(Model *model);

// model_memory.c
void model_free_track(HostTrack *track);

// windows.c
// Closes every window that ends by `to_ms`. In a hole the windows get no values.
void windows_elapse(Model *model, int64_t to_ms, bool hole);
// These mark all the windows of a job, or of a device, as missing.
void windows_start_job(JobTrack *job);
void windows_clear_device(DeviceTrack *track);

// capacity.c
// Works out the disk signal from the host's capacities, and the memory capacity from its signals.
void capacities_derive(Host *host);
// Keeps a trend for each capacity. A hole starts the trends afresh.
void capacities_observe(const Model *model, const Host *host, HostTrack *track);

// stops.c
// Opens or closes a stop of the job, by the current state of its devices.
void stops_observe(Model *model, JobTrack *job);
// Gives the latest stops their causes, from the events in the job's log.
void stops_explain(const Model *model, JobTrack *job);
// Charges the time for which Orbax says that it blocked the job to the stop in which it did so.
void stops_add_checkpoint(Stops *stops, int64_t now_ms, double blocked_s);

// job_inference.c
// Lists the one job of a host that does not list its jobs itself.
void jobs_infer(HostTrack *track, const Host *before, Host *host);

// attempt.c
// What the workers' jobs add up to.
typedef struct {
    Job job;
    bool holders_seen, output_unseen; // as in JobRecord and JobTrack
} AttemptFacts;
// Starts every worker afresh for a new attempt. Returns false, and changes nothing, if no worker lists a job.
bool attempt_begin(Model *model);
// Brings the workers' jobs up to the current sample, and returns whether their attempt goes on.
bool attempt_goes_on(Model *model);
AttemptFacts attempt_join_workers(const Model *model);
void attempt_update_times(Model *model);

// failure_evidence.c
// Notes when a worker's trouble began. The last two arguments say how it was in the sample before.
void failure_note_change(Model *model, WorkerJob *worker, WorkerState was, const OutputFacts *log_was);
// Whether a worker's trouble is so recent that time alone may change the verdict on it.
bool failure_is_pending(const Model *model);
// These set `record->failure`: of the attempt that the model's workers belong to, and of a job on one host.
void failure_judge_attempt(Model *model, JobRecord *record);
void failure_judge_job(Model *model, JobRecord *record);

// job.c
// Whether two listings of a host are of one job.
bool jobs_are_same(const Job *was, const Job *is);
// Begins, updates and ends the jobs' tracks, so that they match the current sample.
void jobs_follow(Model *model);
// Ends the jobs of a wrapped command that has ended. Returns the one that has taken its status, or NULL.
const JobRecord *jobs_end_command(Model *model, Value status, double seconds);
void jobs_free_track(JobTrack *job);

// job_events.c
// These add an event for a job that has just started, has just ended, or has just gone back to work after a stop.
void jobs_note_start(Model *model, const JobTrack *job);
void jobs_note_end(Model *model, const JobTrack *job);
void jobs_note_stop(Model *model, const JobTrack *job, double seconds);
// Moves the events that came with a host's sample into the model's list.
void jobs_take_events(Model *model, int host_index);

// job_figures.c
// Updates a track from the job as a host lists it.
void jobs_take_listed(Model *model, JobTrack *job, const Job *listed);
// Updates an attempt's track from its workers' jobs.
void jobs_take_attempt(Model *model, JobTrack *job, const AttemptFacts *facts);
// The listed job, with what was read of its output before if that output is being looked for anew.
Job jobs_with_earlier_output(const Job *kept, const Job *listed);
// Works out the figures of one worker's job from its own devices and processes.
void jobs_derive_worker(const Model *model, int host_index, Job *job);
// The time since the job last logged its progress, to a tenth of a second, or NaN.
double jobs_log_age_s(const Model *model, const Job *job);
// Works out a job's figures from its devices and processes, and puts them in its graphs.
void jobs_derive(Model *model, JobTrack *job);
// Updates what changes with time alone: the run time, the age of the log, and whether a step is overdue.
void jobs_update_times(Model *model, JobTrack *job);

// run_follow.c
// Brings each tracked job's attempt up to the current sample, and joins it to the run that it continues.
void runs_follow(Model *model);
// Closes the attempt of a job whose track is given up. `was_no_job` says that it has proved a part of another job.
void runs_lose_job(Model *model, const JobRecord *record, bool was_no_job);

// progress.c
// Adds the steps since the job's last sample, and the time that they took, to its record.
void progress_count_steps(const Model *model, JobRecord *record, const Job *listed);
// Notes the job's figures and its speed at the end of a window, if it made progress in that window.
void progress_close_window(const Model *model, JobTrack *job);

// A device's duty cycle, or NaN if the reading is not good or the gauge seems stuck.
static inline double trusted_duty(const Device *device, const DeviceTrack *track) {
    return track->suspect ? NAN : value_or_nan(device->figures[FIGURE_DUTY]);
}

// Keeps `*since_ms` at the time when a condition began to hold, and at 0 while it does not hold.
static inline void track_since(int64_t *since_ms, bool holds, int64_t now_ms) {
    if (!holds)
        *since_ms = 0;
    else if (!*since_ms)
        *since_ms = now_ms;
}

// Counts the value once, if it is good.
static inline void mean_add_good(Mean *mean, Value value) {
    if (value_good(value))
        mean_add(mean, value.number, 1);
}

// A span in milliseconds. NaN and negative spans count as 0, and an absurd one is cut so that it cannot overflow.
static inline int64_t bounded_ms(double seconds) {
    const double longest_s = 1e8;
    return llround(fmin(fmax(seconds, 0), longest_s) * 1000);
}
