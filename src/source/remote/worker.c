#include "worker.h"

#include "back_off.h"
#include "base/mem.h"
#include "source/remote_messages.h"

#include <stdlib.h>
#include <string.h>

// A worker sends a sample at least once a window. A little later its figures are stale, after two windows it is out of
// sight, and later still its connection is given up.
#define STALE_AFTER_MS (WINDOW_MS + 2 * SECOND_MS)
#define UNSEEN_AFTER_MS (2 * (int64_t)WINDOW_MS)
#define SILENCE_LIMIT_MS (30 * SECOND_MS)
#define FIRST_RETRY_MS SECOND_MS
#define LONGEST_RETRY_MS (30 * SECOND_MS)
#define FIRST_RETRY_AFTER_REFUSAL_MS (30 * SECOND_MS)
#define LONGEST_RETRY_AFTER_REFUSAL_MS (10 * MINUTE_MS)
// A connection that has lasted this long was no failure.
#define LASTING_MS MINUTE_MS

// These are the limits of what a worker may send.
#define LINE_LIMIT_BYTES (1 << 20)
#define MINUTE_LIMIT_BYTES (32 << 20)

static int64_t run_time(const RemoteWorker *worker) {
    return clock_steady_ms() + worker->context->run_shift_ms;
}

bool worker_awaits_login(const RemoteWorker *worker, int64_t now_ms) {
    return worker->connection.state == CONNECTION_CLOSED && now_ms >= worker->retry_ms;
}

bool worker_is_streaming(const RemoteWorker *worker) {
    return worker->connection.state == CONNECTION_RUNNING && worker->sight.is_joined;
}

bool worker_has_fault(const RemoteWorker *worker) {
    return *worker->fault.text != '\0';
}

static int64_t retry_wait_ms(const RemoteWorker *worker) {
    if (worker->fault.refuses_login)
        return back_off_ms(FIRST_RETRY_AFTER_REFUSAL_MS, LONGEST_RETRY_AFTER_REFUSAL_MS, worker->failures);
    return back_off_ms(FIRST_RETRY_MS, LONGEST_RETRY_MS, worker->failures);
}

void worker_forget_past(RemoteWorker *worker) {
    worker->keeps_past = false;
    recent_free(&worker->past);
}

static void note_loss(RemoteWorker *worker) {
    const Connection *connection = &worker->connection;
    int64_t now_ms = clock_steady_ms();
    if (worker->sight.is_joined && now_ms - connection->running_ms >= LASTING_MS)
        worker->failures = 0;
    worker->fault = connection->fault;
    worker->retry_ms = now_ms + retry_wait_ms(worker);
    worker->failures++;
    // The user's ControlMaster may hang on to a dead link for hours.
    worker->avoids_master = worker->fault.health == HEALTH_TIMEOUT;
    worker->due_ms = NEVER_MS;
    worker_forget_past(worker);
    connection_free(&worker->connection);
    codec_free(&worker->decoder);
    output_lines_reset(&worker->lines, LINES_AWAITED);
}

void worker_connect(RemoteWorker *worker) {
    sight_begin_connection(&worker->sight);
    worker->sent_wants = (Wants){0};
    worker->counted_bytes = 0;
    worker->due_ms = 0;
    const RemoteTask *task = worker->keeps_past ? &worker->context->task_with_past : &worker->context->task;
    connection_open(&worker->connection, &worker->route, task, worker->avoids_master);
    connection_watch(&worker->connection, worker->context->epoll_fd);
    if (worker->connection.state == CONNECTION_CLOSED)
        note_loss(worker);
}

static bool have_same_arguments(const WorkerRoute *a, const WorkerRoute *b) {
    int i = 0;
    while (text_equal(a->arguments[i], b->arguments[i]))
        i++;
    return !a->arguments[i] && !b->arguments[i];
}

void worker_reroute(RemoteWorker *worker, WorkerRoute *route) {
    WorkerRoute old = worker->route;
    worker->route = *route;
    *route = old;
    if (have_same_arguments(&worker->route, &old))
        return;
    if (!worker_is_streaming(worker) && worker->connection.state != CONNECTION_CLOSED) {
        connection_close(&worker->connection, worker->fault);
        note_loss(worker);
    }
    worker->failures = 0;
    worker->retry_ms = 0;
}

static void refuse_stream(RemoteWorker *worker, const char *what) {
    connection_close(&worker->connection, fault_of(HEALTH_ERROR, "it sent %s", what));
    buf_truncate(&worker->connection.output, 0);
}

// Returns what is wrong with the line, or NULL. Whatever else writes to the login's output is passed over.
static const char *take_line(RemoteWorker *worker, const char *line, size_t length) {
    if (worker->keeps_past && text_starts(line, MESSAGE_PAST_MARK))
        recent_add(&worker->past, line + strlen(MESSAGE_PAST_MARK));
    if (message_read_slice(line, &worker->slice_key) || message_read_lines(line, &worker->lines) || *line != '{')
        return NULL;
    LineKind kind = codec_decode(&worker->decoder, line, length);
    if (kind == LINE_NEWER)
        return "a newer format than this tputop reads; upgrade this one";
    if (kind == LINE_DAMAGED)
        return "a damaged line";
    if (kind != LINE_SAMPLE)
        return NULL;
    const char *excess = sight_find_excess(&worker->decoder);
    if (excess)
        return excess;
    int64_t now_ms = run_time(worker);
    clocks_observe(&worker->sight.clocks, &worker->decoder.sample, now_ms);
    sight_take(&worker->sight, &worker->decoder.sample, now_ms);
    worker->fault = (LinkFault){0};
    return NULL;
}

static bool is_flooding(RemoteWorker *worker, size_t new_bytes) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms - worker->minute_ms >= MINUTE_MS) {
        worker->minute_ms = now_ms;
        worker->minute_bytes = 0;
    }
    worker->minute_bytes += new_bytes;
    return new_bytes && worker->minute_bytes > MINUTE_LIMIT_BYTES;
}

static void take_output(RemoteWorker *worker) {
    Buf *output = &worker->connection.output;
    const char *trouble = NULL;
    if (is_flooding(worker, output->length - worker->counted_bytes))
        trouble = "more than the limit of 32 MiB in a minute";
    size_t used = 0;
    while (!trouble && used < output->length) {
        char *line = output->data + used;
        char *end = memchr(line, '\n', output->length - used);
        size_t length = end ? (size_t)(end - line) : output->length - used;
        if (length > LINE_LIMIT_BYTES)
            trouble = "a line past the limit of 1 MiB";
        if (trouble || !end)
            break;
        *end = '\0';
        used += length + 1;
        trouble = take_line(worker, line, length);
    }
    if (used)
        buf_drop_front(output, used);
    if (trouble)
        refuse_stream(worker, trouble);
    worker->counted_bytes = output->length;
}

static int64_t to_worker_clock(const RemoteWorker *worker, int64_t at_ms) {
    return at_ms ? MAX(at_ms - worker->sight.clocks.shift_ms, 1) : 0;
}

static void send_wants(RemoteWorker *worker) {
    if (!worker_is_streaming(worker) || wants_same(worker->wants, worker->sent_wants))
        return;
    worker->sent_wants = worker->wants;
    if (!worker->wants.output.serial)
        output_lines_reset(&worker->lines, LINES_AWAITED);
    Wants wants = worker->wants;
    wants.output.id = sight_own_id(&worker->sight, wants.output.id);
    wants.output.first_ms = to_worker_clock(worker, wants.output.first_ms);
    wants.output.ended_ms = to_worker_clock(worker, wants.output.ended_ms);
    Buf message = {0};
    message_write_wants(&message, wants);
    connection_send(&worker->connection, message.data);
    buf_free(&message);
}

void worker_ask(RemoteWorker *worker, Wants wants) {
    worker->wants = wants;
    send_wants(worker);
}

static int64_t give_up_time(const RemoteWorker *worker) {
    const Connection *connection = &worker->connection;
    if (connection->state != CONNECTION_RUNNING)
        return NEVER_MS;
    int64_t heard_ms = worker->sight.clocks.observed_ms - worker->context->run_shift_ms;
    return (worker->sight.is_joined ? heard_ms : connection->running_ms) + SILENCE_LIMIT_MS;
}

void worker_step(RemoteWorker *worker) {
    Connection *connection = &worker->connection;
    if (connection->state == CONNECTION_CLOSED)
        return;
    bool had_begun = connection->has_begun;
    int64_t due_ms = connection_step(connection);
    if (connection->has_begun && !had_begun)
        connection_send(connection, worker->context->opening.data);
    if (connection->has_begun)
        take_output(worker);
    if (clock_steady_ms() >= give_up_time(worker))
        connection_close(connection, fault_of(HEALTH_TIMEOUT, LINK_IS_SILENT));
    if (connection->state == CONNECTION_CLOSED) {
        note_loss(worker);
        return;
    }
    send_wants(worker);
    worker->due_ms = MIN(due_ms, give_up_time(worker));
}

static LinkFault state_of_link(const RemoteWorker *worker, int64_t at_ms) {
    if (!worker_is_streaming(worker))
        return worker->fault;
    if (at_ms - worker->sight.seen_ms > UNSEEN_AFTER_MS)
        return fault_of(HEALTH_TIMEOUT, LINK_IS_SILENT);
    return (LinkFault){.health = sight_awaits_jobs(&worker->sight) ? HEALTH_WAITING : HEALTH_OK};
}

static void fill_host(const RemoteWorker *worker, const WorkerSight *sight, const LinkFault *state, Host *host,
                      int64_t at_ms) {
    if (state->health == HEALTH_OK)
        host_copy(host, &sight->host);
    else
        sight_fill_unseen(&worker->sight, host);
    TEXT_SET(host->name, worker->route.name);
    Source *link = APPEND(host->sources, host->source_count);
    *link = (Source){.kind = SOURCE_REMOTE, .health = state->health, .answered_ms = MIN(sight->seen_ms, at_ms)};
    TEXT_SET(link->address, worker->route.name);
    TEXT_SET(link->error, state->text);
}

static void make_stale(Host *host) {
    for (int i = 0; i < host->device_count; i++)
        for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
            if (value_good(host->devices[i].figures[figure]))
                host->devices[i].figures[figure].quality = QUALITY_STALE;
}

void worker_fill(const RemoteWorker *worker, Host *host, int64_t at_ms) {
    LinkFault state = state_of_link(worker, at_ms);
    fill_host(worker, &worker->sight, &state, host, at_ms);
    if (at_ms - worker->sight.seen_ms > STALE_AFTER_MS)
        make_stale(host);
}

int64_t worker_next_past_ms(RemoteWorker *worker) {
    return worker->sight.is_joined ? recent_next_ms(&worker->past, &worker->sight.clocks) : NEVER_MS;
}

void worker_fill_past(RemoteWorker *worker, Host *host, int64_t at_ms) {
    WorkerSight *sight = &worker->past.sight;
    if (worker->sight.is_joined)
        recent_play(&worker->past, &worker->sight.clocks, at_ms);
    bool is_seen = sight->seen_ms && at_ms - sight->seen_ms <= WINDOW_MS;
    fill_host(worker, sight, &(LinkFault){.health = is_seen ? HEALTH_OK : HEALTH_WAITING}, host, at_ms);
    if (is_seen)
        sight_give_news(sight, host, at_ms);
}

void worker_free(RemoteWorker *worker) {
    connection_free(&worker->connection);
    codec_free(&worker->decoder);
    sight_free(&worker->sight);
    recent_free(&worker->past);
    buf_free(&worker->lines.text);
    worker_route_free(&worker->route);
    free(worker);
}
