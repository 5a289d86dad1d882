// What /proc says of a holder that does not change while it runs.
#include "holdings.h"

#include "base/file.h"
#include "base/mem.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// libtpu starts its metrics service before it compiles anything.
#define LOG_HEAD_BYTES (256 << 10)

static int port_at(const char *text) {
    long port = text ? strtol(text, NULL, 10) : 0;
    return port > 0 && port <= 65535 ? (int)port : 0;
}

int metrics_port_in(const char *init_arguments, const char *ports) {
    static const char flag[] = "--runtime_metric_service_port=";
    const char *given = init_arguments ? strstr(init_arguments, flag) : NULL;
    // The first of the ports answers for the whole job.
    return port_at(given ? given + strlen(flag) : ports);
}

// What an errand is given, and fills in.
typedef struct {
    Path root;
    Holding holding;
} FactQuery;

static void read_command(void *data) {
    FactQuery *query = data;
    Process *process = &query->holding.process;
    const char *root = query->root.text;
    Buf text = {0};
    ProcessStat stat;
    procfs_command(root, process->pid, &text);
    if (procfs_stat(root, process->pid, &stat))
        TEXT_SET(process->name, command_safe_name(root, process->pid, stat.name, &text).text);
    command_safe_form(&text, process->name, process->safe_command, sizeof process->safe_command);
    const char *command = command_from_words(&text);
    query->holding.ports[FACT_COMMAND] = metrics_port_in(command, NULL);
    TEXT_SET(process->command, command);
    buf_free(&text);
}

static void read_environment(void *data) {
    FactQuery *query = data;
    Holding *holding = &query->holding;
    Buf text = {0};
    procfs_environment(query->root.text, holding->process.pid, &text);
    const char *workers = procfs_variable(&text, "TPU_WORKER_HOSTNAMES");
    holding->slice_worker = workers && strchr(workers, ',') && !strchr(workers, ' ');
    holding->process.local_addresses = text_equal(procfs_variable(&text, "TPU_PROCESS_ADDRESSES"), "local");
    holding->ports[FACT_ENVIRONMENT] = metrics_port_in(procfs_variable(&text, "LIBTPU_INIT_ARGS"),
                                                       procfs_variable(&text, "TPU_RUNTIME_METRICS_PORTS"));
    holding->orbax_port = port_at(procfs_variable(&text, "ORBAX_PROMETHEUS_PORT"));
    buf_free(&text);
}

// pip keeps the version in the name of a folder beside the package: libtpu-0.0.23.dist-info.
static void find_version(Process *process, const char *root, const char *packages) {
    glob_t found = {0};
    if (glob(procfs_path(root, "/proc/%d/root%s/libtpu*-*.dist-info", process->pid, packages).text, 0, NULL, &found) !=
        0)
        glob(procfs_path(root, "%s/libtpu*-*.dist-info", packages).text, 0, NULL, &found);
    if (found.gl_pathc) {
        const char *version = strchr(strrchr(found.gl_pathv[0], '/'), '-') + 1;
        TEXT_FORMAT(process->libtpu, "%.*s", (int)(strlen(version) - strlen(".dist-info")), version);
    }
    globfree(&found);
}

static void read_libtpu(void *data) {
    Holding *holding = &((FactQuery *)data)->holding;
    const char *root = ((FactQuery *)data)->root.text;
    FILE *maps = fopen(procfs_path(root, "/proc/%d/maps", holding->process.pid).text, "re");
    char line[LOCAL_PATH_SIZE];
    while (maps && fgets(line, sizeof line, maps)) {
        char *library = strstr(line, "/libtpu/libtpu.so");
        if (!library)
            continue;
        const char *packages = strchr(line, '/');
        *library = '\0';
        find_version(&holding->process, root, packages);
        break;
    }
    if (maps)
        fclose(maps);
}

// The descriptor is looked at before it is opened: reading a job's pipe or terminal would take from it.
static int port_in_log(const char *path) {
    static const char words[] = "Runtime Metric Service on port: ";
    struct stat status;
    Buf text = {0};
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        file_read(path, LOG_HEAD_BYTES, &text);
    const char *line = strstr(buf_string(&text), words);
    int port = line && strchr(line, '\n') ? port_at(line + strlen(words)) : 0;
    buf_free(&text);
    return port;
}

// Only a log that it has open is surely this run's.
static void read_log(void *data) {
    Holding *holding = &((FactQuery *)data)->holding;
    const char *root = ((FactQuery *)data)->root.text;
    int *fds = NULL, count = 0, pid = holding->process.pid;
    procfs_descriptors(root, pid, &fds, &count);
    for (int i = 0; i < count && !holding->ports[FACT_LOG]; i++) {
        char target[LOCAL_PATH_SIZE];
        if (procfs_link(root, (Holder){pid, 0, fds[i]}, target, sizeof target) && strstr(target, "/tpu_driver.") &&
            strstr(target, ".INFO"))
            holding->ports[FACT_LOG] = port_in_log(procfs_path(root, "/proc/%d/fd/%d", pid, fds[i]).text);
    }
    free(fds);
}

static void read_lineage(void *data) {
    FactQuery *query = data;
    lineage_read(&query->holding.lineage, query->root.text, query->holding.process.pid);
}

static void ask(Holding *holding, const char *root, HoldingFact fact) {
    static void (*const readers[FACT_COUNT])(void *) = {[FACT_ENVIRONMENT] = read_environment,
                                                        [FACT_COMMAND] = read_command,
                                                        [FACT_LOG] = read_log,
                                                        [FACT_LINEAGE] = read_lineage,
                                                        [FACT_LIBTPU] = read_libtpu};
    FactQuery query = {procfs_path(root, "%s", ""), {.process = holding->process, .lineage = holding->lineage}};
    if (!holding->calls[fact])
        holding->calls[fact] = background_call_start(readers[fact], &query, sizeof query);
}

void holding_ask_libtpu(Holding *holding, const char *root) {
    ask(holding, root, FACT_LIBTPU);
}

void holding_ask_log(Holding *holding, const char *root) {
    if (!holding->ports[FACT_LOG])
        ask(holding, root, FACT_LOG);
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
    for (HoldingFact fact = 0; fact <= FACT_LINEAGE; fact++)
        ask(holding, root, fact);
    holding->calls[FACT_USER] = user_ask(holding->uid, process->user, sizeof process->user);
}

bool holding_take_facts(Holding *holding) {
    bool any = user_take(&holding->calls[FACT_USER], holding->process.user, sizeof holding->process.user);
    for (HoldingFact fact = 0; fact < FACT_COUNT; fact++) {
        const FactQuery *answer = fact == FACT_USER ? NULL : background_call_result(holding->calls[fact]);
        if (!answer)
            continue;
        const Holding *read = &answer->holding;
        any |= fact != FACT_LIBTPU && (fact != FACT_LOG || read->ports[fact]);
        if (fact < PORT_FACT_COUNT)
            holding->ports[fact] = read->ports[fact];
        if (fact == FACT_ENVIRONMENT) {
            holding->slice_worker = read->slice_worker;
            holding->orbax_port = read->orbax_port;
            holding->process.local_addresses = read->process.local_addresses;
        } else if (fact == FACT_COMMAND) {
            TEXT_SET(holding->process.name, read->process.name);
            TEXT_SET(holding->process.command, read->process.command);
            TEXT_SET(holding->process.safe_command, read->process.safe_command);
        } else if (fact == FACT_LINEAGE) {
            holding->lineage = read->lineage;
        } else if (fact == FACT_LIBTPU) {
            TEXT_SET(holding->process.libtpu, read->process.libtpu);
        }
        background_call_release(holding->calls[fact]);
        holding->calls[fact] = NULL;
    }
    return any;
}

int holding_named_port(const Holding *holding) {
    // The log tells what came of the others.
    return holding->ports[FACT_LOG]       ? holding->ports[FACT_LOG]
           : holding->ports[FACT_COMMAND] ? holding->ports[FACT_COMMAND]
                                          : holding->ports[FACT_ENVIRONMENT];
}

bool holding_facts_imminent(const Holding *holding) {
    bool asked = false;
    for (HoldingFact fact = 0; fact < FACT_LIBTPU; fact++)
        asked |= holding->calls[fact] != NULL;
    return asked && clock_steady_ms() - holding->found_ms < FACTS_IMMINENT_MS;
}
