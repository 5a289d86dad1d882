// The simulator behind --demo. A simulated job computes for a step and then waits, and is seen through 5 s windows as
// real hardware is. A scenario sets its pace, and what goes wrong with it.
#pragma once

#include "base/clock.h"
#include "model/merge.h"
#include "model/wants.h"

#define DEMO_GENERATION "v6e"

// What is special about a scenario's job or host.
typedef enum {
    TWIST_NONE,
    TWIST_ONE_CORE,
    TWIST_GRAIN, // it waits for its data loader
    TWIST_ORBAX, // it waits for its checkpoints
    TWIST_STRAGGLER,
    TWIST_SLOWDOWN,
    TWIST_LEAK, // of HBM
    TWIST_STUCK_GAUGE,
    TWIST_NO_JOB,
    TWIST_NO_METRICS,
    TWIST_SLICE_ERROR,
    TWIST_HANG,
    TWIST_BUSY_HANG, // it hangs in a collective, which counts as busy time
    TWIST_END,
    TWIST_HOST_LEAK,
    TWIST_FILLING_DISK,
    TWIST_NO_ANSWER,      // a polled worker's runtime has hung
    TWIST_LINK_LOST,      // to a worker, whose job goes on unseen
    TWIST_BLOCKED_LOADER, // on one worker, while the rest of its pod hangs
    TWIST_SLOW_LOADER,    // on one worker, while the rest of its pod slows down
} DemoTwist;

// What a job's log reports, beside its steps.
typedef enum {
    DEMO_LOG_SAVES, // a checkpoint now and then, or one in each stop
    DEMO_LOG_STEPS_ONLY,
    DEMO_LOG_COMPILES, // a compilation in each stop
    DEMO_LOG_NAN,
    DEMO_LOG_DIVERGES,
    DEMO_LOG_ERROR,
    DEMO_LOG_OUT_OF_MEMORY,
    DEMO_LOG_NOTICE, // it has caught the SIGTERM that comes before a preemption
    DEMO_LOG_PREEMPTED,
    DEMO_LOG_KEPT_OUT, // a second job finds the TPU in use
    DEMO_LOG_ON_CPU,
    DEMO_LOG_SERVES, // requests in place of steps
    DEMO_LOG_QUEUES, // the same, with requests waiting
} DemoLog;

typedef struct {
    int step_ms, wait_ms;       // each step computes and then waits for about so long
    int mxu_pct, bandwidth_pct; // while it computes
} DemoWorkload;

// Gives one worker of a pod another twist or another log than the rest, for a part of the job's life. To have its job
// vanish, give it TWIST_NO_JOB.
typedef struct {
    int worker;          // in a pod that has no such worker, it is the last
    DemoTwist twist;     // TWIST_NONE leaves it the scenario's
    DemoLog log;         // DEMO_LOG_SAVES leaves it the scenario's
    int from_s, until_s; // since the job's start; an `until_s` of 0 means for good
} WorkerTwist;

typedef struct {
    const char *name, *help;
    DemoWorkload work;
    const char *finding; // the id of the finding that it raises, if that is a second name for it
    DemoTwist twist;
    DemoLog log;
    int stop_s;            // its work stops for so long every five minutes
    int halt_min;          // its work ends this long after its start, or never for 0
    const char *neighbour; // the scenario of another user's job, which has half of the devices
    int restart_min;       // it is started again this often and resumes at its last checkpoint; or 0
    int save_min;          // between its saves in the background, where that is not the usual
    int checkpoint_step;   // that it begins from
    int workers;           // of a pod, or 0 for one host. "NAME:N" runs any scenario on N workers
    bool polled;           // its workers give only gauges, as with --pod, and not all that --ssh brings
    WorkerTwist odd[2];
} Scenario;

static inline bool demo_hangs(const Scenario *scenario) {
    return scenario->twist == TWIST_HANG || scenario->twist == TWIST_BUSY_HANG ||
           scenario->twist == TWIST_BLOCKED_LOADER;
}

static inline bool demo_serves(const Scenario *scenario) {
    return scenario->log == DEMO_LOG_SERVES || scenario->log == DEMO_LOG_QUEUES;
}

// The state of one simulated job at the end of the latest window.
typedef struct {
    const Scenario *scenario;
    int worker; // the one of a pod that it is seen on
    int first_device, device_count;
    int64_t restart_ms; // a new job starts this often
    double total_steps;
    uint64_t random_state;
    int64_t elapsed_ms; // since the simulation began
    int restarts;
    bool computing; // as opposed to waiting
    double phase_left_ms;
    double busy_share, waited_share; // of the latest window
    double steps, saves;
    double saved_step, restored_step; // of its last save in the background, and of the one it began from; or 0
    bool has_saved;                   // in the background, with the latest window
    double blocked_s;                 // by all its saves
    double step_s;                    // a moving average
    int64_t stepped_ms;               // `elapsed_ms` when it last took a step
    bool stop_ended;                  // with the latest window
} Simulation;

// The scenario's job, and its neighbour if it has one.
typedef struct {
    Simulation jobs[2];
    int job_count;
    int workers;            // of a pod, or 0 for one host
    int64_t origin_wall_ms; // when the simulation began
} DemoWorld;

// demo_job.c

// Sets up "NAME" or "NAME:WORKERS", which must exist.
DemoWorld demo_world(const char *choice);
// The time since the job last started.
int64_t demo_job_age_ms(const Simulation *simulation);
// Whether the job's process exists.
bool demo_job_runs(const Simulation *simulation);
// Whether its work has ended, until the next restart.
bool demo_job_halted(const Simulation *simulation);
// Whether it is in the part of its cycle in which a job that slows down is slow.
bool demo_job_is_slow(const Simulation *simulation);
// The next random number from -1 to 1. Every run gives the same sequence.
double demo_noise(uint64_t *random_state);
// Moves the job on by one window.
void demo_run_window(Simulation *simulation);

// demo_host.c

// Fills in the host, as of the end of the latest window.
void demo_observe(DemoWorld *world, int64_t at_ms, Host *host);
Source *demo_add_source(Host *host, SourceKind kind, Health health, int64_t at_ms);

// demo_pod.c

// Fills in one worker of a pod in the same way.
void demo_observe_worker(DemoWorld *world, int index, int64_t at_ms, Host *host);

// demo_log.c

// Adds what the logs of the host's jobs would report.
void demo_add_logs(const DemoWorld *world, Host *host);

// demo_series.c

// Adds the details that a view wants. `details` are Want bits.
void demo_add_series(const Simulation *simulation, unsigned details, int64_t read_ms, SeriesList *out);
