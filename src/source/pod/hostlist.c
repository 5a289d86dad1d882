#include "hostlist.h"

#include "../shared/polling.h"
#include "base/file.h"
#include "base/mem.h"
#include "net/address.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

// A host that is listed already is skipped.
static bool add_host(HostList *list, const char *name, Error *error) {
    for (int i = 0; i < list->count; i++)
        if (strcasecmp(list->names[i], name) == 0)
            return true;
    if (list->count == HOST_LIMIT)
        return FAIL(error, "more than the limit of %d hosts: watch a part of them", HOST_LIMIT);
    *APPEND(list->names, list->count) = mem_strdup(name);
    return true;
}

// Whether the word is HOST or HOST:PORT. An address may also be a port alone or a unix socket, which name no host.
static bool is_host(const char *word) {
    int64_t number;
    bool is_port_alone = (word[0] == ':' && word[1] != ':') || text_to_integer(word, &number);
    Address address;
    return !is_port_alone && address_parse(word, RUNTIME_PORT, &address) && address.port;
}

// Takes off what lists in JSON, YAML, Python and ssh commands put around a host.
static char *bare_host(char *word) {
    word = text_trim(word);
    if (!is_host(word) && *word == '[')
        word++;
    if (!is_host(word) && text_ends(word, "]"))
        word[strlen(word) - 1] = '\0';
    word = text_unquote(word);
    char *user_end = strrchr(word, '@');
    if (user_end)
        return user_end + 1;
    // A dash alone starts an item of a YAML list, and leaves an empty word.
    return text_equal(word, "-") ? word + 1 : word;
}

// Adds the hosts on one line, which is changed. `origin` and `place` say in an error where the line is.
static bool add_line(HostList *list, char *line, const char *origin, const char *place, Error *error) {
    line[strcspn(line, "#")] = '\0';
    while (line) {
        char *word = bare_host(strsep(&line, ",; \t"));
        if (!*word)
            continue;
        if (!is_host(word))
            return FAIL(error, "%s%s: \"%s\" is not a host name or address", origin, place,
                        text_safe_to_quote(word).text);
        if (!add_host(list, word, error))
            return false;
    }
    return true;
}

// Adds the hosts in a text, which is changed. `origin` names it in an error.
static bool add_text(HostList *list, char *text, const char *origin, Error *error) {
    bool has_several_lines = strchr(text, '\n') != NULL;
    for (int number = 1; text; number++) {
        ShortText place = has_several_lines ? text_short(" line %d", number) : (ShortText){""};
        if (!add_line(list, strsep(&text, "\n"), origin, place.text, error))
            return false;
    }
    if (!list->count)
        return FAIL(error, "%s names no host", origin);
    return true;
}

bool hostlist_add(HostList *list, const char *typed, Error *error) {
    Buf text = {0};
    bool added;
    if (*typed == '@') {
        const char *path = typed + 1;
        added = file_read_text(path, &text, error) && add_text(list, buf_string(&text), path, error);
    } else {
        buf_text(&text, typed);
        added = add_text(list, buf_string(&text), "the list", error);
    }
    buf_free(&text);
    return added;
}

// The entry is HOST, HOST:PORT, name:id:ADDRESS or empty. Returns false if it is none of those, or the list is full.
static bool add_worker(HostList *list, const char *entry, Error *error) {
    const char *first_colon = strchr(entry, ':');
    const char *second_colon = first_colon ? strchr(first_colon + 1, ':') : NULL;
    if (second_colon && !is_host(entry))
        entry = second_colon + 1;
    if (!*entry)
        return true;
    Address address;
    if (!is_host(entry) || !address_parse(entry, RUNTIME_PORT, &address))
        return false;
    // The port is dropped, since it is the framework's own and not the one with the metrics.
    return add_host(list, address.host, error);
}

bool hostlist_add_workers(HostList *list, const char *workers, Error *error) {
    *error->text = '\0';
    char *copy = mem_strdup(workers);
    char *rest = copy;
    // TPU_PROCESS_ADDRESSES=local names no host.
    bool is_list = !text_equal(workers, "local");
    while (is_list && rest)
        is_list = add_worker(list, text_trim(strsep(&rest, ",")), error);
    free(copy);
    if (!is_list)
        hostlist_free(list);
    return list->count > 0;
}

bool hostlist_from_environment(HostList *list, Error *error) {
    static const char *const variables[] = {"TPU_WORKER_HOSTNAMES", "TPU_PROCESS_ADDRESSES"};
    *error->text = '\0';
    for (int i = 0; i < COUNT_OF(variables) && !list->count && !*error->text; i++)
        if (text_env(variables[i]))
            hostlist_add_workers(list, text_env(variables[i]), error);
    return list->count > 0;
}

void hostlist_free(HostList *list) {
    for (int i = 0; i < list->count; i++)
        free(list->names[i]);
    free(list->names);
    *list = (HostList){0};
}
