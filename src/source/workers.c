#include "source/workers.h"

#include "base/file.h"
#include "base/mem.h"
#include "cloud/routes.h"
#include "kube/routes.h"
#include "shared/route_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_KUBE_NAME 253
#define DESTINATION_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:/[]%+"

// ssh puts a host's name into the shell text of a ProxyCommand, so a name may hold nothing that a shell would act on.
static bool is_destination(const char *word) {
    const char *user_end = strrchr(word, '@');
    const char *host = user_end ? user_end + 1 : word;
    bool looks_like_option = *word == '-' || *host == '-';
    bool has_right_characters = strspn(word, DESTINATION_CHARACTERS) == strlen(word);
    bool has_empty_part = !*host || *word == '@';
    return !has_empty_part && !looks_like_option && has_right_characters && strlen(word) < HOST_NAME_SIZE;
}

// A password in a destination would be shown and recorded as part of the worker's name. ssh takes none there anyway.
static bool has_password(const char *word) {
    const char *user = text_starts(word, "ssh://") ? word + strlen("ssh://") : word;
    const char *colon = strchr(user, ':');
    return colon && strchr(colon, '@');
}

static bool add_destination(HostList *list, const char *word, Error *error) {
    if (has_password(word))
        return FAIL(error, "a worker's name cannot hold a password; use a key");
    if (!is_destination(word))
        return FAIL(error, "\"%s\" is not HOST, USER@HOST or ssh://HOST:PORT", text_safe_to_quote(word).text);
    if (text_find((const char *const *)list->names, list->count, word) >= 0)
        return true;
    if (list->count == HOST_LIMIT)
        return FAIL(error, "more than the limit of %d hosts: watch a part of them", HOST_LIMIT);
    *APPEND(list->names, list->count) = mem_strdup(word);
    return true;
}

// This cuts the text into its words, in place.
static bool add_destinations(HostList *list, char *text, Error *error) {
    while (text) {
        char *line = strsep(&text, "\n");
        line[strcspn(line, "#")] = '\0';
        while (line) {
            const char *word = strsep(&line, ", \t");
            if (*word && !add_destination(list, word, error))
                return false;
        }
    }
    return list->count > 0 || FAIL(error, "the list names no worker");
}

bool workers_add_ssh(HostList *list, const char *typed, Error *error) {
    Buf text = {0};
    bool is_read = true;
    if (*typed == '@')
        is_read = file_read_text(typed + 1, &text, error);
    else
        buf_text(&text, typed);
    bool added = is_read && add_destinations(list, buf_string(&text), error);
    buf_free(&text);
    return added;
}

static void find_ssh_routes(const HostList *destinations, WorkerRoutes *routes) {
    for (int i = 0; i < destinations->count; i++) {
        WorkerRoute *route = APPEND(routes->items, routes->count);
        TEXT_SET(route->name, destinations->names[i]);
        route->worker = i;
        route->transport = TRANSPORT_SSH;
        route_add_option(route, "--", destinations->names[i]);
    }
}

bool workers_is_kube_name(const char *name) {
    size_t length = strlen(name);
    bool has_right_characters = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == length;
    return has_right_characters && isalnum((unsigned char)*name) && length <= LONGEST_KUBE_NAME;
}

bool worker_routes_find(const RemoteOptions *options, WorkerRoutes *routes, Error *error) {
    *routes = (WorkerRoutes){0};
    if (options->tpu || options->kube) {
        bool found =
            options->tpu ? cloud_find_routes(options, routes, error) : kube_find_routes(options, routes, error);
        VmNotices notices = routes->notices;
        if (!found)
            worker_routes_free(routes);
        routes->notices = notices;
        return found;
    }
    find_ssh_routes(&options->ssh, routes);
    return routes->count > 0 || FAIL(error, "no worker is named");
}

void worker_route_free(WorkerRoute *route) {
    for (int i = 0; route->arguments && route->arguments[i]; i++)
        free(route->arguments[i]);
    free(route->arguments);
    route->arguments = NULL;
}

void worker_routes_free(WorkerRoutes *routes) {
    for (int i = 0; i < routes->count; i++)
        worker_route_free(&routes->items[i]);
    free(routes->items);
    *routes = (WorkerRoutes){0};
}
