// Makes the workers of a simulated pod out of its one job. They work in step, but each may have a twist of its own.
#include "demo.h"

#include "base/mem.h"

// This worker, or else the last, has the fault of a scenario that was written for one host.
#define FAULTY_WORKER 2
// One worker in this many prints the loss and the rates. The others print only their steps.
#define LOSS_PRINTED_EVERY 4

// Whether a twist is the fault of one machine, as opposed to something that the whole job does.
static bool is_fault_of_one_host(DemoTwist twist) {
    switch (twist) {
    case TWIST_STRAGGLER:
    case TWIST_LEAK:
    case TWIST_STUCK_GAUGE:
    case TWIST_NO_METRICS:
    case TWIST_HOST_LEAK:
    case TWIST_FILLING_DISK: return true;
    default: return false;
    }
}

static bool is_worker(const DemoWorld *world, int wanted, int index) {
    return MIN(wanted, world->workers - 1) == index;
}

static bool applies_now(const WorkerTwist *odd, const Simulation *job) {
    int64_t age_s = demo_job_age_ms(job) / SECOND_MS;
    return age_s >= odd->from_s && (!odd->until_s || age_s < odd->until_s);
}

// The pod's scenario as it stands for one worker at this moment.
static Scenario scenario_of_worker(const DemoWorld *world, int index) {
    const Simulation *job = &world->jobs[0];
    Scenario scenario = *job->scenario;
    if (is_fault_of_one_host(scenario.twist) && !is_worker(world, FAULTY_WORKER, index))
        scenario.twist = TWIST_NONE;
    for (int i = 0; i < COUNT_OF(scenario.odd); i++) {
        const WorkerTwist *odd = &scenario.odd[i];
        if (!is_worker(world, odd->worker, index) || !applies_now(odd, job))
            continue;
        if (odd->twist != TWIST_NONE)
            scenario.twist = odd->twist;
        if (odd->log != DEMO_LOG_SAVES)
            scenario.log = odd->log;
    }
    return scenario;
}

static void keep_only_steps(Job *job) {
    job->figures[JOB_LOSS] = (Value){0};
    job->figures[JOB_DEVICE_TOKEN_RATE] = (Value){0};
    job->figures[JOB_DEVICE_TFLOPS] = (Value){0};
}

// Makes a host look as it does over a link to the tputop that runs on it. Command lines never leave a worker.
static void show_over_link(const DemoWorld *world, int index, int64_t at_ms, Host *host) {
    host->slice_worker = true;
    host->slice_size = world->workers;
    host->worker = value_of(index);
    for (int i = 0; i < host->process_count; i++)
        TEXT_SET(host->processes[i].command, "");
    if (index % LOSS_PRINTED_EVERY)
        for (int i = 0; i < host->job_count; i++)
            keep_only_steps(&host->jobs[i]);
    bool is_lost = world->jobs[0].scenario->twist == TWIST_LINK_LOST;
    Source *link = demo_add_source(host, SOURCE_REMOTE, is_lost ? HEALTH_TIMEOUT : HEALTH_OK, at_ms);
    if (is_lost)
        TEXT_SET(link->error, "the link is lost: connection timed out");
}

// Gives a worker's job the stack that would be found once its pod is held up by a loader.
static void add_stack(const Simulation *job, DemoTwist own_twist, Host *host) {
    static const CodePlace LOADER = {"load_batch", "data.py", 31}, STEP = {"train_loop", "train.py", 88};
    DemoTwist odd_twist = job->scenario->odd[0].twist;
    bool hangs = odd_twist == TWIST_BLOCKED_LOADER && demo_job_halted(job);
    bool is_slow = odd_twist == TWIST_SLOW_LOADER && demo_job_is_slow(job);
    if (!host->job_count || !(hangs || is_slow))
        return;
    bool is_odd = own_twist == odd_twist;
    int share_pct = hangs ? 100 : 94;
    host->jobs[0].stack = (StackPlace){.access = STACK_READ,
                                       .in_hang = hangs,
                                       .looks = 2,
                                       .most = is_odd ? LOADER : STEP,
                                       .digest = is_odd,
                                       .kind = is_odd ? PLACE_HOST : PLACE_DEVICE,
                                       .share_pct = share_pct,
                                       .on_host = LOADER,
                                       .host_pct = is_odd ? share_pct : 100 - share_pct};
}

void demo_observe_worker(DemoWorld *world, int index, int64_t at_ms, Host *host) {
    Scenario scenario = scenario_of_worker(world, index);
    DemoWorld own = *world;
    own.jobs[0].scenario = &scenario;
    own.jobs[0].worker = index;
    demo_observe(&own, at_ms, host);
    add_stack(&world->jobs[0], scenario.twist, host);
    TEXT_FORMAT(host->name, "demo-w-%d", index);
    if (!scenario.polled)
        show_over_link(&own, index, at_ms, host);
    world->jobs[0].random_state = own.jobs[0].random_state;
}
