// Shows simulated jobs as sources would: readings that go through the same merge as real ones.
#include "demo.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/units.h"

#define STRAGGLING_HOST 22
#define HUNG_HOST 49
#define FIRST_PID 4242
#define NEIGHBOUR_PID 5150
#define HOST_CPUS 16
#define HOST_MIB 180224
#define LEAK_MIB_A_MINUTE 1800

static void add_reading(Readings *readings, Figure figure, int device, double number, int64_t read_ms) {
    readings_add(&readings->figures[figure], device, number);
    readings->figures[figure].read_ms = read_ms;
}

static bool serves_metrics(const Simulation *simulation) {
    return demo_job_runs(simulation) && simulation->scenario->twist != TWIST_NO_METRICS;
}

// What the busy gauge reads of a core that computes for this share of the time.
static double gauge_reading(const Simulation *simulation, double busy_share) {
    DemoTwist twist = simulation->scenario->twist;
    if (twist == TWIST_STUCK_GAUGE && simulation->elapsed_ms > 27 * MINUTE_MS)
        return 0;
    if (twist == TWIST_BUSY_HANG && demo_job_halted(simulation))
        return 100;
    return 100 * busy_share;
}

// The runtime counts a job's devices from 0, and the agent the host's.
static void read_device(Simulation *simulation, int host, int device, int64_t at_ms, Readings *runtime,
                        Readings *agent) {
    static const double timing[] = {1, 0.99, 1.02, 1.03, 1.21};
    const Scenario *scenario = simulation->scenario;
    DemoTwist twist = scenario->twist;
    double total = generation_by_name("v6e")->hbm_mib * MIB, minutes = (double)simulation->elapsed_ms / MINUTE_MS;
    bool left_out = twist == TWIST_ONE_CORE && device;
    bool lags =
        (twist == TWIST_STRAGGLER && device == 5) || (twist == TWIST_POD && host == STRAGGLING_HOST && device == 1);
    double busy = left_out ? 0 : simulation->busy_share * (lags ? 0.45 : 1) * (0.992 + 0.008 * demo_noise(simulation));
    double used = twist == TWIST_LEAK ? 0.88 + 0.0025 * fmod(minutes, 45) : device ? 0.545 : 0.59;
    used += busy > 0 && demo_noise(simulation) > 0.4 ? 0.004 * (1 + demo_noise(simulation)) : 0;
    // The agent looks for microseconds, so its figure is the noisier.
    int chip = simulation->first_device + device;
    add_reading(agent, FIGURE_MXU, chip, busy * scenario->mxu_pct * (1 + 0.16 * demo_noise(simulation)), at_ms);
    add_reading(agent, FIGURE_BANDWIDTH, chip, busy * scenario->bandwidth_pct * (1 + 0.05 * demo_noise(simulation)),
                at_ms);
    if (!serves_metrics(simulation))
        return;
    add_reading(runtime, FIGURE_DUTY, device, gauge_reading(simulation, busy), at_ms);
    add_reading(runtime, FIGURE_HBM_USED, device, left_out ? 0 : round(used * total / 4096) * 4096, at_ms);
    add_reading(runtime, FIGURE_HBM_TOTAL, device, total, at_ms);
    add_reading(runtime, FIGURE_HLO_QUEUE, device, busy > 0.8 ? 2 : 0, at_ms);
    add_reading(runtime, FIGURE_HLO_COUNT, device, left_out ? 0 : simulation->steps, at_ms);
    for (int i = 0; !left_out && i < COUNT_OF(timing); i++)
        add_reading(runtime, (Figure)(FIGURE_HLO_MEAN + i), device, timing[i] * scenario->step_ms * 1000, at_ms);
}

// A job's id is its pid.
static int pid_of(const Simulation *simulation) {
    return (simulation->first_device ? NEIGHBOUR_PID : FIRST_PID) + simulation->job;
}

// Of an hour, after which what has leaked or piled up is given back.
static double minutes_of_loss(const Simulation *simulation, DemoTwist twist) {
    return simulation->scenario->twist == twist ? (double)(simulation->elapsed_ms % HOUR_MS) / MINUTE_MS : 0;
}

static Process process_of(Simulation *simulation, int64_t origin_wall_ms) {
    DemoTwist twist = simulation->scenario->twist;
    bool starved = twist == TWIST_GRAIN, hung = demo_hangs(simulation->scenario) && demo_job_halted(simulation);
    double sync = starved ? 0 : simulation->waited_share;
    Process process = {
        .pid = pid_of(simulation),
        .job = pid_of(simulation),
        .name = "python3",
        .libtpu = "0.0.23",
        .local_addresses = twist == TWIST_NO_METRICS,
        .started_wall_s =
            value_of(floor((double)(origin_wall_ms + simulation->job * demo_restart_ms(simulation->scenario)) / 1000)),
        .threads = value_of(612),
        .memory_mib = value_of(48128 + round(LEAK_MIB_A_MINUTE * minutes_of_loss(simulation, TWIST_HOST_LEAK))),
        .cpu_pct = value_of(hung ? 1 : round(120 + 90 * sync + 8 * demo_noise(simulation))),
        .busiest_thread_pct = value_of(hung         ? 1
                                       : sync > 0.2 ? 98
                                                    : 31),
        .loaders = value_of(16),
        .loader_cpu_pct = value_of(round(starved ? 1540 : 210 * simulation->busy_share)),
    };
    bool serves = simulation->scenario->log == DEMO_LOG_SERVES || simulation->scenario->log == DEMO_LOG_QUEUES;
    TEXT_SET(process.user, simulation->first_device ? "research" : "ml");
    TEXT_SET(process.command, serves                     ? "vllm serve base-8b --tensor-parallel-size 8"
                              : simulation->first_device ? "python3 finetune.py"
                                                         : "python3 train.py --config base.yml");
    return process;
}

static void add_job(Simulation *simulation, int64_t origin_wall_ms, Host *host) {
    Process process = process_of(simulation, origin_wall_ms);
    if (!demo_job_runs(simulation))
        return;
    *APPEND(host->processes, host->process_count) = process;
    Job *job = APPEND(host->jobs, host->job_count);
    *job = (Job){.id = process.job, .pid = process.pid, .started_wall_s = process.started_wall_s};
    TEXT_SET(job->user, process.user);
    TEXT_SET(job->name, process.name);
    job->figures[JOB_CPU] = value_of((process.cpu_pct.number + process.loader_cpu_pct.number) / 100);
    job->figures[JOB_MEMORY] = process.memory_mib;
    if (serves_metrics(simulation)) {
        TEXT_SET(job->framework, "jax");
        TEXT_SET(job->framework_version, "0.7.2");
    }
    if (simulation->scenario->twist == TWIST_SLICE_ERROR && demo_job_halted(simulation))
        TEXT_SET(job->error, "a multislice error: HANG_DETECTED");
    for (int i = 0; i < simulation->device_count; i++) {
        Device *device = &host->devices[simulation->first_device + i];
        device->pid = job->pid;
        device->job = job->id;
    }
}

static void add_loader(const Simulation *simulation, Host *host) {
    const Scenario *scenario = simulation->scenario;
    bool starved = scenario->twist == TWIST_GRAIN;
    bool grain = starved || (scenario->twist == TWIST_NONE && scenario->wait_ms < 100 && !scenario->stop_s);
    if (grain) {
        host->signals[SIGNAL_INPUT_WAIT] = value_of(starved ? round(100 * simulation->waited_share) : 0);
        host->signals[SIGNAL_INPUT_READ] = host->signals[SIGNAL_NETWORK_IN];
        host->signals[SIGNAL_PREFETCH] = value_of(starved ? 0 : 8);
    }
    if (grain || scenario->twist == TWIST_ORBAX) {
        host->signals[SIGNAL_CHECKPOINT_BLOCKED] = value_of(round(simulation->blocked_s));
        host->loader_job = pid_of(simulation);
    }
}

static void add_capacities(const Simulation *simulation, Host *host) {
    Capacity *capacity = APPEND(host->capacities, host->capacity_count);
    capacity->kind = CAPACITY_MEMORY;
    capacity_set(capacity, HOST_MIB - host->signals[SIGNAL_MEMORY_USED].number, HOST_MIB);
    if (simulation->scenario->twist == TWIST_HOST_LEAK)
        capacity->grower = (GrowingProcess){pid_of(simulation), 1, "python3", value_of(LEAK_MIB_A_MINUTE)};
    capacity = APPEND(host->capacities, host->capacity_count);
    *capacity = (Capacity){.kind = CAPACITY_DISK, "/", demo_job_runs(simulation) ? pid_of(simulation) : 0};
    capacity_set(capacity, 71680 - 5760 * floor(minutes_of_loss(simulation, TWIST_FILLING_DISK) / 5), 99328);
}

static void add_machine(DemoWorld *world, Host *host) {
    double cpus = 0, memory_mib = 0;
    host->scan = SCAN_COMPLETE;
    host->jobs_listed = true;
    for (int i = 0; i < host->device_count; i++) {
        Device *device = &host->devices[i];
        device->numa_node = value_of(i >= host->device_count / 2);
        TEXT_FORMAT(device->pci, "0000:00:%02x.0", 4 + i);
        TEXT_FORMAT(device->node, "/dev/vfio/%d", i);
    }
    for (int i = 0; i < world->job_count; i++)
        add_job(&world->jobs[i], world->origin_wall_ms, host);
    for (int i = 0; i < host->job_count; i++) {
        cpus += host->jobs[i].figures[JOB_CPU].number;
        memory_mib += host->jobs[i].figures[JOB_MEMORY].number + 11264;
    }
    host->signals[SIGNAL_CPU] = value_of(round(90 * cpus / HOST_CPUS));
    host->signals[SIGNAL_CPUS] = value_of(HOST_CPUS);
    host->signals[SIGNAL_IO_WAIT] = host->signals[SIGNAL_DISK_READ] = value_of(0);
    host->signals[SIGNAL_MEMORY_USED] = value_of(2048 + memory_mib);
    host->signals[SIGNAL_MEMORY_TOTAL] = value_of(HOST_MIB);
    host->signals[SIGNAL_NETWORK_IN] = value_of(round(world->jobs->busy_share * 90));
    add_loader(world->jobs, host);
    add_capacities(world->jobs, host);
    demo_add_logs(world, host);
}

static void read_job(Simulation *simulation, int index, int64_t at_ms, Host *host, Readings *agent) {
    int pid = host->jobs_listed && demo_job_runs(simulation) ? pid_of(simulation) : 0;
    Source *source = APPEND(host->sources, host->source_count);
    if (serves_metrics(simulation)) {
        *source = (Source){.kind = SOURCE_RUNTIME, HEALTH_OK, at_ms, "simulated", "", pid};
        TEXT_SET(host->framework, "jax");
        TEXT_SET(host->framework_version, "0.7.2");
    } else {
        *source = (Source){.kind = SOURCE_RUNTIME, HEALTH_REFUSED, 0, "simulated", "connection refused", pid};
    }
    Readings runtime = {0};
    for (int i = 0; i < simulation->device_count; i++)
        read_device(simulation, index, i, at_ms, &runtime, agent);
    merge_devices(host, &runtime, SOURCE_RUNTIME, pid);
    readings_free(&runtime);
}

void demo_observe(DemoWorld *world, int index, int64_t at_ms, Host *host) {
    bool pod = world->jobs->scenario->twist == TWIST_POD;
    host_reset(host);
    TEXT_FORMAT(host->name, pod ? "demo-w-%d" : "demo", index);
    host->job = world->jobs->job;
    RESIZE(host->devices, host->device_count, world->job_count * world->jobs->device_count);
    host_set_generation(host, generation_by_name("v6e"), false);
    if (!pod)
        add_machine(world, host);
    if (pod && index == HUNG_HOST) {
        *APPEND(host->sources, host->source_count) =
            (Source){.kind = SOURCE_RUNTIME, HEALTH_TIMEOUT, 0, "simulated", "no answer in 2 s"};
        return;
    }
    Readings agent = {0};
    for (int i = 0; i < world->job_count; i++)
        read_job(&world->jobs[i], index, at_ms, host, &agent);
    *APPEND(host->sources, host->source_count) = (Source){.kind = SOURCE_AGENT, HEALTH_OK, at_ms, "simulated", ""};
    merge_agent(host, &agent);
    readings_free(&agent);
}
