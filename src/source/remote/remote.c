// The backend that makes samples from the streams of a tputop on each worker.
#include "../shared/backend.h"

#include "base/mem.h"
#include "kinship.h"
#include "worker.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

// The first sample waits this long after the last worker to answer for any that are still logging in.
#define STRAGGLER_WAIT_MS (5 * SECOND_MS)
// It waits longer for one that has logged in, since that may be receiving the program.
#define PREPARING_WAIT_MS (20 * SECOND_MS)
// Nothing else tells when a login gives up its place.
#define LOGIN_LOOK_MS 100

typedef struct {
    const SourceOptions *options;
    WorkerSetting setting;
    HostList arguments; // of the workers' tputop
    RemoteWorker **workers;
    int count;
    Platform platform;
    const Generation *generation;
    bool are_unrelated; // they have been seen not to be the workers of one job

    int64_t tick_ms;     // on the run's clock
    int open_worker;     // the one that is on the screen, or -1
    int64_t answered_ms; // when the latest worker gave its first sample, on the steady clock
    int answered_count;
    bool started;
} Remote;

PRINTF_LIKE(2) static void add_argument(HostList *words, const char *format, ...) {
    char word[PATH_MAX];
    TEXT_FORMAT_ARGUMENTS(word, format);
    *APPEND(words->names, words->count) = mem_strdup(word);
}

// A worker's sources are its own affair, but what the user has turned off here is off there too.
static void make_arguments(const SourceOptions *options, HostList *arguments) {
    add_argument(arguments, "worker");
    add_argument(arguments, "--interval=%" PRId64 "ms", MIN(options->interval_ms, SECOND_MS));
    for (SourceKind kind = 0; kind < SOURCE_KIND_COUNT; kind++)
        if (options->off[kind])
            add_argument(arguments, "--source=%s=off", SOURCE_KINDS[kind]);
    if (options->log_off || options->log)
        add_argument(arguments, "--log=%s", options->log_off ? "off" : options->log);
    if (options->mxu_interval_ms == MXU_INTERVAL_OFF)
        add_argument(arguments, "--mxu-interval=off");
    else if (options->mxu_interval_ms)
        add_argument(arguments, "--mxu-interval=%" PRId64 "ms", options->mxu_interval_ms);
    *APPEND(arguments->names, arguments->count) = NULL;
}

static void add_worker(Remote *remote, WorkerRoute *route) {
    RemoteWorker *worker = mem_alloc(sizeof *worker);
    *worker = (RemoteWorker){.setting = &remote->setting, .route = *route};
    route->arguments = NULL;
    if (remote->count >= CONNECTION_LIMIT) {
        worker->retry_ms = NEVER_MS;
        worker->fault = fault_of(HEALTH_ERROR,
                                 "not connected: past the limit of %d workers; --pod on a worker, or --source cloud=, "
                                 "gives the gauges of all",
                                 CONNECTION_LIMIT);
    }
    RESIZE(remote->workers, remote->count, remote->count + 1);
    remote->workers[remote->count - 1] = worker;
}

static void close_remote(void *self) {
    Remote *remote = self;
    for (int i = 0; i < remote->count; i++)
        worker_free(remote->workers[i]);
    free(remote->workers);
    hostlist_free(&remote->arguments);
    payload_close(&remote->setting.task.tputop);
    close(remote->setting.epoll_fd);
    free(remote);
}

static bool find_workers(Remote *remote, Error *error) {
    WorkerRoutes routes = {0};
    bool found = worker_routes_find(&remote->options->remote, &routes, error);
    remote->platform = routes.platform;
    remote->generation = routes.generation;
    for (int i = 0; found && i < routes.count; i++)
        add_worker(remote, &routes.items[i]);
    worker_routes_free(&routes);
    connection_raise_limit(remote->count);
    return found;
}

static void *open_remote(const SourceOptions *options, Http *http, Error *error) {
    Remote *remote = mem_alloc(sizeof *remote);
    remote->options = options;
    make_arguments(options, &remote->arguments);
    WorkerSetting *setting = &remote->setting;
    setting->task = (RemoteTask){.arguments = (const char *const *)remote->arguments.names,
                                 .sudo = options->remote.sudo,
                                 .tputop = PAYLOAD_NONE,
                                 .py_spy = PAYLOAD_NONE};
    setting->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    bool can_wait = setting->epoll_fd >= 0 || FAIL(error, "cannot wait for the workers: %s", strerror(errno));
    if (!can_wait || !payload_open_tputop(&setting->task.tputop, error) || !find_workers(remote, error)) {
        close_remote(remote);
        return NULL;
    }
    http_wake_on(http, setting->epoll_fd);
    return remote;
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Remote *remote = self;
    if (!remote->tick_ms)
        remote->setting.run_shift_ms = at_ms - clock_steady_ms();
    remote->tick_ms = at_ms;
    remote->open_worker = wants.host < remote->count ? wants.host : -1;
    // No hook acts on an unused pod, so the signs that it would need are not asked for.
    unsigned details = wants.details & ~(unsigned)(WANT_SIGNS | WANT_FRESH_SIGNS);
    Wants of_open = {.details = details, .output = wants.output};
    Wants of_others = {.details = details & WANT_THREADS};
    for (int i = 0; i < remote->count; i++)
        worker_ask(remote->workers[i], i == remote->open_worker ? of_open : of_others);
}

// Returns when it next has to, on the steady clock.
static int64_t start_logins(Remote *remote, int64_t now_ms) {
    int free_places = LOGINS_AT_ONCE;
    for (int i = 0; i < remote->count; i++)
        free_places -= connection_holds_login_place(&remote->workers[i]->connection);
    int64_t due_ms = NEVER_MS;
    // Those that have waited longest go first, so that many workers which fail cannot keep out the rest.
    for (; free_places > 0; free_places--) {
        RemoteWorker *next = NULL;
        for (int i = 0; i < remote->count; i++)
            if (worker_awaits_login(remote->workers[i], now_ms) &&
                (!next || remote->workers[i]->retry_ms < next->retry_ms))
                next = remote->workers[i];
        if (!next)
            break;
        worker_connect(next);
        due_ms = now_ms;
    }
    for (int i = 0; i < remote->count; i++)
        if (remote->workers[i]->connection.state == CONNECTION_CLOSED)
            due_ms = MIN(due_ms, MAX(remote->workers[i]->retry_ms, now_ms + LOGIN_LOOK_MS));
    return due_ms;
}

// Returns until when the first sample waits for more workers, on the steady clock.
static int64_t follow_start(Remote *remote, int64_t now_ms) {
    int answered = 0;
    int64_t wait_ms = 0;
    for (int i = 0; i < remote->count; i++) {
        const RemoteWorker *worker = remote->workers[i];
        if (worker->sight.seen_ms)
            answered++;
        else if (!*worker->fault.text)
            wait_ms =
                MAX(wait_ms, worker->connection.state > CONNECTION_LOGGING_IN ? PREPARING_WAIT_MS : STRAGGLER_WAIT_MS);
    }
    if (answered > remote->answered_count)
        remote->answered_ms = now_ms;
    remote->answered_count = answered;
    int64_t until_ms = answered || !wait_ms ? remote->answered_ms + wait_ms : NEVER_MS;
    remote->started = now_ms >= until_ms;
    return remote->started ? NEVER_MS : until_ms;
}

static int64_t step(void *self) {
    Remote *remote = self;
    connection_take_news(remote->setting.epoll_fd);
    int64_t now_ms = clock_steady_ms();
    int64_t due_ms = NEVER_MS;
    for (int i = 0; i < remote->count; i++) {
        RemoteWorker *worker = remote->workers[i];
        if (worker->connection.has_news || now_ms >= worker->due_ms)
            worker_step(worker);
        if (worker->connection.state != CONNECTION_CLOSED)
            due_ms = MIN(due_ms, worker->due_ms);
    }
    int64_t logins_ms = start_logins(remote, now_ms);
    int64_t start_ms = remote->started ? NEVER_MS : follow_start(remote, now_ms);
    return MIN(due_ms, MIN(logins_ms, start_ms));
}

static Readiness readiness(const void *self) {
    const Remote *remote = self;
    return remote->started ? READINESS_SETTLED : READINESS_STARTING;
}

// A cloud or a cluster knows that its workers belong together, and their numbers. A list that was typed says neither.
static void add_cloud_facts(const Remote *remote, const RemoteWorker *worker, Host *host) {
    if (remote->platform != PLATFORM_UNKNOWN)
        host->platform = remote->platform;
    if (remote->generation && !*host->accelerator)
        host_set_generation(host, remote->generation, false);
    if (remote->count == 1)
        return;
    if (!worker->route.is_unnumbered)
        host->worker = value_of(worker->route.worker);
    host->slice_worker = true;
    host->slice_size = MAX(host->slice_size, remote->count);
}

static void fill(void *self, Sample *sample) {
    Remote *remote = self;
    bool is_typed_list = remote->options->remote.ssh.count > 0;
    sample_resize(sample, remote->count);
    sample->simulated = false;
    for (int i = 0; i < remote->count; i++) {
        RemoteWorker *worker = remote->workers[i];
        Host *host = &sample->hosts[i];
        worker_fill(worker, host, remote->tick_ms);
        // A preview is not kept, so the events wait for the first sample.
        if (remote->started && !host_is_out_of_sight(host))
            sight_give_events(&worker->sight, host, remote->tick_ms);
        if (!is_typed_list)
            add_cloud_facts(remote, worker, host);
        sample->simulated |= worker->sight.simulated;
    }
    if (is_typed_list && !remote->are_unrelated)
        remote->are_unrelated = kinship_is_disproved(sample);
    sample->scope = remote->are_unrelated ? SCOPE_FLEET : SCOPE_POD;
}

static void find_lines(void *self, OutputRequest request, OutputLines *lines) {
    const Remote *remote = self;
    if (remote->open_worker < 0)
        return;
    const RemoteWorker *worker = remote->workers[remote->open_worker];
    bool is_answer =
        worker->lines.serial == request.serial && worker->lines.id == sight_own_id(&worker->sight, request.id);
    if (is_answer)
        output_lines_copy(lines, &worker->lines);
    else
        lines->state = LINES_AWAITED;
}

const Backend REMOTE_BACKEND = {.open = open_remote,
                                .tick = tick,
                                .step = step,
                                .readiness = readiness,
                                .fill = fill,
                                .close = close_remote,
                                .lines = find_lines};
