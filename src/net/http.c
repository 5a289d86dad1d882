// Runs the calls: it queues them, starts them a batch at a time, waits on libcurl's sockets, and delivers the replies.
#include "net/http.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "transfer.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

// New connections start a batch at a time, so that a pod's deadlines measure its hosts and not our own queue.
// One that hangs holds up the next batch only briefly.
#define BATCH_CALLS 96
#define BATCH_MS 200
// A name look-up wakes nobody when it ends, so it is looked at this often.
#define LOOKUP_POLL_MS 10
// This stands in an event in place of a descriptor that only ends the wait, and is not read.
#define ONLY_WAKES (-2)
#define DESCRIPTORS_WANTED 8192
#define SPARE_DESCRIPTORS 64
#define LEAST_RUNNING_LIMIT 8

// Its times are on the steady clock.
struct Http {
    CURLM *multi;
    int epoll_fd;
    int wake_fd;      // the one that the last wait was given, or -1
    int64_t timer_ms; // when libcurl wants to be called next
    Link **links;
    int link_count;
    Call *waiting, **waiting_end; // the queue of calls that have not started
    int running, running_limit;
    int in_batch;     // how many calls the current batch has started
    int64_t batch_ms; // when it began
};

// libcurl says what to wait for on a socket. `known` is what curl_multi_assign has been given for it, or NULL.
static int on_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *known) {
    Http *http = context;
    (void)easy;
    if (what == CURL_POLL_REMOVE) {
        epoll_ctl(http->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
        return 0;
    }
    struct epoll_event event = {.data.fd = fd};
    if (what & CURL_POLL_IN)
        event.events |= EPOLLIN;
    if (what & CURL_POLL_OUT)
        event.events |= EPOLLOUT;
    bool modified = known && epoll_ctl(http->epoll_fd, EPOLL_CTL_MOD, fd, &event) == 0;
    if (!modified)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_ADD, fd, &event);
    curl_multi_assign(http->multi, fd, http);
    return 0;
}

static int on_timer(CURLM *multi, long timeout_ms, void *context) {
    Http *http = context;
    (void)multi;
    http->timer_ms = timeout_ms < 0 ? NEVER_MS : clock_steady_ms() + timeout_ms;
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
    // Half of the descriptors are left for connections that are kept between calls, and for name look-ups.
    int descriptors = file_raise_limit(DESCRIPTORS_WANTED);
    http->running_limit = MAX((descriptors - SPARE_DESCRIPTORS) / 2, LEAST_RUNNING_LIMIT);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)http->running_limit * 2);
    return http;
}

Link *http_link(Http *http, const char *url, bool proxied) {
    Link *link = mem_alloc(sizeof *link);
    *link = (Link){.http = http, .proxied = proxied, .fd = -1};
    http_relink(link, url);
    *APPEND(http->links, http->link_count) = link;
    return link;
}

static void start_call(Http *http, Call *call) {
    transfer_prepare(call);
    http->running++;
    curl_multi_add_handle(http->multi, call->easy);
}

static void stop_call(Http *http, Call *call) {
    curl_multi_remove_handle(http->multi, call->easy);
    http->running--;
}

static void enqueue(Http *http, Call *call) {
    call->next = NULL;
    *http->waiting_end = call;
    http->waiting_end = &call->next;
}

void http_call(Link *link, const Request *request, ReplyHandler *handler, void *context) {
    Call *call = mem_alloc(sizeof *call);
    link->call = call;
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
    if (request->is_json)
        call->headers = curl_slist_append(call->headers, "content-type: application/json");
    if (request->grpc) {
        call->headers = curl_slist_append(call->headers, "content-type: application/grpc");
        call->headers = curl_slist_append(call->headers, "te: trailers");
    }
    // A call that reuses a connection need not wait for a batch.
    if (link->fd >= 0 && request->grpc)
        start_call(link->http, call);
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

// Gives the reply to its handler, and frees the call.
static void deliver(Call *call) {
    Link *link = call->link;
    link->call = NULL;
    if (call->reply.health != HEALTH_OK)
        link_note_failure(link);
    call->reply.url = link->url;
    call->handler(call->context, &call->reply);
    free_call(call);
}

static void deliver_unreachable(Call *call, const char *why) {
    call->reply.health = HEALTH_UNREACHABLE;
    TEXT_SET(call->reply.error, why);
    deliver(call);
}

// Starts a call, fails it or puts it back in the queue. Returns when the queue must be looked at again for its sake.
static int64_t admit_call(Http *http, Call *call, int64_t now_ms) {
    Health name = link_resolve(call->link, now_ms);
    if (name == HEALTH_WAITING && now_ms - call->asked_ms < call->request.deadline_ms) {
        enqueue(http, call);
        return now_ms + LOOKUP_POLL_MS;
    }
    if (name != HEALTH_OK) {
        deliver_unreachable(call, name == HEALTH_WAITING ? "the name lookup takes too long" : "no such host");
        return now_ms;
    }
    if (http->in_batch >= BATCH_CALLS || http->running >= http->running_limit) {
        enqueue(http, call);
        return http->batch_ms + BATCH_MS;
    }
    http->in_batch++;
    start_call(http, call);
    return NEVER_MS;
}

// Goes through the queue once. Returns when to do so again.
static int64_t admit_waiting_calls(Http *http) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms - http->batch_ms >= BATCH_MS) {
        http->batch_ms = now_ms;
        http->in_batch = 0;
    }
    Call *call = http->waiting;
    http->waiting = NULL;
    http->waiting_end = &http->waiting;
    int64_t again_ms = NEVER_MS;
    while (call) {
        Call *next = call->next;
        int64_t call_ms = admit_call(http, call, now_ms);
        again_ms = MIN(again_ms, call_ms);
        call = next;
    }
    return again_ms;
}

static void end_call(Http *http, Call *call, CURLcode result) {
    transfer_conclude(call, result);
    stop_call(http, call);
    // A batch is over as soon as its calls are.
    http->in_batch = MIN(http->in_batch, http->running);
    bool kept_connection_was_dead = call->reusing && result == CURLE_COULDNT_CONNECT;
    if (!kept_connection_was_dead) {
        deliver(call);
        return;
    }
    link_hang_up(call->link);
    transfer_discard(call);
    start_call(http, call);
}

static void end_finished_calls(Http *http) {
    for (;;) {
        int left;
        const CURLMsg *message = curl_multi_info_read(http->multi, &left);
        if (!message)
            return;
        char *call;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        end_call(http, (Call *)(void *)call, message->data.result);
    }
}

// An earlier descriptor is taken out, since it would never be cleared and so would end every wait at once.
static void set_wake(Http *http, int wake_fd) {
    if (wake_fd == http->wake_fd)
        return;
    if (http->wake_fd >= 0)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_DEL, http->wake_fd, NULL);
    if (wake_fd >= 0)
        epoll_ctl(http->epoll_fd, EPOLL_CTL_ADD, wake_fd, &(struct epoll_event){.events = EPOLLIN, .data.fd = wake_fd});
    http->wake_fd = wake_fd;
}

void http_wake_on(Http *http, int fd) {
    epoll_ctl(http->epoll_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET, .data.fd = ONLY_WAKES});
}

static void pass_event_to_curl(Http *http, const struct epoll_event *event) {
    int mask = 0;
    if (event->events & (EPOLLIN | EPOLLHUP))
        mask |= CURL_CSELECT_IN;
    if (event->events & EPOLLOUT)
        mask |= CURL_CSELECT_OUT;
    if (event->events & EPOLLERR)
        mask |= CURL_CSELECT_ERR;
    int running;
    curl_multi_socket_action(http->multi, event->data.fd, mask, &running);
}

static void pass_timeout_to_curl(Http *http) {
    http->timer_ms = NEVER_MS;
    int running;
    curl_multi_socket_action(http->multi, CURL_SOCKET_TIMEOUT, 0, &running);
    // libcurl does not repeat a timer that was a moment early, so it is asked for the next.
    long timeout_ms;
    curl_multi_timeout(http->multi, &timeout_ms);
    on_timer(http->multi, timeout_ms, http);
}

void http_wait(Http *http, int64_t until_ms, int wake_fd) {
    set_wake(http, wake_fd);
    if (http->waiting) {
        int64_t again_ms = admit_waiting_calls(http);
        until_ms = MIN(until_ms, again_ms);
    }
    struct epoll_event events[128];
    int timeout_ms = clock_timeout_until(MIN(until_ms, http->timer_ms));
    int count = epoll_wait(http->epoll_fd, events, COUNT_OF(events), timeout_ms);
    for (int i = 0; i < count; i++) {
        if (events[i].data.fd == wake_fd)
            file_clear_wake(wake_fd);
        else if (events[i].data.fd != ONLY_WAKES)
            pass_event_to_curl(http, &events[i]);
    }
    if (clock_steady_ms() >= http->timer_ms)
        pass_timeout_to_curl(http);
    end_finished_calls(http);
}

void http_free(Http *http) {
    if (!http)
        return;
    for (int i = 0; i < http->link_count; i++) {
        Call *call = http->links[i]->call;
        if (call && call->easy)
            stop_call(http, call);
        if (call)
            free_call(call);
    }
    curl_multi_cleanup(http->multi);
    for (int i = 0; i < http->link_count; i++) {
        link_clear(http->links[i]);
        free(http->links[i]);
    }
    free(http->links);
    close(http->epoll_fd);
    free(http);
}
