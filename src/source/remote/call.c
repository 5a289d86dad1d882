#include "source/remote_call.h"

#include "base/mem.h"
#include "connection.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STATUS_MARK "\n" SCRIPT_MARK "status "
#define HIGHEST_STATUS 255
// Nothing wakes the loop when a login gives up its place, or when a child ends while another process holds its pipes.
#define LOOK_MS 200
#define AFTER_STOP_MS (10 * SECOND_MS)

typedef struct {
    const WorkerRoute *routes;
    int count;
    const RemoteCall *call;
    RemoteTask task;
    Connection *connections;
    int opened; // how many of them have been opened
    int epoll_fd;
    int64_t give_up_ms; // on the steady clock, or NEVER_MS until the caller asks to stop
} CallRun;

static bool is_stopping(const CallRun *run) {
    return run->give_up_ms != NEVER_MS;
}

static void cut_short(Connection *connection, LinkFault fault) {
    connection_close(connection, fault);
    buf_free(&connection->errors);
}

static void enforce_limits(const CallRun *run, Connection *connection) {
    const RemoteCall *call = run->call;
    int64_t now_ms = clock_steady_ms();
    bool runs = connection->state == CONNECTION_RUNNING;
    bool is_given_up = is_stopping(run) && (!runs || now_ms >= run->give_up_ms);
    if (connection->has_begun && connection->output.length > call->limit_bytes)
        cut_short(connection, fault_of(HEALTH_ERROR, "it printed more than the limit of %zu bytes", call->limit_bytes));
    else if (runs && now_ms - connection->running_ms >= call->limit_ms)
        cut_short(connection, fault_of(HEALTH_TIMEOUT, "no answer within %.0f s", (double)call->limit_ms / SECOND_MS));
    else if (connection->state != CONNECTION_CLOSED && is_given_up)
        cut_short(connection, fault_of(HEALTH_ERROR, "interrupted"));
    else if (is_stopping(run))
        connection_end_input(connection);
}

// Steps the connections, and opens as many more as may be. Returns when to do so again, or NEVER_MS if all is done.
static int64_t step_all(CallRun *run) {
    int64_t due_ms = clock_steady_ms() + LOOK_MS;
    int open = 0, logging_in = 0;
    for (int i = 0; i < run->count; i++) {
        Connection *connection = &run->connections[i];
        if (i == run->opened) {
            if (is_stopping(run) || open == CONNECTION_LIMIT || logging_in == LOGINS_AT_ONCE)
                break;
            connection_open(connection, &run->routes[i], &run->task, false);
            connection_watch(connection, run->epoll_fd);
            run->opened++;
        }
        int64_t own_due_ms = connection_step(connection);
        due_ms = MIN(due_ms, own_due_ms);
        enforce_limits(run, connection);
        open += connection->state != CONNECTION_CLOSED;
        logging_in += connection_holds_login_place(connection);
    }
    return open ? due_ms : NEVER_MS;
}

static void run_until_done(CallRun *run, int stop_fd) {
    for (int64_t due_ms = step_all(run); due_ms != NEVER_MS; due_ms = step_all(run)) {
        struct pollfd fds[] = {{.fd = is_stopping(run) ? -1 : stop_fd, .events = POLLIN},
                               {.fd = run->epoll_fd, .events = POLLIN}};
        poll(fds, COUNT_OF(fds), clock_timeout_until(due_ms));
        if (fds[0].revents)
            run->give_up_ms = clock_steady_ms() + AFTER_STOP_MS;
        connection_take_news(run->epoll_fd);
    }
}

// The worker states the command's status itself, since that of ssh or kubectl may be their own.
static bool take_status(Buf *errors, int *status) {
    char *text = buf_string(errors);
    char *mark = strstr(text, STATUS_MARK);
    if (!mark)
        return false;
    char *number = mark + strlen(STATUS_MARK);
    number[strcspn(number, "\n")] = '\0';
    int64_t stated;
    if (!text_to_integer(number, &stated))
        return false;
    *status = (int)CLAMP(stated, 0, HIGHEST_STATUS);
    buf_truncate(errors, (size_t)(mark - text));
    return true;
}

static void take_answer(Connection *connection, RemoteAnswer *answer) {
    answer->ran = connection->has_begun && take_status(&connection->errors, &answer->status);
    if (!answer->ran) {
        error_set(&answer->fault, "%s", *connection->fault.text ? connection->fault.text : "interrupted");
        return;
    }
    answer->by_own_tputop = connection->by_own_tputop;
    buf_add(&answer->output, buf_string(&connection->output), connection->output.length);
    buf_add(&answer->errors, buf_string(&connection->errors), connection->errors.length);
}

static bool prepare(CallRun *run, Error *error) {
    connection_raise_limit(run->count);
    if (!task_open_programs(&run->task, run->call->needs_py_spy, error))
        return false;
    run->epoll_fd = connection_open_epoll(error);
    return run->epoll_fd >= 0;
}

RemoteAnswer *remote_call(const WorkerRoute *routes, int count, const RemoteCall *call, int stop_fd) {
    CallRun run = {.routes = routes,
                   .count = count,
                   .call = call,
                   .task = {.arguments = call->arguments, .sudo = call->sudo},
                   .connections = mem_alloc(((size_t)count + 1) * sizeof(Connection)),
                   .epoll_fd = -1,
                   .give_up_ms = NEVER_MS};
    Error error;
    bool is_prepared = prepare(&run, &error);
    if (is_prepared)
        run_until_done(&run, stop_fd);
    RemoteAnswer *answers = mem_alloc(((size_t)count + 1) * sizeof *answers);
    for (int i = 0; i < count; i++) {
        if (is_prepared)
            take_answer(&run.connections[i], &answers[i]);
        else
            answers[i].fault = error;
        connection_free(&run.connections[i]);
    }
    free(run.connections);
    if (run.epoll_fd >= 0)
        close(run.epoll_fd);
    task_close_programs(&run.task);
    return answers;
}

void remote_answers_free(RemoteAnswer *answers, int count) {
    for (int i = 0; answers && i < count; i++) {
        buf_free(&answers[i].output);
        buf_free(&answers[i].errors);
    }
    free(answers);
}
