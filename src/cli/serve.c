// `tputop serve`: the latest snapshot as a Prometheus page. A request never causes a poll.
#include "commands.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "live/collector.h"
#include "live/signals.h"

#include <errno.h>
#include <limits.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_ADDRESS "127.0.0.1:9432"
#define CLIENT_LIMIT 4096
#define CLIENT_SILENCE_S 10
#define CLIENT_MEMORY_BYTES (16 << 10)

typedef struct {
    Shared *shared;
    Model *model;
    struct MHD_Response *page; // of that model, shared by all who read it
    int64_t fresh_ms;          // how old a snapshot can be when nothing is wrong
    bool expired;
} MetricsServer;

// Splits HOST:PORT, [HOST]:PORT, :PORT or a bare PORT, which is on loopback.
static bool resolve(const char *address, struct addrinfo **found, Error *error) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    int bracket = *address == '[' && colon && colon[-1] == ']';
    char host[HOST_NAME_SIZE] = "127.0.0.1";
    int64_t number;
    if (colon)
        TEXT_FORMAT(host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    if (!text_to_integer(port, &number) || number < 0 || number > UINT16_MAX)
        return FAIL(error, "--listen: \"%.80s\" is not ADDRESS:PORT, such as " DEFAULT_ADDRESS, address);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(!*host                          ? "0.0.0.0"
                              : text_equal(host, "localhost") ? "127.0.0.1"
                                                              : host,
                              port, &hints, found);
    return !failure || FAIL(error, "--listen: cannot use \"%.80s\": %s", address, gai_strerror(failure));
}

static int listen_at(const struct addrinfo *address, const char *typed, Error *error) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    error_set(error, "cannot listen on %s: %s; %s", typed, strerror(errno),
              errno == EMFILE ? "raise ulimit -n" : "choose another with --listen");
    if (fd >= 0)
        close(fd);
    return -1;
}

static void announce(int fd) {
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    error_print(strchr(host, ':') ? "serving http://[%s]:%s/metrics" : "serving http://%s:%s/metrics", host, port);
}

static struct MHD_Response *current_page(MetricsServer *server) {
    bool renewed = shared_take_model(server->shared, &server->model);
    // After the process was stopped, a request can come before the collector's next snapshot.
    const Sample *now = &server->model->now;
    bool expired = !now->simulated && clock_wall_ms() - now->wall_ms > server->fresh_ms;
    if (!renewed && server->page && expired == server->expired)
        return server->page;
    server->expired = expired;
    if (expired)
        model_expire(server->model);
    if (server->page)
        MHD_destroy_response(server->page);
    Buf text = {0};
    snapshot_write(FORMAT_PROMETHEUS, server->model, true, &text);
    server->page = MHD_create_response_from_buffer(text.length, text.data, MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(server->page, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    return server->page;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_bytes, void **state) {
    (void)version;
    (void)upload;
    bool reads = text_equal(method, "GET") || text_equal(method, "HEAD");
    // Answering before the request has been read to its end would close the connection.
    if (reads && (!*state || *upload_bytes)) {
        *state = context;
        *upload_bytes = 0;
        return MHD_YES;
    }
    if (reads && text_equal(path, "/metrics"))
        return MHD_queue_response(connection, MHD_HTTP_OK, current_page(context));
    static char hint[] = "tputop serves GET /metrics\n";
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(hint), hint, MHD_RESPMEM_PERSISTENT);
    unsigned status = !reads ? MHD_HTTP_METHOD_NOT_ALLOWED : text_equal(path, "/") ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

// Takes over the socket.
static bool serve(Collector *collector, int fd, Error *error) {
    Shared *shared = &collector->shared;
    MetricsServer server = {.shared = shared,
                            .model = model_new(&collector->plan.settings),
                            .fresh_ms = MAX(collector->plan.interval_ms, SECOND_MS) + WINDOW_MS};
    // Clients get at most half of the descriptors, so that they cannot starve the sources.
    unsigned clients = (unsigned)MIN(file_raise_limit(4 * CLIENT_LIMIT) / 2, CLIENT_LIMIT);
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, answer, &server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        clients, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)CLIENT_SILENCE_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)CLIENT_MEMORY_BYTES, MHD_OPTION_END);
    if (daemon)
        announce(fd);
    while (daemon && shared->stage < STAGE_ENDED) {
        MHD_UNSIGNED_LONG_LONG timeout_ms;
        bool timed = MHD_get_timeout(daemon, &timeout_ms) == MHD_YES;
        shared_print_notices(shared);
        shared_wait(shared, MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                    timed ? (int)MIN(timeout_ms, INT_MAX) : -1);
        MHD_run(daemon);
    }
    if (daemon)
        MHD_stop_daemon(daemon);
    if (server.page)
        MHD_destroy_response(server.page);
    model_free(server.model);
    return daemon || FAIL(error, "cannot start the HTTP server");
}

int command_serve(const Options *options) {
    const char *typed = options->listen ? options->listen : DEFAULT_ADDRESS;
    struct addrinfo *address;
    Error error;
    if (!resolve(typed, &address, &error)) {
        error_print("%s", error.text);
        return EXIT_USAGE;
    }
    int fd = listen_at(address, typed, &error), status = EXIT_OK;
    freeaddrinfo(address);
    if (fd < 0)
        return command_fail(&error);
    Collector collector;
    bool ok = collector_init(&collector, options_plan(options, (Plan){.publishes_models = true}), &error);
    if (ok) {
        signals_catch(collector.shared.front_fd, collector.shared.worker_fd, false);
        collector_start_and_wait(&collector);
        ok = collector.shared.stage != STAGE_RUNNING || serve(&collector, fd, &error);
        status = collector_stop(&collector);
    }
    collector_free(&collector);
    return ok ? status : command_fail(&error);
}
