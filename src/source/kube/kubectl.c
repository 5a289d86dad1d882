#include "kubectl.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"

#include <errno.h>
#include <json-c/json.h>
#include <string.h>

#define KUBECTL_DEADLINE_MS MINUTE_MS
#define ANSWER_LIMIT_BYTES (256 << 20)
#define GET_CREDENTIALS "gcloud container clusters get-credentials CLUSTER"

// The first phrase that stands in kubectl's errors gives the cure.
static const struct {
    const char *phrase, *cure;
} CURES[] = {
    {"gke-gcloud-auth-plugin not found", "run gcloud components install gke-gcloud-auth-plugin"},
    {"getting credentials", "run gcloud auth login"},
    {"must be logged in", "log in again, on GKE with " GET_CREDENTIALS},
    {"Forbidden", "this account needs list on pods and create on pods/exec, or another --namespace"},
    {"localhost:8080", "choose a cluster, on GKE with " GET_CREDENTIALS},
    {"connect", "check the network, and kubectl config current-context"},
};

static void free_answer(HelperAnswer *answer) {
    buf_free(&answer->output);
    buf_free(&answer->errors);
}

// A long watch must not move to another cluster because the user has since given kubectl one.
static Cluster at_start;

static void read_current_context(void) {
    // Without --raw, this shows no credentials.
    static const char *const command[] = {"kubectl", "config", "view", "--minify", "--output=json", NULL};
    HelperAnswer answer;
    if (!helper_run(command, KUBECTL_DEADLINE_MS, ANSWER_LIMIT_BYTES, &answer))
        return;
    json_object *config = json_tokener_parse(buf_string(&answer.output));
    json_object *context = json_element(json_member(config, "contexts"), 0);
    const char *name = json_as_text(json_member(context, "name"));
    const char *own_namespace = json_as_text(json_member(json_member(context, "context"), "namespace"));
    // Inside a cluster kubectl falls back on the pod's own namespace, and elsewhere on "default".
    if (name && !own_namespace && !text_env("KUBERNETES_SERVICE_HOST"))
        own_namespace = "default";
    if (name)
        TEXT_FORMAT(at_start.context, "--context=%s", name);
    TEXT_SET(at_start.namespace, own_namespace);
    json_object_put(config);
    free_answer(&answer);
}

Cluster kubectl_cluster(const char *namespace) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_current_context);
    Cluster cluster = at_start;
    if (namespace)
        TEXT_SET(cluster.namespace, namespace);
    return cluster;
}

// kubectl logs each failed try, and ends with the cause.
static void explain_failure(HelperAnswer *answer, Error *error) {
    if (answer->too_slow) {
        error_set(error, "kubectl listed no pods in a minute: check the network, and kubectl config current-context");
        return;
    }
    if (answer->too_long) {
        error_set(error, "kubectl's list of pods is past the limit of %d MiB: give a narrower selector",
                  ANSWER_LIMIT_BYTES >> 20);
        return;
    }
    const char *errors = text_trim(buf_string(&answer->errors));
    const char *last_break = strrchr(errors, '\n');
    const char *cause = last_break ? last_break + 1 : errors;
    error_set(error, "kubectl cannot list pods (%.300s)", *cause ? cause : "it gave no list, and did not say why");
    for (int i = 0; i < COUNT_OF(CURES); i++) {
        if (strstr(errors, CURES[i].phrase)) {
            TEXT_APPEND(error->text, ": %s", CURES[i].cure);
            return;
        }
    }
}

json_object *kubectl_get_pods(const Cluster *cluster, const char *choice, Error *error) {
    const char *command[9] = {"kubectl", "get", "pods", "--output=json", choice};
    int count = 5;
    if (*cluster->context)
        command[count++] = cluster->context;
    if (*cluster->namespace) {
        command[count++] = "--namespace";
        command[count] = cluster->namespace;
    }
    HelperAnswer answer;
    if (!helper_run(command, KUBECTL_DEADLINE_MS, ANSWER_LIMIT_BYTES, &answer)) {
        error_set(error, "cannot run kubectl (%s): install it, and choose a cluster, on GKE with " GET_CREDENTIALS,
                  errno == ENOENT ? "it is not on the PATH" : strerror(errno));
        return NULL;
    }
    json_object *list = answer.status == 0 ? json_tokener_parse(buf_string(&answer.output)) : NULL;
    json_object *pods = json_object_get(json_member(list, "items"));
    if (!pods)
        explain_failure(&answer, error);
    json_object_put(list);
    free_answer(&answer);
    return pods;
}
