// `tputop doctor`: what this machine has, what is missing, and the cure.
#include "commands.h"

#include "base/file.h"
#include "base/mem.h"
#include "dashboard.h"
#include "live/collector.h"
#include "model/port_cure.h"
#include "model/progress.h"
#include "model/summary.h"
#include "ui/terminal.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CURE_INDENT 18
#define WIDTH 100
#define HOSTS_LISTED 8

typedef enum { MARK_OK, MARK_NOTE, MARK_FIX } CheckResult;

PRINTF_LIKE(5)
static void say(Buf *out, CheckResult mark, const char *topic, const char *cure, const char *format, ...) {
    static const char *const marks[] = {"ok", "note", "FIX"};
    char text[800];
    TEXT_FORMAT_ARGUMENTS(text, format);
    buf_format(out, "%-5s%-13s%s\n", marks[mark], topic, text);
    if (cure && mark != MARK_OK)
        buf_wrapped(out, cure, CURE_INDENT, WIDTH);
}

static void check_chips(Buf *out, const Model *model, const Host *host) {
    if (!host->device_count) {
        say(out, MARK_FIX, "chips",
            "Run tputop on the TPU VM itself. In a container, mount the host's /sys and /proc and give --sysroot. "
            "From elsewhere use --hosts, --source promql= or --source cloud=. --demo needs no TPU.",
            "no TPU on the PCI bus, and no source reports one");
        return;
    }
    int chips = host_chip_count(host);
    say(out, MARK_OK, "chips", NULL, "%s: %d chip%s, %s", summary_accelerator(model, 0).text, chips, text_plural(chips),
        *host->devices->pci ? "on the PCI bus" : "as a source reports; PCI shows none");
    if (host->slice_worker)
        say(out, MARK_NOTE, "slice", "tputop --pod shows every worker.", "this host is one worker of a slice");
}

// Returns whether a job could open any chip. The nodes are only looked at: opening one could lock a job out.
static bool check_nodes(Buf *out, const Host *host, const char *root) {
    char path[4200], closed[sizeof path] = "";
    int on_bus = 0, missing = 0;
    for (const Device *device = host->devices; device < host->devices + host->device_count; device++) {
        TEXT_FORMAT(path, "%s%s", root, device->node);
        bool usable = *device->node && access(path, R_OK | W_OK) == 0;
        bool absent = !*device->node || (!usable && errno == ENOENT);
        on_bus += *device->pci != '\0';
        // One that a job has is there, though perhaps not in this container.
        missing += *device->pci && absent && !device->pid && !device->figures[FIGURE_DUTY].quality;
        if (!usable && !absent && !*closed)
            TEXT_SET(closed, path);
    }
    if (*closed)
        say(out, MARK_NOTE, "nodes", "tputop needs no access to it, but a job of this user does.",
            "%s is closed to this user", closed);
    const Generation *generation = generation_by_name(host->accelerator);
    if (missing)
        say(out, MARK_FIX, "nodes",
            "The VM's image is likely not one for this TPU generation: create the VM again with the runtime version or "
            "image that Google lists for it. A container needs the host's nodes, as with --privileged.",
            "%d of %d devices have no node in /dev: the %s driver is missing, or has not taken them", missing, on_bus,
            generation && !generation->vfio ? "accel" : "vfio-pci");
    return !missing || missing < on_bus;
}

static bool gives_duty(const Host *host, const Job *job) {
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].job == job->id && host->devices[i].figures[FIGURE_DUTY].quality)
            return true;
    return false;
}

static void check_job(Buf *out, const Host *host, const Job *job) {
    DeviceSet devices = device_set_of_job(host, job->id);
    ShortText cores = device_set_spell(&devices);
    const Source *runtime = host_runtime(host, job->id);
    // For a job that is alone and has no runtime, the runtime's own line has the cure.
    bool lacks_port = host->job_count > 1 && job->pid && !gives_duty(host, job) && host_source(host, SOURCE_RUNTIME);
    const char *cure = port_cure(host, job);
    if (cure)
        say(out, MARK_FIX, "job", cure, "%s gives no metrics%s", job_title(job).text,
            gives_duty(host, job) ? " for some of its devices" : "");
    else if (lacks_port)
        say(out, MARK_FIX, "job", OWN_PORT_CURE, "%s gives no metrics", job_title(job).text);
    else if (*cores.text)
        say(out, MARK_OK, "job", NULL, "%s, on devices %s%s%s", job_title(job).text, cores.text,
            runtime && runtime->job ? ", at " : "", runtime && runtime->job ? runtime->address : "");
    for (const Process *process = host->processes; process < host->processes + host->process_count; process++)
        if (process->job == job->id)
            say(out, job->orphaned ? MARK_NOTE : MARK_OK, "owner", "Its parent has gone. If nothing needs it, end it.",
                "pid %d, user %s: %s", process->pid, process->user,
                *process->safe_command ? process->safe_command : process->name);
}

static bool has_owners_left_out(const Host *host) {
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].pid && !host_process(host, host->devices[i].pid))
            return true;
    return false;
}

static void check_owners(Buf *out, const Host *host) {
    for (int i = 0; i < host->job_count; i++)
        check_job(out, host, &host->jobs[i]);
    if (has_owners_left_out(host))
        say(out, MARK_NOTE, "owner", NULL,
            "more processes hold devices than the limit of %d, and the rest are in no job", host->process_count);
    if (!host->job_count && host->device_count)
        say(out, MARK_NOTE, "owner", NULL,
            host->scan == SCAN_COMPLETE ? "no process holds the TPU" : "no job is visible");
    if (host->scan == SCAN_CONTAINER)
        say(out, MARK_NOTE, "permissions",
            "To be sure that a TPU is unused, run tputop on the host, or share its PID namespace.",
            "a container hides the host's processes");
    else if (host->scan == SCAN_PARTIAL && geteuid() == 0)
        say(out, MARK_NOTE, "permissions",
            "To be sure that a TPU is unused, root needs CAP_SYS_PTRACE and the whole of the host's /proc.",
            "some processes cannot be read");
    else if (host->scan == SCAN_PARTIAL)
        say(out, MARK_NOTE, "permissions", "sudo tputop sees every job, and can be sure that a TPU is unused.",
            "other users' processes cannot be read");
    else if (host->scan == SCAN_COMPLETE)
        say(out, MARK_OK, "permissions", NULL, "nothing hides the owners of the devices");
}

// Its processes have other names, such as docker.
static bool service_runs(const char *root) {
    char pattern[4200], groups[4096];
    glob_t found;
    bool runs = false;
    TEXT_FORMAT(pattern, "%s/proc/[0-9]*/cgroup", root);
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return false;
    for (size_t i = 0; !runs && i < found.gl_pathc; i++)
        runs = file_read_short(found.gl_pathv[i], groups, sizeof groups) && strstr(groups, "/tpu-runtime.service");
    globfree(&found);
    return runs;
}

// The lock is only looked at: taking it could lock a job out.
static void check_obstacles(Buf *out, const Host *host, const char *root) {
    char path[4200];
    struct stat status;
    TEXT_FORMAT(path, "%s/tmp/libtpu_lockfile", root);
    bool in_use = host->job_count || host_has(host, FIGURE_DUTY);
    if (stat(path, &status) != 0)
        say(out, MARK_OK, "lock file", NULL, "no %s", path);
    else if (in_use)
        say(out, MARK_OK, "lock file", NULL, "%s is there, and a job runs", path);
    else
        say(out, status.st_uid == geteuid() ? MARK_NOTE : MARK_FIX, "lock file",
            "If a job fails with \"TPU in use\" while none runs: sudo rm /tmp/libtpu_lockfile",
            "%s of user %d is there, and no job is seen", path, (int)status.st_uid);
    if (service_runs(root))
        say(out, MARK_NOTE, "service",
            "It runs on healthy TPU VMs too. Only if a job fails with \"TPU in use\" while none runs: sudo systemctl "
            "stop "
            "tpu-runtime",
            "the tpu-runtime service is running");
}

static bool a_job_has_port_cure(const Host *host) {
    for (int i = 0; i < host->job_count; i++)
        if (port_cure(host, &host->jobs[i]))
            return true;
    return false;
}

static const char *cure_for(const Host *host, const Source *source) {
    if (source->kind == SOURCE_AGENT)
        return "MXU comes from the host's agent, which v4 and older lack. If it is elsewhere, set "
               "VBAR_CONTROL_SERVICE_URL or give --source agent=HOST:PORT.";
    if (source->kind == SOURCE_SCRAPE && host->scan == SCAN_NONE)
        return "The device plugin listens on GKE's nodes: name those with --hosts, or use --source cloud=.";
    if (source->kind == SOURCE_SCRAPE)
        return "In a GKE pod, give --source scrape=http://HOST_IP:2112/metrics with the pod's status.hostIP.";
    if (source->kind == SOURCE_SERVER)
        return "--source server= takes vLLM's API port, as in http://localhost:8000/metrics, or JetStream's "
               "prometheus_port.";
    if (source->kind != SOURCE_RUNTIME)
        return "Check the address, the credentials and --selector.";
    if (source->health == HEALTH_TIMEOUT)
        return "The job hangs, or a firewall drops the port.";
    if (source->health == HEALTH_ERROR && !source->job && source->answered_ms && host->job_count)
        return a_job_has_port_cure(host) ? NULL : OWN_PORT_CURE;
    if (source->health != HEALTH_REFUSED)
        return "Check that this address is libtpu's metrics server; --source runtime=HOST:PORT names another.";
    if (!host->process_count)
        return "The metrics server lives inside the job, and appears when one starts.";
    if (host->processes->local_addresses)
        return "The job has TPU_PROCESS_ADDRESSES=local, as on Kaggle, which likely keeps the server from starting. "
               "Unset "
               "it before the framework loads: os.environ.pop(\"TPU_PROCESS_ADDRESSES\", None)";
    return "A job holds the TPU and serves no metrics. Start it with TPU_RUNTIME_METRICS_PORTS=8431,8432,8433,8434, a "
           "port for each of its processes. On Kaggle, unset TPU_PROCESS_ADDRESSES before the framework loads. Else "
           "update libtpu, or name its port with --source runtime=localhost:PORT.";
}

static void check_sources(Buf *out, const Host *host) {
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        bool expected = source->health == HEALTH_WAITING ||
                        (source->health == HEALTH_REFUSED &&
                         (source->kind == SOURCE_AGENT || (source->kind != SOURCE_SERVER && !host->process_count)));
        if (source->health == HEALTH_OK)
            say(out, *source->error ? MARK_NOTE : MARK_OK, SOURCE_KINDS[source->kind], NULL, "%s: %s", source->address,
                *source->error ? source->error : "answers");
        else
            say(out, expected ? MARK_NOTE : MARK_FIX, SOURCE_KINDS[source->kind],
                source->health == HEALTH_WAITING ? NULL : cure_for(host, source), "%s: %s", source->address,
                *source->error ? source->error : "not asked yet");
    }
}

static void check_mxu(Buf *out, const Host *host) {
    bool has_mxu = host_has(host, FIGURE_MXU);
    say(out, has_mxu ? MARK_OK : MARK_NOTE, "MXU", NULL, "%s", has_mxu ? "available" : summary_mxu_gap(host));
}

static void check_loaders(Buf *out, const Host *host) {
    bool loaders = false;
    for (int i = 0; i < host->series.count; i++)
        loaders |= family_is_loader(host->series.items[i].family->name);
    say(out, loaders ? MARK_OK : MARK_NOTE, "loaders",
        "They confirm a slow input pipeline or checkpoint. Install prometheus_client, and start the job with "
        "ENABLE_PYGRAIN_PROMETHEUS_TELEMETRY=true, ENABLE_ORBAX_PROMETHEUS_TELEMETRY=true and PROMETHEUS_MULTIPROC_DIR "
        "set. Grain tells of waits for input only through its DataLoader, from 0.2.17 on, and not through Dataset.",
        loaders ? "Grain or Orbax reports" : "neither Grain nor Orbax reports");
}

static void check_logs(Buf *out, const Host *host, const SourceOptions *sources) {
    static const char *const WAYS[OUTPUT_COUNT] = {[OUTPUT_FILE] = "from a file",
                                                   [OUTPUT_TEE] = "from the file behind its pipe",
                                                   [OUTPUT_TMUX] = "from its tmux pane",
                                                   [OUTPUT_RELAY] = "from its wrapper's copy"};
    bool any_read = false;
    for (int i = 0; !sources->log_off && i < host->job_count; i++) {
        const Job *job = &host->jobs[i];
        const char *way = WAYS[job->log.output];
        bool tells = progress_has(job->figures, METRIC_GROUPS);
        any_read |= way != NULL;
        if (way)
            say(out, tells ? MARK_OK : MARK_NOTE, "job log", NULL, "%s: read %s%s", job_title(job).text, way,
                tells ? "" : ", with no progress in it so far");
        else if (progress_cure(job))
            say(out, MARK_NOTE, "job log", progress_cure(job), "%s: cannot be read", job_title(job).text);
    }
    if (sources->log_off)
        say(out, MARK_NOTE, "job log", NULL, "none is read, because of --log off");
    else if (sources->log && !any_read)
        say(out, MARK_NOTE, "job log", NULL, "%s is not there yet, or has no progress in it so far", sources->log);
}

static void check_hosts(Buf *out, const Model *model) {
    int failing = 0, hosts = model->now.host_count;
    for (int i = 0; i < hosts; i++)
        failing += summary_host_failing(&model->now.hosts[i]);
    say(out, failing ? MARK_FIX : MARK_OK, "hosts", failing == hosts ? summary_why_no_host_answers(&model->now) : NULL,
        "%d of %d answer", hosts - failing, hosts);
    for (int i = 0, listed = 0; i < hosts && listed < HOSTS_LISTED; i++)
        // A fleet's hosts have one source between them.
        if (summary_host_failing(&model->now.hosts[i]) || hosts == 1 || (!i && model->now.scope == SCOPE_FLEET)) {
            check_sources(out, &model->now.hosts[i]);
            listed++;
        }
    for (int i = 0; i < hosts; i++)
        if (!summary_host_failing(&model->now.hosts[i])) {
            check_mxu(out, &model->now.hosts[i]);
            break;
        }
}

static void check_terminal(Buf *out) {
    char text[200];
    bool known = terminal_describe(text, sizeof text), unicode = terminal_unicode();
    say(out, known ? MARK_OK : MARK_NOTE, "terminal", "Install ncurses-term, or set TERM=xterm-256color.", "%s", text);
    say(out, unicode ? MARK_OK : MARK_NOTE, "locale", "For block graphs: export LC_ALL=C.UTF-8",
        unicode ? "UTF-8" : "not UTF-8, so the screen is drawn in ASCII");
    if (!dashboard_possible())
        say(out, MARK_NOTE, "output", NULL, "no screen can be drawn here, so tputop prints one snapshot");
}

int command_doctor(const Options *options) {
    terminal_settle_process();
    Options once = *options;
    once.count = 1;
    Collector collector;
    Error error;
    collector_init(&collector, options_plan(&once, (Plan){.allows_no_tpu = true}), &error);
    int status = collector_once(&collector);
    const Model *model = collector.model;
    if (status == EXIT_OK && model->now.host_count) {
        const Host *host = model->now.hosts;
        Buf out = {0};
        if (model->now.simulated)
            say(&out, MARK_NOTE, "demo", NULL, "this machine is SIMULATED");
        if (model->now.scope == SCOPE_HOST) {
            check_chips(&out, model, host);
            const char *root = sampler_root(&options->sources);
            if (check_nodes(&out, host, root))
                check_owners(&out, host);
            check_obstacles(&out, host, root);
            check_sources(&out, host);
            check_mxu(&out, host);
            check_loaders(&out, host);
            check_logs(&out, host, &options->sources);
        } else {
            check_hosts(&out, model);
        }
        check_terminal(&out);
        status = command_finish(&out) || !summary_now(model).devices;
    }
    collector_free(&collector);
    return status;
}
