// Gives the simulated jobs the figures and events that their logs would report.
#include "demo.h"

#include "base/mem.h"
#include "base/units.h"

#include <signal.h>

#define SAVE_BLOCKS_S 2.5
// Trouble begins shortly before the end of the history that the demo starts with.
#define TROUBLE_FROM_MS (27 * MINUTE_MS)
#define DEVICE_TOKENS_A_STEP 2048
#define CPU_STEP_S 20
#define CHIPLESS_PID 7310

static void set_rounded(Job *job, JobFigure figure, double number) {
    job->figures[figure] = value_of(units_significant(number, 4));
}

// A sample shows the window that begins at its time, so the simulation is one window ahead of the wall clock.
static Value wall_time_of(const DemoWorld *world, int64_t elapsed_ms) {
    return value_of(floor((double)(world->origin_wall_ms + elapsed_ms - WINDOW_MS) / 1000));
}

// The noise depends on the step alone, so that the loss holds still while no step is taken.
static double loss_at(double step) {
    uint64_t random_state = (uint64_t)step * UINT64_C(0x9e3779b97f4a7c15);
    return 1.9 + 8.5 / sqrt(1 + step / 150) + 0.03 * demo_noise(&random_state);
}

static void add_event(Host *host, const Job *job, EventKind kind, double seconds) {
    *APPEND(host->events, host->event_count) = (Event){.kind = kind,
                                                       .job = job->id,
                                                       .age_s = value_of(0),
                                                       .seconds = value_of(seconds),
                                                       .step = job->figures[JOB_STEP]};
}

static void set_checkpoints(const Simulation *simulation, Job *job) {
    job->figures[JOB_FIRST_STEP] = value_of(simulation->restored_step + 1);
    job->figures[JOB_STEPS_A_LINE] = value_of(1);
    if (simulation->restored_step > 0)
        job->figures[JOB_RESTORED_STEP] = value_of(simulation->restored_step);
    if (simulation->saved_step > 0)
        job->figures[JOB_CHECKPOINT_STEP] = value_of(simulation->saved_step);
    if (simulation->saved_step > simulation->restored_step)
        job->figures[JOB_SAVE_TIME] = value_of(SAVE_BLOCKS_S);
}

static void set_training_figures(const DemoWorld *world, const Simulation *simulation, Job *job) {
    const Scenario *scenario = simulation->scenario;
    job->kind = JOB_TRAINING;
    job->figures[JOB_STEP] = value_of(fmin(simulation->steps, simulation->total_steps));
    job->figures[JOB_TOTAL_STEPS] = value_of(simulation->total_steps);
    job->figures[JOB_LOGGED_AT] = wall_time_of(world, simulation->stepped_ms);
    job->figures[JOB_LONGEST_SILENCE] = value_of(scenario->stop_s);
    set_rounded(job, JOB_LOSS, loss_at(simulation->steps));
    set_rounded(job, JOB_STEP_TIME, simulation->step_s);
    double trained_s = (double)(simulation->stepped_ms % simulation->restart_ms) / 1000;
    set_rounded(job, JOB_WALL_STEP, trained_s / (simulation->steps - simulation->restored_step));
    if (scenario->restart_min)
        set_checkpoints(simulation, job);
    if (scenario->twist == TWIST_ONE_CORE)
        return;
    double peak_tflops = generation_by_name(DEMO_GENERATION)->peak_tflops;
    double step_tflops = 0.85 * scenario->work.mxu_pct / 100 * peak_tflops * scenario->work.step_ms / 1000;
    set_rounded(job, JOB_DEVICE_TOKEN_RATE, DEVICE_TOKENS_A_STEP / simulation->step_s);
    set_rounded(job, JOB_DEVICE_TFLOPS, step_tflops / simulation->step_s);
}

static void set_serving_figures(const DemoWorld *world, const Simulation *simulation, Job *job) {
    bool is_full = simulation->scenario->log == DEMO_LOG_QUEUES;
    // The load rises and falls in slow waves.
    double wave = sin((double)simulation->elapsed_ms / 70000);
    double running = round(is_full ? 212 + 4 * wave : 120 + 35 * wave);
    double waiting = is_full ? round(38 + 20 * wave) : 0;
    job->kind = JOB_SERVING;
    TEXT_SET(job->name, "vllm");
    job->figures[JOB_LOGGED_AT] = wall_time_of(world, simulation->elapsed_ms);
    set_rounded(job, JOB_RUNNING, running);
    set_rounded(job, JOB_WAITING, waiting);
    set_rounded(job, JOB_KV_CACHE, running * 0.455);
    set_rounded(job, JOB_OUTPUT_RATE, running / simulation->step_s);
    set_rounded(job, JOB_PROMPT_RATE, 4 * running / simulation->step_s);
    set_rounded(job, JOB_TTFT_P50, 0.11 + 0.06 * waiting);
    set_rounded(job, JOB_TTFT_P99, 0.42 + 0.16 * waiting);
    set_rounded(job, JOB_INTER_TOKEN_P50, simulation->step_s);
    set_rounded(job, JOB_INTER_TOKEN_P99, 2.6 * simulation->step_s);
}

static void add_routine_events(const Simulation *simulation, const Job *job, Host *host) {
    const Scenario *scenario = simulation->scenario;
    if (simulation->stop_ended && scenario->log != DEMO_LOG_STEPS_ONLY)
        add_event(host, job, scenario->log == DEMO_LOG_COMPILES ? EVENT_COMPILE : EVENT_SAVE, scenario->stop_s);
    else if (simulation->has_saved)
        add_event(host, job, EVENT_SAVE, NAN);
}

static void end_with(const DemoWorld *world, const Simulation *simulation, EventKind ending, Job *job, Host *host) {
    job->log.ending = ending;
    int64_t since_halt_ms = demo_job_age_ms(simulation) - simulation->scenario->halt_min * MINUTE_MS;
    job->log.ending_wall_s = wall_time_of(world, simulation->elapsed_ms - since_halt_ms);
    if (!since_halt_ms)
        add_event(host, job, ending, NAN);
}

static void add_trouble(const DemoWorld *world, const Simulation *simulation, Job *job, Host *host) {
    DemoLog log = simulation->scenario->log;
    int64_t age_ms = demo_job_age_ms(simulation);
    bool has_halted = age_ms >= simulation->scenario->halt_min * MINUTE_MS;
    if (log == DEMO_LOG_NAN && age_ms >= TROUBLE_FROM_MS) {
        job->figures[JOB_LOSS] = (Value){.number = NAN, .quality = QUALITY_GOOD};
        if (age_ms == TROUBLE_FROM_MS)
            add_event(host, job, EVENT_NAN_LOSS, NAN);
    } else if (log == DEMO_LOG_DIVERGES && age_ms >= TROUBLE_FROM_MS) {
        job->figures[JOB_LOSS] = value_of(40 + (double)(age_ms - TROUBLE_FROM_MS) / MINUTE_MS);
    } else if (log == DEMO_LOG_ERROR && has_halted) {
        job->log.failure = (LogFailure){.cause = CAUSE_EXCEPTION,
                                        .blame = BLAME_WRITER,
                                        .fatal = true,
                                        .error = "ValueError",
                                        .where = "data.py:28",
                                        .line = 1742};
        end_with(world, simulation, EVENT_ERROR, job, host);
    } else if (log == DEMO_LOG_PREEMPTED && has_halted) {
        job->log.signal = SIGTERM;
        job->log.failure =
            (LogFailure){.cause = CAUSE_PREEMPTED, .blame = BLAME_WRITER, .fatal = true, .given_notice = true};
        end_with(world, simulation, EVENT_TERMINATED, job, host);
    } else if (log == DEMO_LOG_NOTICE) {
        job->log.failure.given_notice = true;
    } else if (log == DEMO_LOG_OUT_OF_MEMORY && has_halted) {
        job->log.asked_bytes = value_of(14.5 * GIB);
        job->log.available_bytes = value_of(12.75 * GIB);
        end_with(world, simulation, EVENT_OUT_OF_MEMORY, job, host);
    }
}

static Job *add_job_without_chips(Host *host) {
    Job *job = APPEND(host->jobs, host->job_count);
    *job = (Job){.id = CHIPLESS_PID, .pid = CHIPLESS_PID, .user = "ml", .name = "python3", .log.output = OUTPUT_FILE};
    return job;
}

static void add_job_kept_out(Host *host) {
    Job *job = add_job_without_chips(host);
    job->log.found_in_use = true;
    job->log.ending = EVENT_TPU_IN_USE;
    job->log.holder_pid = host->jobs[0].pid;
}

static void add_job_on_cpu(const DemoWorld *world, Host *host) {
    Job *job = add_job_without_chips(host);
    int64_t step = world->jobs[0].elapsed_ms / (CPU_STEP_S * SECOND_MS);
    job->kind = JOB_TRAINING;
    job->log.on_cpu = true;
    TEXT_SET(job->framework, "jax");
    job->figures[JOB_STEP] = value_of((double)step);
    job->figures[JOB_STEP_TIME] = value_of(CPU_STEP_S);
    job->figures[JOB_LOGGED_AT] = wall_time_of(world, step * CPU_STEP_S * SECOND_MS);
}

void demo_add_logs(const DemoWorld *world, Host *host) {
    for (int i = 0; i < host->job_count; i++) {
        const Simulation *simulation = &world->jobs[i];
        Job *job = &host->jobs[i];
        job->log.output = OUTPUT_FILE;
        if (demo_serves(simulation->scenario)) {
            set_serving_figures(world, simulation, job);
        } else if (simulation->steps > simulation->restored_step) {
            set_training_figures(world, simulation, job);
            add_routine_events(simulation, job, host);
            add_trouble(world, simulation, job, host);
        } else if (simulation->restored_step > 0) {
            job->figures[JOB_RESTORED_STEP] = value_of(simulation->restored_step);
            job->figures[JOB_CHECKPOINT_STEP] = value_of(simulation->restored_step);
        }
    }
    const Simulation *first = &world->jobs[0];
    if (first->scenario->log == DEMO_LOG_ON_CPU)
        add_job_on_cpu(world, host);
    else if (first->scenario->log == DEMO_LOG_KEPT_OUT && first->elapsed_ms > TROUBLE_FROM_MS && host->job_count)
        add_job_kept_out(host);
}
