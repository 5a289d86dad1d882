// The backend that makes samples from the streams of a tputop on each worker.
#include "../shared/backend.h"

#include "base/mem.h"
#include "source/remote_messages.h"
#include "worker_list.h"

#include <stdlib.h>
#include <unistd.h>

// The first sample waits this long after the last worker to answer for any that are still logging in.
#define LOGIN_WAIT_MS (5 * SECOND_MS)
// It waits longer for one that has logged in, since that may be receiving the program.
#define PREPARING_WAIT_MS (20 * SECOND_MS)
// Nothing else tells when a login gives up its place.
#define LOGIN_LOOK_MS 100

typedef struct {
    WorkerContext context;
    HostList arguments, arguments_with_past; // of the workers' tputop
    WorkerList workers;

    int64_t tick_ms;     // on the run's clock
    int open_worker;     // the one that is on the screen, or -1
    int64_t answered_ms; // when the latest worker gave its first sample, on the steady clock
    int answered_count;
    bool started;
    int64_t past_ms; // the last sample that was made from the workers' histories, on the run's clock
} Remote;

static void close_remote(void *self) {
    Remote *remote = self;
    worker_list_free(&remote->workers);
    hostlist_free(&remote->arguments);
    hostlist_free(&remote->arguments_with_past);
    buf_free(&remote->context.opening);
    task_close_programs(&remote->context.task);
    if (remote->context.epoll_fd >= 0)
        close(remote->context.epoll_fd);
    free(remote);
}

static bool open_context(Remote *remote, const SourceOptions *options, Error *error) {
    WorkerContext *context = &remote->context;
    remote->arguments = task_watching_arguments(options, false);
    remote->arguments_with_past = task_watching_arguments(options, true);
    context->opening = task_watching_opening();
    context->epoll_fd = -1;
    context->task =
        (RemoteTask){.arguments = (const char *const *)remote->arguments.names, .sudo = options->remote.sudo};
    if (!task_open_programs(&context->task, true, error))
        return false;
    context->task_with_past = context->task;
    context->task_with_past.arguments = (const char *const *)remote->arguments_with_past.names;
    context->epoll_fd = connection_open_epoll(error);
    return context->epoll_fd >= 0;
}

static void *open_remote(const SourceOptions *options, Http *http, Error *error) {
    Remote *remote = mem_alloc(sizeof *remote);
    remote->workers = (WorkerList){.options = &options->remote, .context = &remote->context};
    if (!open_context(remote, options, error) || !worker_list_find(&remote->workers, error)) {
        close_remote(remote);
        return NULL;
    }
    for (int i = 0; i < remote->workers.count; i++)
        remote->workers.items[i]->keeps_past = options->recalls_past;
    http_wake_on(http, remote->context.epoll_fd);
    return remote;
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Remote *remote = self;
    if (!remote->tick_ms)
        remote->context.run_shift_ms = at_ms - clock_steady_ms();
    remote->tick_ms = at_ms;
    worker_list_find_lost(&remote->workers);
    remote->open_worker = wants.host < remote->workers.count ? wants.host : -1;
    // No hook acts on an unused pod, so the signs that it would need are not asked for.
    unsigned details = wants.details & ~(unsigned)(WANT_SIGNS | WANT_FRESH_SIGNS);
    Wants of_open = {.details = details, .output = wants.output};
    Wants of_others = {.details = details & (WANT_THREADS | WANTS_OF_COMPARISON)};
    for (int i = 0; i < remote->workers.count; i++)
        worker_ask(remote->workers.items[i], i == remote->open_worker ? of_open : of_others);
}

// The one that has waited longest goes first, so that many workers which fail cannot keep out the rest.
static RemoteWorker *next_to_log_in(const WorkerList *workers, int64_t now_ms) {
    RemoteWorker *next = NULL;
    for (int i = 0; i < workers->count; i++) {
        RemoteWorker *worker = workers->items[i];
        bool has_waited_longer = !next || worker->retry_ms < next->retry_ms;
        if (worker_awaits_login(worker, now_ms) && has_waited_longer)
            next = worker;
    }
    return next;
}

// Starts as many logins as may be under way. Returns when to do so again, on the steady clock.
static int64_t start_logins(const WorkerList *workers, int64_t now_ms) {
    int free_places = LOGINS_AT_ONCE;
    for (int i = 0; i < workers->count; i++)
        free_places -= connection_holds_login_place(&workers->items[i]->connection);
    int64_t due_ms = NEVER_MS;
    for (; free_places > 0; free_places--) {
        RemoteWorker *next = next_to_log_in(workers, now_ms);
        if (!next)
            break;
        worker_connect(next);
        due_ms = now_ms;
    }
    for (int i = 0; i < workers->count; i++)
        if (workers->items[i]->connection.state == CONNECTION_CLOSED)
            due_ms = MIN(due_ms, MAX(workers->items[i]->retry_ms, now_ms + LOGIN_LOOK_MS));
    return due_ms;
}

// How long the first sample would wait for this worker.
static int64_t wait_for_worker_ms(const RemoteWorker *worker) {
    if (worker->sight.seen_ms || worker_has_fault(worker))
        return 0;
    return worker->connection.state > CONNECTION_LOGGING_IN ? PREPARING_WAIT_MS : LOGIN_WAIT_MS;
}

// Decides whether the first sample can be taken. Returns until when it waits for more workers, on the steady clock.
static int64_t follow_start(Remote *remote, int64_t now_ms) {
    int answered = 0;
    int64_t wait_ms = 0;
    for (int i = 0; i < remote->workers.count; i++) {
        answered += remote->workers.items[i]->sight.seen_ms != 0;
        wait_ms = MAX(wait_ms, wait_for_worker_ms(remote->workers.items[i]));
    }
    if (answered > remote->answered_count)
        remote->answered_ms = now_ms;
    remote->answered_count = answered;
    bool awaits_first_answer = !answered && wait_ms;
    int64_t until_ms = awaits_first_answer ? NEVER_MS : remote->answered_ms + wait_ms;
    remote->started = now_ms >= until_ms;
    return remote->started ? NEVER_MS : until_ms;
}

static int64_t step(void *self) {
    Remote *remote = self;
    connection_take_news(remote->context.epoll_fd);
    int64_t now_ms = clock_steady_ms();
    int64_t due_ms = NEVER_MS;
    for (int i = 0; i < remote->workers.count; i++) {
        RemoteWorker *worker = remote->workers.items[i];
        if (worker->connection.has_news || now_ms >= worker->due_ms)
            worker_step(worker);
        if (worker->connection.state != CONNECTION_CLOSED)
            due_ms = MIN(due_ms, worker->due_ms);
    }
    int64_t logins_ms = start_logins(&remote->workers, now_ms);
    int64_t start_ms = remote->started ? NEVER_MS : follow_start(remote, now_ms);
    return MIN(due_ms, MIN(logins_ms, start_ms));
}

static Readiness readiness(const void *self) {
    const Remote *remote = self;
    return remote->started ? READINESS_SETTLED : READINESS_STARTING;
}

static void fill_hosts(Remote *remote, Sample *sample) {
    sample_resize(sample, remote->workers.count);
    sample->simulated = false;
    for (int i = 0; i < remote->workers.count; i++) {
        const RemoteWorker *worker = remote->workers.items[i];
        worker_fill(worker, &sample->hosts[i], remote->tick_ms);
        worker_list_add_cloud_facts(&remote->workers, worker, &sample->hosts[i]);
        worker_list_add_cloud_error(&remote->workers, &sample->hosts[i]);
        sample->simulated |= worker->sight.simulated;
    }
    sample->scope = worker_list_choose_scope(&remote->workers, sample);
}

static void fill(void *self, Sample *sample) {
    Remote *remote = self;
    fill_hosts(remote, sample);
    // A preview is not kept, so the events wait for the first sample.
    for (int i = 0; i < remote->workers.count && remote->started; i++) {
        worker_forget_past(remote->workers.items[i]);
        if (!host_is_out_of_sight(&sample->hosts[i]))
            sight_give_news(&remote->workers.items[i]->sight, &sample->hosts[i], remote->tick_ms);
    }
}

// The past has one sample for each window, and a hole where no worker has kept any.
static bool backfill(void *self, int64_t now_ms, Sample *sample) {
    Remote *remote = self;
    int64_t at_ms = NEVER_MS;
    for (int i = 0; i < remote->workers.count; i++) {
        int64_t next_ms = worker_next_past_ms(remote->workers.items[i]);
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
    for (int i = 0; i < remote->workers.count; i++) {
        worker_fill_past(remote->workers.items[i], &sample->hosts[i], at_ms);
        worker_list_add_cloud_facts(&remote->workers, remote->workers.items[i], &sample->hosts[i]);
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
    const RemoteWorker *worker = remote->workers.items[remote->open_worker];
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
