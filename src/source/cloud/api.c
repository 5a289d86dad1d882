#include "api.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"
#include "model/inventory.h"

#include <ctype.h>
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
// A passing failure is tried again this often, after a wait that doubles. A server that asks for a longer wait than
// the longest is believed, and its refusal is reported at once.
#define RETRY_LIMIT 2
#define FIRST_WAIT_MS 400
#define LONGEST_WAIT_MS (5 * SECOND_MS)

enum { HTTP_OK = 200, HTTP_UNAUTHENTICATED = 401, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404, HTTP_TOO_MANY = 429 };

static const struct {
    const char *title;
    const char *name; // in gcloud's settings, and before ".googleapis.com"
    const char *endpoint;
    const char *role;
} SERVICES[SERVICE_COUNT] = {
    [SERVICE_TPU] = {"the TPU API", "tpu", "https://tpu.googleapis.com/", "roles/tpu.viewer"},
    [SERVICE_COMPUTE] = {"Compute Engine", "compute", "https://compute.googleapis.com/compute/v1/",
                         "roles/compute.viewer"},
    [SERVICE_OS_LOGIN] = {"OS Login", "oslogin", "https://oslogin.googleapis.com/", "roles/compute.osLogin"},
};

typedef enum { STEP_DUE, STEP_SENT, STEP_NEEDS_TOKEN, STEP_DONE } Step;

// How far one call has come.
typedef struct {
    CloudApi *api;
    CloudCall *call;
    Link *link;
    Step step;
    int64_t due_ms; // on the steady clock
    Buf page_token;
    int pages, retries;
    size_t bytes;
} CallProgress;

const char *cloud_setting(const CloudApi *api, const char *section, const char *name) {
    // A variable wins over gcloud's files, as it does in gcloud.
    ShortText variable = text_short("CLOUDSDK_%s_%s", section, name);
    for (char *at = variable.text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    if (text_env(variable.text))
        return text_env(variable.text);
    const char *value = json_as_text(json_member(json_member(api->settings, section), name));
    return value && *value ? value : NULL;
}

// gcloud takes a second to start, so its last answer serves every thread until the token is old or is refused. The
// settings are kept as text, since threads cannot share json-c's trees.
static struct {
    pthread_mutex_t lock;
    Token token;
    Buf settings;
} latest = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool renew_latest(Error *error) {
    json_object *settings = token_wait_with_settings(&latest.token);
    if (!settings)
        return FAIL(error, "%s", latest.token.error.text);
    // A long watch must not move to another project because the user has since given gcloud one.
    if (!latest.settings.length)
        buf_text(&latest.settings, json_object_to_json_string(settings));
    json_object_put(settings);
    return true;
}

// If the API has a token already, that one has been refused.
static bool log_in(CloudApi *api, Error *error) {
    pthread_mutex_lock(&latest.lock);
    bool was_refused = text_equal(api->token.header.data, latest.token.header.data);
    bool ok = (token_is_good(&latest.token) && !was_refused) || renew_latest(error);
    if (ok) {
        token_forget(&api->token);
        buf_text(&api->token.header, latest.token.header.data);
        json_object_put(api->settings);
        api->settings = json_tokener_parse(latest.settings.data);
    }
    pthread_mutex_unlock(&latest.lock);
    return ok;
}

bool cloud_open(CloudApi *api, const char *project, Error *error) {
    *api = (CloudApi){.stop_fd = -1};
    if (!log_in(api, error))
        return false;
    if (!project)
        project = cloud_setting(api, "core", "project");
    if (!project)
        return FAIL(error, "no project is chosen: give --project, or run gcloud config set project PROJECT");
    if (!inventory_is_plain_name(project))
        return FAIL(error, "\"%.80s\" is not the id of a project", project);
    TEXT_SET(api->project, project);
    return true;
}

void cloud_close(CloudApi *api) {
    token_free(&api->token);
    json_object_put(api->settings);
    *api = (CloudApi){0};
}

PRINTF_LIKE(3) static void fail_call(CallProgress *progress, CallOutcome outcome, const char *format, ...) {
    TEXT_FORMAT_ARGUMENTS(progress->call->error.text, format);
    progress->call->outcome = outcome;
    progress->step = STEP_DONE;
}

// The TPU API gives its reasons in `details`, and Compute Engine also in `errors`.
static bool has_reason(json_object *refusal, const char *reason) {
    static const char *const LISTS[] = {"details", "errors"};
    for (int i = 0; i < COUNT_OF(LISTS); i++) {
        json_object *list = json_member(json_member(refusal, "error"), LISTS[i]);
        for (int j = 0; j < json_length(list); j++)
            if (text_equal(json_as_text(json_member(json_element(list, j), "reason")), reason))
                return true;
    }
    return false;
}

static bool is_rate_limit(const Reply *reply, json_object *refusal) {
    return reply->status == HTTP_TOO_MANY || has_reason(refusal, "rateLimitExceeded") ||
           has_reason(refusal, "RATE_LIMIT_EXCEEDED");
}

// A 403 has many causes, and a missing role is the one that is left when it names no other.
static void explain_forbidden(CallProgress *progress, json_object *refusal, const char *words) {
    const char *project = progress->api->project;
    CloudService service = progress->call->service;
    const char *title = SERVICES[service].title;
    if (has_reason(refusal, "SERVICE_DISABLED") || has_reason(refusal, "accessNotConfigured"))
        fail_call(progress, CALL_API_OFF,
                  "%s is switched off in %s; to switch it on: gcloud services enable %s.googleapis.com --project %s",
                  title, project, SERVICES[service].name, project);
    else if (has_reason(refusal, "ACCESS_TOKEN_SCOPE_INSUFFICIENT"))
        fail_call(
            progress, CALL_FAILED,
            "this VM's access scopes do not allow %s: run gcloud auth login, or give the VM the cloud-platform scope",
            title);
    else if (has_reason(refusal, "CONSUMER_INVALID"))
        fail_call(progress, CALL_FAILED,
                  "there is no project %s that this account can use: gcloud projects list names them", project);
    else if (has_reason(refusal, "BILLING_DISABLED") || has_reason(refusal, "SECURITY_POLICY_VIOLATED"))
        fail_call(progress, CALL_FAILED, "%s refuses: %s", title, words);
    else
        fail_call(progress, CALL_FAILED, "%s refuses this account, which needs %s in %s (%s)", title,
                  SERVICES[service].role, project, words);
}

static void explain_refusal(CallProgress *progress, Reply *reply, json_object *refusal) {
    const char *title = SERVICES[progress->call->service].title;
    Buf said = {0};
    http_refusal_text(reply, &said);
    token_scrub(&progress->api->token, buf_string(&said));
    const char *words = http_cause(reply, buf_string(&said));
    if (is_rate_limit(reply, refusal))
        fail_call(progress, CALL_FAILED, "%s has had too many requests from this project: try again in a minute (%s)",
                  title, words);
    else if (reply->status == HTTP_FORBIDDEN)
        explain_forbidden(progress, refusal, words);
    else if (reply->status == HTTP_NOT_FOUND)
        fail_call(progress, CALL_NOT_FOUND, "%s finds no such project or zone: check --project and --zone (%s)", title,
                  words);
    else if (http_is_transient(reply))
        fail_call(progress, CALL_FAILED, "%s has a fault of its own: try again later (%s)", title, words);
    else
        fail_call(progress, CALL_FAILED, "%s refuses the call (%s)", title, words);
    buf_free(&said);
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
    const char *title = SERVICES[call->service].title;
    const char *next = json_as_text(json_member(page, "nextPageToken"));
    if (progress->page_token.length && text_equal(next, progress->page_token.data)) {
        fail_call(progress, CALL_FAILED, "%s gives the same page of its list again and again", title);
        return;
    }
    call->take_page(call->context, page);
    progress->pages++;
    progress->retries = 0;
    if (!next || !*next) {
        progress->step = STEP_DONE;
    } else if (progress->pages >= PAGE_LIMIT || progress->bytes > LIST_LIMIT_BYTES) {
        fail_call(progress, CALL_FAILED, "the list of %s is past the limit of %d pages or 1 GiB: give --zone", title,
                  PAGE_LIMIT);
    } else {
        buf_truncate(&progress->page_token, 0);
        buf_text(&progress->page_token, next);
        progress->step = STEP_DUE;
    }
}

static void take_answer(CallProgress *progress, json_object *answer) {
    CloudCall *call = progress->call;
    if (!json_object_is_type(answer, json_type_object)) {
        fail_call(progress, CALL_FAILED, "the answer of %s is not JSON: a proxy may be in the way",
                  SERVICES[call->service].title);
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
        fail_call(progress, CALL_FAILED, "cannot read %s (%s): check the network and https_proxy",
                  SERVICES[progress->call->service].title, reply->error);
        return;
    }
    progress->bytes += reply->body.length;
    json_object *answer = json_tokener_parse(buf_string(&reply->body));
    bool may_pass = http_is_transient(reply) || is_rate_limit(reply, answer);
    if (reply->status == HTTP_OK)
        take_answer(progress, answer);
    else if (reply->status == HTTP_UNAUTHENTICATED)
        progress->step = STEP_NEEDS_TOKEN;
    else if (!may_pass || !plan_retry(progress, reply))
        explain_refusal(progress, reply, answer);
    json_object_put(answer);
}

static bool is_loopback(const Link *link) {
    const char *address = http_server_address(link, 0);
    return address && (text_starts(address, "127.") || text_equal(address, "[::1]"));
}

static void link_to_service(CallProgress *progress, Http *http) {
    CloudService service = progress->call->service;
    const char *endpoint = cloud_setting(progress->api, "api_endpoint_overrides", SERVICES[service].name);
    if (!endpoint)
        endpoint = SERVICES[service].endpoint;
    char url[1024];
    TEXT_FORMAT(url, "%s%s", endpoint, text_ends(endpoint, "/") ? "" : "/");
    progress->link = http_link(http, url, true);
    bool is_private = text_starts(url, "https://") || is_loopback(progress->link);
    if (!http_valid_url(url) || !is_private)
        fail_call(progress, CALL_FAILED,
                  "gcloud's api_endpoint_overrides/%s must be an https URL: a token leaves this machine only over TLS",
                  SERVICES[service].name);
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

static int count_at_step(const CallProgress *all, int count, Step step) {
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
                fail_call(&all[i], CALL_FAILED, "it was stopped");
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
    if (log_in(api, &error)) {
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
            fail_call(&all[i], CALL_FAILED, "%s", error.text);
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
