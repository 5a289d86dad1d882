// `tputop doctor` takes one sample, and says what this machine has, what is missing, and what to do about it.
#include "doctor.h"

#include "base/file.h"
#include "commands.h"
#include "dashboard.h"
#include "live/collector.h"
#include "model/progress.h"
#include "model/summary.h"
#include "ui/terminal.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// There is room for a --sysroot of any length, and a short path under it.
#define PATH_SIZE (PATH_MAX + NAME_MAX)
#define LISTED_HOST_LIMIT 8

static void check_chips(Buf *out, const Model *model, const Host *host) {
    if (host->device_count == 0) {
        doctor_say(out, CHECK_FIX, "chips", "no TPU on the PCI bus, and no source reports one");
        doctor_advise(
            out, "Run tputop on the TPU VM itself. In a container, mount the host's /sys and /proc and give --sysroot. "
                 "From elsewhere use --hosts, --source promql= or --source cloud=. --demo needs no TPU.");
        return;
    }
    int chips = host_chip_count(host);
    const char *evidence = *host->devices[0].pci ? "on the PCI bus" : "as a source reports; PCI shows none";
    doctor_say(out, CHECK_OK, "chips", "%s: %d chip%s, %s", summary_accelerator(model, 0).text, chips,
               text_plural(chips), evidence);
    if (host->slice_worker) {
        doctor_say(out, CHECK_NOTE, "slice", "this host is one worker of a slice");
        doctor_advise(out, "tputop --pod shows every worker.");
    }
}

typedef enum { DEVICE_NODE_USABLE, DEVICE_NODE_CLOSED, DEVICE_NODE_ABSENT } DeviceNodeAccess;

// The node is not opened, since that could lock a job out.
static DeviceNodeAccess node_access(const Device *device, const char *path) {
    if (*device->node == '\0')
        return DEVICE_NODE_ABSENT;
    if (access(path, R_OK | W_OK) == 0)
        return DEVICE_NODE_USABLE;
    return errno == ENOENT ? DEVICE_NODE_ABSENT : DEVICE_NODE_CLOSED;
}

// Checks the devices' nodes in /dev, and returns whether a job could open any of them.
static bool check_nodes(Buf *out, const Host *host, const char *root) {
    char first_closed[PATH_SIZE] = "";
    int on_bus = 0;
    int missing = 0;
    for (int i = 0; i < host->device_count; i++) {
        const Device *device = &host->devices[i];
        char path[PATH_SIZE];
        TEXT_FORMAT(path, "%s%s", root, device->node);
        DeviceNodeAccess node = node_access(device, path);
        if (node == DEVICE_NODE_CLOSED && *first_closed == '\0')
            TEXT_SET(first_closed, path);
        if (*device->pci == '\0')
            continue;
        on_bus++;
        // A device that a job uses has a node, though perhaps not in this container.
        bool is_in_use = device->pid || device->figures[FIGURE_DUTY].quality;
        if (node == DEVICE_NODE_ABSENT && !is_in_use)
            missing++;
    }
    if (*first_closed) {
        doctor_say(out, CHECK_NOTE, "nodes", "%s is closed to this user", first_closed);
        doctor_advise(out, "tputop needs no access to it, but a job of this user does.");
    }
    if (missing == 0)
        return true;
    const Generation *generation = generation_by_name(host->accelerator);
    const char *driver = generation && !generation->vfio ? "accel" : "vfio-pci";
    doctor_say(out, CHECK_FIX, "nodes",
               "%d of %d devices have no node in /dev: the %s driver is missing, or has not taken them", missing,
               on_bus, driver);
    doctor_advise(
        out,
        "The VM's image is likely not one for this TPU generation: create the VM again with the runtime version or "
        "image that Google lists for it. A container needs the host's nodes, as with --privileged.");
    return missing < on_bus;
}

// The lock is not taken, since that could lock a job out.
static void check_lock_file(Buf *out, const Host *host, const char *root) {
    char path[PATH_SIZE];
    TEXT_FORMAT(path, "%s/tmp/libtpu_lockfile", root);
    struct stat status;
    if (stat(path, &status) != 0) {
        doctor_say(out, CHECK_OK, "lock file", "no %s", path);
        return;
    }
    bool job_runs = host->job_count > 0 || host_has(host, FIGURE_DUTY);
    if (job_runs) {
        doctor_say(out, CHECK_OK, "lock file", "%s is there, and a job runs", path);
        return;
    }
    CheckResult result = status.st_uid == geteuid() ? CHECK_NOTE : CHECK_FIX;
    doctor_say(out, result, "lock file", "%s of user %d is there, and no job is seen", path, (int)status.st_uid);
    doctor_advise(out, "If a job fails with \"TPU in use\" while none runs: sudo rm /tmp/libtpu_lockfile");
}

// The service is found by its cgroup, since its processes have other names, such as docker.
static bool tpu_runtime_service_runs(const char *root) {
    char pattern[PATH_SIZE];
    TEXT_FORMAT(pattern, "%s/proc/[0-9]*/cgroup", root);
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return false;
    bool runs = false;
    for (size_t i = 0; i < found.gl_pathc && !runs; i++) {
        char groups[4096];
        runs = file_read_short(found.gl_pathv[i], groups, sizeof groups) && strstr(groups, "/tpu-runtime.service");
    }
    globfree(&found);
    return runs;
}

static void check_service(Buf *out, const char *root) {
    if (!tpu_runtime_service_runs(root))
        return;
    doctor_say(out, CHECK_NOTE, "service", "the tpu-runtime service is running");
    doctor_advise(out, "It runs on healthy TPU VMs too. Only if a job fails with \"TPU in use\" while none runs: "
                       "sudo systemctl stop tpu-runtime");
}

static void check_mxu(Buf *out, const Host *host) {
    if (host_has(host, FIGURE_MXU))
        doctor_say(out, CHECK_OK, "MXU", "available");
    else
        doctor_say(out, CHECK_NOTE, "MXU", "%s", summary_mxu_gap(host));
}

static void check_loaders(Buf *out, const Host *host) {
    for (int i = 0; i < host->series.count; i++) {
        if (family_is_loader(host->series.items[i].family->name)) {
            doctor_say(out, CHECK_OK, "loaders", "Grain or Orbax reports");
            return;
        }
    }
    doctor_say(out, CHECK_NOTE, "loaders", "neither Grain nor Orbax reports");
    doctor_advise(
        out,
        "Their metrics confirm a slow input pipeline or checkpoint. Install prometheus_client, and start the job with "
        "ENABLE_PYGRAIN_PROMETHEUS_TELEMETRY=true, ENABLE_ORBAX_PROMETHEUS_TELEMETRY=true and PROMETHEUS_MULTIPROC_DIR "
        "set. Grain reports waits for input only through its DataLoader, from 0.2.17 on, and not through Dataset.");
}

static void say_how_it_is_read(Buf *out, const Job *job, const char *way) {
    const OutputFacts *log = &job->log;
    bool is_guessed = value_is_set(job->figures[JOB_GUESSED]);
    doctor_say(out, CHECK_OK, "job log", "%s: read %s", job_title(job).text, way);
    if (log->progress_lines && (is_guessed || *log->format))
        doctor_say(out, CHECK_OK, "log format", "%s: progress in %lld of %lld lines",
                   is_guessed ? "guessed" : log->format, (long long)log->progress_lines, (long long)log->lines);
    if (is_guessed)
        doctor_advise(out,
                      "tputop formats LOG shows what is taken from its lines. A format of your own makes that sure.");
}

// Returns whether the job's output is being read.
static bool check_job_log(Buf *out, const Job *job) {
    static const char *const WAYS[OUTPUT_COUNT] = {[OUTPUT_FILE] = "from a file",
                                                   [OUTPUT_TEE] = "from the file behind its pipe",
                                                   [OUTPUT_TMUX] = "from its tmux pane",
                                                   [OUTPUT_RELAY] = "from its wrapper's copy"};
    const char *way = WAYS[job->log.output];
    if (way && progress_has(job->figures, METRIC_GROUPS)) {
        say_how_it_is_read(out, job, way);
    } else if (way) {
        doctor_say(out, CHECK_NOTE, "job log", "%s: read %s, with no progress in it so far", job_title(job).text, way);
    } else if (progress_cure(job)) {
        doctor_say(out, CHECK_NOTE, "job log", "%s: cannot be read", job_title(job).text);
        doctor_advise(out, progress_cure(job));
    }
    if (*job->log.given_up)
        doctor_say(out, CHECK_FIX, "log format", "a pattern of %s backtracks too much, and was given up",
                   job->log.given_up);
    return way != NULL;
}

static void check_job_logs(Buf *out, const Host *host, const SourceOptions *sources) {
    if (sources->log_off) {
        doctor_say(out, CHECK_NOTE, "job log", "none is read, because of --log off");
        return;
    }
    bool any_is_read = false;
    for (int i = 0; i < host->job_count; i++)
        if (check_job_log(out, &host->jobs[i]))
            any_is_read = true;
    if (sources->log && !any_is_read)
        doctor_say(out, CHECK_NOTE, "job log", "%s is not there yet, or has no progress in it so far", sources->log);
}

static void check_this_host(Buf *out, const Model *model, const SourceOptions *sources) {
    const Host *host = &model->now.hosts[0];
    const char *root = sampler_root(sources);
    check_chips(out, model, host);
    bool job_could_run = check_nodes(out, host, root);
    if (job_could_run)
        doctor_check_owners(out, host);
    check_lock_file(out, host, root);
    check_service(out, root);
    doctor_check_sources(out, host);
    check_mxu(out, host);
    check_loaders(out, host);
    check_job_logs(out, host, sources);
}

static void count_answering_hosts(Buf *out, const Sample *sample) {
    int answering = 0;
    for (int i = 0; i < sample->host_count; i++)
        if (!summary_host_failing(&sample->hosts[i]))
            answering++;
    CheckResult result = answering == sample->host_count ? CHECK_OK : CHECK_FIX;
    doctor_say(out, result, "hosts", "%d of %d answer", answering, sample->host_count);
    if (answering == 0)
        doctor_advise(out, summary_why_no_host_answers(sample));
}

static bool is_logged_in_to(const Host *host) {
    return host_source(host, SOURCE_REMOTE) != NULL;
}

static bool is_worth_listing(const Sample *sample, int host) {
    // The hosts of a fleet share one source, so the first of them stands for all.
    bool shares_source = sample->scope == SCOPE_FLEET && !is_logged_in_to(&sample->hosts[host]);
    bool stands_for_all = host == 0 && (sample->host_count == 1 || shares_source);
    return stands_for_all || summary_host_failing(&sample->hosts[host]);
}

// Gives the cure for the first job whose output cannot be read, since the others' is likely the same.
static void check_workers_logs(Buf *out, const Sample *sample) {
    for (int h = 0; h < sample->host_count; h++) {
        const Host *host = &sample->hosts[h];
        for (int i = 0; i < host->job_count; i++) {
            if (!progress_cure(&host->jobs[i]))
                continue;
            doctor_say(out, CHECK_NOTE, "job log", "%s on %s: cannot be read", job_title(&host->jobs[i]).text,
                       host->name);
            doctor_advise(out, progress_cure(&host->jobs[i]));
            return;
        }
    }
}

static void check_remote_hosts(Buf *out, const Model *model) {
    const Sample *sample = &model->now;
    count_answering_hosts(out, sample);
    int listed = 0;
    for (int i = 0; i < sample->host_count && listed < LISTED_HOST_LIMIT; i++) {
        if (is_worth_listing(sample, i)) {
            doctor_check_sources(out, &sample->hosts[i]);
            listed++;
        }
    }
    // Workers that differ much are taken for unrelated hosts, and that is when their differences matter most.
    bool are_workers = sample->scope == SCOPE_POD || is_logged_in_to(sample->hosts);
    if (are_workers && sample->host_count > 1)
        doctor_compare_workers(out, model);
    check_workers_logs(out, sample);
    for (int i = 0; i < sample->host_count; i++) {
        if (!summary_host_failing(&sample->hosts[i])) {
            check_mxu(out, &sample->hosts[i]);
            return;
        }
    }
}

static void check_terminal(Buf *out) {
    char description[200];
    if (terminal_describe(description, sizeof description)) {
        doctor_say(out, CHECK_OK, "terminal", "%s", description);
    } else {
        doctor_say(out, CHECK_NOTE, "terminal", "%s", description);
        doctor_advise(out, "Install ncurses-term, or set TERM=xterm-256color.");
    }
    if (terminal_unicode()) {
        doctor_say(out, CHECK_OK, "locale", "UTF-8");
    } else {
        doctor_say(out, CHECK_NOTE, "locale", "not UTF-8, so the screen is drawn in ASCII");
        doctor_advise(out, "For block graphs: export LC_ALL=C.UTF-8");
    }
    if (!dashboard_possible())
        doctor_say(out, CHECK_NOTE, "output", "no screen can be drawn here, so tputop prints one snapshot");
}

// Gives the exit status, which is a failure when there is no TPU.
static int print_checks(const Model *model, const SourceOptions *sources, const char *format_fault) {
    Buf out = {0};
    if (model->now.simulated)
        doctor_say(&out, CHECK_NOTE, "demo", "this machine is SIMULATED");
    if (model->now.scope == SCOPE_HOST)
        check_this_host(&out, model, sources);
    else
        check_remote_hosts(&out, model);
    if (format_fault) {
        doctor_say(&out, CHECK_FIX, "log format", "one is faulty, and keeps other commands from starting");
        doctor_advise(&out, format_fault);
    }
    check_terminal(&out);
    int status = command_finish(&out);
    return summary_now(model).devices > 0 ? status : EXIT_FAILED;
}

int command_doctor(const Options *options) {
    terminal_prepare_process();
    Error fault;
    bool formats_are_sound = command_load_formats(options, &fault);
    Options once = *options;
    once.count = 1;
    Collector collector;
    Error error;
    // This can fail only in opening a recording, and doctor has none.
    collector_init(&collector, options_plan(&once, (Plan){.allows_no_tpu = true}), &error);
    int status = collector_once(&collector);
    if (status == EXIT_OK && collector.model->now.host_count > 0)
        status = print_checks(collector.model, &options->sources, formats_are_sound ? NULL : fault.text);
    collector_free(&collector);
    return status;
}
