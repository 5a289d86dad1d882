#include "connection.h"

#include "base/file.h"
#include "base/mem.h"
#include "source/remote_messages.h"
#include "transport.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LOGIN_LIMIT_MS (30 * SECOND_MS)
#define LOGIN_PLACE_MS SECOND_MS
// This counts from the last progress. It is long because ssh takes megabytes of a file before it has sent them.
#define PREPARING_LIMIT_MS (90 * SECOND_MS)
// A program closes its output a moment before it ends.
#define ENDING_LOOK_MS 20
#define ENDING_LIMIT_MS (5 * SECOND_MS)
#define PIECE_BYTES 65536
#define PIECES_A_STEP 4
#define ERRORS_KEPT_BYTES 8192
#define CHATTER_LIMIT_BYTES (1 << 20)
// Each of two programs may be tried in three folders.
#define FILES_SENT_LIMIT 6
#define PIPES_EACH 3
#define DESCRIPTORS_EACH 5
#define DESCRIPTORS_SPARE 256

// scripts/embed-text makes this from start.sh.
extern const char REMOTE_START_SCRIPT[];

int connection_open_epoll(Error *error) {
    int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0)
        error_set(error, "cannot wait for the workers: %s", strerror(errno));
    return epoll_fd;
}

void connection_raise_limit(int count) {
    file_raise_limit(MIN(count, CONNECTION_LIMIT) * DESCRIPTORS_EACH + DESCRIPTORS_SPARE);
}

static void add_quoted(Buf *script, const char *word) {
    buf_text(script, " '");
    for (; *word; word++) {
        if (*word == '\'')
            buf_text(script, "'\\''");
        else
            buf_char(script, *word);
    }
    buf_char(script, '\'');
}

// sh reads all that is in braces before it runs any of it, and then exits, so it never runs a sent file as a script.
static void add_script(Buf *script, const RemoteTask *task) {
    struct utsname system;
    uname(&system);
    buf_format(script, "{\n%sstart", REMOTE_START_SCRIPT);
    add_quoted(script, text_short("%s %s", system.sysname, system.machine).text);
    buf_format(script, " '%s' %lld", task->tputop.key.text, (long long)task->tputop.bytes);
    buf_format(script, " '%s' %lld", task->py_spy.key.text, (long long)task->py_spy.bytes);
    add_quoted(script, task->sudo ? "sudo" : "");
    for (int i = 0; task->arguments[i]; i++)
        add_quoted(script, task->arguments[i]);
    buf_text(script, "\nexit\n}\n");
}

void connection_open(Connection *connection, const WorkerRoute *route, const RemoteTask *task, bool avoids_master) {
    connection_free(connection);
    int64_t now_ms = clock_steady_ms();
    *connection = (Connection){.route = route, .task = task, .opened_ms = now_ms};
    if (!transport_start(&connection->child, route, avoids_master, &connection->fault))
        return;
    connection->state = CONNECTION_LOGGING_IN;
    connection->deadline_ms = now_ms + LOGIN_LIMIT_MS;
    connection->heartbeat_ms = NEVER_MS;
    add_script(&connection->input, task);
}

void connection_watch(Connection *connection, int epoll_fd) {
    if (connection->state == CONNECTION_CLOSED)
        return;
    struct epoll_event writable = {.events = EPOLLOUT | EPOLLET, .data.ptr = connection};
    struct epoll_event readable = {.events = EPOLLIN | EPOLLET, .data.ptr = connection};
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, connection->child.input_fd, &writable);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, connection->child.output_fd, &readable);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, connection->child.errors_fd, &readable);
    connection->epoll_fd = epoll_fd;
}

// A child that is being started has a copy of each pipe for a moment, so closing one need not take it off the list.
static void stop_watching(const Connection *connection, int fd) {
    if (connection->epoll_fd)
        epoll_ctl(connection->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

static int stop_child(Connection *connection) {
    PipedChild *child = &connection->child;
    if (child->pid) {
        stop_watching(connection, child->input_fd);
        stop_watching(connection, child->output_fd);
        stop_watching(connection, child->errors_fd);
    }
    return piped_stop(child);
}

void connection_take_news(int epoll_fd) {
    struct epoll_event events[PIPES_EACH * CONNECTION_LIMIT];
    int count = epoll_wait(epoll_fd, events, COUNT_OF(events), 0);
    for (int i = 0; i < count; i++)
        ((Connection *)events[i].data.ptr)->has_news = true;
}

void connection_close(Connection *connection, LinkFault fault) {
    stop_child(connection);
    connection->state = CONNECTION_CLOSED;
    connection->fault = fault;
    connection->has_more = false;
    buf_free(&connection->input);
}

void connection_free(Connection *connection) {
    connection_close(connection, (LinkFault){0});
    buf_free(&connection->output);
    buf_free(&connection->errors);
}

bool connection_holds_login_place(const Connection *connection) {
    return connection->state == CONNECTION_LOGGING_IN && clock_steady_ms() - connection->opened_ms < LOGIN_PLACE_MS;
}

// Reads a bounded amount, so that no worker can hold up the others. Returns whether there may be more.
static bool read_some(int fd, Buf *into, bool *ended) {
    for (int i = 0; i < PIECES_A_STEP; i++) {
        char piece[PIECE_BYTES];
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, piece, sizeof piece));
        if (got <= 0) {
            *ended = got == 0;
            return false;
        }
        buf_add(into, piece, (size_t)got);
    }
    return true;
}

// What came before tputop started is the login's, and is dropped.
static void read_errors(Connection *connection) {
    static const char READY[] = SCRIPT_MARK "ready\n";
    Buf *errors = &connection->errors;
    size_t length_before = errors->length;
    bool ended = false;
    connection->has_more |= read_some(connection->child.errors_fd, errors, &ended);
    if (errors->length == length_before)
        return;
    for (size_t i = length_before; i < errors->length; i++)
        if (errors->data[i] == '\0')
            errors->data[i] = ' ';
    const char *ready = strstr(errors->data, READY);
    if (ready)
        buf_drop_front(errors, (size_t)(ready - errors->data) + strlen(READY));
    if (errors->length > ERRORS_KEPT_BYTES)
        buf_drop_front(errors, errors->length - ERRORS_KEPT_BYTES);
}

static void begin_sending(Connection *connection, const char *name) {
    const Payload *payload = text_equal(name, "py-spy") ? &connection->task->py_spy : &connection->task->tputop;
    if (payload->fd < 0 || connection->files_sent == FILES_SENT_LIMIT) {
        connection_close(connection, fault_of(HEALTH_ERROR, "it keeps asking for files"));
        return;
    }
    connection->files_sent++;
    connection->sending = payload;
    connection->sent_bytes = 0;
}

static void begin_running(Connection *connection, const char *kind) {
    connection->state = CONNECTION_RUNNING;
    connection->has_begun = true;
    connection->running_ms = clock_steady_ms();
    connection->heartbeat_ms = connection->running_ms + MESSAGE_HEARTBEAT_MS;
    connection->deadline_ms = NEVER_MS;
    connection->sending = NULL;
    connection->by_own_tputop = text_equal(kind, "own");
}

// Acts on a line of start.sh, which is given without its mark.
static void obey_script(Connection *connection, char *words) {
    const char *verb = strsep(&words, " ");
    const char *rest = words ? words : "";
    if (text_equal(verb, "hello") && connection->state == CONNECTION_LOGGING_IN) {
        connection->state = CONNECTION_PREPARING;
        connection->deadline_ms = clock_steady_ms() + PREPARING_LIMIT_MS;
    } else if (text_equal(verb, "send")) {
        begin_sending(connection, rest);
    } else if (text_equal(verb, "ready")) {
        begin_running(connection, rest);
    } else if (text_equal(verb, "fault")) {
        connection_close(connection, fault_of_start(rest));
    }
}

static bool is_starting(const Connection *connection) {
    return connection->state == CONNECTION_LOGGING_IN || connection->state == CONNECTION_PREPARING;
}

static void take_lines_before_start(Connection *connection) {
    Buf *output = &connection->output;
    size_t used = 0;
    while (is_starting(connection) && used < output->length) {
        char *line = output->data + used;
        char *end = memchr(line, '\n', output->length - used);
        if (!end)
            break;
        *end = '\0';
        used += (size_t)(end - line) + 1;
        if (text_starts(line, SCRIPT_MARK))
            obey_script(connection, line + strlen(SCRIPT_MARK));
    }
    if (used)
        buf_drop_front(output, used);
    connection->chatter_bytes += used;
    if (is_starting(connection) && connection->chatter_bytes + output->length > CHATTER_LIMIT_BYTES)
        connection_close(connection, fault_of(HEALTH_ERROR, "its login prints more than the limit of 1 MiB"));
}

static void queue_piece_of_file(Connection *connection) {
    const Payload *payload = connection->sending;
    size_t wanted = (size_t)MIN(payload->bytes - connection->sent_bytes, PIECE_BYTES);
    ssize_t got = pread(payload->fd, buf_reserve(&connection->input, wanted), wanted, connection->sent_bytes);
    buf_commit(&connection->input, (size_t)MAX(got, 0));
    connection->sent_bytes += MAX(got, 0);
    connection->deadline_ms = clock_steady_ms() + PREPARING_LIMIT_MS;
    if (got <= 0)
        connection->sending = NULL;
}

// A failure to write needs no handling, since the child's end follows and explains it.
static void write_input(Connection *connection) {
    Buf *input = &connection->input;
    for (;;) {
        if (!input->length && connection->sending)
            queue_piece_of_file(connection);
        ssize_t written = input->length ? write(connection->child.input_fd, input->data, input->length) : 0;
        if (written <= 0)
            return;
        buf_drop_front(input, (size_t)written);
    }
}

void connection_send(Connection *connection, const char *text) {
    if (connection->state != CONNECTION_RUNNING || connection->child.input_fd < 0)
        return;
    buf_text(&connection->input, text);
    connection->heartbeat_ms = clock_steady_ms() + MESSAGE_HEARTBEAT_MS;
    write_input(connection);
}

void connection_end_input(Connection *connection) {
    if (connection->state != CONNECTION_RUNNING)
        return;
    stop_watching(connection, connection->child.input_fd);
    close(connection->child.input_fd);
    connection->child.input_fd = -1;
    connection->heartbeat_ms = NEVER_MS;
}

static void close_after_end(Connection *connection) {
    int status = stop_child(connection);
    const char *errors = buf_string(&connection->errors);
    connection_close(connection, fault_of_ending(connection->route, status, errors, connection->has_begun));
}

static LinkFault fault_of_deadline(const Connection *connection) {
    if (connection->output_ended)
        return fault_of(HEALTH_ERROR, "the connection was closed");
    if (connection->state == CONNECTION_LOGGING_IN)
        return fault_of(HEALTH_TIMEOUT, "no answer to the login within 30 s");
    return fault_of(HEALTH_TIMEOUT, "putting tputop there has stalled; the link is slow, or its home hangs");
}

int64_t connection_step(Connection *connection) {
    connection->has_news = false;
    if (connection->state == CONNECTION_CLOSED)
        return NEVER_MS;
    // The end is checked first, so that the reads which follow it get all that was written.
    bool has_ended = piped_has_ended(&connection->child);
    connection->has_more = read_some(connection->child.output_fd, &connection->output, &connection->output_ended);
    read_errors(connection);
    take_lines_before_start(connection);
    int64_t now_ms = clock_steady_ms();
    if (connection->output_ended)
        connection->deadline_ms = MIN(connection->deadline_ms, now_ms + ENDING_LIMIT_MS);

    if (connection->state != CONNECTION_CLOSED && has_ended && !connection->has_more)
        close_after_end(connection);
    if (connection->state != CONNECTION_CLOSED && now_ms >= connection->deadline_ms)
        connection_close(connection, fault_of_deadline(connection));
    if (connection->state == CONNECTION_CLOSED)
        return NEVER_MS;

    if (now_ms >= connection->heartbeat_ms)
        connection_send(connection, "\n");
    write_input(connection);
    if (connection->has_more)
        return now_ms;
    if (connection->output_ended)
        return now_ms + ENDING_LOOK_MS;
    return MIN(connection->deadline_ms, connection->heartbeat_ms);
}
