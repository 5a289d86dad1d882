// What the output of the simulated jobs would tell.
#include "demo.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/units.h"

#define SAVE_PERIOD_MS (8 * MINUTE_MS)
#define TROUBLE_FROM_MS (27 * MINUTE_MS)
#define DEVICE_TOKENS_A_STEP 2048
#define CPU_STEP_S 20
#define CHIPLESS_PID 7310

static void set(Job *job, JobFigure figure, double number) {
    job->figures[figure] = value_of(units_significant(number, 4));
}

static double wall_s_of(const DemoWorld *world, int64_t elapsed_ms) {
    return floor((double)(world->origin_wall_ms + elapsed_ms - WINDOW_MS) / 1000);
}

static double loss_at(Simulation *simulation, double step) {
    return 1.9 + 8.5 / sqrt(1 + step / 150) + 0.03 * demo_noise(simulation);
}

static void add_event(Host *host, const Job *job, EventKind kind, double seconds) {
    *APPEND(host->events, host->event_count) =
        (Event){kind, job->id, value_of(0), value_of(seconds), job->figures[JOB_STEP]};
}

// A job that ends well has taken all its steps by then. The others have over a day's.
static double total_steps(const Scenario *scenario) {
    double steps_a_minute = (double)MINUTE_MS / (scenario->step_ms + scenario->wait_ms);
    if (scenario->twist == TWIST_END && scenario->log == DEMO_LOG_SAVES)
        return floor(0.98 * scenario->halt_min * steps_a_minute / 50) * 50;
    return ceil(24 * 60 * steps_a_minute / 50000) * 50000;
}

static void tell_steps(const DemoWorld *world, Simulation *simulation, Job *job) {
    const Scenario *scenario = simulation->scenario;
    double step_tflops =
        0.85 * scenario->mxu_pct / 100 * generation_by_name("v6e")->peak_tflops * scenario->step_ms / 1000;
    job->kind = JOB_TRAINING;
    job->figures[JOB_STEP] = value_of(fmin(simulation->steps, total_steps(scenario)));
    job->figures[JOB_TOTAL_STEPS] = value_of(total_steps(scenario));
    job->figures[JOB_LOGGED_AT] = value_of(wall_s_of(world, simulation->stepped_ms));
    job->figures[JOB_LONGEST_SILENCE] = value_of(scenario->stop_s);
    // The loss holds still while no step is taken.
    Simulation random_state = {.random_state = (uint64_t)simulation->steps * UINT64_C(0x9e3779b97f4a7c15)};
    set(job, JOB_LOSS, loss_at(&random_state, simulation->steps));
    set(job, JOB_STEP_TIME, simulation->step_s);
    set(job, JOB_WALL_STEP,
        (double)(simulation->stepped_ms % demo_restart_ms(simulation->scenario)) / 1000 / simulation->steps);
    if (scenario->twist == TWIST_ONE_CORE)
        return;
    set(job, JOB_DEVICE_TOKEN_RATE, DEVICE_TOKENS_A_STEP / simulation->step_s);
    set(job, JOB_DEVICE_TFLOPS, step_tflops / simulation->step_s);
}

static void tell_requests(const DemoWorld *world, Simulation *simulation, Job *job) {
    bool full = simulation->scenario->log == DEMO_LOG_QUEUES;
    double swell = sin((double)simulation->elapsed_ms / 70000),
           running = round(full ? 212 + 4 * swell : 120 + 35 * swell);
    double waiting = full ? round(38 + 20 * swell) : 0;
    job->kind = JOB_SERVING;
    TEXT_SET(job->name, "vllm");
    job->figures[JOB_LOGGED_AT] = value_of(wall_s_of(world, simulation->elapsed_ms));
    set(job, JOB_RUNNING, running);
    set(job, JOB_WAITING, waiting);
    set(job, JOB_KV_CACHE, running * 0.455);
    set(job, JOB_OUTPUT_RATE, running / simulation->step_s);
    set(job, JOB_PROMPT_RATE, 4 * running / simulation->step_s);
    set(job, JOB_TTFT_P50, 0.11 + 0.06 * waiting);
    set(job, JOB_TTFT_P99, 0.42 + 0.16 * waiting);
    set(job, JOB_INTER_TOKEN_P50, simulation->step_s);
    set(job, JOB_INTER_TOKEN_P99, 2.6 * simulation->step_s);
}

static void tell_events(const DemoWorld *world, const Simulation *simulation, Job *job, Host *host) {
    const Scenario *scenario = simulation->scenario;
    int64_t run_ms = simulation->elapsed_ms % demo_restart_ms(simulation->scenario);
    if (simulation->stop_ended && scenario->log != DEMO_LOG_STEPS_ONLY)
        add_event(host, job, scenario->log == DEMO_LOG_COMPILES ? EVENT_COMPILE : EVENT_SAVE, scenario->stop_s);
    else if (!scenario->stop_s && !demo_job_halted(simulation) && run_ms && run_ms % SAVE_PERIOD_MS == 0)
        add_event(host, job, EVENT_SAVE, NAN);
    if (scenario->log == DEMO_LOG_NAN && run_ms >= TROUBLE_FROM_MS) {
        job->figures[JOB_LOSS] = (Value){NAN, QUALITY_GOOD};
        if (run_ms == TROUBLE_FROM_MS)
            add_event(host, job, EVENT_NAN_LOSS, NAN);
    }
    if ((scenario->log == DEMO_LOG_ERROR || scenario->log == DEMO_LOG_OUT_OF_MEMORY) &&
        run_ms == scenario->halt_min * MINUTE_MS) {
        job->log.ending = scenario->log == DEMO_LOG_ERROR ? EVENT_ERROR : EVENT_OUT_OF_MEMORY;
        job->log.ending_wall_s = value_of(wall_s_of(world, simulation->elapsed_ms));
        if (scenario->log == DEMO_LOG_OUT_OF_MEMORY) {
            job->log.asked_bytes = value_of(14.5 * GIB);
            job->log.available_bytes = value_of(12.75 * GIB);
        }
        add_event(host, job, job->log.ending, NAN);
    }
}

static void add_job_without_chips(const DemoWorld *world, Host *host) {
    const Simulation *simulation = world->jobs;
    Job *job = APPEND(host->jobs, host->job_count);
    *job = (Job){.id = CHIPLESS_PID, .pid = CHIPLESS_PID, .user = "ml", .name = "python3", .log.output = OUTPUT_FILE};
    if (simulation->scenario->log == DEMO_LOG_KEPT_OUT) {
        job->log =
            (OutputFacts){OUTPUT_FILE, .found_in_use = true, .ending = EVENT_TPU_IN_USE, .holder_pid = host->jobs->pid};
        return;
    }
    int64_t step = simulation->elapsed_ms / (CPU_STEP_S * SECOND_MS);
    job->kind = JOB_TRAINING;
    job->log.on_cpu = true;
    TEXT_SET(job->framework, "jax");
    job->figures[JOB_STEP] = value_of((double)step);
    job->figures[JOB_STEP_TIME] = value_of(CPU_STEP_S);
    job->figures[JOB_LOGGED_AT] = value_of(wall_s_of(world, step * CPU_STEP_S * SECOND_MS));
}

void demo_add_logs(DemoWorld *world, Host *host) {
    for (int i = 0; i < host->job_count; i++) {
        Simulation *simulation = &world->jobs[i];
        Job *job = &host->jobs[i];
        job->log.output = OUTPUT_FILE;
        if (simulation->scenario->log == DEMO_LOG_SERVES || simulation->scenario->log == DEMO_LOG_QUEUES) {
            tell_requests(world, simulation, job);
        } else if (simulation->steps > 0) {
            tell_steps(world, simulation, job);
            tell_events(world, simulation, job, host);
        }
    }
    DemoLog log = world->jobs->scenario->log;
    if (log == DEMO_LOG_ON_CPU || (log == DEMO_LOG_KEPT_OUT && world->jobs->elapsed_ms > TROUBLE_FROM_MS))
        add_job_without_chips(world, host);
}
