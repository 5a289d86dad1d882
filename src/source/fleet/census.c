#include "census.h"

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
} Clue;

typedef struct {
    Clue *items;
    int count;
} Clues;

static bool same_host(const Answered *a, const Answered *b) {
    return text_equal(a->host, b->host) && text_equal(a->instance, b->instance);
}

static void add_sightings(Census *census, const Answers *answers, int dialect) {
    for (int i = 0; i < answers->count; i++) {
        const Answered *series = &answers->items[i];
        if (i == 0 || !same_host(series - 1, series)) {
            Sighting sighting = {.first = series, .dialect = dialect, .machine = census->count};
            sighting.name_shared = i > 0 && text_equal(series[-1].host, series->host);
            if (sighting.name_shared)
                census->items[census->count - 1].name_shared = true;
            *APPEND(census->items, census->count) = sighting;
        }
        census->items[census->count - 1].end = series + 1;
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
static Clue clue_from(const char *label) {
    Clue clue = {.word = host_part(label)};
    char *word = clue.word.text;
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    struct in6_addr parsed;
    if (inet_pton(AF_INET, word, &parsed) == 1 || inet_pton(AF_INET6, word, &parsed) == 1) {
        clue.naming = BY_ADDRESS;
        bool loopback = text_starts(word, "127.") || text_equal(word, "::1");
        return loopback ? (Clue){0} : clue;
    }
    word[strcspn(word, ".")] = '\0';
    bool number = word[strspn(word, "0123456789")] == '\0';
    clue.naming = number ? 0 : BY_NAME;
    return text_equal(word, "localhost") ? (Clue){0} : clue;
}

static void add_clues(Clues *clues, const Sighting *sighting, int position) {
    const Answered *series = sighting->first;
    Clue instance = {.word = text_short("%s", series->instance), .naming = BY_INSTANCE, .own = true};
    Clue host = clue_from(series->host);
    Clue target = clue_from(series->target);
    // A mere number may be a worker's, which each TPU has again.
    host.own = host.naming != 0;
    // That a pod's name or address differs from a machine's does not show that it runs elsewhere.
    if (series->in_pod)
        host.naming = target.naming = 0;
    Clue found[] = {instance, host, target, clue_from(series->node)};
    for (int i = 0; i < COUNT_OF(found); i++) {
        found[i].sighting = position;
        found[i].dialect = sighting->dialect;
        if (*found[i].word.text)
            *APPEND(clues->items, clues->count) = found[i];
    }
}

static int by_word(const void *left, const void *right) {
    const Clue *a = left, *b = right;
    int order = strcmp(a->word.text, b->word.text);
    return order ? order : a->sighting - b->sighting;
}

// Follows the links between a machine's sightings to the earliest.
static int machine_of(Census *census, int position) {
    Sighting *items = census->items;
    while (items[position].machine != position) {
        items[position].machine = items[items[position].machine].machine;
        position = items[position].machine;
    }
    return position;
}

static void join(Census *census, int one, int other) {
    int a = machine_of(census, one), b = machine_of(census, other);
    Sighting *earlier = &census->items[MIN(a, b)], *later = &census->items[MAX(a, b)];
    later->machine = earlier->machine;
    earlier->namings |= later->namings;
}

// Joins the sightings whose clues have one word.
static void follow_clues(Census *census, const Clue *first, const Clue *end) {
    bool on_many_hosts[DIALECT_COUNT] = {0};
    for (const Clue *clue = first + 1; clue < end; clue++)
        on_many_hosts[clue->dialect] |= clue[-1].dialect == clue->dialect && clue[-1].sighting != clue->sighting;
    const Clue *previous = NULL;
    for (const Clue *clue = first; clue < end; clue++) {
        if (!clue->own && on_many_hosts[clue->dialect])
            continue;
        census->items[machine_of(census, clue->sighting)].namings |= clue->naming;
        if (previous)
            join(census, previous->sighting, clue->sighting);
        previous = clue;
    }
}

static void find_machines(Census *census) {
    Clues clues = {0};
    for (int i = 0; i < census->count; i++) {
        add_clues(&clues, &census->items[i], i);
        // Cloud Monitoring's families overlap only where they name one instance.
        census->items[i].namings = DIALECTS[census->items[i].dialect].in_cloud ? BY_INSTANCE : 0;
    }
    if (clues.count)
        qsort(clues.items, (size_t)clues.count, sizeof(Clue), by_word);
    for (int first = 0, end = 0; first < clues.count; first = end) {
        while (end < clues.count && text_equal(clues.items[first].word.text, clues.items[end].word.text))
            end++;
        follow_clues(census, clues.items + first, clues.items + end);
    }
    free(clues.items);
    for (int i = 0; i < census->count; i++) {
        int machine = machine_of(census, i);
        census->items[i].machine = machine;
        census->items[i].namings = census->items[machine].namings;
    }
}

// The most devices that any one figure has.
static int count_devices(const Sighting *sighting) {
    int most = 1, devices = 1;
    for (const Answered *series = sighting->first + 1; series < sighting->end; series++) {
        devices = series[-1].ask != series->ask ? 1 : devices + (series[-1].id != series->id);
        most = MAX(most, devices);
    }
    return most;
}

static bool check_limits(const Census *census, Error *error) {
    int hosts = 0, all_devices = 0;
    for (int i = 0; i < census->count; i++) {
        const Sighting *sighting = &census->items[i];
        int devices = count_devices(sighting);
        if (devices > HOST_DEVICE_LIMIT)
            return FAIL(error, "more than the limit of %d devices a host: narrow it with --selector",
                        HOST_DEVICE_LIMIT);
        bool counted_earlier = census->items[sighting->machine].dialect != sighting->dialect;
        if (counted_earlier)
            continue;
        hosts++;
        all_devices += devices;
        if (hosts > HOST_LIMIT)
            return FAIL(error, "more than the limit of %d hosts: narrow it with --selector", HOST_LIMIT);
        if (all_devices > SAMPLE_DEVICE_LIMIT)
            return FAIL(error, "more than the limit of %d devices: narrow it with --selector", SAMPLE_DEVICE_LIMIT);
    }
    return true;
}

bool census_take(const Answers *answers, Census *out, Error *error) {
    *out = (Census){0};
    for (int dialect = 0; dialect < DIALECT_COUNT; dialect++)
        add_sightings(out, &answers[dialect], dialect);
    find_machines(out);
    if (check_limits(out, error))
        return true;
    census_free(out);
    return false;
}

void census_free(Census *census) {
    free(census->items);
    *census = (Census){0};
}
