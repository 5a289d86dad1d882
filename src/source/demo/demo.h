// The simulator: a job that computes for a step and then waits, seen through 5 s windows as real hardware is.
#pragma once

#include "base/clock.h"
#include "model/merge.h"
#include "model/wants.h"

typedef enum {
    TWIST_NONE,
    TWIST_ONE_CORE,
    TWIST_GRAIN,
    TWIST_ORBAX,
    TWIST_STRAGGLER,
    TWIST_SLOWDOWN,
    TWIST_LEAK,
    TWIST_STUCK_GAUGE,
    TWIST_NO_JOB,
    TWIST_NO_METRICS,
    TWIST_SLICE_ERROR,
    TWIST_HANG,
    TWIST_BUSY_HANG, // in a collective, which counts as busy time
    TWIST_END,
    TWIST_HOST_LEAK,
    TWIST_FILLING_DISK,
    TWIST_POD,
} DemoTwist;

// What a job's output tells, beside its steps.
typedef enum {
    DEMO_LOG_SAVES, // now and then, in the background
    DEMO_LOG_STEPS_ONLY,
    DEMO_LOG_COMPILES, // in each stop
    DEMO_LOG_NAN,
    DEMO_LOG_ERROR,
    DEMO_LOG_OUT_OF_MEMORY,
    DEMO_LOG_KEPT_OUT, // of a second job, which gets no chip
    DEMO_LOG_ON_CPU,
    DEMO_LOG_SERVES,
    DEMO_LOG_QUEUES,
} DemoLog;

typedef struct {
    const char *name, *help;
    const char *finding; // another name for it: what it raises
    DemoTwist twist;
    int step_ms, wait_ms;
    int mxu_pct, bandwidth_pct; // while computing
    int stop_s;                 // of every five minutes
    int halt_min;               // its work ends this long after its start, or never for 0
    const char *neighbour;      // the scenario of another user's job, which has half of the devices
    DemoLog log;
} Scenario;

static inline bool demo_hangs(const Scenario *scenario) {
    return scenario->twist == TWIST_HANG || scenario->twist == TWIST_BUSY_HANG;
}

// A new job starts this often. One that hangs or ends does so again and again, so that a recording has it too.
static inline int64_t demo_restart_ms(const Scenario *scenario) {
    return demo_hangs(scenario) || scenario->twist == TWIST_END ? 8 * MINUTE_MS : DAY_MS;
}

// The state of the simulated job at the end of the latest window.
typedef struct {
    const Scenario *scenario;
    int first_device, device_count;
    uint64_t random_state;
    int64_t elapsed_ms; // since the simulation began
    int job;
    double phase_left_ms;
    bool computing;
    double busy_share, waited_share; // of the latest window
    double steps, blocked_s, saves;
    double step_s;      // lately
    int64_t stepped_ms; // when it last took a step
    bool stop_ended;    // with the latest window
} Simulation;

typedef struct {
    Simulation jobs[2];
    int job_count;
    int64_t origin_wall_ms;
} DemoWorld;

// demo_job.c
const Scenario *demo_scenario(const char *name);
DemoWorld demo_world(const Scenario *scenario);
bool demo_job_runs(const Simulation *simulation);
// Whether its work has ended for good.
bool demo_job_halted(const Simulation *simulation);
// From -1 to 1.
double demo_noise(Simulation *simulation);
void demo_run_window(Simulation *simulation);

// demo_host.c: the host with that index, as of the end of the latest window.
void demo_observe(DemoWorld *world, int index, int64_t at_ms, Host *host);

// demo_log.c: adds what the output of the host's jobs would tell.
void demo_add_logs(DemoWorld *world, Host *host);

// demo_series.c: adds the details that a view wants.
void demo_add_series(const Simulation *simulation, unsigned details, int devices, int64_t read_ms, SeriesList *out);
