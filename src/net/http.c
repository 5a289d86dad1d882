#include "transfer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

// New connections start a batch at a time, so that a pod's deadlines measure its hosts and not our own queue.
// One that hangs holds up the next batch only briefly.
#define BATCH_CALLS 96
#define BATCH_MS 200
#define LOOKUP_POLL_MS 10
// In place of a descriptor in an event.
#define ONLY_WAKES (-2)
#define LOOKUP_KEPT_MS (30 * SECOND_MS)
#define SPARE_DESCRIPTORS 64
#define DESCRIPTORS_WANTED 8192

struct Http {
    CURLM *multi;
    int epoll_fd, wake_fd;
    int64_t timer_ms;
    Link **links;
    int link_count;
    Call *waiting, **waiting_end;
    int running, running_limit, in_batch;
    int64_t batch_ms;
};

static int on_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *known) {
    Http *http = context;
    (void)easy;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
                                .data.fd = fd};
    if (what == CURL_POLL_REMOVE) {
        epoll_ctl(http->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
        return 0;
    }
    if (!known || epoll_ctl(http->epoll_fd, EPOLL_CTL_MOD, fd, &event) != 0)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_ADD, fd, &event);
    curl_multi_assign(http->multi, fd, http);
    return 0;
}

static int on_timer(CURLM *multi, long timeout_ms, void *context) {
    (void)multi;
    ((Http *)context)->timer_ms = timeout_ms < 0 ? NEVER_MS : clock_steady_ms() + timeout_ms;
    return 0;
}

static void start_curl(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

Http *http_new(void) {
    // A capture has a thread of its own, and before 7.84 libcurl's start and end are not safe between threads.
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    Http *http = mem_alloc(sizeof *http);
    http->multi = curl_multi_init();
    http->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    http->wake_fd = -1;
    http->timer_ms = NEVER_MS;
    http->waiting_end = &http->waiting;
    // Half are left for connections that are kept between calls, and for name lookups.
    int descriptors = file_raise_limit(DESCRIPTORS_WANTED);
    http->running_limit = MAX((descriptors - SPARE_DESCRIPTORS) / 2, 8);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)http->running_limit * 2);
    return http;
}

static bool proxy_is_set(const char *url) {
    bool secure = text_starts(url, "https");
    return text_env("all_proxy") || text_env("ALL_PROXY") ||
           (secure ? text_env("https_proxy") || text_env("HTTPS_PROXY") : text_env("http_proxy") != NULL);
}

// Ends the link's connection, which libcurl then finds dead.
static void hang_up(Link *link) {
    if (link->fd >= 0)
        shutdown(link->fd, SHUT_RDWR);
    link->fd = -1;
}

static void clear_link(Link *link) {
    hang_up(link);
    background_call_release(link->lookup);
    free(link->url);
    free(link->unix_path);
    free(link->name);
    *link = (Link){.http = link->http, .proxied = link->proxied, .fd = -1};
}

void http_relink(Link *link, const char *url) {
    clear_link(link);
    if (text_starts(url, "unix:")) {
        link->unix_path = mem_strdup(url + strlen(text_starts(url, "unix://") ? "unix://" : "unix:"));
        url = "http://localhost";
    }
    link->url = mem_strdup(url);
    CURLU *parts = http_parse_url(url);
    char *host = NULL;
    if (parts && curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK) {
        struct in_addr address;
        bool numeric = *host == '[' || inet_pton(AF_INET, host, &address) == 1;
        bool localhost = strcasecmp(host, "localhost") == 0;
        bool loopback = localhost || text_equal(host, "[::1]") || (numeric && text_starts(host, "127."));
        TEXT_SET(link->numeric.text, localhost ? "127.0.0.1" : numeric ? host : "");
        link->proxied = link->proxied && !loopback && proxy_is_set(url);
        link->name = numeric || loopback || link->proxied ? NULL : mem_strdup(host);
    }
    curl_free(host);
    curl_url_cleanup(parts);
}

Link *http_link(Http *http, const char *url, bool proxied) {
    Link *link = mem_alloc(sizeof *link);
    *link = (Link){.http = http, .proxied = proxied, .fd = -1};
    http_relink(link, url);
    *APPEND(http->links, http->link_count) = link;
    return link;
}

const char *http_server_address(const Link *link, unsigned index) {
    if (!link->name)
        return !index && *link->numeric.text ? link->numeric.text : NULL;
    const Lookup *found = background_call_result(link->lookup);
    return found && index < found->count ? found->addresses[index].text : NULL;
}

bool http_busy(const Link *link) {
    return link->call != NULL;
}

static void start(Http *http, Call *call) {
    transfer_prepare(call);
    http->running++;
    curl_multi_add_handle(http->multi, call->easy);
}

static void stop(Http *http, Call *call) {
    curl_multi_remove_handle(http->multi, call->easy);
    http->running--;
}

static void enqueue(Http *http, Call *call) {
    call->next = NULL;
    *http->waiting_end = call;
    http->waiting_end = &call->next;
}

void http_call(Link *link, const Request *request, ReplyHandler *handler, void *context) {
    Call *call = link->call = mem_alloc(sizeof *call);
    *call = (Call){.link = link, .request = *request, .handler = handler, .context = context, .reply.grpc_status = -1};
    call->asked_ms = clock_steady_ms();
    if (!request->deadline_ms)
        call->request.deadline_ms = HTTP_DEADLINE_MS;
    buf_text(&call->url, link->url);
    buf_text(&call->url, request->path ? request->path : "");
    if (request->body)
        buf_add(&call->body, request->body, request->body_bytes);
    if (request->header)
        call->headers = curl_slist_append(call->headers, request->header);
    if (request->grpc) {
        call->headers = curl_slist_append(call->headers, "content-type: application/grpc");
        call->headers = curl_slist_append(call->headers, "te: trailers");
    }
    if (link->fd >= 0 && request->grpc)
        start(link->http, call);
    else
        enqueue(link->http, call);
}

static void free_call(Call *call) {
    transfer_discard(call);
    curl_slist_free_all(call->headers);
    buf_free(&call->url);
    buf_free(&call->body);
    free(call);
}

static void deliver(Call *call) {
    Link *link = call->link;
    link->call = NULL;
    if (call->reply.health != HEALTH_OK) {
        hang_up(link);
        link->failures++;
        // The name may have moved.
        if (background_call_result(link->lookup) && clock_steady_ms() - link->lookup_ms > LOOKUP_KEPT_MS) {
            background_call_release(link->lookup);
            link->lookup = NULL;
        }
    }
    call->reply.url = call->link->url;
    call->handler(call->context, &call->reply);
    free_call(call);
}

// HEALTH_OK once the call can start, HEALTH_WAITING before.
static Health resolve(Call *call, int64_t now_ms) {
    Link *link = call->link;
    if (link->name && !link->lookup) {
        link->lookup = lookup_start(link->name);
        link->lookup_ms = now_ms;
    }
    const Lookup *found = background_call_result(link->lookup);
    if (!link->name || (found && found->count))
        return HEALTH_OK;
    if (!found && now_ms - call->asked_ms < call->request.deadline_ms)
        return HEALTH_WAITING;
    TEXT_SET(call->reply.error, found ? "no such host" : "the name lookup takes too long");
    return call->reply.health = HEALTH_UNREACHABLE;
}

// Returns when to look at the waiting calls again.
static int64_t admit(Http *http) {
    int64_t now_ms = clock_steady_ms(), again_ms = NEVER_MS;
    if (now_ms - http->batch_ms >= BATCH_MS) {
        http->batch_ms = now_ms;
        http->in_batch = 0;
    }
    Call *call = http->waiting;
    http->waiting = NULL;
    http->waiting_end = &http->waiting;
    for (Call *next; call; call = next) {
        next = call->next;
        Health health = resolve(call, now_ms);
        if (health == HEALTH_UNREACHABLE) {
            deliver(call);
            again_ms = now_ms;
        } else if (health == HEALTH_OK && http->in_batch < BATCH_CALLS && http->running < http->running_limit) {
            http->in_batch++;
            start(http, call);
        } else {
            enqueue(http, call);
            again_ms = MIN(again_ms, health == HEALTH_OK ? http->batch_ms + BATCH_MS : now_ms + LOOKUP_POLL_MS);
        }
    }
    return again_ms;
}

static void collect(Http *http) {
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(http->multi, &left));) {
        char *context;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        Call *call = (Call *)(void *)context;
        CURLcode result = message->data.result;
        transfer_conclude(call, result);
        stop(http, call);
        // A batch is over as soon as its calls are.
        http->in_batch = MIN(http->in_batch, http->running);
        if (call->reusing && result == CURLE_COULDNT_CONNECT) {
            hang_up(call->link);
            transfer_discard(call);
            start(http, call);
        } else {
            deliver(call);
        }
    }
}

// An earlier descriptor would never be cleared, and so end every wait at once.
static void set_wake(Http *http, int wake_fd) {
    if (wake_fd == http->wake_fd)
        return;
    if (http->wake_fd >= 0)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_DEL, http->wake_fd, NULL);
    if (wake_fd >= 0)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_ADD, wake_fd, &(struct epoll_event){EPOLLIN, {.fd = wake_fd}});
    http->wake_fd = wake_fd;
}

void http_wake_on(Http *http, int fd) {
    epoll_ctl(http->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLET, {.fd = ONLY_WAKES}});
}

void http_wait(Http *http, int64_t until_ms, int wake_fd) {
    set_wake(http, wake_fd);
    if (http->waiting) {
        int64_t again_ms = admit(http);
        until_ms = MIN(until_ms, again_ms);
    }
    struct epoll_event events[128];
    int running, count = epoll_wait(http->epoll_fd, events, COUNT_OF(events),
                                    clock_timeout_until(MIN(until_ms, http->timer_ms)));
    for (int i = 0; i < count; i++) {
        uint32_t ready = events[i].events;
        int mask = (ready & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) | (ready & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                   (ready & EPOLLERR ? CURL_CSELECT_ERR : 0);
        if (events[i].data.fd == wake_fd)
            file_clear_wake(wake_fd);
        else if (events[i].data.fd != ONLY_WAKES)
            curl_multi_socket_action(http->multi, events[i].data.fd, mask, &running);
    }
    if (clock_steady_ms() >= http->timer_ms) {
        http->timer_ms = NEVER_MS;
        curl_multi_socket_action(http->multi, CURL_SOCKET_TIMEOUT, 0, &running);
        // libcurl does not repeat a timer that was a moment early.
        long timeout_ms;
        curl_multi_timeout(http->multi, &timeout_ms);
        on_timer(http->multi, timeout_ms, http);
    }
    collect(http);
}

void http_free(Http *http) {
    if (!http)
        return;
    for (int i = 0; i < http->link_count; i++) {
        Call *call = http->links[i]->call;
        if (call && call->easy)
            stop(http, call);
        if (call)
            free_call(call);
    }
    curl_multi_cleanup(http->multi);
    for (int i = 0; i < http->link_count; i++) {
        clear_link(http->links[i]);
        free(http->links[i]);
    }
    free(http->links);
    close(http->epoll_fd);
    free(http);
}
