// The table of scenarios, and the steps and waits of a simulated job.
#include "demo.h"

#include "base/mem.h"
#include "source/sampler.h"

#include <stdlib.h>
#include <string.h>

#define STOP_PERIOD_MS (5 * MINUTE_MS)
// The first stop comes this much sooner than a whole period.
#define STOP_OFFSET_MS (2 * MINUTE_MS)
// A job that slows down waits so long after each step, in the last minutes of each cycle.
#define SLOW_WAIT_MS 75
#define SLOWDOWN_CYCLE_MIN 40
#define SLOWDOWN_FROM_MIN 26
#define SAVE_PERIOD_MIN 8
// A job that resumes takes this long to start up.
#define START_UP_MS (40 * SECOND_MS)
#define LEAST_WORKERS 2
#define MOST_WORKERS 256

// The arguments are the fields of a DemoWorkload.
#define WORK(step, wait, mxu, bandwidth)                                                                               \
    .work = {.step_ms = (step), .wait_ms = (wait), .mxu_pct = (mxu), .bandwidth_pct = (bandwidth)}
#define WELL_TUNED WORK(180, 6, 49, 42)

static const Scenario SCENARIOS[] = {
    {"healthy", "A well-tuned job", WELL_TUNED},
    {"one-core", "Work on one core of eight", WORK(180, 6, 46, 38), .twist = TWIST_ONE_CORE, .finding = "idle-devices"},
    {"host-bound", "Each step waits for the host", WORK(180, 170, 42, 36)},
    {"input-bound", "Each step waits for Grain", WORK(180, 120, 44, 36), .twist = TWIST_GRAIN},
    {"low-mxu", "Always busy, with little arithmetic", WORK(90, 2, 17, 24)},
    {"memory-bound", "Token generation, held back by HBM", WORK(25, 1, 22, 86), .log = DEMO_LOG_SERVES},
    {"stalls", "Work stops every five minutes", WELL_TUNED, .stop_s = 30, .log = DEMO_LOG_STEPS_ONLY},
    {"checkpoint-stall", "Orbax's saves stop the work", WELL_TUNED, .twist = TWIST_ORBAX, .stop_s = 45,
     .finding = "checkpoints"},
    {"straggler", "One core lags behind the rest", WELL_TUNED, .twist = TWIST_STRAGGLER},
    {"slowdown", "The job has just got slower", WELL_TUNED, .twist = TWIST_SLOWDOWN},
    {"hbm-pressure", "HBM is nearly full, and rising", WELL_TUNED, .twist = TWIST_LEAK},
    {"gauge-suspect", "Duty reads 0 while the job works", WELL_TUNED, .twist = TWIST_STUCK_GAUGE},
    {"unused", "Nothing runs", .twist = TWIST_NO_JOB},
    {"no-metrics", "A job that serves no metrics", WELL_TUNED, .twist = TWIST_NO_METRICS},
    {"slice-error", "The runtime reports a hang", WELL_TUNED, .twist = TWIST_SLICE_ERROR, .halt_min = 29},
    {"stopped", "The job has hung", WELL_TUNED, .twist = TWIST_HANG, .halt_min = 4},
    {"no-progress", "The job has hung with its cores busy", WELL_TUNED, .twist = TWIST_BUSY_HANG, .halt_min = 4},
    {"job-ended", "The job has just ended", WELL_TUNED, .twist = TWIST_END, .halt_min = 5},
    {"host-memory", "The job leaks host memory", WELL_TUNED, .twist = TWIST_HOST_LEAK},
    {"disk-space", "Checkpoints pile up on a disk", WELL_TUNED, .twist = TWIST_FILLING_DISK},
    {"job-failed", "The job has just crashed", WELL_TUNED, .twist = TWIST_END, .halt_min = 5, .log = DEMO_LOG_ERROR},
    {"resumed", "A run that was preempted twice, and resumed", WELL_TUNED, .twist = TWIST_END, .halt_min = 10,
     .restart_min = 12, .save_min = 4, .log = DEMO_LOG_PREEMPTED},
    {"work-at-risk", "A run that is preempted, and saves too seldom", WELL_TUNED, .twist = TWIST_END, .halt_min = 18,
     .restart_min = 20, .save_min = 15, .log = DEMO_LOG_PREEMPTED},
    {"crash-loop", "A run that fails again and again at one checkpoint", WELL_TUNED, .twist = TWIST_END, .halt_min = 3,
     .restart_min = 4, .checkpoint_step = 4000, .log = DEMO_LOG_ERROR},
    {"out-of-memory", "The job has run out of HBM", WELL_TUNED, .twist = TWIST_END, .halt_min = 5,
     .log = DEMO_LOG_OUT_OF_MEMORY},
    {"tpu-in-use", "A second job cannot start", WELL_TUNED, .log = DEMO_LOG_KEPT_OUT},
    {"on-cpu", "The job trains on the CPU", .twist = TWIST_NO_JOB, .log = DEMO_LOG_ON_CPU},
    {"nan-loss", "The loss has become NaN", WELL_TUNED, .log = DEMO_LOG_NAN},
    {"loss-diverged", "The loss has blown up", WELL_TUNED, .log = DEMO_LOG_DIVERGES},
    {"recompiling", "New shapes keep it compiling", WELL_TUNED, .stop_s = 45, .log = DEMO_LOG_COMPILES},
    {"server", "A model server that keeps up", WORK(25, 1, 36, 62), .log = DEMO_LOG_SERVES},
    {"queueing", "A model server with a full KV cache", WORK(25, 1, 36, 62), .log = DEMO_LOG_QUEUES},
    {"shared", "Two users' jobs, and one stalls", WELL_TUNED, .neighbour = "stalls"},
    {"pod", "64 hosts, one straggling and one hung", WELL_TUNED, .finding = "unreachable", .workers = 64,
     .polled = true, .odd = {{.worker = 22, .twist = TWIST_STRAGGLER}, {.worker = 49, .twist = TWIST_NO_ANSWER}}},
    {"workers", "A pod of 4 workers. Any NAME:N has N workers", WELL_TUNED, .workers = 4},
    {"worker-stuck", "One worker of 4 hangs in its loader", WELL_TUNED, .twist = TWIST_BUSY_HANG, .halt_min = 4,
     .workers = 4, .odd = {{.worker = 1, .twist = TWIST_BLOCKED_LOADER}}},
    {"worker-slow", "One worker of 4 has a slow loader", WELL_TUNED, .twist = TWIST_SLOWDOWN, .workers = 4,
     .odd = {{.worker = 1, .twist = TWIST_SLOW_LOADER}}},
    {"link-lost", "One worker of 4 is out of sight for a while", WELL_TUNED, .workers = 4,
     .odd = {{.worker = 2, .twist = TWIST_LINK_LOST, .from_s = 29 * 60, .until_s = 32 * 60}}},
    {"worker-failed", "One worker of 4 has crashed, and the rest wait for it", WELL_TUNED, .twist = TWIST_BUSY_HANG,
     .halt_min = 5, .workers = 4, .odd = {{.worker = 2, .twist = TWIST_HANG, .log = DEMO_LOG_ERROR, .from_s = 5 * 60}}},
    {"worker-preempted", "One worker of 4 was given notice, and has gone", WELL_TUNED, .twist = TWIST_BUSY_HANG,
     .halt_min = 5, .workers = 4,
     .odd = {{.worker = 1, .log = DEMO_LOG_NOTICE, .from_s = 5 * 60 - 30},
             {.worker = 1, .twist = TWIST_LINK_LOST, .from_s = 5 * 60 + 5}}},
};

// Finds a scenario by its name or by its finding's. An empty name gives the first, and an unknown one NULL.
static const Scenario *find_scenario(const char *choice) {
    ShortText name = text_short("%.*s", (int)strcspn(choice, ":"), choice);
    if (!*name.text)
        return &SCENARIOS[0];
    for (int i = 0; i < COUNT_OF(SCENARIOS); i++)
        if (text_equal(SCENARIOS[i].name, name.text) || text_equal(SCENARIOS[i].finding, name.text))
            return &SCENARIOS[i];
    return NULL;
}

// The N of "NAME:N", or 0 where there is none, or -1 where it is no number of workers.
static int chosen_workers(const char *choice) {
    const char *colon = strchr(choice, ':');
    if (!colon)
        return 0;
    char *end;
    long workers = strtol(colon + 1, &end, 10);
    return !*end && workers >= LEAST_WORKERS && workers <= MOST_WORKERS ? (int)workers : -1;
}

// Two users cannot share the workers of a pod.
bool demo_exists(const char *choice) {
    const Scenario *scenario = find_scenario(choice);
    int workers = chosen_workers(choice);
    if (!scenario || workers < 0)
        return false;
    return !workers || !scenario->neighbour;
}

void demo_list(Buf *out) {
    for (int i = 0; i < COUNT_OF(SCENARIOS); i++)
        buf_format(out, "%-18s%s\n", SCENARIOS[i].name, SCENARIOS[i].help);
}

static bool has_odd_worker(const Scenario *scenario) {
    return scenario->odd[0].twist != TWIST_NONE || scenario->odd[0].log != DEMO_LOG_SAVES;
}

// A job that ends well has taken all its steps by then. Any other has more than a day's worth.
static double total_steps(const Scenario *scenario) {
    double steps_a_minute = (double)MINUTE_MS / (scenario->work.step_ms + scenario->work.wait_ms);
    bool ends_well = scenario->twist == TWIST_END && scenario->log == DEMO_LOG_SAVES && !has_odd_worker(scenario);
    if (ends_well)
        return floor(0.98 * scenario->halt_min * steps_a_minute / 50) * 50;
    return ceil(24 * 60 * steps_a_minute / 50000) * 50000;
}

// A job that hangs or ends does so again and again, so that any recording has it too.
static Simulation begin_job(const Scenario *scenario, int place, int devices) {
    bool repeats = demo_hangs(scenario) || scenario->twist == TWIST_END;
    int64_t restart_ms = repeats ? 8 * MINUTE_MS : DAY_MS;
    return (Simulation){.scenario = scenario,
                        .first_device = place * devices,
                        .device_count = devices,
                        .restart_ms = scenario->restart_min ? scenario->restart_min * MINUTE_MS : restart_ms,
                        .steps = scenario->checkpoint_step,
                        .saved_step = scenario->checkpoint_step,
                        .restored_step = scenario->checkpoint_step,
                        .total_steps = total_steps(scenario),
                        .random_state = (uint64_t)place + 1};
}

// Sets up the scenario's job on eight devices, or on four in a pod or beside a neighbour's job.
DemoWorld demo_world(const char *choice) {
    const Scenario *scenario = find_scenario(choice);
    int workers = chosen_workers(choice);
    DemoWorld world = {.job_count = 1, .workers = workers ? workers : scenario->workers};
    int devices = world.workers || scenario->neighbour ? 4 : 8;
    world.jobs[0] = begin_job(scenario, 0, devices);
    if (scenario->neighbour) {
        world.job_count = 2;
        world.jobs[1] = begin_job(find_scenario(scenario->neighbour), 1, devices);
    }
    return world;
}

// The time since the job last started. A simulated job starts again at a fixed interval.
int64_t demo_job_age_ms(const Simulation *simulation) {
    return simulation->elapsed_ms % simulation->restart_ms;
}

bool demo_job_halted(const Simulation *simulation) {
    int halt_min = simulation->scenario->halt_min;
    return halt_min && demo_job_age_ms(simulation) > halt_min * MINUTE_MS;
}

bool demo_job_is_slow(const Simulation *simulation) {
    return simulation->elapsed_ms / MINUTE_MS % SLOWDOWN_CYCLE_MIN >= SLOWDOWN_FROM_MIN;
}

bool demo_job_runs(const Simulation *simulation) {
    DemoTwist twist = simulation->scenario->twist;
    bool has_ended = twist == TWIST_END && demo_job_halted(simulation);
    return twist != TWIST_NO_JOB && !has_ended;
}

// Returns a number from -1 to 1, from Knuth's linear congruential generator, whose top 24 bits are the most random.
double demo_noise(uint64_t *random_state) {
    *random_state = *random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*random_state >> 40) / (1 << 23) - 1;
}

static double next_step_ms(Simulation *simulation) {
    return simulation->scenario->work.step_ms * (1 + 0.03 * demo_noise(&simulation->random_state));
}

static double next_wait_ms(Simulation *simulation) {
    const Scenario *scenario = simulation->scenario;
    bool is_slow = scenario->twist == TWIST_SLOWDOWN && demo_job_is_slow(simulation);
    double wait_ms = is_slow ? SLOW_WAIT_MS : scenario->work.wait_ms;
    // Waits come in spells, as a loader's do, and once in a while one lasts a whole step longer.
    double spell = 0.35 * sin((double)simulation->elapsed_ms / 9000);
    wait_ms *= 1 + spell + 0.6 * demo_noise(&simulation->random_state);
    bool has_hiccup = demo_noise(&simulation->random_state) > 0.99;
    return has_hiccup ? wait_ms + scenario->work.step_ms : wait_ms;
}

static void begin_next_phase(Simulation *simulation) {
    simulation->computing = !simulation->computing;
    if (simulation->computing) {
        simulation->steps++;
        simulation->phase_left_ms = next_step_ms(simulation);
    } else {
        simulation->phase_left_ms = next_wait_ms(simulation);
    }
}

// Computes and waits in turn for one window.
static void work_for_window(Simulation *simulation) {
    double busy_ms = 0;
    double waited_ms = 0;
    double left_ms = WINDOW_MS;
    while (left_ms > 0) {
        if (simulation->phase_left_ms <= 0)
            begin_next_phase(simulation);
        double spent_ms = fmin(left_ms, simulation->phase_left_ms);
        if (simulation->computing)
            busy_ms += spent_ms;
        else
            waited_ms += spent_ms;
        simulation->phase_left_ms -= spent_ms;
        left_ms -= spent_ms;
    }
    simulation->busy_share = busy_ms / WINDOW_MS;
    simulation->waited_share = waited_ms / WINDOW_MS;
}

static bool has_work_in_next_window(const Simulation *simulation) {
    const Scenario *scenario = simulation->scenario;
    bool is_starting = scenario->restart_min && demo_job_age_ms(simulation) < START_UP_MS;
    if (scenario->twist == TWIST_NO_JOB || is_starting)
        return false;
    return !scenario->halt_min || demo_job_age_ms(simulation) < scenario->halt_min * MINUTE_MS;
}

// Moves the average step time a quarter of the way to the latest window's, which includes the waits.
static void update_step_time(Simulation *simulation) {
    double step_s = simulation->scenario->work.step_ms / simulation->busy_share / 1000;
    double weight = simulation->step_s > 0 ? 0.25 : 1;
    simulation->step_s += (step_s - simulation->step_s) * weight;
    simulation->stepped_ms = simulation->elapsed_ms;
}

// A job that never stops saves in the background.
static bool saves_in_background_now(const Simulation *simulation) {
    const Scenario *scenario = simulation->scenario;
    if (scenario->stop_s || demo_job_halted(simulation))
        return false;
    int64_t age_ms = demo_job_age_ms(simulation);
    return age_ms > 0 && age_ms % ((scenario->save_min ? scenario->save_min : SAVE_PERIOD_MIN) * MINUTE_MS) == 0;
}

static void restart(Simulation *simulation) {
    simulation->restarts++;
    bool resumes = simulation->scenario->restart_min && simulation->saved_step < simulation->total_steps;
    if (!resumes)
        simulation->saved_step = 0;
    simulation->restored_step = simulation->saved_step;
    simulation->steps = simulation->saved_step;
    simulation->saves = 0;
    simulation->blocked_s = 0;
}

// Moves the job on by one window, in which it works unless it is in one of its regular stops or has halted.
void demo_run_window(Simulation *simulation) {
    const Scenario *scenario = simulation->scenario;
    int64_t into_period_ms = (simulation->elapsed_ms + STOP_OFFSET_MS) % STOP_PERIOD_MS;
    int64_t stop_left_ms = scenario->stop_s * SECOND_MS - into_period_ms;
    bool is_stopped = stop_left_ms > 0;
    simulation->busy_share = 0;
    simulation->waited_share = 0;
    if (!is_stopped && has_work_in_next_window(simulation))
        work_for_window(simulation);
    // Each stop counts as a save, which blocked the job for nearly all of it.
    simulation->stop_ended = is_stopped && stop_left_ms <= WINDOW_MS;
    if (simulation->stop_ended) {
        simulation->blocked_s += scenario->stop_s * 0.97;
        simulation->saves++;
    }
    simulation->elapsed_ms += WINDOW_MS;
    if (simulation->busy_share > 0)
        update_step_time(simulation);
    simulation->has_saved = saves_in_background_now(simulation);
    if (simulation->has_saved)
        simulation->saved_step = simulation->steps;
    if (demo_job_age_ms(simulation) == 0)
        restart(simulation);
}
