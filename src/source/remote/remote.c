// The backend that makes samples from the streams of a tputop on each worker.
#include "../shared/backend.h"

#include "base/mem.h"
#include "finder.h"
#include "kinship.h"
#include "source/remote_messages.h"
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
    HostList arguments, arguments_with_past; // of the workers' tputop
    RouteFinder finder;
    VmNotices notices; // as of the last routes
    RemoteWorker **workers;
    int count;
    Platform platform;
    const Generation *generation;

    int64_t tick_ms;     // on the run's clock
    int open_worker;     // the one that is on the screen, or -1
    int64_t answered_ms; // when the latest worker gave its first sample, on the steady clock
    int answered_count;
    bool started;
    int64_t past_ms; // the last sample that was made from the workers' histories, on the run's clock
} Remote;

PRINTF_LIKE(2) static void add_argument(HostList *words, const char *format, ...) {
    char word[PATH_MAX];
    TEXT_FORMAT_ARGUMENTS(word, format);
    *APPEND(words->names, words->count) = mem_strdup(word);
}

// A worker's sources are its own affair, but what the user has turned off here is off there too.
static void make_arguments(const SourceOptions *options, bool with_past, HostList *arguments) {
    add_argument(arguments, "worker");
    if (!with_past)
        add_argument(arguments, "--no-history");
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

static RemoteWorker *make_worker(const Remote *remote, WorkerRoute *route) {
    RemoteWorker *worker = mem_alloc(sizeof *worker);
    *worker = (RemoteWorker){
        .setting = &remote->setting, .route = *route, .keeps_past = remote->options->recalls_past && !remote->started};
    route->arguments = NULL;
    return worker;
}

// Takes the worker that a route leads to out of the list, or gives NULL.
static RemoteWorker *take_worker(Remote *remote, const WorkerRoute *route) {
    for (int i = 0; i < remote->count; i++) {
        RemoteWorker *worker = remote->workers[i];
        if (worker && text_equal(worker->route.name, route->name)) {
            remote->workers[i] = NULL;
            return worker;
        }
    }
    return NULL;
}

static void leave_unconnected(RemoteWorker *worker) {
    connection_free(&worker->connection);
    worker->retry_ms = NEVER_MS;
    worker->fault = fault_of(HEALTH_ERROR,
                             "not connected: past the limit of %d workers; --pod on a worker, or --source cloud=, "
                             "gives the gauges of all",
                             CONNECTION_LIMIT);
}

// Makes the workers those of the routes, which it frees. One that was there before keeps its connection and its jobs.
static void follow_routes(Remote *remote, WorkerRoutes *routes) {
    RemoteWorker **workers = mem_alloc(((size_t)routes->count + 1) * sizeof(RemoteWorker *));
    for (int i = 0; i < routes->count; i++) {
        WorkerRoute *route = &routes->items[i];
        workers[i] = take_worker(remote, route);
        if (workers[i])
            worker_reroute(workers[i], route);
        else
            workers[i] = make_worker(remote, route);
        if (i >= CONNECTION_LIMIT)
            leave_unconnected(workers[i]);
    }
    for (int i = 0; i < remote->count; i++)
        if (remote->workers[i])
            worker_free(remote->workers[i]);
    free(remote->workers);
    remote->workers = workers;
    remote->count = routes->count;
    remote->platform = routes->platform;
    remote->notices = routes->notices;
    remote->generation = routes->generation;
    worker_routes_free(routes);
    connection_raise_limit(remote->count);
}

static void close_remote(void *self) {
    Remote *remote = self;
    for (int i = 0; i < remote->count; i++)
        worker_free(remote->workers[i]);
    free(remote->workers);
    finder_free(&remote->finder);
    hostlist_free(&remote->arguments);
    hostlist_free(&remote->arguments_with_past);
    payload_close(&remote->setting.task.py_spy);
    payload_close(&remote->setting.task.tputop);
    close(remote->setting.epoll_fd);
    free(remote);
}

static bool find_workers(Remote *remote, Error *error) {
    WorkerRoutes routes = {0};
    bool found = worker_routes_find(&remote->options->remote, &routes, error);
    if (found)
        follow_routes(remote, &routes);
    worker_routes_free(&routes);
    return found;
}

static void *open_remote(const SourceOptions *options, Http *http, Error *error) {
    Remote *remote = mem_alloc(sizeof *remote);
    remote->options = options;
    make_arguments(options, false, &remote->arguments);
    make_arguments(options, true, &remote->arguments_with_past);
    WorkerSetting *setting = &remote->setting;
    setting->task = (RemoteTask){.arguments = (const char *const *)remote->arguments.names,
                                 .sudo = options->remote.sudo,
                                 .tputop = PAYLOAD_NONE,
                                 .py_spy = payload_open_py_spy()};
    setting->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    bool can_wait = setting->epoll_fd >= 0 || FAIL(error, "cannot wait for the workers: %s", strerror(errno));
    if (!can_wait || !payload_open_tputop(&setting->task.tputop, error) || !find_workers(remote, error)) {
        close_remote(remote);
        return NULL;
    }
    setting->task_with_past = setting->task;
    setting->task_with_past.arguments = (const char *const *)remote->arguments_with_past.names;
    http_wake_on(http, setting->epoll_fd);
    return remote;
}

static void find_lost_workers(Remote *remote) {
    bool some_are_lost = false;
    for (int i = 0; i < MIN(remote->count, CONNECTION_LIMIT); i++)
        some_are_lost |= *remote->workers[i]->fault.text != '\0';
    WorkerRoutes routes;
    if (finder_tick(&remote->finder, &remote->options->remote, some_are_lost, &routes))
        follow_routes(remote, &routes);
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Remote *remote = self;
    if (!remote->tick_ms)
        remote->setting.run_shift_ms = at_ms - clock_steady_ms();
    remote->tick_ms = at_ms;
    find_lost_workers(remote);
    remote->open_worker = wants.host < remote->count ? wants.host : -1;
    // No hook acts on an unused pod, so the signs that it would need are not asked for.
    unsigned details = wants.details & ~(unsigned)(WANT_SIGNS | WANT_FRESH_SIGNS);
    Wants of_open = {.details = details, .output = wants.output};
    Wants of_others = {.details = details & (WANT_THREADS | WANTS_OF_COMPARISON)};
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

static bool is_typed_list(const Remote *remote) {
    return remote->options->remote.ssh.count > 0;
}

// The API is asked again only while a worker is lost, so only then does its word say that a VM has been stopped.
static void add_cloud_notices(const Remote *remote, Host *host) {
    const VmNotices *known = &remote->notices;
    VmNotices *vm = &host->vm;
    vm->spot |= known->spot;
    bool window_has_opened = value_or_nan(known->window_wall_s) * SECOND_MS < (double)clock_wall_ms();
    if (known->maintenance_announced && !vm->maintenance_announced && !window_has_opened) {
        vm->maintenance_announced = true;
        vm->window_wall_s = known->window_wall_s;
    }
    if (!host_is_out_of_sight(host))
        return;
    vm->preempted |= remote->finder.notices.preempted;
    vm->maintenance_due |= remote->finder.notices.maintenance_due;
}

// A cloud or a cluster knows that its workers belong together, and their numbers. A list that was typed says neither.
static void add_cloud_facts(const Remote *remote, const RemoteWorker *worker, Host *host) {
    if (is_typed_list(remote))
        return;
    add_cloud_notices(remote, host);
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

// What the cloud says, as that the TPU has been preempted, tells more than that a login has failed.
static void add_cloud_error(const Remote *remote, Host *host) {
    Source *link = &host->sources[host->source_count - 1];
    if (!*remote->finder.error.text || !*link->error)
        return;
    Source own = *link;
    TEXT_FORMAT(link->error, "%s (%s)", remote->finder.error.text, own.error);
}

// Hosts that run jobs of their own are a fleet, in which nothing is summed as one job's.
static Scope choose_scope(Remote *remote, const Sample *sample) {
    bool any_stands_alone = false;
    for (int i = 0; i < remote->count; i++) {
        RemoteWorker *worker = remote->workers[i];
        int jobs = host_holding_jobs(&worker->sight.host);
        if (jobs && remote->count == 1)
            worker->stands_alone |= jobs > 1;
        else if (jobs)
            worker->stands_alone = kinship_stands_alone(&worker->sight.host, !is_typed_list(remote));
        any_stands_alone |= worker->stands_alone;
    }
    bool are_unrelated = any_stands_alone || (is_typed_list(remote) && kinship_is_disproved(sample));
    return are_unrelated ? SCOPE_FLEET : SCOPE_POD;
}

static void fill_hosts(Remote *remote, Sample *sample) {
    sample_resize(sample, remote->count);
    sample->simulated = false;
    for (int i = 0; i < remote->count; i++) {
        const RemoteWorker *worker = remote->workers[i];
        worker_fill(worker, &sample->hosts[i], remote->tick_ms);
        add_cloud_facts(remote, worker, &sample->hosts[i]);
        add_cloud_error(remote, &sample->hosts[i]);
        sample->simulated |= worker->sight.simulated;
    }
    sample->scope = choose_scope(remote, sample);
}

static void fill(void *self, Sample *sample) {
    Remote *remote = self;
    fill_hosts(remote, sample);
    // A preview is not kept, so the events wait for the first sample.
    for (int i = 0; i < remote->count && remote->started; i++) {
        worker_forget_past(remote->workers[i]);
        if (!host_is_out_of_sight(&sample->hosts[i]))
            sight_give_events(&remote->workers[i]->sight, &sample->hosts[i], remote->tick_ms);
    }
}

// The past has a sample a window, and a hole where no worker has kept any.
static bool backfill(void *self, int64_t now_ms, Sample *sample) {
    Remote *remote = self;
    int64_t at_ms = NEVER_MS;
    for (int i = 0; i < remote->count; i++) {
        int64_t next_ms = worker_next_past_ms(remote->workers[i]);
        at_ms = MIN(at_ms, next_ms);
    }
    if (!remote->past_ms) {
        // The past takes its scope and its label from the present.
        fill_hosts(remote, sample);
        remote->past_ms = now_ms - MESSAGE_PAST_MS - WINDOW_MS;
    }
    if (at_ms >= now_ms || remote->past_ms >= now_ms - 1)
        return false;
    at_ms = MIN(MAX(at_ms, remote->past_ms + WINDOW_MS), now_ms - 1);
    for (int i = 0; i < remote->count; i++) {
        worker_fill_past(remote->workers[i], &sample->hosts[i], at_ms);
        add_cloud_facts(remote, remote->workers[i], &sample->hosts[i]);
    }
    sample->at_ms = at_ms;
    sample->interval_ms = WINDOW_MS;
    remote->past_ms = at_ms;
    return true;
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
                                .backfill = backfill,
                                .fill = fill,
                                .close = close_remote,
                                .lines = find_lines};
