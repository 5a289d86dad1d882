#include "refusal.h"

#include "base/json.h"
#include "base/mem.h"

enum { HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404, HTTP_TOO_MANY = 429 };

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

bool refusal_is_rate_limit(const Reply *reply, json_object *refusal) {
    return reply->status == HTTP_TOO_MANY || has_reason(refusal, "rateLimitExceeded") ||
           has_reason(refusal, "RATE_LIMIT_EXCEEDED");
}

// A 403 has many causes, and a missing role is the one that is left when it names no other.
static CallOutcome explain_forbidden(const char *project, const CloudServiceFacts *service, json_object *refusal,
                                     const char *words, Error *error) {
    const char *title = service->title;
    if (has_reason(refusal, "SERVICE_DISABLED") || has_reason(refusal, "accessNotConfigured")) {
        error_set(error,
                  "%s is switched off in %s; to switch it on: gcloud services enable %s.googleapis.com --project %s",
                  title, project, service->name, project);
        return CALL_API_OFF;
    }
    if (has_reason(refusal, "ACCESS_TOKEN_SCOPE_INSUFFICIENT"))
        error_set(
            error,
            "this VM's access scopes do not allow %s: run gcloud auth login, or give the VM the cloud-platform scope",
            title);
    else if (has_reason(refusal, "CONSUMER_INVALID"))
        error_set(error, "there is no project %s that this account can use: gcloud projects list names them", project);
    else if (has_reason(refusal, "BILLING_DISABLED") || has_reason(refusal, "SECURITY_POLICY_VIOLATED"))
        error_set(error, "%s refuses: %s", title, words);
    else
        error_set(error, "%s refuses this account, which needs %s in %s (%s)", title, service->role, project, words);
    return CALL_FAILED;
}

CallOutcome refusal_explain(const CloudApi *api, CloudService service, Reply *reply, json_object *refusal,
                            Error *error) {
    const char *title = CLOUD_SERVICES[service].title;
    Buf said = {0};
    http_refusal_text(reply, &said);
    token_scrub(&api->token, buf_string(&said));
    const char *words = http_cause(reply, buf_string(&said));
    CallOutcome outcome = reply->status == HTTP_NOT_FOUND ? CALL_NOT_FOUND : CALL_FAILED;
    if (refusal_is_rate_limit(reply, refusal))
        error_set(error, "%s has had too many requests from this project: try again in a minute (%s)", title, words);
    else if (reply->status == HTTP_FORBIDDEN)
        outcome = explain_forbidden(api->project, &CLOUD_SERVICES[service], refusal, words, error);
    else if (reply->status == HTTP_NOT_FOUND)
        error_set(error, "%s finds no such project or zone: check --project and --zone (%s)", title, words);
    else if (http_is_transient(reply))
        error_set(error, "%s has a fault of its own: try again later (%s)", title, words);
    else
        error_set(error, "%s refuses the call (%s)", title, words);
    buf_free(&said);
    return outcome;
}
