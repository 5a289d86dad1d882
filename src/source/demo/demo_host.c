// Shows simulated jobs as real sources would, with readings that go through the same merge as real ones.
#include "demo.h"

#include "base/mem.h"
#include "base/units.h"

#define STRAGGLING_DEVICE 5
#define GAUGE_STICKS_AT_MS (27 * MINUTE_MS)
#define HBM_PAGE_BYTES 4096
#define FIRST_PID 4242
#define NEIGHBOUR_PID 5150
#define WORKER_PID_STEP 37
#define FRAMEWORK "jax"
#define FRAMEWORK_VERSION "0.7.2"

#define HOST_CPUS 16
#define HOST_MIB 180224
#define SYSTEM_MIB 2048
#define JOB_MIB 48128
#define LOADERS_MIB 11264
#define LEAK_MIB_A_MINUTE 1800
#define DISK_MIB 99328
#define DISK_FREE_MIB 71680
#define CHECKPOINT_MIB 5760
#define CHECKPOINT_EVERY_MIN 5

static double noise(Simulation *simulation) {
    return demo_noise(&simulation->random_state);
}

static void add_reading(Readings *readings, Figure figure, int device, double number, int64_t read_ms) {
    readings_add(&readings->figures[figure], device, number);
    readings->figures[figure].read_ms = read_ms;
}

static bool serves_metrics(const Simulation *simulation) {
    return demo_job_runs(simulation) && simulation->scenario->twist != TWIST_NO_METRICS;
}

static bool is_neighbour(const Simulation *simulation) {
    return simulation->first_device != 0;
}

// A job's id is its pid.
static int pid_of(const Simulation *simulation) {
    int first_pid = is_neighbour(simulation) ? NEIGHBOUR_PID : FIRST_PID;
    return first_pid + WORKER_PID_STEP * simulation->worker + simulation->restarts;
}

// What one device did in the latest window.
typedef struct {
    int index; // among its job's devices
    bool unused;
    double busy_share;
    double hbm_share;
} DemoDevice;

static bool is_straggler(const Simulation *simulation, int device) {
    return simulation->scenario->twist == TWIST_STRAGGLER && device == STRAGGLING_DEVICE % simulation->device_count;
}

// A number from 0 to 4 by which a pod's workers differ a little in memory and disk, as real ones do.
static int quirk_of(const Simulation *simulation) {
    return simulation->worker * 3 % 5;
}

static double steady_hbm_share(const Simulation *simulation, int device) {
    if (simulation->scenario->twist == TWIST_LEAK) {
        double minutes = (double)simulation->elapsed_ms / MINUTE_MS;
        return 0.88 + 0.0025 * fmod(minutes, 45);
    }
    return device == 0 ? 0.59 : 0.545;
}

static DemoDevice simulate_device(Simulation *simulation, int index) {
    DemoTwist twist = simulation->scenario->twist;
    DemoDevice device = {.index = index,
                         .unused = twist == TWIST_ONE_CORE && index > 0,
                         .hbm_share = steady_hbm_share(simulation, index)};
    if (device.unused)
        return device;
    double pace = is_straggler(simulation, index) ? 0.45 : 1;
    device.busy_share = simulation->busy_share * pace * (0.992 + 0.008 * noise(simulation));
    // Now and then a reading catches a step's temporary buffers.
    if (device.busy_share > 0 && noise(simulation) > 0.4)
        device.hbm_share += 0.004 * (1 + noise(simulation));
    return device;
}

// The agent numbers the host's chips. It looks for only microseconds, so its figures are noisier than the runtime's.
static void add_agent_readings(Simulation *simulation, const DemoDevice *device, int64_t at_ms, Readings *agent) {
    const DemoWorkload *work = &simulation->scenario->work;
    int chip = simulation->first_device + device->index;
    double mxu_pct = device->busy_share * work->mxu_pct * (1 + 0.16 * noise(simulation));
    double bandwidth_pct = device->busy_share * work->bandwidth_pct * (1 + 0.05 * noise(simulation));
    add_reading(agent, FIGURE_MXU, chip, mxu_pct, at_ms);
    add_reading(agent, FIGURE_BANDWIDTH, chip, bandwidth_pct, at_ms);
}

// What the duty gauge reads of a core that computes for this share of the time.
static double duty_reading(const Simulation *simulation, double busy_share) {
    DemoTwist twist = simulation->scenario->twist;
    if (twist == TWIST_STUCK_GAUGE && simulation->elapsed_ms > GAUGE_STICKS_AT_MS)
        return 0;
    if (twist == TWIST_BUSY_HANG && demo_job_halted(simulation))
        return 100;
    return 100 * busy_share;
}

// The runtime numbers its own job's devices from 0.
static void add_runtime_readings(const Simulation *simulation, const DemoDevice *device, int64_t at_ms,
                                 Readings *runtime) {
    // These are the mean and the four percentiles of a program's time, as multiples of a step.
    static const double HLO_TIMES[] = {1, 0.99, 1.02, 1.03, 1.21};
    int id = device->index;
    double total_bytes = generation_by_name(DEMO_GENERATION)->hbm_mib * MIB;
    double used_bytes = round(device->hbm_share * total_bytes / HBM_PAGE_BYTES) * HBM_PAGE_BYTES;
    add_reading(runtime, FIGURE_DUTY, id, duty_reading(simulation, device->busy_share), at_ms);
    add_reading(runtime, FIGURE_HBM_USED, id, device->unused ? 0 : used_bytes, at_ms);
    add_reading(runtime, FIGURE_HBM_TOTAL, id, total_bytes, at_ms);
    add_reading(runtime, FIGURE_HLO_QUEUE, id, device->busy_share > 0.8 ? 2 : 0, at_ms);
    add_reading(runtime, FIGURE_HLO_COUNT, id, device->unused ? 0 : simulation->steps, at_ms);
    if (device->unused)
        return;
    for (int i = 0; i < COUNT_OF(HLO_TIMES); i++) {
        double microseconds = HLO_TIMES[i] * simulation->scenario->work.step_ms * 1000;
        add_reading(runtime, (Figure)(FIGURE_HLO_MEAN + i), id, microseconds, at_ms);
    }
}

// For how long memory has leaked or files have piled up, if the scenario has that twist. All is given back each hour.
static double minutes_of_loss(const Simulation *simulation, DemoTwist twist) {
    if (simulation->scenario->twist != twist)
        return 0;
    return (double)(simulation->elapsed_ms % HOUR_MS) / MINUTE_MS;
}

static const char *command_of(const Simulation *simulation) {
    if (demo_serves(simulation->scenario))
        return "vllm serve base-8b --tensor-parallel-size 8";
    return is_neighbour(simulation) ? "python3 finetune.py" : "python3 train.py --config base.yml";
}

static void set_cpu_use(Simulation *simulation, Process *process) {
    bool waits_for_loader = simulation->scenario->twist == TWIST_GRAIN;
    process->loader_cpu_pct = value_of(round(waits_for_loader ? 1540 : 210 * simulation->busy_share));
    if (demo_hangs(simulation->scenario) && demo_job_halted(simulation)) {
        process->cpu_pct = value_of(1);
        process->busiest_thread_pct = value_of(1);
        return;
    }
    // A wait that is not for the loader is for the job's own main thread.
    double main_thread_share = waits_for_loader ? 0 : simulation->waited_share;
    process->cpu_pct = value_of(round(120 + 90 * main_thread_share + 8 * noise(simulation)));
    process->busiest_thread_pct = value_of(main_thread_share > 0.2 ? 98 : 31);
}

static Process process_of(Simulation *simulation, int64_t origin_wall_ms) {
    int64_t started_ms = origin_wall_ms + simulation->restarts * simulation->restart_ms;
    double leaked_mib = round(LEAK_MIB_A_MINUTE * minutes_of_loss(simulation, TWIST_HOST_LEAK));
    Process process = {
        .pid = pid_of(simulation),
        .job = pid_of(simulation),
        .name = "python3",
        .libtpu = "0.0.23",
        .local_addresses = simulation->scenario->twist == TWIST_NO_METRICS,
        .started_wall_s = value_of(floor((double)started_ms / 1000)),
        .threads = value_of(612),
        .memory_mib = value_of(JOB_MIB - 900 * quirk_of(simulation) + leaked_mib),
        .loaders = value_of(16),
    };
    set_cpu_use(simulation, &process);
    TEXT_SET(process.user, is_neighbour(simulation) ? "research" : "ml");
    TEXT_SET(process.command, command_of(simulation));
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
        TEXT_SET(job->framework, FRAMEWORK);
        TEXT_SET(job->framework_version, FRAMEWORK_VERSION);
    }
    if (simulation->scenario->twist == TWIST_SLICE_ERROR && demo_job_halted(simulation))
        TEXT_SET(job->error, "a multislice error: HANG_DETECTED");
    for (int i = 0; i < simulation->device_count; i++) {
        Device *device = &host->devices[simulation->first_device + i];
        device->pid = job->pid;
        device->job = job->id;
    }
}

// Adds the signals that Grain's and Orbax's pages would give. Only some scenarios have those pages.
static void add_loader(const Simulation *simulation, Host *host) {
    const Scenario *scenario = simulation->scenario;
    bool is_starved = scenario->twist == TWIST_GRAIN;
    bool runs_smoothly = scenario->twist == TWIST_NONE && scenario->work.wait_ms < 100 && !scenario->stop_s;
    bool has_grain = is_starved || runs_smoothly;
    if (has_grain) {
        host->signals[SIGNAL_INPUT_WAIT] = value_of(is_starved ? round(100 * simulation->waited_share) : 0);
        host->signals[SIGNAL_INPUT_READ] = host->signals[SIGNAL_NETWORK_IN];
        host->signals[SIGNAL_PREFETCH] = value_of(is_starved ? 0 : 8);
    }
    if (has_grain || scenario->twist == TWIST_ORBAX) {
        host->signals[SIGNAL_CHECKPOINT_BLOCKED] = value_of(round(simulation->blocked_s));
        host->loader_job = pid_of(simulation);
    }
}

static void add_memory_capacity(const Simulation *simulation, Host *host) {
    Capacity *memory = APPEND(host->capacities, host->capacity_count);
    memory->kind = CAPACITY_MEMORY;
    capacity_set(memory, HOST_MIB - host->signals[SIGNAL_MEMORY_USED].number, HOST_MIB);
    if (simulation->scenario->twist == TWIST_HOST_LEAK)
        memory->grower = (GrowingProcess){
            .pid = pid_of(simulation), .count = 1, .name = "python3", .mib_a_minute = value_of(LEAK_MIB_A_MINUTE)};
}

static void add_disk_capacity(const Simulation *simulation, Host *host) {
    Capacity *disk = APPEND(host->capacities, host->capacity_count);
    *disk = (Capacity){.kind = CAPACITY_DISK, .name = "/", .pid = demo_job_runs(simulation) ? pid_of(simulation) : 0};
    double checkpoints = floor(minutes_of_loss(simulation, TWIST_FILLING_DISK) / CHECKPOINT_EVERY_MIN);
    capacity_set(disk, DISK_FREE_MIB + 800 * quirk_of(simulation) - CHECKPOINT_MIB * checkpoints, DISK_MIB);
}

static void set_host_load(const Simulation *simulation, Host *host) {
    double cpus = 0;
    double memory_mib = 0;
    for (int i = 0; i < host->job_count; i++) {
        cpus += host->jobs[i].figures[JOB_CPU].number;
        memory_mib += host->jobs[i].figures[JOB_MEMORY].number + LOADERS_MIB;
    }
    host->signals[SIGNAL_CPU] = value_of(round(90 * cpus / HOST_CPUS));
    host->signals[SIGNAL_CPUS] = value_of(HOST_CPUS);
    host->signals[SIGNAL_IO_WAIT] = value_of(0);
    host->signals[SIGNAL_DISK_READ] = value_of(0);
    host->signals[SIGNAL_MEMORY_USED] = value_of(SYSTEM_MIB + memory_mib);
    host->signals[SIGNAL_MEMORY_TOTAL] = value_of(HOST_MIB);
    host->signals[SIGNAL_NETWORK_IN] = value_of(round(simulation->busy_share * 90));
}

// Adds what is known only of a machine that tputop runs on, and so not of a worker that is polled.
static void add_local_facts(DemoWorld *world, Host *host) {
    host->scan = SCAN_COMPLETE;
    host->jobs_listed = true;
    for (int i = 0; i < host->device_count; i++) {
        Device *device = &host->devices[i];
        device->numa_node = value_of(i < host->device_count / 2 ? 0 : 1);
        TEXT_FORMAT(device->pci, "0000:00:%02x.0", 4 + i);
        TEXT_FORMAT(device->node, "/dev/vfio/%d", i);
    }
    for (int i = 0; i < world->job_count; i++)
        add_job(&world->jobs[i], world->origin_wall_ms, host);
    const Simulation *first = &world->jobs[0];
    set_host_load(first, host);
    add_loader(first, host);
    add_memory_capacity(first, host);
    add_disk_capacity(first, host);
    demo_add_logs(world, host);
}

Source *demo_add_source(Host *host, SourceKind kind, Health health, int64_t at_ms) {
    Source *source = APPEND(host->sources, host->source_count);
    *source = (Source){
        .kind = kind, .health = health, .answered_ms = health == HEALTH_OK ? at_ms : 0, .address = "simulated"};
    return source;
}

// Adds the job's runtime as a source, merges its readings into the host, and adds those of its chips to `agent`.
static void read_job(Simulation *simulation, int64_t at_ms, Host *host, Readings *agent) {
    bool answers = serves_metrics(simulation);
    int job = host->jobs_listed && demo_job_runs(simulation) ? pid_of(simulation) : 0;
    Source *source = demo_add_source(host, SOURCE_RUNTIME, answers ? HEALTH_OK : HEALTH_REFUSED, at_ms);
    source->job = job;
    if (answers) {
        TEXT_SET(host->framework, FRAMEWORK);
        TEXT_SET(host->framework_version, FRAMEWORK_VERSION);
    } else {
        TEXT_SET(source->error, "connection refused");
    }
    Readings runtime = {0};
    for (int i = 0; i < simulation->device_count; i++) {
        DemoDevice device = simulate_device(simulation, i);
        add_agent_readings(simulation, &device, at_ms, agent);
        if (answers)
            add_runtime_readings(simulation, &device, at_ms, &runtime);
    }
    merge_devices(host, &runtime, SOURCE_RUNTIME, job);
    readings_free(&runtime);
}

void demo_observe(DemoWorld *world, int64_t at_ms, Host *host) {
    const Simulation *first = &world->jobs[0];
    host_reset(host);
    TEXT_SET(host->name, "demo");
    host->job = first->restarts;
    RESIZE(host->devices, host->device_count, world->job_count * first->device_count);
    host_set_generation(host, generation_by_name(DEMO_GENERATION), false);
    if (first->scenario->twist == TWIST_LINK_LOST) {
        host->jobs_listed = true;
        return;
    }
    if (!first->scenario->polled)
        add_local_facts(world, host);
    if (first->scenario->twist == TWIST_NO_ANSWER) {
        Source *source = demo_add_source(host, SOURCE_RUNTIME, HEALTH_TIMEOUT, at_ms);
        TEXT_SET(source->error, "no answer in 2 s");
        return;
    }
    Readings agent = {0};
    for (int i = 0; i < world->job_count; i++)
        read_job(&world->jobs[i], at_ms, host, &agent);
    demo_add_source(host, SOURCE_AGENT, HEALTH_OK, at_ms);
    merge_agent(host, &agent);
    readings_free(&agent);
}
