// The backend that makes samples from hosts' own services: this machine's, or those of every worker of a pod.
#include "shared/backend.h"

#include "base/mem.h"
#include "host/place.h"
#include "job/outputs.h"
#include "net/address.h"
#include "node/fill.h"
#include "node/node.h"
#include "node/pollers.h"
#include "node/slice.h"
#include "pod/hostlist.h"
#include "pod/hostlist_repeats.h"
#include "pod/hostlist_workers.h"

#include <stdlib.h>

// Past this many hosts connections are not kept: each costs memory, and makes every call of libcurl's dearer.
#define LARGE_POD_HOSTS 256
// A pod's period is made long enough to poll no more hosts a second than this, up to a limit.
#define HOSTS_A_SECOND 200
#define LONGEST_PERIOD_MS (12 * SECOND_MS)
// A pod's hosts are looked over this often, not after each of thousands of replies.
#define POD_STEP_MS 200
#define FIRST_ROUND_STEP_MS 10
// The first round polls so many hosts at a time, which keeps few connections open. One that stays silent for so long
// gives up its place.
#define FIRST_ROUND_HOSTS 64
#define FIRST_ROUND_SILENCE_MS 200
// No tick for this long means that tputop was stopped, or the machine asleep.
#define ABSENCE_MS (2 * WINDOW_MS)

// One entry of the list of hosts.
typedef struct {
    Node node;        // polls it over the network, unless it is this machine
    int port;         // of its runtime
    int64_t begun_ms; // when its first round began, on the steady clock
    bool located;     // Its addresses are known.
    bool repeat;      // An earlier entry is the same host, so this one is neither polled nor shown.
} HostEntry;

typedef struct {
    Polling polling;
    bool pod;           // If not, this machine is the only entry.
    HostEntry *entries; // in the order of the list
    int count;
    bool listed_by_slice; // The entries are the slice's own list of its workers.
    HostRepeats repeats;
    Platform platform;
    Wants wants; // its `host` is the index of an entry

    int begun;            // how many entries have begun their first round
    bool started;         // All have ended it.
    int64_t started_ms;   // when they had, on the run's clock
    int64_t woke_ms;      // when the last absence ended, on the run's clock
    int64_t next_step_ms; // for a pod, on the steady clock

    // This machine is read from within, and so has jobs and their output.
    bool has_chips;      // Without them, an address of its own can only be a tunnel to another host.
    int local_entry;     // the index of its entry, or -1
    Node local;          // open once there is such an entry
    JobOutputs *outputs; // NULL until then
    bool outputs_sought;
} Hosts;

static Node *node_at(Hosts *hosts, int index) {
    return index == hosts->local_entry ? &hosts->local : &hosts->entries[index].node;
}

// `pod_name` is the entry's name, or NULL where this machine is watched alone.
static void open_local_node(Hosts *hosts, int index, const char *pod_name) {
    hosts->local_entry = index;
    node_open_local(&hosts->local, &hosts->polling, pod_name);
    hosts->outputs = outputs_open(&hosts->polling);
}

static void tick_entry(Hosts *hosts, int index) {
    if (!hosts->entries[index].repeat)
        node_tick(node_at(hosts, index), hosts->wants.details, index == hosts->wants.host);
}

// An entry with a port of its own is another host, even at this machine's address.
static bool is_this_machine(const Hosts *hosts, const HostEntry *entry, const char *host) {
    bool has_usual_port = entry->port == node_runtime_port(hosts->polling.options);
    return hosts->has_chips && has_usual_port && repeats_is_own(&hosts->repeats, host);
}

static void take_for_this_machine(Hosts *hosts, int index) {
    const char *name = hosts->entries[index].node.name;
    if (hosts->local_entry < 0) {
        open_local_node(hosts, index, name);
    } else {
        // A later entry was found to be this machine first, and has now turned out to repeat this one.
        hosts->local_entry = index;
        free(hosts->local.name);
        hosts->local.name = mem_strdup(name);
    }
    if (index < hosts->begun)
        tick_entry(hosts, index);
}

// Notes a name or an address of an entry. If another entry has it too, the later of the two is a repeat.
static void note_address(Hosts *hosts, int index, const char *host) {
    const HostEntry *entry = &hosts->entries[index];
    int later = repeats_claim(&hosts->repeats, host, entry->port, index);
    if (later >= 0)
        hosts->entries[later].repeat = true;
    if (!entry->repeat && index != hosts->local_entry && is_this_machine(hosts, entry, host))
        take_for_this_machine(hosts, index);
}

static bool this_machine_has_chips(const SourceOptions *options) {
    Chips chips = {0};
    chips_find(&chips, sampler_root(options));
    free(chips.devices);
    return chips.device_count > 0 && !chips.past_limit;
}

// One of the links to the host, or NULL if all its sources are off.
static const Link *any_link(const Node *node) {
    if (node->runtime_count)
        return node->runtimes[0]->link;
    if (node->scrape_count)
        return node->scrapes[0]->link;
    return node->agent ? node->agent->link : NULL;
}

// A name's addresses are those that its calls have looked up, so no host waits for another's name.
static void locate(Hosts *hosts, int index) {
    HostEntry *entry = &hosts->entries[index];
    const Link *link = any_link(&entry->node);
    if (!link)
        return;
    for (unsigned i = 0; http_server_address(link, i); i++) {
        entry->located = true;
        note_address(hosts, index, http_server_address(link, i));
    }
}

static void open_pod(Hosts *hosts, const HostList *list, const Generation *generation) {
    Polling *polling = &hosts->polling;
    hosts->pod = true;
    hosts->has_chips = this_machine_has_chips(polling->options);
    polling->large_pod = list->count > LARGE_POD_HOSTS;
    polling->period_ms = CLAMP((list->count / HOSTS_A_SECOND + 1) * SECOND_MS, WINDOW_MS, LONGEST_PERIOD_MS);
    repeats_init(&hosts->repeats);
    RESIZE(hosts->entries, hosts->count, list->count);
    for (int i = 0; i < list->count; i++) {
        Node *node = &hosts->entries[i].node;
        int64_t phase_ms = i * SECOND_MS % polling->period_ms;
        node_open_remote(node, polling, list->names[i], phase_ms);
        node->generation = generation;
        Address address;
        address_parse(node->runtime_count ? node->runtimes[0]->source.address : list->names[i], RUNTIME_PORT, &address);
        hosts->entries[i].port = address.port;
        note_address(hosts, i, address.host);
        locate(hosts, i);
    }
}

// For --pod without --hosts, the slice itself is asked for its workers.
static bool open_slice(Hosts *hosts, Error *error) {
    HostList workers = {0};
    const Generation *generation = NULL;
    if (!hostlist_find_workers(hosts->polling.http, &workers, &generation, error))
        return false;
    open_pod(hosts, &workers, generation);
    hosts->listed_by_slice = true;
    if (workers.count > 1 && hosts->platform != PLATFORM_GKE)
        hosts->platform = PLATFORM_SLICE;
    hostlist_free(&workers);
    return true;
}

static bool open_this_machine(Hosts *hosts, Error *error) {
    RESIZE(hosts->entries, hosts->count, 1);
    open_local_node(hosts, 0, NULL);
    hosts->begun = 1;
    return chips_check_limit(&hosts->local.local->chips, error);
}

static void close_hosts(void *self) {
    Hosts *hosts = self;
    if (hosts->outputs)
        outputs_close(hosts->outputs);
    for (int i = 0; i < hosts->count; i++)
        node_close(&hosts->entries[i].node);
    node_close(&hosts->local);
    repeats_free(&hosts->repeats);
    free(hosts->entries);
    free(hosts);
}

static void *open_hosts(const SourceOptions *options, Http *http, Error *error) {
    Hosts *hosts = mem_alloc(sizeof *hosts);
    bool in_kubernetes = text_env("KUBERNETES_SERVICE_HOST") != NULL;
    hosts->polling = (Polling){.options = options, .http = http, .in_kubernetes = in_kubernetes};
    hosts->local_entry = -1;
    hosts->platform = place_find(sampler_root(options));
    if (options->hosts.count) {
        open_pod(hosts, &options->hosts, NULL);
        return hosts;
    }
    bool opened = options->pod ? open_slice(hosts, error) : open_this_machine(hosts, error);
    if (opened)
        return hosts;
    close_hosts(hosts);
    return NULL;
}

// Turns a host's place on the screen, which is shown no repeats, into the index of its entry. Either may be -1.
static int entry_shown_at(const Hosts *hosts, int place) {
    int shown = 0;
    for (int i = 0; i < hosts->count && shown <= place; i++) {
        if (hosts->entries[i].repeat)
            continue;
        if (shown == place)
            return i;
        shown++;
    }
    return -1;
}

// How many entries are polled by routine. No host of a pod is read a second time before each has been read once. By
// then all of a large pod's are due, so they resume over a period, in the same order.
static int resumed_count(const Hosts *hosts) {
    const Polling *polling = &hosts->polling;
    if (hosts->pod && !hosts->started)
        return 0;
    if (!polling->large_pod)
        return hosts->count;
    int64_t since_ms = MIN(polling->tick_ms - hosts->started_ms, polling->period_ms);
    return (int)(hosts->count * since_ms / polling->period_ms);
}

// On the steady clock the tick is put at the moment when it was due, however late it came.
static void set_tick_time(Polling *polling, int64_t at_ms) {
    int64_t now_ms = clock_steady_ms();
    int64_t due_ms = polling->ticked_ms ? polling->ticked_ms + (at_ms - polling->tick_ms) : now_ms;
    polling->ticked_ms = MIN(now_ms, due_ms);
    polling->tick_ms = at_ms;
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Hosts *hosts = self;
    if (hosts->polling.tick_ms && at_ms - hosts->polling.tick_ms > ABSENCE_MS)
        hosts->woke_ms = at_ms;
    set_tick_time(&hosts->polling, at_ms);
    hosts->wants = wants;
    hosts->wants.host = entry_shown_at(hosts, wants.host);
    int resumed = resumed_count(hosts);
    for (int i = 0; i < hosts->begun; i++)
        if (i < resumed || i == hosts->wants.host || i == hosts->local_entry)
            tick_entry(hosts, i);
}

static bool is_in_first_round(Hosts *hosts, int index) {
    return !hosts->entries[index].repeat && node_readiness(node_at(hosts, index)) == READINESS_STARTING;
}

// Whether a host in its first round has only just been called, or is in the middle of answering.
static bool holds_place(const HostEntry *entry, int64_t now_ms) {
    if (now_ms - entry->begun_ms < FIRST_ROUND_SILENCE_MS)
        return true;
    const Runtime *runtime = node_runtime(&entry->node);
    return runtime && runtime->source.health == HEALTH_OK && !runtime->round_done;
}

// Begins the first round of as many more hosts as there are free places, and notices when all have ended it.
static void go_on_with_first_round(Hosts *hosts, int64_t now_ms) {
    bool all_ended = hosts->begun == hosts->count;
    int free_places = FIRST_ROUND_HOSTS;
    for (int i = 0; i < hosts->begun; i++) {
        if (!is_in_first_round(hosts, i))
            continue;
        all_ended = false;
        if (holds_place(&hosts->entries[i], now_ms))
            free_places--;
    }
    hosts->started = all_ended;
    hosts->started_ms = hosts->polling.tick_ms;
    for (; free_places > 0 && hosts->begun < hosts->count; free_places--) {
        hosts->entries[hosts->begun].begun_ms = now_ms;
        tick_entry(hosts, hosts->begun);
        hosts->begun++;
    }
}

static int64_t step_pod(Hosts *hosts) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms < hosts->next_step_ms)
        return hosts->next_step_ms;
    for (int i = 0; i < hosts->begun; i++) {
        HostEntry *entry = &hosts->entries[i];
        if (!entry->located)
            locate(hosts, i);
        bool is_polled = hosts->started ? !entry->repeat : is_in_first_round(hosts, i);
        if (is_polled && i != hosts->local_entry)
            node_step(&entry->node);
    }
    if (!hosts->started)
        go_on_with_first_round(hosts, now_ms);
    hosts->next_step_ms = clock_steady_ms() + (hosts->started ? POD_STEP_MS : FIRST_ROUND_STEP_MS);
    return hosts->next_step_ms;
}

// The first sample has the jobs' progress, so their output is sought as soon as they are known.
static void seek_outputs(Hosts *hosts) {
    Host host = {0};
    node_fill(&hosts->local, &host);
    outputs_follow(hosts->outputs, &host);
    host_free(&host);
    hosts->outputs_sought = true;
}

static int64_t step_this_machine(Hosts *hosts) {
    int64_t node_ms = node_step(&hosts->local);
    if (!hosts->pod && !hosts->started)
        go_on_with_first_round(hosts, clock_steady_ms());
    if (hosts->started && !hosts->outputs_sought)
        seek_outputs(hosts);
    int64_t outputs_ms = outputs_step(hosts->outputs);
    return MIN(node_ms, outputs_ms);
}

static int64_t step(void *self) {
    Hosts *hosts = self;
    int64_t pod_ms = hosts->pod ? step_pod(hosts) : NEVER_MS;
    bool reads_this_machine = hosts->outputs && hosts->local_entry < hosts->begun;
    int64_t local_ms = reads_this_machine ? step_this_machine(hosts) : NEVER_MS;
    return MIN(pod_ms, local_ms);
}

static Readiness readiness(const void *self) {
    const Hosts *hosts = self;
    if (!hosts->started)
        return READINESS_STARTING;
    if (!hosts->outputs)
        return READINESS_SETTLED;
    if (outputs_starting(hosts->outputs))
        return READINESS_STARTING;
    return node_readiness(&hosts->local) == READINESS_SETTLED ? READINESS_SETTLED : READINESS_POLLING;
}

// An answer from before an absence says nothing of now. The agent is asked too seldom to be held to that.
static void doubt_old_answers(const Hosts *hosts, Host *host) {
    for (int i = 0; i < host->source_count; i++) {
        Source *source = &host->sources[i];
        if (source->health == HEALTH_OK && source->answered_ms < hosts->woke_ms && source->kind != SOURCE_AGENT)
            source->health = HEALTH_WAITING;
    }
}

// In Kubernetes a worker's name leads to its pod, while the device plugin, which has MXU, listens on the node.
static void explain_missing_mxu_of_worker(const Node *node, Host *host) {
    const Source *page = host_source(host, SOURCE_SCRAPE);
    bool page_has_answered = page && page->answered_ms;
    bool agent_is_banned = node->agent && node_agent_ban(node);
    if (node->polling->in_kubernetes && agent_is_banned && !page_has_answered)
        TEXT_SET(host->mxu_note, "it needs --hosts with the nodes' addresses, or --source cloud=");
}

static void fill_host(Hosts *hosts, int index, Host *host) {
    Node *node = node_at(hosts, index);
    node_fill(node, host);
    if (node->local) {
        outputs_fill(hosts->outputs, host);
        node_fill_slice(node, host);
    }
    // This machine's platform says nothing of a TPU that is elsewhere.
    bool is_of_this_tpu = hosts->listed_by_slice || host->scan != SCAN_NONE;
    host->platform = is_of_this_tpu ? hosts->platform : PLATFORM_UNKNOWN;
    if (hosts->listed_by_slice && hosts->count > 1)
        host->worker = value_of(index);
    doubt_old_answers(hosts, host);
    if (hosts->pod && !host_has(host, FIGURE_MXU))
        explain_missing_mxu_of_worker(node, host);
}

static void fill(void *self, Sample *sample) {
    Hosts *hosts = self;
    int shown = 0;
    for (int i = 0; i < hosts->count; i++)
        if (!hosts->entries[i].repeat)
            shown++;
    sample->scope = hosts->pod ? SCOPE_POD : SCOPE_HOST;
    sample_resize(sample, shown);
    int place = 0;
    for (int i = 0; i < hosts->count; i++) {
        if (hosts->entries[i].repeat)
            continue;
        Host *host = &sample->hosts[place];
        fill_host(hosts, i, host);
        if (hosts->listed_by_slice)
            host->slice_size = MAX(host->slice_size, shown);
        place++;
    }
}

static int64_t calm_until(const void *self) {
    const Hosts *hosts = self;
    bool wants_details = hosts->wants.details & ~(unsigned)WANT_THREADS;
    if (hosts->pod || wants_details)
        return 0;
    if (readiness(self) != READINESS_SETTLED || !outputs_none_ending(hosts->outputs))
        return 0;
    return node_calm_until(&hosts->local);
}

static bool finish(void *self, bool command_ended) {
    Hosts *hosts = self;
    return hosts->outputs && outputs_finish(hosts->outputs, command_ended);
}

static void find_lines(void *self, OutputRequest request, OutputLines *lines) {
    Hosts *hosts = self;
    bool another_host_is_open = hosts->pod && hosts->wants.host >= 0 && hosts->wants.host != hosts->local_entry;
    if (hosts->outputs && !another_host_is_open)
        outputs_lines(hosts->outputs, request, lines);
}

static uint32_t slice_key(const void *self) {
    const Hosts *hosts = self;
    return hosts->local_entry < 0 ? 0 : node_slice_key(&hosts->local);
}

const Backend HOSTS_BACKEND = {.open = open_hosts,
                               .tick = tick,
                               .step = step,
                               .readiness = readiness,
                               .fill = fill,
                               .close = close_hosts,
                               .finish = finish,
                               .lines = find_lines,
                               .slice_key = slice_key,
                               .calm_until = calm_until};
