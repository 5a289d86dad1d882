#include "routes.h"

#include "../shared/route_words.h"
#include "base/buf.h"
#include "base/json.h"
#include "kubectl.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#define JOBSET "jobset.sigs.k8s.io/"
#define LEADER_WORKER_SET "leaderworkerset.sigs.k8s.io/"
#define JOB "batch.kubernetes.io/"
#define NO_INDEX (-1)

// What a name may stand for, in the order in which it is tried. An xpk workload is a JobSet of its name.
static const struct {
    const char *name, *slice[2], *index; // the keys of a pod's labels or annotations
} WORKLOADS[] = {
    {JOBSET "jobset-name", {JOBSET "replicatedjob-name", JOBSET "job-index"}, JOB "job-completion-index"},
    {LEADER_WORKER_SET "name",
     {LEADER_WORKER_SET "group-index", LEADER_WORKER_SET "subgroup-index"},
     LEADER_WORKER_SET "worker-index"},
    {JOB "job-name", {"", ""}, JOB "job-completion-index"},
};

// A pod that asks for TPU chips. Its texts last as long as the list of pods.
typedef struct {
    json_object *pod;
    const char *name, *phase, *created;
    char slice[256]; // the same for all pods of a slice
    int index, attempt;
    bool has_ended;
} TpuPod;

typedef struct {
    TpuPod *items;
    int count;
} TpuPods;

// Gives "" for a text that is missing.
static const char *text_of(json_object *object, const char *key) {
    const char *text = json_as_text(json_member(object, key));
    return text ? text : "";
}

static const char *label_or_annotation(json_object *pod, const char *key) {
    json_object *metadata = json_member(pod, "metadata");
    const char *label = text_of(json_member(metadata, "labels"), key);
    return *label ? label : text_of(json_member(metadata, "annotations"), key);
}

static int number_of(json_object *pod, const char *key) {
    int64_t number;
    bool is_valid = text_to_integer(label_or_annotation(pod, key), &number) && number >= 0 && number <= INT32_MAX;
    return is_valid ? (int)number : NO_INDEX;
}

static bool asks_for_chips(json_object *container) {
    json_object *limit = json_member(json_member(json_member(container, "resources"), "limits"), "google.com/tpu");
    return limit && !text_equal(json_object_get_string(limit), "0");
}

static json_object *containers_of(json_object *pod) {
    return json_member(json_member(pod, "spec"), "containers");
}

static int count_tpu_containers(json_object *pod) {
    int count = 0;
    for (int i = 0; i < json_length(containers_of(pod)); i++)
        if (asks_for_chips(json_element(containers_of(pod), i)))
            count++;
    return count;
}

static TpuPod describe_pod(json_object *pod) {
    json_object *metadata = json_member(pod, "metadata");
    TpuPod described = {.pod = pod,
                        .name = text_of(metadata, "name"),
                        .created = text_of(metadata, "creationTimestamp"),
                        .phase = text_of(json_member(pod, "status"), "phase"),
                        .index = NO_INDEX,
                        .attempt = number_of(pod, JOBSET "restart-attempt")};
    described.has_ended = *text_of(metadata, "deletionTimestamp") || text_equal(described.phase, "Failed") ||
                          text_equal(described.phase, "Succeeded");
    for (int i = 0; i < COUNT_OF(WORKLOADS) && !*described.slice; i++) {
        const char *workload = label_or_annotation(pod, WORKLOADS[i].name);
        if (!*workload)
            continue;
        TEXT_FORMAT(described.slice, "%s/%s/%s", workload, label_or_annotation(pod, WORKLOADS[i].slice[0]),
                    label_or_annotation(pod, WORKLOADS[i].slice[1]));
        described.index = number_of(pod, WORKLOADS[i].index);
    }
    return described;
}

// Of the pods that have had one place, the one that has it now comes first.
static int compare_pods(const void *first, const void *second) {
    const TpuPod *a = first;
    const TpuPod *b = second;
    if (!text_equal(a->slice, b->slice))
        return strverscmp(a->slice, b->slice);
    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    if (a->index == NO_INDEX)
        return strverscmp(a->name, b->name);
    if (a->attempt != b->attempt)
        return a->attempt > b->attempt ? -1 : 1;
    if (a->has_ended != b->has_ended)
        return a->has_ended ? 1 : -1;
    return strcmp(b->created, a->created);
}

static bool have_same_place(const TpuPod *a, const TpuPod *b) {
    return a->index != NO_INDEX && a->index == b->index && text_equal(a->slice, b->slice);
}

// A pod that waits or has ended keeps its place until another takes it, so that a slice never seems whole without it.
static TpuPods choose_pods(json_object *all) {
    TpuPods pods = {0};
    for (int i = 0; i < json_length(all); i++) {
        TpuPod pod = describe_pod(json_element(all, i));
        bool has_no_place = pod.has_ended && pod.index == NO_INDEX && json_length(all) > 1;
        if (count_tpu_containers(pod.pod) && !has_no_place)
            *APPEND(pods.items, pods.count) = pod;
    }
    if (pods.count)
        qsort(pods.items, (size_t)pods.count, sizeof *pods.items, compare_pods);
    for (int i = pods.count - 1; i > 0; i--)
        if (have_same_place(&pods.items[i], &pods.items[i - 1]))
            REMOVE(pods.items, pods.count, i);
    return pods;
}

static bool add_route(const Cluster *cluster, const TpuPod *pod, const char *container, WorkerRoute *route,
                      Error *error) {
    const char *namespace = text_of(json_member(pod->pod, "metadata"), "namespace");
    if (!workers_is_kube_name(pod->name) || !workers_is_kube_name(namespace) || !workers_is_kube_name(container))
        return FAIL(error, "a name in the pod \"%.80s\" has characters that tputop passes to no command", pod->name);
    route->transport = TRANSPORT_KUBECTL;
    TEXT_SET(route->name, pod->name);
    if (count_tpu_containers(pod->pod) > 1)
        TEXT_APPEND(route->name, "/%s", container);
    route_add_option(route, "exec", "--stdin");
    if (*cluster->context)
        route_add_word(route, cluster->context);
    route_add_option(route, "--namespace", namespace);
    route_add_option(route, "--container", container);
    route_add_option(route, pod->name, "--");
    return true;
}

// A container sees only its own processes, so each that has chips is a worker.
static bool add_routes(const Cluster *cluster, const TpuPods *pods, WorkerRoutes *routes, Error *error) {
    int slice = 0;
    int first_of_slice = 0;
    for (int i = 0; i < pods->count; i++) {
        const TpuPod *pod = &pods->items[i];
        if (!text_equal(pod->slice, pods->items[first_of_slice].slice)) {
            slice++;
            first_of_slice = i;
        }
        for (int k = 0; k < json_length(containers_of(pod->pod)); k++) {
            json_object *container = json_element(containers_of(pod->pod), k);
            if (!asks_for_chips(container))
                continue;
            if (routes->count == HOST_LIMIT)
                return FAIL(error, "more than the limit of %d workers: give a narrower selector", HOST_LIMIT);
            WorkerRoute *route = APPEND(routes->items, routes->count);
            *route = (WorkerRoute){.slice = slice, .worker = pod->index, .is_unnumbered = pod->index == NO_INDEX};
            if (route->is_unnumbered)
                route->worker = i - first_of_slice;
            if (!add_route(cluster, pod, text_of(container, "name"), route, error))
                return false;
        }
    }
    json_object *node_selector = json_member(json_member(pods->items[0].pod, "spec"), "nodeSelector");
    routes->generation = generation_by_name(text_of(node_selector, "cloud.google.com/gke-tpu-accelerator"));
    routes->platform = PLATFORM_GKE;
    return true;
}

static bool check_pods(const RemoteOptions *options, const Cluster *cluster, json_object *all, const TpuPods *pods,
                       Error *error) {
    bool has_namespace = *cluster->namespace != '\0';
    if (!json_length(all))
        return FAIL(
            error, "no pod belongs to %s in %s%s: check --namespace, and whether the workload still waits in a queue",
            options->kube, has_namespace ? "the namespace " : "kubectl's current namespace", cluster->namespace);
    if (!pods->count)
        return FAIL(error, "%s has no running pod that asks for google.com/tpu", options->kube);
    for (int i = 0; i < pods->count; i++)
        if (!pods->items[i].has_ended)
            return true;
    const char *name = workers_is_kube_name(pods->items[0].name) ? pods->items[0].name : "POD";
    return FAIL(error, "every TPU pod of %s has ended. To see why: kubectl logs %s%s%s", options->kube, name,
                has_namespace ? " --namespace " : "", cluster->namespace);
}

static json_object *get_pods(const Cluster *cluster, const char *option, const char *key, const char *value,
                             Error *error) {
    Buf choice = {0};
    buf_format(&choice, "%s=%s%s%s", option, key, *key ? "=" : "", value);
    json_object *pods = kubectl_get_pods(cluster, choice.data, error);
    buf_free(&choice);
    return pods;
}

// A selector cannot join two keys by "or", so each kind of workload takes a call. The last looks for a single pod.
static json_object *find_pods(const Cluster *cluster, const char *typed, Error *error) {
    enum { LONGEST_LABEL = 63 };
    if (!workers_is_kube_name(typed))
        return get_pods(cluster, "--selector", "", typed, error);
    for (int i = 0; i < COUNT_OF(WORKLOADS) && strlen(typed) <= LONGEST_LABEL; i++) {
        json_object *pods = get_pods(cluster, "--selector", WORKLOADS[i].name, typed, error);
        if (!pods || json_length(pods))
            return pods;
        json_object_put(pods);
    }
    return get_pods(cluster, "--field-selector", "metadata.name", typed, error);
}

bool kube_find_routes(const RemoteOptions *options, WorkerRoutes *routes, Error *error) {
    Cluster cluster = kubectl_cluster(options->kube_namespace);
    json_object *all = find_pods(&cluster, options->kube, error);
    if (!all)
        return false;
    TpuPods pods = choose_pods(all);
    bool found = check_pods(options, &cluster, all, &pods, error) && add_routes(&cluster, &pods, routes, error);
    free(pods.items);
    json_object_put(all);
    return found;
}
