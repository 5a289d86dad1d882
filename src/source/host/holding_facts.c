#include "holding_facts.h"

#include "base/file.h"
#include "base/mem.h"
#include "net/address.h"
#include "users.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// libtpu starts its metrics service before it compiles anything, so the start of its log is enough.
#define LOG_HEAD_BYTES (256 << 10)

// What a background call is given. It fills in its own copy of the holder.
typedef struct {
    Path root;
    Holding holding;
} FactQuery;

int metrics_port_in(const char *init_arguments, const char *ports) {
    static const char flag[] = "--runtime_metric_service_port=";
    const char *given = init_arguments ? strstr(init_arguments, flag) : NULL;
    // The first of the ports answers for the whole job.
    return address_port_at(given ? given + strlen(flag) : ports);
}

static void read_command(void *data) {
    FactQuery *query = data;
    Process *process = &query->holding.process;
    const char *root = query->root.text;
    Buf words = {0};
    procfs_command(root, process->pid, &words);
    ProcessStat stat;
    if (procfs_stat(root, process->pid, &stat))
        TEXT_SET(process->name, command_safe_name(root, process->pid, stat.name, &words).text);
    command_safe_form(&words, process->name, process->safe_command, sizeof process->safe_command);
    const char *command = command_from_words(&words);
    query->holding.command_port = metrics_port_in(command, NULL);
    TEXT_SET(process->command, command);
    buf_free(&words);
}

static void read_environment(void *data) {
    FactQuery *query = data;
    Holding *holding = &query->holding;
    Buf environment = {0};
    procfs_environment(query->root.text, holding->process.pid, &environment);
    holding->slice = slice_role_of(&environment);
    holding->process.local_addresses = text_equal(procfs_variable(&environment, "TPU_PROCESS_ADDRESSES"), "local");
    holding->environment_port = metrics_port_in(procfs_variable(&environment, "LIBTPU_INIT_ARGS"),
                                                procfs_variable(&environment, "TPU_RUNTIME_METRICS_PORTS"));
    holding->orbax_port = address_port_at(procfs_variable(&environment, "ORBAX_PROMETHEUS_PORT"));
    buf_free(&environment);
}

// pip keeps the version in the name of a folder beside the package: libtpu-0.0.23.dist-info.
static void find_libtpu_version(Process *process, const char *root, const char *packages) {
    glob_t found = {0};
    Path in_its_tree = procfs_path(root, "/proc/%d/root%s/libtpu*-*.dist-info", process->pid, packages);
    if (glob(in_its_tree.text, 0, NULL, &found) != 0)
        glob(procfs_path(root, "%s/libtpu*-*.dist-info", packages).text, 0, NULL, &found);
    if (found.gl_pathc) {
        const char *version = strchr(basename(found.gl_pathv[0]), '-') + 1;
        TEXT_FORMAT(process->libtpu, "%.*s", (int)(strlen(version) - strlen(".dist-info")), version);
    }
    globfree(&found);
}

static void read_libtpu(void *data) {
    FactQuery *query = data;
    Process *process = &query->holding.process;
    FILE *maps = fopen(procfs_path(query->root.text, "/proc/%d/maps", process->pid).text, "re");
    if (!maps)
        return;
    char line[LOCAL_PATH_SIZE];
    while (fgets(line, sizeof line, maps)) {
        char *library = strstr(line, "/libtpu/libtpu.so");
        if (!library)
            continue;
        const char *packages = strchr(line, '/');
        *library = '\0';
        find_libtpu_version(process, query->root.text, packages);
        break;
    }
    fclose(maps);
}

// The descriptor is looked at before it is opened: reading a job's pipe or terminal would take from it.
static int port_in_log(const char *path) {
    static const char words[] = "Runtime Metric Service on port: ";
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    Buf text = {0};
    file_read(path, LOG_HEAD_BYTES, &text);
    const char *line = strstr(buf_string(&text), words);
    bool is_whole = line && strchr(line, '\n');
    int port = is_whole ? address_port_at(line + strlen(words)) : 0;
    buf_free(&text);
    return port;
}

static bool is_libtpu_log(const char *root, int pid, int fd) {
    char path[LOCAL_PATH_SIZE];
    if (!procfs_link(root, (Holder){.pid = pid, .fd = fd}, path, sizeof path))
        return false;
    return strstr(path, "/tpu_driver.") && strstr(path, ".INFO");
}

// Only a log that the holder has open is surely this run's.
static void read_log(void *data) {
    FactQuery *query = data;
    Holding *holding = &query->holding;
    const char *root = query->root.text;
    int pid = holding->process.pid;
    int *fds = NULL, count = 0;
    procfs_descriptors(root, pid, &fds, &count);
    for (int i = 0; i < count && !holding->log_port; i++)
        if (is_libtpu_log(root, pid, fds[i]))
            holding->log_port = port_in_log(procfs_path(root, "/proc/%d/fd/%d", pid, fds[i]).text);
    free(fds);
}

static void read_lineage(void *data) {
    FactQuery *query = data;
    lineage_read(&query->holding.lineage, query->root.text, query->holding.process.pid);
}

// Starts a reader in the background, unless the same fact is being read already.
static void ask(Holding *holding, const char *root, HoldingFact fact, void (*reader)(void *query)) {
    if (holding->calls[fact])
        return;
    FactQuery query = {.root = procfs_path("", "%s", root),
                       .holding = {.process = holding->process, .lineage = holding->lineage}};
    holding->calls[fact] = background_call_start(reader, &query, sizeof query);
}

void holding_ask_libtpu(Holding *holding, const char *root) {
    ask(holding, root, FACT_LIBTPU, read_libtpu);
}

void holding_ask_log(Holding *holding, const char *root) {
    if (!holding->log_port)
        ask(holding, root, FACT_LOG, read_log);
}

void holding_identify(Holding *holding, const char *root) {
    Process *process = &holding->process;
    holding->found_ms = clock_steady_ms();
    holding->uid = procfs_uid(root, process->pid);
    process->wrapped = procfs_descends(root, procfs_parent(root, process->pid), getpid());
    lineage_start(&holding->lineage, root, process->pid);
    holding->started_s = holding->lineage.root.started_s;
    if (holding->started_s > 0)
        process->started_wall_s = started_on_wall(holding->started_s);
    TEXT_SET(process->name, holding->lineage.root.name);
    ask(holding, root, FACT_ENVIRONMENT, read_environment);
    ask(holding, root, FACT_COMMAND, read_command);
    ask(holding, root, FACT_LOG, read_log);
    ask(holding, root, FACT_LINEAGE, read_lineage);
    holding->calls[FACT_USER] = user_ask(holding->uid, process->user, sizeof process->user);
}

// Copies one fact from the holder that its reader has filled in. Returns whether it may bear on the job or the port.
static bool copy_fact(Holding *holding, const Holding *read, HoldingFact fact) {
    switch (fact) {
    case FACT_ENVIRONMENT:
        holding->environment_port = read->environment_port;
        holding->slice = read->slice;
        holding->orbax_port = read->orbax_port;
        holding->process.local_addresses = read->process.local_addresses;
        return true;
    case FACT_COMMAND:
        holding->command_port = read->command_port;
        TEXT_SET(holding->process.name, read->process.name);
        TEXT_SET(holding->process.command, read->process.command);
        TEXT_SET(holding->process.safe_command, read->process.safe_command);
        return true;
    case FACT_LOG: holding->log_port = read->log_port; return read->log_port != 0;
    case FACT_LINEAGE: holding->lineage = read->lineage; return true;
    case FACT_LIBTPU: TEXT_SET(holding->process.libtpu, read->process.libtpu); return false;
    default: return false;
    }
}

bool holding_take_facts(Holding *holding) {
    bool matters = user_take(&holding->calls[FACT_USER], holding->process.user, sizeof holding->process.user);
    for (HoldingFact fact = 0; fact < FACT_COUNT; fact++) {
        if (fact == FACT_USER)
            continue;
        const FactQuery *answer = background_call_result(holding->calls[fact]);
        if (!answer)
            continue;
        if (copy_fact(holding, &answer->holding, fact))
            matters = true;
        background_call_release(holding->calls[fact]);
        holding->calls[fact] = NULL;
    }
    return matters;
}

int holding_named_port(const Holding *holding) {
    // The log comes first, as it tells which port the runtime really took.
    if (holding->log_port)
        return holding->log_port;
    return holding->command_port ? holding->command_port : holding->environment_port;
}

bool holding_facts_imminent(const Holding *holding) {
    for (HoldingFact fact = 0; fact < FACT_COUNT; fact++)
        if (fact != FACT_LIBTPU && holding->calls[fact])
            return clock_steady_ms() - holding->found_ms < FACTS_IMMINENT_MS;
    return false;
}
