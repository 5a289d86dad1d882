#include "lineage.h"

#include "base/mem.h"
#include "command_settings.h"

#include <stdlib.h>
#include <string.h>

#define DEPTH_LIMIT 8
#define INIT_PID 1
#define NO_RANK (-1)

// A starter is a program whose children have nothing to do with one another: a shell, or one of these.
static const char *const STARTERS[] = {"screen",    "SCREEN", "init",        "tini",       "dumb-init",
                                       "catatonit", "pause",  "docker-init", "cron",       "xargs",
                                       "parallel",  "make",   "raylet",      "slurmstepd", "supervisord",
                                       "notebook",  "marimo", "node",        "conmon",     "tputop"};
static const char *const STARTER_PREFIXES[] = {"tmux", "sshd", "systemd", "jupyter", "containerd-shim"};
// Whatever starts one of these is a notebook server, and so a starter.
static const char *const KERNELS[] = {"ipykernel", "colab_kernel_launcher"};
// These stand in the commands of processes that only another process starts.
static const char *const WORKERS[] = {"multiprocessing.spawn", "multiprocessing.forkserver", "popen_loky",
                                      "VLLM::", "sglang::"};

// The holder, or one of its ancestors.
typedef struct {
    ProcessIdentity identity;
    int parent;
    char own_name[32]; // as the process gives it, so it may be a title
    char executable[64];
    char program[256]; // the script, module or code that Python runs, else the executable's path
    const char *server;
    bool elastic; // Its environment was set by torchrun, or the like.
    int rank, rendezvous_port;
} LineageProcess;

bool identity_equal(const ProcessIdentity *a, const ProcessIdentity *b) {
    return a->pid && a->pid == b->pid && a->started_s == b->started_s;
}

static bool contains_any(const char *text, const char *const *parts, int count) {
    for (int i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

static void read_command(LineageProcess *process, const char *root) {
    ProcessIdentity *identity = &process->identity;
    Buf words = {0};
    procfs_command(root, identity->pid, &words);
    const char *first_word = buf_string(&words);
    // A login shell is called -bash.
    if (*first_word == '-')
        first_word++;
    TEXT_SET(process->executable, basename(first_word));
    TEXT_SET(process->program, command_program(&words));
    process->server = command_server(&words);
    TEXT_SET(identity->name, command_safe_name(root, identity->pid, process->own_name, &words).text);
    command_safe_form(&words, identity->name, identity->safe_command, sizeof identity->safe_command);
    TEXT_SET(identity->script, command_script(&words));
    command_settings(&words, identity->settings);
    TEXT_SET(identity->command, command_from_words(&words));
    buf_free(&words);
}

static int number_in(const Buf *environment, const char *name, int otherwise) {
    int64_t number;
    if (!text_to_integer(procfs_variable(environment, name), &number))
        return otherwise;
    return (int)CLAMP(number, 0, INT32_MAX);
}

static void read_environment(LineageProcess *process, const char *root) {
    Buf environment = {0};
    procfs_environment(root, process->identity.pid, &environment);
    process->elastic = procfs_variable(&environment, "TORCHELASTIC_RUN_ID") != NULL;
    const char *run_name = procfs_variable(&environment, RUN_NAME_VARIABLE);
    TEXT_SET(process->identity.run_name, run_name ? run_name : "");
    int pjrt_rank = number_in(&environment, "PJRT_LOCAL_PROCESS_RANK", NO_RANK);
    process->rank = number_in(&environment, "LOCAL_RANK", pjrt_rank);
    process->rendezvous_port = number_in(&environment, "MASTER_PORT", 0);
    buf_free(&environment);
}

// Reads only what cannot block.
static bool read_stat(LineageProcess *process, const char *root, int pid) {
    *process = (LineageProcess){.identity.pid = pid, .rank = NO_RANK};
    ProcessStat stat;
    if (!procfs_process(root, pid, &stat))
        return false;
    process->identity.group = stat.group;
    process->identity.started_s = stat.started_s;
    process->parent = stat.parent;
    TEXT_SET(process->own_name, stat.name);
    TEXT_SET(process->identity.name, command_safe_name(root, pid, stat.name, NULL).text);
    return true;
}

static bool read_process(LineageProcess *process, const char *root, int pid) {
    if (!read_stat(process, root, pid))
        return false;
    read_command(process, root);
    read_environment(process, root);
    return true;
}

static bool is_starter_name(const char *name) {
    for (int i = 0; i < COUNT_OF(STARTER_PREFIXES); i++)
        if (text_starts(name, STARTER_PREFIXES[i]))
            return true;
    return command_is_shell(name) || text_find(STARTERS, COUNT_OF(STARTERS), name) >= 0;
}

static bool has_starter_name(const LineageProcess *process) {
    return is_starter_name(process->own_name) || is_starter_name(process->executable) ||
           is_starter_name(basename(process->program));
}

// In a container process 1 can be the job itself, so it counts as a starter only `on_host`.
static bool is_starter_of(const LineageProcess *child, const LineageProcess *parent, bool on_host) {
    bool is_init = on_host && child->parent == INIT_PID;
    return is_init || has_starter_name(parent) || contains_any(child->program, KERNELS, COUNT_OF(KERNELS));
}

// A child inherits its parent's variables, so here and below only those that the parent lacks say anything.
static bool is_spawned_worker(const LineageProcess *child, const LineageProcess *parent) {
    return contains_any(child->program, WORKERS, COUNT_OF(WORKERS)) || (child->elastic && !parent->elastic);
}

static bool has_own_rank(const LineageProcess *child, const LineageProcess *parent) {
    return child->rank != NO_RANK && child->rank != parent->rank;
}

static bool works_for(const LineageProcess *child, const LineageProcess *parent) {
    bool is_fork = *child->identity.command && text_equal(child->identity.command, parent->identity.command);
    if (is_fork || parent->server)
        return true;
    return is_spawned_worker(child, parent) || has_own_rank(child, parent);
}

void lineage_start(Lineage *lineage, const char *root, int pid) {
    LineageProcess holder;
    read_stat(&holder, root, pid);
    *lineage = (Lineage){.root = holder.identity, .parent = holder.parent};
}

void lineage_read(Lineage *lineage, const char *root, int pid) {
    LineageProcess child, parent;
    if (!read_process(&child, root, pid))
        return;
    // Go up for as long as the process is a worker of its parent. The one at which that ends is the root.
    bool on_host = procfs_sees_kernel(root);
    bool parent_seen = false;
    bool under_starter = true;
    for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
        parent_seen = read_process(&parent, root, child.parent);
        under_starter = !parent_seen || is_starter_of(&child, &parent, on_host);
        if (under_starter || !works_for(&child, &parent))
            break;
        child = parent;
    }
    *lineage = (Lineage){.root = child.identity,
                         .parent = child.parent,
                         .server = child.server,
                         .rank = child.rank,
                         .rendezvous_port = child.rendezvous_port};
    if (under_starter) {
        // A parent that is only hidden from this user has not gone.
        bool parent_known = parent_seen || child.parent == INIT_PID;
        lineage->orphan = parent_known && is_spawned_worker(&child, &parent);
        lineage->ranked = has_own_rank(&child, &parent);
    } else if (child.parent != INIT_PID) {
        lineage->launcher = parent.identity;
    }
}
