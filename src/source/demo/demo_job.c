#include "demo.h"

#include "base/clock.h"
#include "base/mem.h"
#include "source/sampler.h"

#define STOP_PERIOD_MS (5 * MINUTE_MS)

static const Scenario SCENARIOS[] = {
    {"healthy", "A well-tuned job", NULL, TWIST_NONE, 180, 6, 49, 42, .stop_s = 0},
    {"one-core", "Work on one core of eight", "idle-devices", TWIST_ONE_CORE, 180, 6, 46, 38, .stop_s = 0},
    {"host-bound", "Each step waits for the host", NULL, TWIST_NONE, 180, 170, 42, 36, .stop_s = 0},
    {"input-bound", "Each step waits for Grain", NULL, TWIST_GRAIN, 180, 120, 44, 36, .stop_s = 0},
    {"low-mxu", "Always busy, with little arithmetic", NULL, TWIST_NONE, 90, 2, 17, 24, .stop_s = 0},
    {"memory-bound", "Token generation, held back by HBM", NULL, TWIST_NONE, 25, 1, 22, 86, .log = DEMO_LOG_SERVES},
    {"stalls", "Work stops every five minutes", NULL, TWIST_NONE, 180, 6, 49, 42, .stop_s = 30,
     .log = DEMO_LOG_STEPS_ONLY},
    {"checkpoint-stall", "Orbax's saves stop the work", "checkpoints", TWIST_ORBAX, 180, 6, 49, 42, .stop_s = 45},
    {"straggler", "One core lags behind the rest", NULL, TWIST_STRAGGLER, 180, 6, 49, 42, .stop_s = 0},
    {"slowdown", "The job has just got slower", NULL, TWIST_SLOWDOWN, 180, 6, 49, 42, .stop_s = 0},
    {"hbm-pressure", "HBM is nearly full, and rising", NULL, TWIST_LEAK, 180, 6, 49, 42, .stop_s = 0},
    {"gauge-suspect", "Duty reads 0 while the job works", NULL, TWIST_STUCK_GAUGE, 180, 6, 49, 42, .stop_s = 0},
    {"unused", "Nothing runs", NULL, TWIST_NO_JOB, 0, 0, 0, 0, .stop_s = 0},
    {"no-metrics", "A job that serves no metrics", NULL, TWIST_NO_METRICS, 180, 6, 49, 42, .stop_s = 0},
    {"slice-error", "The runtime reports a hang", NULL, TWIST_SLICE_ERROR, 180, 6, 49, 42, .halt_min = 29},
    {"stopped", "The job has hung", NULL, TWIST_HANG, 180, 6, 49, 42, .halt_min = 4},
    {"no-progress", "The job has hung with its cores busy", NULL, TWIST_BUSY_HANG, 180, 6, 49, 42, .halt_min = 4},
    {"job-ended", "The job has just ended", NULL, TWIST_END, 180, 6, 49, 42, .halt_min = 5},
    {"host-memory", "The job leaks host memory", NULL, TWIST_HOST_LEAK, 180, 6, 49, 42, .stop_s = 0},
    {"disk-space", "Checkpoints pile up on a disk", NULL, TWIST_FILLING_DISK, 180, 6, 49, 42, .stop_s = 0},
    {"job-failed", "The job has just crashed", NULL, TWIST_END, 180, 6, 49, 42, .halt_min = 5, .log = DEMO_LOG_ERROR},
    {"out-of-memory", "The job has run out of HBM", NULL, TWIST_END, 180, 6, 49, 42, .halt_min = 5,
     .log = DEMO_LOG_OUT_OF_MEMORY},
    {"tpu-in-use", "A second job cannot start", NULL, TWIST_NONE, 180, 6, 49, 42, .log = DEMO_LOG_KEPT_OUT},
    {"on-cpu", "The job trains on the CPU", NULL, TWIST_NO_JOB, 0, 0, 0, 0, .log = DEMO_LOG_ON_CPU},
    {"nan-loss", "The loss has become NaN", NULL, TWIST_NONE, 180, 6, 49, 42, .log = DEMO_LOG_NAN},
    {"recompiling", "New shapes keep it compiling", NULL, TWIST_NONE, 180, 6, 49, 42, .stop_s = 45,
     .log = DEMO_LOG_COMPILES},
    {"server", "A model server that keeps up", NULL, TWIST_NONE, 25, 1, 36, 62, .log = DEMO_LOG_SERVES},
    {"queueing", "A model server with a full KV cache", NULL, TWIST_NONE, 25, 1, 36, 62, .log = DEMO_LOG_QUEUES},
    {"shared", "Two users' jobs, and one stalls", NULL, TWIST_NONE, 180, 6, 49, 42, .neighbour = "stalls"},
    {"pod", "64 hosts, one straggling and one hung", "unreachable", TWIST_POD, 180, 6, 49, 42, .stop_s = 0},
};

const Scenario *demo_scenario(const char *name) {
    for (int i = 0; i < COUNT_OF(SCENARIOS); i++)
        if (!*name || text_equal(SCENARIOS[i].name, name) || text_equal(SCENARIOS[i].finding, name))
            return &SCENARIOS[i];
    return NULL;
}

bool demo_exists(const char *scenario) {
    return demo_scenario(scenario) != NULL;
}

void demo_list(Buf *out) {
    for (int i = 0; i < COUNT_OF(SCENARIOS); i++)
        buf_format(out, "%-18s%s\n", SCENARIOS[i].name, SCENARIOS[i].help);
}

DemoWorld demo_world(const Scenario *scenario) {
    int devices = scenario->twist == TWIST_POD || scenario->neighbour ? 4 : 8;
    DemoWorld world = {.jobs = {{.scenario = scenario, .device_count = devices, .random_state = 1}}, .job_count = 1};
    if (scenario->neighbour)
        world.jobs[world.job_count++] = (Simulation){.scenario = demo_scenario(scenario->neighbour),
                                                     .first_device = devices,
                                                     .device_count = devices,
                                                     .random_state = 2};
    return world;
}

bool demo_job_runs(const Simulation *simulation) {
    DemoTwist twist = simulation->scenario->twist;
    return twist != TWIST_NO_JOB && !(twist == TWIST_END && demo_job_halted(simulation));
}

bool demo_job_halted(const Simulation *simulation) {
    return simulation->scenario->halt_min &&
           simulation->elapsed_ms % demo_restart_ms(simulation->scenario) > simulation->scenario->halt_min * MINUTE_MS;
}

double demo_noise(Simulation *simulation) {
    simulation->random_state = simulation->random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(simulation->random_state >> 40) / (1 << 23) - 1;
}

// How long the wait after a step lasts now.
static double next_wait_ms(Simulation *simulation) {
    const Scenario *scenario = simulation->scenario;
    int64_t minute = simulation->elapsed_ms / MINUTE_MS;
    double wait_ms = scenario->twist == TWIST_SLOWDOWN && minute % 40 >= 26 ? 75 : scenario->wait_ms;
    // Waits come in spells, as a loader's do.
    wait_ms *= 1 + 0.35 * sin((double)simulation->elapsed_ms / 9000) + 0.6 * demo_noise(simulation);
    return wait_ms + (demo_noise(simulation) > 0.99 ? scenario->step_ms : 0);
}

void demo_run_window(Simulation *simulation) {
    const Scenario *scenario = simulation->scenario;
    bool halted = scenario->twist == TWIST_NO_JOB ||
                  (scenario->halt_min &&
                   simulation->elapsed_ms % demo_restart_ms(simulation->scenario) >= scenario->halt_min * MINUTE_MS);
    int64_t stop_ms = (simulation->elapsed_ms + 2 * MINUTE_MS) % STOP_PERIOD_MS;
    bool stopped = stop_ms < scenario->stop_s * SECOND_MS;
    double busy_ms = 0, waited_ms = 0;
    for (double left_ms = halted || stopped ? 0 : WINDOW_MS; left_ms > 0;) {
        if (simulation->phase_left_ms <= 0) {
            simulation->computing = !simulation->computing;
            simulation->steps += simulation->computing;
            simulation->phase_left_ms = simulation->computing ? scenario->step_ms * (1 + 0.03 * demo_noise(simulation))
                                                              : next_wait_ms(simulation);
        }
        double spent_ms = fmin(left_ms, simulation->phase_left_ms);
        *(simulation->computing ? &busy_ms : &waited_ms) += spent_ms;
        simulation->phase_left_ms -= spent_ms;
        left_ms -= spent_ms;
    }
    simulation->stop_ended = stopped && stop_ms + WINDOW_MS >= scenario->stop_s * SECOND_MS;
    if (simulation->stop_ended) {
        simulation->blocked_s += scenario->stop_s * 0.97;
        simulation->saves++;
    }
    simulation->busy_share = busy_ms / WINDOW_MS;
    simulation->waited_share = waited_ms / WINDOW_MS;
    simulation->elapsed_ms += WINDOW_MS;
    if (busy_ms > 0) {
        double step_s = scenario->step_ms / simulation->busy_share / 1000;
        simulation->step_s += (step_s - simulation->step_s) * (simulation->step_s > 0 ? 0.25 : 1);
        simulation->stepped_ms = simulation->elapsed_ms;
    }
    if (simulation->elapsed_ms % demo_restart_ms(simulation->scenario) == 0) {
        simulation->job++;
        simulation->steps = simulation->blocked_s = simulation->saves = 0;
    }
}
