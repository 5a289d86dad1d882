// `tputop serve` offers the latest snapshot as a Prometheus page. A request never causes a poll.
#include "commands.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "listener.h"
#include "live/collector.h"
#include "live/signals.h"

#include <limits.h>
#include <microhttpd.h>
#include <string.h>

#define CLIENT_LIMIT 4096
#define CLIENT_SILENCE_S 10
#define CLIENT_MEMORY_BYTES (16 << 10)

typedef struct {
    Shared *shared;
    Model *model;
    struct MHD_Response *page; // made from that model, and shared by all clients
    int64_t fresh_for_ms;      // how old a snapshot can be when nothing is wrong
    bool page_is_expired;
} MetricsServer;

// After the process was stopped for a while, a request can come before the collector's next snapshot.
static bool snapshot_is_expired(const MetricsServer *server) {
    const Sample *now = &server->model->now;
    return !now->simulated && clock_wall_ms() - now->wall_ms > server->fresh_for_ms;
}

static struct MHD_Response *current_page(MetricsServer *server) {
    bool has_new_model = shared_take_model(server->shared, &server->model);
    bool is_expired = snapshot_is_expired(server);
    bool page_still_holds = server->page && !has_new_model && is_expired == server->page_is_expired;
    if (page_still_holds)
        return server->page;
    server->page_is_expired = is_expired;
    if (is_expired)
        model_expire(server->model);
    if (server->page)
        MHD_destroy_response(server->page);
    Buf text = {0};
    snapshot_write(FORMAT_PROMETHEUS, server->model, true, &text);
    server->page = MHD_create_response_from_buffer(text.length, text.data, MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(server->page, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    return server->page;
}

static enum MHD_Result answer_with_hint(struct MHD_Connection *connection, unsigned status) {
    static char hint[] = "tputop serves GET /metrics\n";
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(hint), hint, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

// libmicrohttpd calls this for a request's headers, for each piece of its body, and once more at its end.
// `request_state` is NULL on the first call, and keeps what is put there.
static enum MHD_Result answer(void *server, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_bytes, void **request_state) {
    (void)version;
    (void)upload;
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return answer_with_hint(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
    // Answering before the request has been read to its end would close the connection.
    bool is_complete = *request_state && *upload_bytes == 0;
    if (!is_complete) {
        *request_state = server;
        *upload_bytes = 0;
        return MHD_YES;
    }
    if (text_equal(path, "/metrics"))
        return MHD_queue_response(connection, MHD_HTTP_OK, current_page(server));
    return answer_with_hint(connection, text_equal(path, "/") ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND);
}

static struct MHD_Daemon *start_daemon(MetricsServer *server, int fd) {
    // Clients get at most half of the descriptors, so that they cannot starve the sources.
    int descriptors = file_raise_limit(4 * CLIENT_LIMIT);
    unsigned clients = (unsigned)MIN(descriptors / 2, CLIENT_LIMIT);
    return MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, fd,
                            MHD_OPTION_CONNECTION_LIMIT, clients, MHD_OPTION_CONNECTION_TIMEOUT,
                            (unsigned)CLIENT_SILENCE_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CLIENT_MEMORY_BYTES,
                            MHD_OPTION_END);
}

// How long the daemon can be left alone, or -1 for as long as no client stirs.
static int daemon_timeout_ms(struct MHD_Daemon *daemon) {
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(daemon, &timeout_ms) != MHD_YES)
        return -1;
    return (int)MIN(timeout_ms, INT_MAX);
}

static void answer_until_end(struct MHD_Daemon *daemon, Shared *shared) {
    int daemon_fd = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    while (!shared_has_ended(shared)) {
        shared_print_notices(shared);
        shared_wait(shared, daemon_fd, daemon_timeout_ms(daemon));
        MHD_run(daemon);
    }
}

// Serves on this thread until the collector ends. It takes over the socket.
static bool serve(Collector *collector, int fd, Error *error) {
    MetricsServer server = {.shared = &collector->shared,
                            .model = model_new(&collector->plan.settings),
                            .fresh_for_ms = MAX(collector->plan.interval_ms, SECOND_MS) + WINDOW_MS};
    struct MHD_Daemon *daemon = start_daemon(&server, fd);
    if (!daemon) {
        model_free(server.model);
        return FAIL(error, "cannot start the HTTP server");
    }
    listener_announce(fd);
    answer_until_end(daemon, server.shared);
    MHD_stop_daemon(daemon);
    if (server.page)
        MHD_destroy_response(server.page);
    model_free(server.model);
    return true;
}

static int collect_and_serve(const Options *options, int fd) {
    Collector collector;
    Error error;
    int status = EXIT_OK;
    bool ok = collector_init(&collector, options_plan(options, (Plan){.publishes_models = true}), &error);
    if (ok) {
        signals_catch(collector.shared.front_fd, collector.shared.worker_fd, false);
        collector_start_and_wait(&collector);
        if (collector.shared.stage == STAGE_RUNNING)
            ok = serve(&collector, fd, &error);
        status = collector_stop(&collector);
    }
    collector_free(&collector);
    return ok ? status : command_fail(&error);
}

int command_serve(const Options *options) {
    const char *typed = options->listen ? options->listen : LISTENER_DEFAULT_ADDRESS;
    struct addrinfo *address;
    Error error;
    if (!listener_resolve(typed, &address, &error))
        return command_refuse(&error);
    int fd = listener_open(address, typed, &error);
    freeaddrinfo(address);
    if (fd < 0)
        return command_fail(&error);
    return collect_and_serve(options, fd);
}
