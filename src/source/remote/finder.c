#include "finder.h"

#include "back_off.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/mem.h"

#include <stdatomic.h>
#include <stdlib.h>

#define FIRST_SEARCH_MS (5 * SECOND_MS)
#define LONGEST_WAIT_MS (2 * MINUTE_MS)

// The finder and the thread hold one reference each, and whichever is done last frees it.
typedef struct RouteSearch {
    atomic_int references;
    atomic_bool done;
    RemoteOptions options;
    char **texts; // those of `options`
    int text_count;
    bool found;
    WorkerRoutes routes;
    Error error;
} RouteSearch;

static void release(RouteSearch *search) {
    if (!search || atomic_fetch_sub(&search->references, 1) > 1)
        return;
    for (int i = 0; i < search->text_count; i++)
        free(search->texts[i]);
    free(search->texts);
    worker_routes_free(&search->routes);
    free(search);
}

static void *run_search(void *argument) {
    RouteSearch *search = argument;
    search->found = worker_routes_find(&search->options, &search->routes, &search->error);
    search->done = true;
    release(search);
    return NULL;
}

// The search may outlive its caller, so it needs texts of its own.
static void own_text(RouteSearch *search, const char **text) {
    if (!*text)
        return;
    char *copy = mem_strdup(*text);
    *APPEND(search->texts, search->text_count) = copy;
    *text = copy;
}

// Gives NULL if no thread can be started.
static RouteSearch *start_search(const RemoteOptions *options) {
    RouteSearch *search = mem_alloc(sizeof *search);
    search->references = 2;
    search->options = *options;
    RemoteOptions *own = &search->options;
    const char **texts[] = {&own->tpu, &own->zone, &own->project, &own->kube, &own->kube_namespace};
    for (int i = 0; i < COUNT_OF(texts); i++)
        own_text(search, texts[i]);
    if (child_thread(NULL, run_search, search))
        return search;
    search->references = 1;
    release(search);
    return NULL;
}

static void plan_next_search(RouteFinder *finder) {
    finder->due_ms = clock_steady_ms() + back_off_ms(FIRST_SEARCH_MS, LONGEST_WAIT_MS, finder->searches);
}

static bool end_search(RouteFinder *finder, WorkerRoutes *routes) {
    RouteSearch *search = finder->search;
    bool found = search->found;
    finder->error = found ? (Error){""} : search->error;
    // A TPU that was preempted may since have been deleted, and the API then says nothing of it.
    bool was_preempted = finder->notices.preempted;
    finder->notices = search->routes.notices;
    finder->notices.preempted |= was_preempted && !found;
    if (found) {
        *routes = search->routes;
        search->routes = (WorkerRoutes){0};
    }
    release(search);
    finder->search = NULL;
    plan_next_search(finder);
    return found;
}

bool finder_tick(RouteFinder *finder, const RemoteOptions *options, bool some_are_lost, WorkerRoutes *routes) {
    if (finder->search)
        return finder->search->done && end_search(finder, routes);
    // ssh looks a typed name up anew for each login.
    if (!some_are_lost || options->ssh.count) {
        *finder = (RouteFinder){0};
    } else if (!finder->due_ms) {
        plan_next_search(finder);
    } else if (clock_steady_ms() >= finder->due_ms) {
        finder->searches++;
        finder->search = start_search(options);
    }
    return false;
}

void finder_free(RouteFinder *finder) {
    release(finder->search);
}
