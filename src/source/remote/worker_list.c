#include "worker_list.h"

#include "base/mem.h"
#include "scope.h"

#include <stdlib.h>

// The worker takes over the route's arguments.
static RemoteWorker *make_worker(const WorkerList *list, WorkerRoute *route) {
    RemoteWorker *worker = mem_alloc(sizeof *worker);
    *worker = (RemoteWorker){.context = list->context, .route = *route};
    route->arguments = NULL;
    return worker;
}

// Takes the worker that a route leads to out of the list, or gives NULL.
static RemoteWorker *take_worker(WorkerList *list, const WorkerRoute *route) {
    for (int i = 0; i < list->count; i++) {
        RemoteWorker *worker = list->items[i];
        if (worker && text_equal(worker->route.name, route->name)) {
            list->items[i] = NULL;
            return worker;
        }
    }
    return NULL;
}

static void leave_unconnected(RemoteWorker *worker) {
    connection_free(&worker->connection);
    worker->retry_ms = NEVER_MS;
    worker->fault = fault_of(HEALTH_ERROR,
                             "not connected: past the limit of %d workers; --pod on a worker, or --source cloud=, "
                             "gives the gauges of all",
                             CONNECTION_LIMIT);
}

// Makes the workers those of the routes, which it frees. One that was there before keeps its connection and its jobs.
static void follow_routes(WorkerList *list, WorkerRoutes *routes) {
    RemoteWorker **workers = mem_alloc(((size_t)routes->count + 1) * sizeof(RemoteWorker *));
    for (int i = 0; i < routes->count; i++) {
        WorkerRoute *route = &routes->items[i];
        workers[i] = take_worker(list, route);
        if (workers[i])
            worker_reroute(workers[i], route);
        else
            workers[i] = make_worker(list, route);
        if (i >= CONNECTION_LIMIT)
            leave_unconnected(workers[i]);
        else if (workers[i]->retry_ms == NEVER_MS)
            workers[i]->retry_ms = 0; // It was past the limit, and others have gone since.
    }
    for (int i = 0; i < list->count; i++)
        if (list->items[i])
            worker_free(list->items[i]);
    free(list->items);
    list->items = workers;
    list->count = routes->count;
    list->platform = routes->platform;
    list->notices = routes->notices;
    list->generation = routes->generation;
    worker_routes_free(routes);
    connection_raise_limit(list->count);
}

bool worker_list_find(WorkerList *list, Error *error) {
    WorkerRoutes routes;
    if (!worker_routes_find(list->options, &routes, error))
        return false;
    follow_routes(list, &routes);
    return true;
}

void worker_list_find_lost(WorkerList *list) {
    bool some_are_lost = false;
    for (int i = 0; i < MIN(list->count, CONNECTION_LIMIT); i++)
        some_are_lost |= worker_has_fault(list->items[i]);
    WorkerRoutes routes;
    if (finder_tick(&list->finder, list->options, some_are_lost, &routes))
        follow_routes(list, &routes);
}

void worker_list_free(WorkerList *list) {
    for (int i = 0; i < list->count; i++)
        worker_free(list->items[i]);
    free(list->items);
    finder_free(&list->finder);
}

static bool is_typed_list(const WorkerList *list) {
    return list->options->ssh.count > 0;
}

// The API is asked again only while a worker is lost, so only then does its word say that a VM has been stopped.
static void add_cloud_notices(const WorkerList *list, Host *host) {
    const VmNotices *known = &list->notices;
    VmNotices *vm = &host->vm;
    vm->spot |= known->spot;
    bool window_has_opened = value_or_nan(known->window_wall_s) * SECOND_MS < (double)clock_wall_ms();
    if (known->maintenance_announced && !vm->maintenance_announced && !window_has_opened) {
        vm->maintenance_announced = true;
        vm->window_wall_s = known->window_wall_s;
    }
    if (!host_is_out_of_sight(host))
        return;
    vm->preempted |= list->finder.notices.preempted;
    vm->maintenance_due |= list->finder.notices.maintenance_due;
}

// A cloud or a cluster knows that its workers belong together, and their numbers. A list that was typed says neither.
void worker_list_add_cloud_facts(const WorkerList *list, const RemoteWorker *worker, Host *host) {
    if (is_typed_list(list))
        return;
    add_cloud_notices(list, host);
    if (list->platform != PLATFORM_UNKNOWN)
        host->platform = list->platform;
    if (list->generation && !*host->accelerator)
        host_set_generation(host, list->generation, false);
    if (list->count == 1)
        return;
    if (!worker->route.is_unnumbered)
        host->worker = value_of(worker->route.worker);
    host->slice_worker = true;
    host->slice_size = MAX(host->slice_size, list->count);
}

// The cloud's reason, such as a preemption, tells more than the failed login does, so it comes first.
void worker_list_add_cloud_error(const WorkerList *list, Host *host) {
    Source *link = &host->sources[host->source_count - 1];
    if (!*list->finder.error.text || !*link->error)
        return;
    Source own = *link;
    TEXT_FORMAT(link->error, "%s (%s)", list->finder.error.text, own.error);
}

// Only workers that have had a job count, since a multislice's learn from it that their slices belong together.
static bool are_in_different_slices(const WorkerList *list) {
    uint32_t known_key = 0;
    for (int i = 0; i < list->count; i++) {
        uint32_t key = list->items[i]->job_slice_key;
        if (key && known_key && key != known_key)
            return true;
        if (key)
            known_key = key;
    }
    return false;
}

// Hosts that run jobs of their own are a fleet, in which nothing is summed as one job's.
Scope worker_list_choose_scope(WorkerList *list, const Sample *sample) {
    bool any_stands_alone = false;
    for (int i = 0; i < list->count; i++) {
        RemoteWorker *worker = list->items[i];
        int jobs = host_holding_jobs(&worker->sight.host);
        if (jobs)
            worker->job_slice_key = worker->slice_key;
        if (jobs && list->count == 1)
            worker->stands_alone |= jobs > 1;
        else if (jobs)
            worker->stands_alone = scope_host_stands_alone(&worker->sight.host, !is_typed_list(list));
        any_stands_alone |= worker->stands_alone;
    }
    bool is_mixed = is_typed_list(list) && (scope_hosts_are_unrelated(sample) || are_in_different_slices(list));
    bool are_unrelated = any_stands_alone || is_mixed;
    return are_unrelated ? SCOPE_FLEET : SCOPE_POD;
}
