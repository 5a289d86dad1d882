// Finds the workers that the user has named, and says how to run a command on each.
#pragma once

#include "base/error.h"
#include "model/sample.h"

typedef struct {
    char **names;
    int count;
} HostList;

// The way to a Cloud TPU's workers. The usual one is gcloud's: by the external address, where there is one.
typedef enum { REACH_USUAL, REACH_INTERNAL, REACH_IAP } Reach;

// Which workers to watch from afar, as the user typed it. At most one of `ssh`, `tpu` and `kube` is given.
typedef struct {
    HostList ssh;
    const char *tpu, *zone, *project;
    Reach reach;
    const char *kube, *kube_namespace;
    bool sudo; // the workers' side runs under sudo -n
} RemoteOptions;

static inline bool remote_is_chosen(const RemoteOptions *options) {
    return options->ssh.count || options->tpu || options->kube;
}

typedef enum {
    TRANSPORT_SSH,     // the worker's login shell parses the command once more
    TRANSPORT_KUBECTL, // the command's words arrive as they are
} Transport;

// One worker, and the way to it.
typedef struct {
    char name[HOST_NAME_SIZE]; // as it is shown
    int worker;                // its number, as gcloud's --worker or Kubernetes' index has it
    bool is_unnumbered;        // its cloud gives it no number, so `worker` is only its place in the list
    int slice;                 // from 0
    Transport transport;
    // The words between the program and the command, ending in NULL. For ssh they are any options that this worker
    // needs, "--" and the destination. For kubectl they run from "exec" to "--".
    char **arguments;
    char first_login[400];    // the command that would put the key there, if it seems to be missing; or empty
    const char *timeout_cure; // a constant text, or NULL
} WorkerRoute;

// The workers in order of slice and number, and what their cloud or cluster says of them all.
typedef struct {
    WorkerRoute *items;
    int count;
    Platform platform;
    const Generation *generation; // or NULL
    VmNotices notices;            // set even where the TPU is in no state to be reached
} WorkerRoutes;

// Whether it can be the name of a pod, a namespace or a workload. Any other value of --kube is a selector.
bool workers_is_kube_name(const char *name);
// Asks the cloud or the cluster where that is needed, so it can block for many seconds. Any thread may call it.
bool worker_routes_find(const RemoteOptions *options, WorkerRoutes *routes, Error *error);
void worker_routes_free(WorkerRoutes *routes);
void worker_route_free(WorkerRoute *route);
// Adds destinations for ssh from a list or from @FILE, as people type them.
bool workers_add_ssh(HostList *list, const char *typed, Error *error);
