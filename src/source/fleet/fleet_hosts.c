#include "fleet_hosts.h"

#include "base/mem.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A label's value that may tell which machine a host is. Hosts that have a word in common are one machine.
typedef struct {
    ShortText word;
    int host; // its index in FleetHosts
    int dialect;
    unsigned naming; // BY_INSTANCE, BY_NAME or BY_ADDRESS, or 0 if another word would not prove another machine
    bool is_own;     // it is the host's own, and not that of an exporter that may speak for many
} HostLabel;

typedef struct {
    HostLabel *items;
    int count;
} HostLabels;

static void group_by_host(FleetHosts *hosts, const PromAnswers *answers, int dialect) {
    for (int i = 0; i < answers->count; i++) {
        const PromSeries *series = &answers->items[i];
        bool same_name = i > 0 && text_equal(answers->items[i - 1].host, series->host);
        if (same_name) {
            HostSeries *last = &hosts->items[hosts->count - 1];
            if (text_equal(last->series->instance, series->instance)) {
                last->series_count++;
                continue;
            }
            last->name_shared = true;
        }
        HostSeries host = {
            .series = series, .series_count = 1, .dialect = dialect, .name_shared = same_name, .machine = hosts->count};
        *APPEND(hosts->items, hosts->count) = host;
    }
}

// Leaves out the port, and the brackets of an IPv6 address.
static ShortText host_part(const char *value) {
    if (*value == '[')
        return text_short("%.*s", (int)strcspn(value + 1, "]"), value + 1);
    bool is_bare_ipv6 = strchr(value, ':') != strrchr(value, ':');
    size_t length = is_bare_ipv6 ? strlen(value) : strcspn(value, ":");
    return text_short("%.*s", (int)length, value);
}

static bool is_ip_address(const char *word) {
    struct in6_addr parsed;
    return inet_pton(AF_INET, word, &parsed) == 1 || inet_pton(AF_INET6, word, &parsed) == 1;
}

// Spells a label's value in the same way for every dialect: in lower case, with no port and no domain. The word is
// empty if the value names no machine in particular.
static HostLabel normalize_label(const char *value) {
    HostLabel label = {.word = host_part(value)};
    char *word = label.word.text;
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (is_ip_address(word)) {
        label.naming = BY_ADDRESS;
        bool is_loopback = text_starts(word, "127.") || text_equal(word, "::1");
        return is_loopback ? (HostLabel){0} : label;
    }
    word[strcspn(word, ".")] = '\0';
    bool is_number = word[strspn(word, "0123456789")] == '\0';
    label.naming = is_number ? 0 : BY_NAME;
    return text_equal(word, "localhost") ? (HostLabel){0} : label;
}

static void add_labels(HostLabels *labels, const HostSeries *host, int index) {
    const PromSeries *series = host->series;
    HostLabel instance = {.word = text_short("%s", series->instance), .naming = BY_INSTANCE, .is_own = true};
    HostLabel name = normalize_label(series->host);
    HostLabel target = normalize_label(series->target);
    // A name that is only a number may be a worker's, and each TPU has the same numbers.
    name.is_own = name.naming != 0;
    // A Kubernetes pod has a name and an address of its own, even when it runs on a machine that is listed too.
    if (series->in_pod) {
        name.naming = 0;
        target.naming = 0;
    }
    HostLabel found[] = {instance, name, target, normalize_label(series->node)};
    for (int i = 0; i < COUNT_OF(found); i++) {
        found[i].host = index;
        found[i].dialect = host->dialect;
        if (*found[i].word.text)
            *APPEND(labels->items, labels->count) = found[i];
    }
}

static int compare_labels(const void *left, const void *right) {
    const HostLabel *a = left;
    const HostLabel *b = right;
    int by_word = strcmp(a->word.text, b->word.text);
    return by_word ? by_word : a->host - b->host;
}

// While hosts are being joined, `machine` links each to an earlier one of its machine, as in a union-find. This follows
// the links to the first, and shortens them on the way.
static int machine_of(FleetHosts *hosts, int index) {
    HostSeries *items = hosts->items;
    while (items[index].machine != index) {
        int parent = items[index].machine;
        items[index].machine = items[parent].machine;
        index = items[index].machine;
    }
    return index;
}

static void join_machines(FleetHosts *hosts, int one, int other) {
    int a = machine_of(hosts, one);
    int b = machine_of(hosts, other);
    HostSeries *earlier = &hosts->items[MIN(a, b)];
    HostSeries *later = &hosts->items[MAX(a, b)];
    later->machine = earlier->machine;
    earlier->namings |= later->namings;
}

// Joins the hosts of some labels that all have one word. A word that several hosts of one dialect have is taken for an
// exporter's, and joins nothing unless it is a host's own.
static void join_by_word(FleetHosts *hosts, const HostLabel *labels, int count) {
    bool on_many_hosts[DIALECT_COUNT] = {0};
    for (int i = 1; i < count; i++)
        if (labels[i - 1].dialect == labels[i].dialect && labels[i - 1].host != labels[i].host)
            on_many_hosts[labels[i].dialect] = true;
    const HostLabel *previous = NULL;
    for (int i = 0; i < count; i++) {
        const HostLabel *label = &labels[i];
        if (!label->is_own && on_many_hosts[label->dialect])
            continue;
        hosts->items[machine_of(hosts, label->host)].namings |= label->naming;
        if (previous)
            join_machines(hosts, previous->host, label->host);
        previous = label;
    }
}

static void join_by_labels(FleetHosts *hosts, HostLabels *labels) {
    if (!labels->count)
        return;
    qsort(labels->items, (size_t)labels->count, sizeof(HostLabel), compare_labels);
    int first = 0;
    while (first < labels->count) {
        int end = first + 1;
        while (end < labels->count && text_equal(labels->items[first].word.text, labels->items[end].word.text))
            end++;
        join_by_word(hosts, labels->items + first, end - first);
        first = end;
    }
}

static void find_machines(FleetHosts *hosts) {
    HostLabels labels = {0};
    for (int i = 0; i < hosts->count; i++) {
        HostSeries *host = &hosts->items[i];
        add_labels(&labels, host, i);
        // Cloud Monitoring's dialects overlap only where they name one instance.
        host->namings = DIALECTS[host->dialect].in_cloud ? BY_INSTANCE : 0;
    }
    join_by_labels(hosts, &labels);
    free(labels.items);
    for (int i = 0; i < hosts->count; i++) {
        int machine = machine_of(hosts, i);
        hosts->items[i].machine = machine;
        hosts->items[i].namings = hosts->items[machine].namings;
    }
}

// The most devices that any one figure has.
static int count_devices(const HostSeries *host) {
    int most = 1;
    int of_figure = 1;
    for (int i = 1; i < host->series_count; i++) {
        if (host->series[i].ask != host->series[i - 1].ask)
            of_figure = 1;
        else if (host->series[i].id != host->series[i - 1].id)
            of_figure++;
        most = MAX(most, of_figure);
    }
    return most;
}

static bool check_limits(const FleetHosts *hosts, Error *error) {
    int host_count = 0;
    int device_count = 0;
    for (int i = 0; i < hosts->count; i++) {
        const HostSeries *host = &hosts->items[i];
        int devices = count_devices(host);
        if (devices > HOST_DEVICE_LIMIT)
            return FAIL(error, "more than the limit of %d devices a host: narrow it with --selector",
                        HOST_DEVICE_LIMIT);
        bool was_counted = hosts->items[host->machine].dialect != host->dialect;
        if (was_counted)
            continue;
        host_count++;
        device_count += devices;
        if (host_count > HOST_LIMIT)
            return FAIL(error, "more than the limit of %d hosts: narrow it with --selector", HOST_LIMIT);
        if (device_count > SAMPLE_DEVICE_LIMIT)
            return FAIL(error, "more than the limit of %d devices: narrow it with --selector", SAMPLE_DEVICE_LIMIT);
    }
    return true;
}

bool fleet_hosts_find(const PromAnswers *answers, FleetHosts *out, Error *error) {
    *out = (FleetHosts){0};
    for (int dialect = 0; dialect < DIALECT_COUNT; dialect++)
        group_by_host(out, &answers[dialect], dialect);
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
