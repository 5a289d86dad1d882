#include "hostlist.h"

#include "../shared/polling.h"
#include "base/file.h"
#include "base/mem.h"
#include "net/address.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool add_host(HostList *list, const char *name, Error *error) {
    for (int i = 0; i < list->count; i++)
        if (strcasecmp(list->names[i], name) == 0)
            return true;
    if (list->count == HOST_LIMIT)
        return FAIL(error, "more than the limit of %d hosts: watch a part of them", HOST_LIMIT);
    *APPEND(list->names, list->count) = mem_strdup(name);
    return true;
}

static bool is_host(const char *word) {
    Address address;
    int64_t number;
    bool port_alone = *word == ':' && word[1] != ':';
    return !port_alone && !text_to_integer(word, &number) && address_parse(word, RUNTIME_PORT, &address) &&
           address.port;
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
    return user_end ? user_end + 1 : text_equal(word, "-") ? word + 1 : word;
}

// Adds the hosts in a text, which is changed. `origin` names it in an error.
static bool parse(HostList *list, char *text, const char *origin, Error *error) {
    int number = 0;
    bool one_line = !strchr(text, '\n');
    for (char *line; (line = strsep(&text, "\n"));) {
        number++;
        line[strcspn(line, "#")] = '\0';
        for (char *word; (word = strsep(&line, ",; \t"));) {
            word = bare_host(word);
            if (!*word)
                continue;
            if (!is_host(word))
                return FAIL(error, "%s%s: \"%s\" is not a host name or address", origin,
                            one_line ? "" : text_short(" line %d", number).text, text_repeatable(word).text);
            if (!add_host(list, word, error))
                return false;
        }
    }
    return true;
}

bool hostlist_add(HostList *list, const char *typed, Error *error) {
    Buf text = {0};
    const char *origin = *typed == '@' ? typed + 1 : "the list";
    if (*typed != '@')
        buf_text(&text, typed);
    bool ok = (*typed != '@' || file_read_typed(origin, &text, error)) && parse(list, buf_string(&text), origin, error);
    buf_free(&text);
    return ok && (list->count || FAIL(error, "%s names no host", origin));
}

bool hostlist_add_workers(HostList *list, const char *workers, Error *error) {
    char *copy = mem_strdup(workers), *rest = copy;
    bool ok = !text_equal(workers, "local");
    *error->text = '\0';
    for (char *entry; ok && (entry = strsep(&rest, ","));) {
        entry = text_trim(entry);
        char *colon = strchr(entry, ':'), *second = colon ? strchr(colon + 1, ':') : NULL;
        if (second && !is_host(entry))
            entry = second + 1;
        // A port here is the framework's own, not the one with the metrics.
        Address address;
        ok = !*entry ||
             (is_host(entry) && address_parse(entry, RUNTIME_PORT, &address) && add_host(list, address.host, error));
    }
    free(copy);
    if (!ok)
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
