// Who started a holder: which of its ancestors a user would call the job, and which only start jobs.
#include "holdings.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

#define DEPTH_LIMIT 8

// What these start has nothing to do with what else they start.
static const char *const STARTERS[] = {"sh",       "bash",      "dash",      "ash",    "zsh",         "fish",
                                       "ksh",      "csh",       "tcsh",      "screen", "SCREEN",      "init",
                                       "tini",     "dumb-init", "catatonit", "pause",  "docker-init", "cron",
                                       "xargs",    "parallel",  "make",      "raylet", "slurmstepd",  "supervisord",
                                       "notebook", "marimo",    "node",      "conmon", "tputop"};
static const char *const STARTER_PREFIXES[] = {"tmux", "sshd", "systemd", "jupyter", "containerd-shim"};
// Whatever starts one of these is a notebook server.
static const char *const KERNELS[] = {"ipykernel", "colab_kernel_launcher"};
// In the commands of processes that only another process starts.
static const char *const WORKERS[] = {"multiprocessing.spawn", "multiprocessing.forkserver", "popen_loky",
                                      "VLLM::", "sglang::"};

typedef struct {
    ProcessIdentity identity;
    int parent;
    char own_name[32]; // which may be a title
    char executable[64];
    char program[256]; // the script, module or code that Python runs, else the executable's path
    const char *server;
    bool elastic; // torchrun, or the like, set its environment
    int rank, rendezvous_port;
} LineageProcess;

bool identity_equal(const ProcessIdentity *a, const ProcessIdentity *b) {
    return a->pid && a->pid == b->pid && a->started_s == b->started_s;
}

const char *command_from_words(Buf *words) {
    for (size_t i = 0; i < words->length; i++)
        if (!words->data[i])
            words->data[i] = ' ';
    return text_trim(buf_string(words));
}

static bool has_any(const char *text, const char *const *parts, int count) {
    for (int i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

static void read_command(LineageProcess *process, const char *root) {
    Buf words = {0};
    procfs_command(root, process->identity.pid, &words);
    const char *word = buf_string(&words);
    // A login shell is called -bash.
    TEXT_SET(process->executable, basename(word + (*word == '-')));
    TEXT_SET(process->program, command_program(&words));
    process->server = command_server(&words);
    ProcessIdentity *identity = &process->identity;
    TEXT_SET(identity->name, command_safe_name(root, identity->pid, process->own_name, &words).text);
    command_safe_form(&words, identity->name, identity->safe_command, sizeof identity->safe_command);
    TEXT_SET(identity->command, command_from_words(&words));
    buf_free(&words);
}

static int number_in(const Buf *environment, const char *name, int otherwise) {
    int64_t number;
    return text_to_integer(procfs_variable(environment, name), &number) ? (int)CLAMP(number, 0, INT32_MAX) : otherwise;
}

static void read_environment(LineageProcess *process, const char *root) {
    Buf text = {0};
    procfs_environment(root, process->identity.pid, &text);
    process->elastic = procfs_variable(&text, "TORCHELASTIC_RUN_ID") != NULL;
    process->rank = number_in(&text, "LOCAL_RANK", number_in(&text, "PJRT_LOCAL_PROCESS_RANK", -1));
    process->rendezvous_port = number_in(&text, "MASTER_PORT", 0);
    buf_free(&text);
}

static bool read_stat(LineageProcess *process, const char *root, int pid) {
    ProcessStat stat;
    *process = (LineageProcess){.identity.pid = pid, .rank = -1};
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

static bool is_starter(const LineageProcess *process) {
    const char *names[] = {process->own_name, process->executable, basename(process->program)};
    for (int n = 0; n < COUNT_OF(names); n++) {
        if (text_find(STARTERS, COUNT_OF(STARTERS), names[n]) >= 0)
            return true;
        for (int i = 0; i < COUNT_OF(STARTER_PREFIXES); i++)
            if (text_starts(names[n], STARTER_PREFIXES[i]))
                return true;
    }
    return false;
}

// A child inherits its parent's variables, so only those that the parent lacks say anything.
static bool is_spawned(const LineageProcess *child, const LineageProcess *parent) {
    return has_any(child->program, WORKERS, COUNT_OF(WORKERS)) || (child->elastic && !parent->elastic);
}

static bool is_ranked(const LineageProcess *child, const LineageProcess *parent) {
    return child->rank >= 0 && child->rank != parent->rank;
}

static bool works_for(const LineageProcess *child, const LineageProcess *parent) {
    bool forked = *child->identity.command && text_equal(child->identity.command, parent->identity.command);
    return forked || is_spawned(child, parent) || is_ranked(child, parent) || parent->server;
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
    // In a container, process 1 can be the job itself.
    bool first_is_init = procfs_sees_kernel(root), seen = false, starter = true;
    for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
        seen = read_process(&parent, root, child.parent);
        starter = !seen || is_starter(&parent) || (child.parent == 1 && first_is_init) ||
                  has_any(child.program, KERNELS, COUNT_OF(KERNELS));
        if (starter || !works_for(&child, &parent))
            break;
        child = parent;
    }
    *lineage = (Lineage){.root = child.identity,
                         .launcher = starter || child.parent == 1 ? (ProcessIdentity){0} : parent.identity,
                         .parent = child.parent,
                         .server = child.server,
                         .orphan = starter && (seen || child.parent == 1) && is_spawned(&child, &parent),
                         .ranked = starter && is_ranked(&child, &parent),
                         .rank = child.rank,
                         .rendezvous_port = child.rendezvous_port};
}
