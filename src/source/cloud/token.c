#include "token.h"

#include "../pod/metadata.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"

#include <errno.h>
#include <json-c/json.h>
#include <string.h>
#include <unistd.h>

#define BEARER "Authorization: Bearer "
#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/="
#define TOKEN_LIMIT_BYTES 8192
#define GCLOUD_DEADLINE_MS (20 * SECOND_MS)
#define GCLOUD_ANSWER_LIMIT_BYTES (1 << 20)
// gcloud does not say how long its token has left. One that ends sooner is met with a 401, and replaced.
#define GCLOUD_LIFE_S 1800
// A token is replaced this long before it ends, but is used for at least and at most these times.
#define SPARE_LIFE_S 60
#define SHORTEST_USE_S 30
#define LONGEST_USE_S 3600

static bool looks_like_token(const char *text) {
    return text && *text && text[strspn(text, TOKEN_CHARACTERS)] == '\0';
}

// Returns false if the text is no token, so that another source is worth asking.
static bool accept_token(Token *token, const char *text, double life_s) {
    if (!looks_like_token(text))
        return false;
    if (strlen(text) > TOKEN_LIMIT_BYTES) {
        error_set(&token->error, "the access token is longer than the limit of %d KiB", TOKEN_LIMIT_BYTES >> 10);
        token->failed = true;
        return true;
    }
    buf_format(&token->header, BEARER "%s", text);
    double use_s = fmin(fmax(life_s - SPARE_LIFE_S, SHORTEST_USE_S), LONGEST_USE_S);
    token->expires_ms = clock_steady_ms() + (int64_t)use_s * SECOND_MS;
    return true;
}

static void fail(Token *token, const char *metadata_cause) {
    token->failed = true;
    error_set(&token->error, "no access token from gcloud or the metadata server (%s): run gcloud auth login",
              metadata_cause);
}

static void on_metadata(void *context, Reply *reply) {
    Token *token = context;
    json_object *answer = reply->status == 200 ? json_tokener_parse(buf_string(&reply->body)) : NULL;
    const char *text = json_as_text(json_member(answer, "access_token"));
    double life_s = json_as_number(json_member(answer, "expires_in"));
    if (!accept_token(token, text, life_s))
        fail(token, http_cause(reply, reply->status == 404 ? "the VM has no service account" : NULL));
    json_object_put(answer);
}

static void ask_metadata(Token *token) {
    if (!token->metadata)
        token->metadata = metadata_link(token->http);
    metadata_get(token->metadata, "instance/service-accounts/default/token", on_metadata, token);
}

static void start_gcloud(Token *token) {
    static const char *const command[] = {"gcloud", "auth", "print-access-token", NULL};
    if (!helper_start(&token->gcloud, command, STDOUT_FILENO, GCLOUD_DEADLINE_MS))
        ask_metadata(token);
}

static void watch_gcloud(Token *token) {
    HelperProcess *gcloud = &token->gcloud;
    if (!helper_wait(gcloud, clock_steady_ms(), -1))
        return;
    if (gcloud->status != 0 || !accept_token(token, text_trim(buf_string(&gcloud->output)), GCLOUD_LIFE_S))
        ask_metadata(token);
    buf_free(&gcloud->output);
}

bool token_is_good(const Token *token) {
    return token->header.length && clock_steady_ms() < token->expires_ms;
}

TokenState token_get(Token *token) {
    if (!token_is_good(token))
        token_forget(token);
    bool has_outcome = token->header.length || token->failed;
    bool awaits_metadata = token->metadata && http_busy(token->metadata);
    if (token->gcloud.pid)
        watch_gcloud(token);
    else if (!has_outcome && !awaits_metadata)
        start_gcloud(token);
    bool failed = token->failed;
    token->failed = false;
    if (token->header.length)
        return TOKEN_READY;
    return failed ? TOKEN_FAILED : TOKEN_COMING;
}

// gcloud's cause is on a line such as "ERROR: (gcloud.config.config-helper) You do not currently have an account.".
static void explain_gcloud_failure(Token *token, HelperAnswer *answer) {
    if (answer->too_slow) {
        error_set(&token->error, "gcloud gave no token in %d s: check the network, and try gcloud auth list",
                  (int)(GCLOUD_DEADLINE_MS / SECOND_MS));
        return;
    }
    const char *errors = text_trim(buf_string(&answer->errors));
    const char *label = strstr(errors, "ERROR: (gcloud");
    const char *cause = label ? label + strcspn(label, ")") : errors;
    cause += strspn(cause, ") ");
    if (!*cause)
        cause = "it did not say why";
    bool needs_login = !*errors || strstr(errors, "gcloud auth login");
    error_set(&token->error, "gcloud gave no token (%.*s)%s", (int)MIN(strcspn(cause, "\n"), 300), cause,
              needs_login ? ": run gcloud auth login" : "");
}

json_object *token_wait_with_settings(Token *token) {
    // One start of gcloud gives both, and "private" keeps the token out of gcloud's own log.
    static const char *const command[] = {"gcloud", "config", "config-helper",
                                          "--format=json[private](credential.access_token,configuration.properties)",
                                          NULL};
    token_forget(token);
    token->failed = false;
    HelperAnswer answer;
    if (!helper_run(command, GCLOUD_DEADLINE_MS, GCLOUD_ANSWER_LIMIT_BYTES, &answer)) {
        error_set(&token->error,
                  "cannot run gcloud (%s): install it from https://cloud.google.com/sdk, and run gcloud auth login",
                  errno == ENOENT ? "it is not on the PATH" : strerror(errno));
        return NULL;
    }
    json_object *said = answer.status == 0 ? json_tokener_parse(buf_string(&answer.output)) : NULL;
    if (!accept_token(token, json_as_text(json_member(json_member(said, "credential"), "access_token")), GCLOUD_LIFE_S))
        explain_gcloud_failure(token, &answer);
    json_object *settings = NULL;
    if (token->header.length) {
        json_object *properties = json_member(json_member(said, "configuration"), "properties");
        settings = properties ? json_object_get(properties) : json_object_new_object();
    }
    json_object_put(said);
    buf_free(&answer.output);
    buf_free(&answer.errors);
    return settings;
}

void token_forget(Token *token) {
    buf_truncate(&token->header, 0);
}

void token_scrub(const Token *token, char *text) {
    if (!token->header.length)
        return;
    const char *secret = token->header.data + strlen(BEARER);
    for (char *at = strstr(text, secret); at; at = strstr(at, secret))
        memset(at, '*', strlen(secret));
}

void token_free(Token *token) {
    helper_stop(&token->gcloud);
    buf_free(&token->header);
    buf_free(&token->gcloud.output);
}
