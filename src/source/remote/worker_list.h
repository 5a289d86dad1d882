// The workers that are watched. It follows their cloud or cluster as that replaces them, and knows what it says of
// them.
#pragma once

#include "finder.h"
#include "worker.h"

// To start, set `options` and `context`, and leave the rest zero.
typedef struct {
    const RemoteOptions *options;
    const WorkerContext *context;
    RemoteWorker **items;
    int count;

    RouteFinder finder;
    Platform platform; // this and the rest are as of the last routes
    const Generation *generation;
    VmNotices notices;
} WorkerList;

// Finds the workers for the first time, which can block for many seconds.
bool worker_list_find(WorkerList *list, Error *error);
// Looks the workers up again in the background while some are lost, and may change the list. Call it every second or
// so.
void worker_list_find_lost(WorkerList *list);
// Adds what the cloud or the cluster says of a worker to its host.
void worker_list_add_cloud_facts(const WorkerList *list, const RemoteWorker *worker, Host *host);
// Adds why the workers could not be looked up to the error of a host that worker_fill has set.
void worker_list_add_cloud_error(const WorkerList *list, Host *host);
// Says whether the sample, which has a host for each worker, is of a pod or of a fleet.
Scope worker_list_choose_scope(WorkerList *list, const Sample *sample);
void worker_list_free(WorkerList *list);
