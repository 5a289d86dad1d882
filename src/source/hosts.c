// Samples from hosts' own services: this machine's, or those of every worker of a pod.
#include "shared/backend.h"

#include "base/mem.h"
#include "host/place.h"
#include "job/outputs.h"
#include "net/address.h"
#include "node/fill.h"
#include "node/node.h"
#include "node/pollers.h"
#include "pod/hostlist.h"

#include <stdlib.h>

// Past this many hosts connections are not kept: each costs memory, and makes every call of libcurl's dearer.
#define LARGE_POD_HOSTS 256
#define HOSTS_A_SECOND 200
#define LONGEST_PERIOD_MS (12 * SECOND_MS)
// A pod's hosts are looked over this often, not after each of thousands of replies.
#define POD_STEP_MS 200
#define FIRST_ROUND_STEP_MS 10
// The first round is with so many runtimes at a time, which keeps few connections open. A silent one gives up its
// place.
#define FIRST_ROUND_HOSTS 64
#define FIRST_ROUND_SILENCE_MS 200
// No tick for this long means that tputop was stopped, or the machine asleep.
#define ABSENCE_MS (2 * WINDOW_MS)

typedef struct {
    Node node;
    int port;
    int64_t begun_ms; // on the steady clock
    bool located;     // its addresses are known
    bool repeat;      // an earlier entry is the same host, so this one is left alone
} HostEntry;

typedef struct {
    Polling polling;
    HostEntry *entries;
    int count, begun;
    HostRepeats repeats;
    Wants wants;
    Outputs *outputs; // NULL for a pod
    Platform platform;
    bool pod, started, jobs_known;
    bool listed; // the members are the slice's own list of its workers, in order
    int64_t step_ms;
    int64_t started_ms, woke_ms; // on the run's clock: the end of the first round, and of the last absence
} Hosts;

static void claim(Hosts *hosts, int index, const char *host) {
    int later = repeats_claim(&hosts->repeats, host, hosts->entries[index].port, index);
    if (later >= 0)
        hosts->entries[later].repeat = true;
}

// A name's addresses are those that its calls have looked up, so no host waits for another's name.
static void locate(Hosts *hosts, int index) {
    HostEntry *entry = &hosts->entries[index];
    const Node *node = &entry->node;
    const Link *link = node->runtime_count  ? node->runtimes[0]->link
                       : node->scrape_count ? node->scrapes[0]->link
                       : node->agent        ? node->agent->link
                                            : NULL;
    const char *address;
    for (unsigned i = 0; link && (address = http_server_address(link, i)); i++) {
        entry->located = true;
        claim(hosts, index, address);
    }
}

static void open_pod(Hosts *hosts, const HostList *list, const Generation *generation) {
    Polling *polling = &hosts->polling;
    hosts->pod = true;
    polling->large_pod = list->count > LARGE_POD_HOSTS;
    polling->period_ms = CLAMP((list->count / HOSTS_A_SECOND + 1) * SECOND_MS, WINDOW_MS, LONGEST_PERIOD_MS);
    repeats_init(&hosts->repeats);
    RESIZE(hosts->entries, hosts->count, list->count);
    for (int i = 0; i < list->count; i++) {
        HostEntry *entry = &hosts->entries[i];
        node_open_remote(&entry->node, polling, list->names[i], i * SECOND_MS % polling->period_ms);
        entry->node.generation = generation;
        Address address;
        address_parse(entry->node.runtime_count ? entry->node.runtimes[0]->source.address : list->names[i],
                      RUNTIME_PORT, &address);
        entry->port = address.port;
        claim(hosts, i, address.host);
        locate(hosts, i);
    }
}

static void close_hosts(void *self);

static void *open_hosts(const SourceOptions *options, Http *http, Error *error) {
    HostList workers = {0};
    const Generation *generation = NULL;
    if (options->pod && !options->hosts.count && !hostlist_find_workers(http, &workers, &generation, error))
        return NULL;
    Hosts *hosts = mem_alloc(sizeof *hosts);
    hosts->polling =
        (Polling){.options = options, .http = http, .in_kubernetes = text_env("KUBERNETES_SERVICE_HOST") != NULL};
    if (options->pod || options->hosts.count)
        open_pod(hosts, workers.count ? &workers : &options->hosts, generation);
    else
        node_open_local(&(APPEND(hosts->entries, hosts->count))->node, &hosts->polling);
    if (!hosts->pod && !chips_check_limit(&hosts->entries->node.local->chips, error)) {
        close_hosts(hosts);
        return NULL;
    }
    hosts->begun = !hosts->pod;
    hosts->outputs = hosts->pod ? NULL : outputs_open(&hosts->polling);
    hosts->listed = workers.count > 0;
    hosts->platform = place_find(sampler_root(options));
    if (workers.count > 1 && hosts->platform != PLATFORM_GKE)
        hosts->platform = PLATFORM_SLICE;
    hostlist_free(&workers);
    return hosts;
}

static void tick_member(Hosts *hosts, int index) {
    if (!hosts->entries[index].repeat)
        node_tick(&hosts->entries[index].node, hosts->wants.details, index == hosts->wants.host);
}

// The screen counts only the hosts that it is shown.
static int member_shown_at(const Hosts *hosts, int place) {
    for (int i = 0; place >= 0 && i < hosts->count; i++)
        if (!hosts->entries[i].repeat && !place--)
            return i;
    return -1;
}

static bool is_starting(const HostEntry *entry) {
    return !entry->repeat && node_readiness(&entry->node) == READINESS_STARTING;
}

// No host of a pod is read a second time before each has been read once. By then all of a large pod's are due, so they
// resume over a period, in the same order.
static int resumed_count(const Hosts *hosts) {
    const Polling *polling = &hosts->polling;
    if (!hosts->started)
        return !hosts->pod;
    int64_t since_ms = MIN(polling->tick_ms - hosts->started_ms, polling->period_ms);
    return polling->large_pod ? (int)(hosts->count * since_ms / polling->period_ms) : hosts->count;
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Hosts *hosts = self;
    if (hosts->polling.tick_ms && at_ms - hosts->polling.tick_ms > ABSENCE_MS)
        hosts->woke_ms = at_ms;
    int64_t due_ms = hosts->polling.ticked_ms ? hosts->polling.ticked_ms + at_ms - hosts->polling.tick_ms : NEVER_MS;
    hosts->polling.ticked_ms = MIN(clock_steady_ms(), due_ms);
    hosts->polling.tick_ms = at_ms;
    hosts->wants = wants;
    hosts->wants.host = member_shown_at(hosts, wants.host);
    int resumed = resumed_count(hosts);
    for (int i = 0; i < hosts->begun; i++)
        if (i < resumed || i == hosts->wants.host)
            tick_member(hosts, i);
}

static bool holds_place(const HostEntry *entry, int64_t now_ms) {
    const Runtime *runtime = node_runtime(&entry->node);
    return now_ms - entry->begun_ms < FIRST_ROUND_SILENCE_MS ||
           (runtime && runtime->source.health == HEALTH_OK && !runtime->round_done);
}

static void go_on_with_first_round(Hosts *hosts, int64_t now_ms) {
    int starting = 0, places = FIRST_ROUND_HOSTS;
    for (const HostEntry *entry = hosts->entries; entry < hosts->entries + hosts->begun; entry++)
        if (is_starting(entry)) {
            starting++;
            places -= holds_place(entry, now_ms);
        }
    hosts->started = !starting && hosts->begun == hosts->count;
    hosts->started_ms = hosts->polling.tick_ms;
    for (; places > 0 && hosts->begun < hosts->count; places--) {
        hosts->entries[hosts->begun].begun_ms = now_ms;
        tick_member(hosts, hosts->begun++);
    }
}

// The first sample has the jobs' progress, so their output is sought as soon as they are known.
static int64_t step_outputs(Hosts *hosts) {
    if (hosts->started && !hosts->jobs_known) {
        Host host = {0};
        node_fill(&hosts->entries->node, &host);
        outputs_follow(hosts->outputs, &host);
        host_free(&host);
        hosts->jobs_known = true;
    }
    return outputs_step(hosts->outputs);
}

static int64_t step(void *self) {
    Hosts *hosts = self;
    int64_t next_ms = NEVER_MS, now_ms = clock_steady_ms();
    if (hosts->pod && now_ms < hosts->step_ms)
        return hosts->step_ms;
    for (int i = 0; i < hosts->begun; i++) {
        HostEntry *entry = &hosts->entries[i];
        if (hosts->pod && !entry->located)
            locate(hosts, i);
        if (entry->repeat || (hosts->pod && !hosts->started && !is_starting(entry)))
            continue;
        int64_t node_ms = node_step(&entry->node);
        next_ms = MIN(next_ms, node_ms);
    }
    if (!hosts->started)
        go_on_with_first_round(hosts, now_ms);
    if (!hosts->pod) {
        int64_t outputs_ms = step_outputs(hosts);
        return MIN(next_ms, outputs_ms);
    }
    hosts->step_ms = clock_steady_ms() + (hosts->started ? POD_STEP_MS : FIRST_ROUND_STEP_MS);
    return hosts->step_ms;
}

static Readiness readiness(const void *self) {
    const Hosts *hosts = self;
    if (!hosts->started || (hosts->outputs && outputs_starting(hosts->outputs)))
        return READINESS_STARTING;
    return hosts->pod || node_readiness(&hosts->entries->node) == READINESS_SETTLED ? READINESS_SETTLED
                                                                                    : READINESS_POLLING;
}

// An answer from before an absence says nothing of now. The agent is asked too seldom to be held to that.
static void doubt_old_answers(const Hosts *hosts, Host *host) {
    for (Source *source = host->sources; source < host->sources + host->source_count; source++)
        if (source->health == HEALTH_OK && source->answered_ms < hosts->woke_ms && source->kind != SOURCE_AGENT)
            source->health = HEALTH_WAITING;
}

// A worker's name leads to its Kubernetes pod, and the device plugin listens on the node.
static void point_to_nodes(const Node *node, Host *host) {
    const Source *page = host_source(host, SOURCE_SCRAPE);
    if (node->polling->in_kubernetes && node->agent && node_agent_ban(node) && !(page && page->answered_ms))
        TEXT_SET(host->mxu_note, "it needs --hosts with the nodes' addresses, or --source cloud=");
}

static void fill(void *self, Sample *sample) {
    Hosts *hosts = self;
    int shown = 0;
    for (int i = 0; i < hosts->count; i++)
        shown += !hosts->entries[i].repeat;
    sample->scope = hosts->pod ? SCOPE_POD : SCOPE_HOST;
    sample_resize(sample, shown);
    Host *host = sample->hosts;
    for (HostEntry *entry = hosts->entries; entry < hosts->entries + hosts->count; entry++) {
        if (entry->repeat)
            continue;
        node_fill(&entry->node, host);
        // This machine's place says nothing of a TPU that is elsewhere.
        host->platform = hosts->listed || host->scan != SCAN_NONE ? hosts->platform : PLATFORM_UNKNOWN;
        if (hosts->listed && hosts->count > 1)
            host->worker = value_of((double)(entry - hosts->entries));
        if (hosts->outputs)
            outputs_fill(hosts->outputs, host);
        doubt_old_answers(hosts, host);
        if (hosts->pod && !host_has(host, FIGURE_MXU))
            point_to_nodes(&entry->node, host);
        host++;
    }
}

static int64_t calm_until(const void *self) {
    const Hosts *hosts = self;
    bool calm = !hosts->pod && !(hosts->wants.details & ~(unsigned)WANT_THREADS) &&
                readiness(self) == READINESS_SETTLED && outputs_calm(hosts->outputs);
    return calm ? node_calm_until(&hosts->entries->node) : 0;
}

static bool finish(void *self, bool command_ended) {
    Hosts *hosts = self;
    return hosts->outputs && outputs_finish(hosts->outputs, command_ended);
}

static void close_hosts(void *self) {
    Hosts *hosts = self;
    if (hosts->outputs)
        outputs_close(hosts->outputs);
    for (int i = 0; i < hosts->count; i++)
        node_close(&hosts->entries[i].node);
    repeats_free(&hosts->repeats);
    free(hosts->entries);
    free(hosts);
}

const Backend HOSTS_BACKEND = {.open = open_hosts,
                               .tick = tick,
                               .step = step,
                               .readiness = readiness,
                               .fill = fill,
                               .close = close_hosts,
                               .finish = finish,
                               .calm_until = calm_until};
