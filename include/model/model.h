// The model holds all that is derived from samples. It depends only on the samples and the settings, so a replay shows
// what was seen live.
#pragma once

#include "model/attempt.h"
#include "model/job.h"
#include "model/roster.h"
#include "model/run.h"

// A device's lowest HBM use is kept for the current span of 2 min and for six whole ones before it.
#define HBM_SPANS 7
#define HBM_SPAN_MS (2 * MINUTE_MS)

typedef enum { STATE_UNKNOWN, STATE_WORKING, STATE_IDLE, STATE_FREE, STATE_COUNT } DeviceState;
extern const char *const STATE_NAMES[STATE_COUNT];

// What the user has set on the command line or in the config.
typedef struct {
    double price_usd;              // of a chip-hour, or NaN for the list price
    const Generation *accelerator; // used where the generation cannot be seen
    int slice_devices;             // from the slice's name, for a log that is read alone; or 0
    FindingSet ignored;
    StatedFigures stated; // these win over a sample's
} Settings;

// What the model keeps of a device from one sample to the next.
typedef struct {
    DeviceState state;
    int job;                // one more than its job's place among the model's, or 0
    bool suspect;           // its duty cycle gauge seems to be stuck
    bool has_worked;        // it has done real work for its current job
    bool computing;         // it shows work other than a change in HBM
    bool stuck_by_counters; // MXU or the count of programs, and not HBM, made the gauge suspect

    // These detect a stuck gauge: the reading that duty has stood at, the time that was counted on that reading, and
    // what else showed work meanwhile.
    double still_duty, still_use_s[USE_UNKNOWN];
    int64_t still_since_ms, hbm_changed_ms[3], contradicted_since_ms;

    int64_t quiet_since_ms; // since when duty has read under 1%, or 0
    int64_t worked_ms;      // its last sign of work, or the last moment without a reading
    int64_t hbm_moved_ms, hlo_rose_ms;
    int64_t spell_since_ms; // when its current idle spell began, or 0

    float windows[RECENT_WINDOWS]; // duty by window number; NaN where missing or suspect
    float hbm_low_pct[HBM_SPANS];  // by span number; NaN where a reading was missing

    DeviceTotals totals;
    double hlo_mean_us; // the latest mean time of a program, or 0
} DeviceTrack;

// What the model keeps of a host from one sample to the next.
typedef struct {
    DeviceTrack *devices;
    int device_count;
    CapacityTrend *trends; // one for each of its capacities
    int trend_count;
    Graphs graphs;
    bool was_unseen;            // it was out of sight in the sample before
    WorkerJob worker;           // only on a pod
    SeriesList earlier, recent; // readings one to two minutes old, and those that will replace them
    SeriesList fallen;          // those whose counts have fallen within this job

    const Generation *generation; // or NULL
    int devices_per_chip;         // of its latest known generation, or 0
    bool chips_guessed;           // each device was taken for a chip
    int chips;
    int inferred_jobs;    // how many jobs the model has made up for it, as it lists none
    double chip_share;    // how much of a chip one device is
    int id;               // in the roster
    int64_t last_life_ms; // its last sign of life
    HostTotals totals;
    double blocked_s; // the total time for which Orbax has blocked its job, or NaN
} HostTrack;

#define SETTING_LIMIT 32

// What the wall clock read at a moment of the run. It holds until the wall clock next jumps.
typedef struct {
    int64_t at_ms, wall_ms;
} WallClockJump;

// A wrapped command that has ended.
typedef struct {
    int64_t start_wall_ms;
    double seconds;
    int status;
    bool has_job; // one of the model's jobs has taken its status
} CommandRun;

// The current sample, and all that is known of the run so far. model_memory.c must know of each pointer in it.
typedef struct {
    Sample now;
    HostTrack *tracks; // one for each host of `now`
    int track_count;
    Roster roster;
    CommandRun *runs;
    int run_count;
    JobTrack *jobs; // those that run, and those that have lately ended
    int job_count;
    PastJobs past_jobs;
    RunList run_list;
    PastEvents past_events;
    ActiveFindings active_findings; // those that are no one job's
    PastFindings findings;
    Host before; // scratch space for a host as it was in the sample before

    Settings settings;
    int64_t start_ms, start_wall_ms;
    int64_t unbroken_since_ms; // the start, or the end of the last hole
    WallClockJump clock_settings[SETTING_LIMIT];
    int clock_setting_count;
    int job_serials;                                    // the serial of the latest job
    int64_t step_ms;                                    // since the sample before; 0 after a hole
    int64_t window;                                     // the number of the current one; those before it are complete
    bool window_ended, states_changed, figures_changed; // with this sample
    bool any_simulated, any_spot;
    Totals totals;
    Timeline timeline;
} Model;

Model *model_new(const Settings *settings);
// Adds a sample. Samples must come in order of time.
void model_add(Model *model, const Sample *sample);
// Clears the current readings and findings of a copy, so that nothing old can pass for the present.
void model_expire(Model *model);
void model_copy(Model *to, const Model *from);
// Roughly the memory that a copy takes.
size_t model_bytes(const Model *model);
void model_free(Model *model);

// A device with all that is known of it.
typedef struct {
    int h, d; // the indexes of its host in the sample, and of itself in the host
    const Host *host;
    const Device *device;
    HostTrack *host_track;
    DeviceTrack *track;
} Core;

// These two walk a job's devices, or for a NULL job all devices:
//     for (Core core = model_cores(job); model_next_core(model, job, &core);)
static inline Core model_cores(const JobTrack *job) {
    return (Core){.h = job && job->host > 0 ? job->host : 0, .d = -1};
}

static inline bool model_next_core(const Model *model, const JobTrack *job, Core *core) {
    bool has_one_host = job && job->host != EVERY_HOST;
    int end = has_one_host ? job->host + 1 : model->now.host_count;
    for (; core->h < end; core->h++) {
        core->host = &model->now.hosts[core->h];
        core->host_track = &model->tracks[core->h];
        for (core->d++; core->d < core->host->device_count; core->d++) {
            core->device = &core->host->devices[core->d];
            core->track = &core->host_track->devices[core->d];
            if (!job || core->track->job == (job - model->jobs) + 1)
                return true;
        }
        core->d = -1;
    }
    return false;
}

// The job of a device, or NULL.
static inline JobTrack *model_job_of(const Model *model, const DeviceTrack *track) {
    return track->job ? &model->jobs[track->job - 1] : NULL;
}

// What the wall clock read at a moment of the run.
int64_t model_wall_ms(const Model *model, int64_t at_ms);
// A host's mean CPU and its highest use of memory in a recent span, together with the window before that span.
HostLoad model_host_load(const Model *model, int host, int64_t from_ms, int64_t to_ms);

// Whether a series that should only grow has fallen within this job, so that differences of it mean nothing.
bool model_series_fell(const HostTrack *track, const char *name);

// Where the window `back` before the current one stands in a ring of `size`.
static inline int model_window_slot(const Model *model, int back, int size) {
    return (int)((model->window - back) % size);
}
