// The pollers of one host, this one or a remote one, and the merging of what they read.
#pragma once

#include "../host/resources.h"
#include "../pod/peers.h"
#include "../tpu/agent.h"
#include "../tpu/scrape.h"
#include "live_job.h"

#define NODE_POLLER_LIMIT (SOURCE_CHOICE_LIMIT + 4)

// Whose a runtime's figures are.
typedef enum {
    TIE_NONE,   // not known yet, or nothing answers
    TIE_SOCKET, // a holder has the listening socket
    TIE_FIT,    // only one job can be meant
    TIE_HIDDEN, // a job whose holders cannot be seen
    TIE_SHARED, // from here on, nobody's
    TIE_UNCLEAR,
    TIE_FOREIGN,
} PortTie;

// One for each of this machine's runtimes, in their order.
typedef struct {
    int number; // 0 where it is no port of this machine
    PortTie tie;
    int holder;      // its serial, for TIE_SOCKET and TIE_FIT
    uid_t uid;       // of the listener
    uint64_t inode;  // of the listener that the connection leads to, or 0
    int connections; // the runtime's, when that was settled
} RuntimePort;

// What only this machine has.
typedef struct {
    const char *root;
    Chips chips;
    Owners owners;
    Holdings holdings;
    LoadReader load;
    Resources resources;
    HostCpu host_cpu;
    PeerCheck peers;
    bool slice_worker, finds_runtimes, finds_loaders;
    unsigned details;
    int openings; // the owners', when the holders were last read

    LiveJobs jobs;
    RuntimePort ports[NODE_POLLER_LIMIT];
    Listeners listeners;
    int orbax_port, environment_port; // the second is the runtime's, where tputop's own environment names one
    int lock_pid;                     // the pid that has libtpu's lock, or 0
    // Digests of what makes it read the sockets again, and work out the jobs again.
    uint64_t survey_digest, job_digest;
    bool surveyed, survey_due, jobs_due;
    bool unexplained; // a holder has no runtime, or a device may be a hidden job's
    int surveys;      // since the last change
    int64_t survey_ms;
} LocalHost;

typedef struct {
    const Polling *polling;
    char *name;
    LocalHost *local; // NULL for a remote host
    Runtime *runtimes[NODE_POLLER_LIMIT];
    Scrape *scrapes[NODE_POLLER_LIMIT];
    int runtime_count, scrape_count;
    int named_runtimes; // those after these were found by their port
    Agent *agent;
    bool agent_named, watched;
    const char *no_agent; // why there is none

    int job, device_count;
    const Generation *generation;
    bool inferred;
    int64_t job_ended_ms; // on the run's clock
} Node;

void node_open_local(Node *node, const Polling *polling);
// `phase_ms` spreads a pod's polls over the period.
void node_open_remote(Node *node, const Polling *polling, const char *name, int64_t phase_ms);
void node_tick(Node *node, unsigned details, bool watched);
// Returns when it next has to run, on the steady clock.
int64_t node_step(Node *node);
Readiness node_readiness(const Node *node);
// As sampler_calm_until, for the local host.
int64_t node_calm_until(const Node *node);
void node_close(Node *node);

// node_fill.c
void node_fill(Node *node, Host *host);
// The first runtime that answers, else the first that is there, else the first. NULL when that source is off.
Runtime *node_runtime(const Node *node);
// Raises the count of its devices to what the sources report.
void node_count_devices(Node *node);
// Why the agent must not be called now, or NULL.
const char *node_agent_ban(const Node *node);

// node_jobs.c: keeps the list of this machine's jobs.
// Reads what is due of the jobs that there are.
void node_tick_jobs(Node *node);
// Works out the jobs and their ports again if anything has changed.
void node_follow_jobs(Node *node);
// The job of the holder with this serial, or NULL.
LiveJob *node_job_of_holder(const LocalHost *local, int holder);
// How many devices a holder has, and all the holders of a job.
int node_holder_devices(const Node *node, const Holding *holding);
int node_job_devices(const Node *node, const LiveJob *job);

// node_groups.c: gives each holder its job.
void node_group_holders(Node *node);

// node_ports.c: ties each runtime to a job.
void node_tie_by_socket(Node *node, int slot);
// Returns whether a runtime has shown some holders to be one job.
bool node_tie_by_count(Node *node);
// How many devices a runtime speaks of, or 0.
int node_port_devices(const Node *node, int slot);
// Whether the runtime's figures are those of its holder alone, and not of the rest of that job.
bool node_port_is_holders_own(const Node *node, int slot);
// Whether a job that cannot be seen could have so many devices, beside those of the ports before this slot.
bool node_has_room(const Node *node, int devices, int slot);

// node_hidden.c: the jobs whose holders cannot be seen.
void node_follow_hidden_jobs(Node *node);

// node_probe.c: which ports are called.
void node_survey(Node *node);
void node_choose_ports(Node *node);
Runtime *node_add_runtime(Node *node, const Address *address);
// The port of a Grain or Orbax page of this machine, or 0.
int node_loader_port(const Scrape *scrape);

// node_fill_jobs.c
// Lists the jobs, gives each its devices, and merges its runtimes onto them.
void node_fill_jobs(Node *node, Host *host);
// The id of the job that serves a loader's page, or 0 where that is not known.
int node_loader_job(const Node *node, const Scrape *scrape);
// Makes a job of the devices that only a page shows to be in use.
void node_fill_paged_job(Host *host);
