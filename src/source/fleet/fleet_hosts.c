#include "fleet_hosts.h"

#include "base/mem.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A label's value that may tell which machine a sighting is of.
typedef struct {
    ShortText word;
    int sighting, dialect;
    unsigned naming;
    bool own; // it is the host's own, and not that of an exporter that may speak for many
} HostLabel;

typedef struct {
    HostLabel *items;
    int count;
} HostLabels;

static bool same_host(const PromSeries *a, const PromSeries *b) {
    return text_equal(a->host, b->host) && text_equal(a->instance, b->instance);
}

static void add_sightings(FleetHosts *hosts, const PromAnswers *answers, int dialect) {
    for (int i = 0; i < answers->count; i++) {
        const PromSeries *series = &answers->items[i];
        if (i == 0 || !same_host(series - 1, series)) {
            HostSeries sighting = {.first = series, .dialect = dialect, .machine = hosts->count};
            sighting.name_shared = i > 0 && text_equal(series[-1].host, series->host);
            if (sighting.name_shared)
                hosts->items[hosts->count - 1].name_shared = true;
            *APPEND(hosts->items, hosts->count) = sighting;
        }
        hosts->items[hosts->count - 1].end = series + 1;
    }
}

// Leaves out the port, and the brackets of an IPv6 address.
static ShortText host_part(const char *label) {
    if (*label == '[')
        return text_short("%.*s", (int)strcspn(label + 1, "]"), label + 1);
    bool bare_ipv6 = strchr(label, ':') != strrchr(label, ':');
    return text_short("%.*s", (int)(bare_ipv6 ? strlen(label) : strcspn(label, ":")), label);
}

// Spells a label as any family would. The word is empty where the label names no machine in particular.
static HostLabel clue_from(const char *label) {
    HostLabel clue = {.word = host_part(label)};
    char *word = clue.word.text;
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    struct in6_addr parsed;
    if (inet_pton(AF_INET, word, &parsed) == 1 || inet_pton(AF_INET6, word, &parsed) == 1) {
        clue.naming = BY_ADDRESS;
        bool loopback = text_starts(word, "127.") || text_equal(word, "::1");
        return loopback ? (HostLabel){0} : clue;
    }
    word[strcspn(word, ".")] = '\0';
    bool number = word[strspn(word, "0123456789")] == '\0';
    clue.naming = number ? 0 : BY_NAME;
    return text_equal(word, "localhost") ? (HostLabel){0} : clue;
}

static void add_clues(HostLabels *clues, const HostSeries *sighting, int position) {
    const PromSeries *series = sighting->first;
    HostLabel instance = {.word = text_short("%s", series->instance), .naming = BY_INSTANCE, .own = true};
    HostLabel host = clue_from(series->host);
    HostLabel target = clue_from(series->target);
    // A mere number may be a worker's, which each TPU has again.
    host.own = host.naming != 0;
    // That a pod's name or address differs from a machine's does not show that it runs elsewhere.
    if (series->in_pod)
        host.naming = target.naming = 0;
    HostLabel found[] = {instance, host, target, clue_from(series->node)};
    for (int i = 0; i < COUNT_OF(found); i++) {
        found[i].sighting = position;
        found[i].dialect = sighting->dialect;
        if (*found[i].word.text)
            *APPEND(clues->items, clues->count) = found[i];
    }
}

static int by_word(const void *left, const void *right) {
    const HostLabel *a = left, *b = right;
    int order = strcmp(a->word.text, b->word.text);
    return order ? order : a->sighting - b->sighting;
}

// Follows the links between a machine's sightings to the earliest.
static int machine_of(FleetHosts *hosts, int position) {
    HostSeries *items = hosts->items;
    while (items[position].machine != position) {
        items[position].machine = items[items[position].machine].machine;
        position = items[position].machine;
    }
    return position;
}

static void join(FleetHosts *hosts, int one, int other) {
    int a = machine_of(hosts, one), b = machine_of(hosts, other);
    HostSeries *earlier = &hosts->items[MIN(a, b)], *later = &hosts->items[MAX(a, b)];
    later->machine = earlier->machine;
    earlier->namings |= later->namings;
}

// Joins the sightings whose clues have one word.
static void follow_clues(FleetHosts *hosts, const HostLabel *first, const HostLabel *end) {
    bool on_many_hosts[DIALECT_COUNT] = {0};
    for (const HostLabel *clue = first + 1; clue < end; clue++)
        on_many_hosts[clue->dialect] |= clue[-1].dialect == clue->dialect && clue[-1].sighting != clue->sighting;
    const HostLabel *previous = NULL;
    for (const HostLabel *clue = first; clue < end; clue++) {
        if (!clue->own && on_many_hosts[clue->dialect])
            continue;
        hosts->items[machine_of(hosts, clue->sighting)].namings |= clue->naming;
        if (previous)
            join(hosts, previous->sighting, clue->sighting);
        previous = clue;
    }
}

static void find_machines(FleetHosts *hosts) {
    HostLabels clues = {0};
    for (int i = 0; i < hosts->count; i++) {
        add_clues(&clues, &hosts->items[i], i);
        // Cloud Monitoring's families overlap only where they name one instance.
        hosts->items[i].namings = DIALECTS[hosts->items[i].dialect].in_cloud ? BY_INSTANCE : 0;
    }
    if (clues.count)
        qsort(clues.items, (size_t)clues.count, sizeof(HostLabel), by_word);
    for (int first = 0, end = 0; first < clues.count; first = end) {
        while (end < clues.count && text_equal(clues.items[first].word.text, clues.items[end].word.text))
            end++;
        follow_clues(hosts, clues.items + first, clues.items + end);
    }
    free(clues.items);
    for (int i = 0; i < hosts->count; i++) {
        int machine = machine_of(hosts, i);
        hosts->items[i].machine = machine;
        hosts->items[i].namings = hosts->items[machine].namings;
    }
}

// The most devices that any one figure has.
static int count_devices(const HostSeries *sighting) {
    int most = 1, devices = 1;
    for (const PromSeries *series = sighting->first + 1; series < sighting->end; series++) {
        devices = series[-1].ask != series->ask ? 1 : devices + (series[-1].id != series->id);
        most = MAX(most, devices);
    }
    return most;
}

static bool check_limits(const FleetHosts *hosts, Error *error) {
    int host_count = 0, all_devices = 0;
    for (int i = 0; i < hosts->count; i++) {
        const HostSeries *sighting = &hosts->items[i];
        int devices = count_devices(sighting);
        if (devices > HOST_DEVICE_LIMIT)
            return FAIL(error, "more than the limit of %d devices a host: narrow it with --selector",
                        HOST_DEVICE_LIMIT);
        bool counted_earlier = hosts->items[sighting->machine].dialect != sighting->dialect;
        if (counted_earlier)
            continue;
        host_count++;
        all_devices += devices;
        if (host_count > HOST_LIMIT)
            return FAIL(error, "more than the limit of %d hosts: narrow it with --selector", HOST_LIMIT);
        if (all_devices > SAMPLE_DEVICE_LIMIT)
            return FAIL(error, "more than the limit of %d devices: narrow it with --selector", SAMPLE_DEVICE_LIMIT);
    }
    return true;
}

bool fleet_hosts_find(const PromAnswers *answers, FleetHosts *out, Error *error) {
    *out = (FleetHosts){0};
    for (int dialect = 0; dialect < DIALECT_COUNT; dialect++)
        add_sightings(out, &answers[dialect], dialect);
    find_machines(out);
    if (check_limits(out, error))
        return true;
    fleet_hosts_free(out);
    return false;
}

void fleet_hosts_free(FleetHosts *hosts) {
    free(hosts->items);
    *hosts = (FleetHosts){0};
}
