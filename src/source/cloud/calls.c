#include "calls.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"
#include "refusal.h"

#include <curl/curl.h>
#include <json-c/json.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define CALL_DEADLINE_MS 30000
#define PAGE_LIMIT_BYTES (64 << 20)
#define LIST_LIMIT_BYTES ((size_t)1 << 30)
#define PAGE_LIMIT 10000
#define CALLS_AT_ONCE 16
// A transient failure is tried again this often, after a wait that doubles. A server that asks for a longer wait than
// the longest is believed, and its refusal is reported at once.
#define RETRY_LIMIT 2
#define FIRST_WAIT_MS 400
#define LONGEST_WAIT_MS (5 * SECOND_MS)

enum { HTTP_OK = 200, HTTP_UNAUTHENTICATED = 401 };

typedef enum { STEP_DUE, STEP_SENT, STEP_NEEDS_TOKEN, STEP_DONE } CallStep;

// How far one call has come.
typedef struct {
    CloudApi *api;
    CloudCall *call;
    Link *link;
    CallStep step;
    int64_t due_ms; // on the steady clock
    Buf page_token;
    int pages, retries;
    size_t bytes;
} CallProgress;

PRINTF_LIKE(2) static void fail_call(CallProgress *progress, const char *format, ...) {
    TEXT_FORMAT_ARGUMENTS(progress->call->error.text, format);
    progress->call->outcome = CALL_FAILED;
    progress->step = STEP_DONE;
}

static void take_refusal(CallProgress *progress, Reply *reply, json_object *refusal) {
    CloudCall *call = progress->call;
    call->outcome = refusal_explain(progress->api, call->service, reply, refusal, &call->error);
    progress->step = STEP_DONE;
}

static bool plan_retry(CallProgress *progress, const Reply *reply) {
    int64_t wait_ms = MAX(reply->retry_after_s * SECOND_MS, FIRST_WAIT_MS << progress->retries);
    if (progress->retries >= RETRY_LIMIT || wait_ms > LONGEST_WAIT_MS)
        return false;
    progress->retries++;
    progress->due_ms = clock_steady_ms() + wait_ms;
    progress->step = STEP_DUE;
    return true;
}

static void take_page(CallProgress *progress, json_object *page) {
    CloudCall *call = progress->call;
    const char *title = CLOUD_SERVICES[call->service].title;
    const char *next = json_as_text(json_member(page, "nextPageToken"));
    if (progress->page_token.length && text_equal(next, progress->page_token.data)) {
        fail_call(progress, "%s gives the same page of its list again and again", title);
        return;
    }
    call->take_page(call->context, page);
    progress->pages++;
    progress->retries = 0;
    if (!next || !*next) {
        progress->step = STEP_DONE;
    } else if (progress->pages >= PAGE_LIMIT || progress->bytes > LIST_LIMIT_BYTES) {
        fail_call(progress, "the list of %s is past the limit of %d pages or 1 GiB: give --zone", title, PAGE_LIMIT);
    } else {
        buf_truncate(&progress->page_token, 0);
        buf_text(&progress->page_token, next);
        progress->step = STEP_DUE;
    }
}

static void take_answer(CallProgress *progress, json_object *answer) {
    CloudCall *call = progress->call;
    if (!json_object_is_type(answer, json_type_object)) {
        fail_call(progress, "the answer of %s is not JSON: a proxy may be in the way",
                  CLOUD_SERVICES[call->service].title);
    } else if (call->take_page) {
        take_page(progress, answer);
    } else {
        call->answer = json_object_get(answer);
        progress->step = STEP_DONE;
    }
}

static void on_reply(void *context, Reply *reply) {
    CallProgress *progress = context;
    if (reply->health != HEALTH_OK) {
        fail_call(progress, "cannot read %s (%s): check the network and https_proxy",
                  CLOUD_SERVICES[progress->call->service].title, reply->error);
        return;
    }
    progress->bytes += reply->body.length;
    json_object *answer = json_tokener_parse(buf_string(&reply->body));
    bool is_transient = http_is_transient(reply) || refusal_is_rate_limit(reply, answer);
    if (reply->status == HTTP_OK)
        take_answer(progress, answer);
    else if (reply->status == HTTP_UNAUTHENTICATED)
        progress->step = STEP_NEEDS_TOKEN;
    else if (!is_transient || !plan_retry(progress, reply))
        take_refusal(progress, reply, answer);
    json_object_put(answer);
}

static bool is_loopback(const Link *link) {
    const char *address = http_server_address(link, 0);
    return address && (text_starts(address, "127.") || text_equal(address, "[::1]"));
}

static void link_to_service(CallProgress *progress, Http *http) {
    CloudService service = progress->call->service;
    const char *endpoint = cloud_setting(progress->api, "api_endpoint_overrides", CLOUD_SERVICES[service].name);
    if (!endpoint)
        endpoint = CLOUD_SERVICES[service].endpoint;
    char url[1024];
    TEXT_FORMAT(url, "%s%s", endpoint, text_ends(endpoint, "/") ? "" : "/");
    progress->link = http_link(http, url, true);
    bool is_private = text_starts(url, "https://") || is_loopback(progress->link);
    if (!http_valid_url(url) || !is_private)
        fail_call(progress,
                  "gcloud's api_endpoint_overrides/%s must be an https URL: a token leaves this machine only over TLS",
                  CLOUD_SERVICES[service].name);
}

static void send_call(CallProgress *progress) {
    const CloudCall *call = progress->call;
    Buf path = {0};
    buf_text(&path, call->path);
    if (progress->page_token.length) {
        char *escaped = curl_easy_escape(NULL, progress->page_token.data, 0);
        buf_format(&path, "%cpageToken=%s", strchr(call->path, '?') ? '&' : '?', escaped ? escaped : "");
        curl_free(escaped);
    }
    Request request = {.path = path.data,
                       .body = call->posts ? "{}" : NULL,
                       .body_bytes = call->posts ? strlen("{}") : 0,
                       .is_json = call->posts,
                       .header = progress->api->token.header.data,
                       .deadline_ms = CALL_DEADLINE_MS,
                       .limit_bytes = PAGE_LIMIT_BYTES};
    progress->step = STEP_SENT;
    http_call(progress->link, &request, on_reply, progress);
    buf_free(&path);
}

static int count_at_step(const CallProgress *all, int count, CallStep step) {
    int found = 0;
    for (int i = 0; i < count; i++)
        if (all[i].step == step)
            found++;
    return found;
}

// Goes on until each call is done or needs a new token.
static void run_with_token(const CloudApi *api, Http *http, CallProgress *all, int count) {
    while (count_at_step(all, count, STEP_DUE) || count_at_step(all, count, STEP_SENT)) {
        if (poll(&(struct pollfd){.fd = api->stop_fd, .events = POLLIN}, 1, 0) > 0) {
            for (int i = 0; i < count; i++)
                fail_call(&all[i], "it was stopped");
            return;
        }
        int sent = count_at_step(all, count, STEP_SENT);
        int64_t until_ms = clock_steady_ms() + SECOND_MS;
        for (int i = 0; i < count && sent < CALLS_AT_ONCE; i++) {
            if (all[i].step != STEP_DUE)
                continue;
            if (all[i].due_ms > clock_steady_ms()) {
                until_ms = MIN(until_ms, all[i].due_ms);
                continue;
            }
            send_call(&all[i]);
            sent++;
        }
        http_wait(http, until_ms, api->stop_fd);
    }
}

// A token that is refused is replaced once, since it may only have run out.
static void run_with_new_token(CloudApi *api, Http *http, CallProgress *all, int count) {
    Error error;
    if (cloud_log_in(api, &error)) {
        for (int i = 0; i < count; i++)
            if (all[i].step == STEP_NEEDS_TOKEN)
                all[i].step = STEP_DUE;
        run_with_token(api, http, all, count);
        error_set(&error, "Google Cloud refuses gcloud's login, which may have expired: %s",
                  cloud_setting(api, "auth", "access_token")
                      ? "renew or unset CLOUDSDK_AUTH_ACCESS_TOKEN, or run gcloud auth login"
                      : "run gcloud auth login");
    }
    for (int i = 0; i < count; i++)
        if (all[i].step == STEP_NEEDS_TOKEN)
            fail_call(&all[i], "%s", error.text);
}

void cloud_run(CloudApi *api, CloudCall *calls, int count) {
    Http *http = http_new();
    CallProgress *all = mem_alloc((size_t)count * sizeof *all);
    for (int i = 0; i < count; i++) {
        all[i] = (CallProgress){.api = api, .call = &calls[i], .step = STEP_DUE};
        if (*calls[i].path)
            link_to_service(&all[i], http);
        else
            all[i].step = STEP_DONE;
    }
    run_with_token(api, http, all, count);
    if (count_at_step(all, count, STEP_NEEDS_TOKEN))
        run_with_new_token(api, http, all, count);
    http_free(http);
    for (int i = 0; i < count; i++)
        buf_free(&all[i].page_token);
    free(all);
}
