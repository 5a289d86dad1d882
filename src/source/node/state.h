// What is known of one host, this machine or a remote one. The other files of this folder each keep a part of it.
#pragma once

#include "../cloud/notices.h"
#include "../host/host_cpu.h"
#include "../host/owners.h"
#include "../host/resources.h"
#include "../pod/peers.h"
#include "../tpu/agent.h"
#include "../tpu/scrape.h"
#include "live_job.h"
#include "stack_looks.h"

// The most runtimes, and the most pages, that are polled on one host.
#define NODE_POLLER_LIMIT (SOURCE_CHOICE_LIMIT + 4)

// How a runtime's port is tied to a job, which decides whose figures it gives.
typedef enum {
    TIE_NONE,    // It is not known yet, or nothing answers.
    TIE_SOCKET,  // A holder has the listening socket.
    TIE_FIT,     // The socket's owner is not seen, and only one job can be meant.
    TIE_HIDDEN,  // It belongs to a job whose holders cannot be seen.
    TIE_SHARED,  // Several processes listen on it, and any may have answered.
    TIE_UNCLEAR, // It could belong to more than one job.
    TIE_FOREIGN, // It belongs to none of the jobs that hold the chips.
} PortTie;

// Whether the port's figures are given to no job, since they may be another's.
static inline bool tie_is_in_doubt(PortTie tie) {
    return tie == TIE_SHARED || tie == TIE_UNCLEAR || tie == TIE_FOREIGN;
}

// The port of one of this machine's runtimes, and who listens there.
typedef struct {
    int number; // 0 if the runtime is not on this machine
    PortTie tie;
    int holder;      // the holder's serial, for TIE_SOCKET and TIE_FIT
    uid_t uid;       // the listener's user, or NO_UID
    uint64_t inode;  // of the listening socket that the connection leads to, or 0
    int connections; // the runtime's count of connections when the port was tied
} RuntimePort;

// What is known only of this machine, from its /proc and /sys.
typedef struct {
    const char *root;
    Chips chips;
    Owners owners;
    Holdings holdings;
    LoadReader load;
    Resources resources;
    HostCpu host_cpu;
    PeerCheck peers;
    StackLooks stack_looks;
    NoticeWatch notices;
    SliceRole slice;
    bool slice_worker;
    bool finds_runtimes; // The user named no runtime, so their ports are looked for.
    bool finds_loaders;  // The pages of Grain and Orbax are looked for.
    unsigned details;    // the Want bits of the last tick
    int openings;        // `owners.openings` when the holders were last read

    LiveJobs jobs;
    bool jobs_due;       // The jobs must be worked out again.
    uint64_t job_digest; // of what they were last worked out from

    RuntimePort ports[NODE_POLLER_LIMIT]; // by the slot of the runtime
    int environment_port;                 // the runtime's port, if tputop's own environment names one
    int orbax_port;

    // A survey reads who listens on the known ports, and who has libtpu's lock.
    Listeners listeners;
    int lock_pid; // the process that has libtpu's lock, or 0
    bool surveyed, survey_due;
    uint64_t survey_digest; // of the counters whose change calls for a survey
    int surveys;            // how many there have been since that last changed
    bool unexplained;       // A holder has no runtime, or a device may be a hidden job's, so surveys are repeated.
    int64_t survey_ms;      // when the next repeat is due, on the run's clock
} LocalHost;

typedef struct {
    const Polling *polling;
    char *name;
    LocalHost *local; // NULL for a remote host
    bool watched;     // It is watched alone, or it is open on the screen.
    bool in_pod;      // It is one of the hosts of --pod or --hosts.

    // A runtime's index here is called its slot.
    Runtime *runtimes[NODE_POLLER_LIMIT];
    int runtime_count;
    int named_runtimes; // The runtimes after so many were found by their port, and can be retired.
    Scrape *scrapes[NODE_POLLER_LIMIT];
    int scrape_count;
    Agent *agent;
    bool agent_named;     // The user gave its address.
    const char *no_agent; // why `agent` is NULL

    int device_count;
    const Generation *generation;
    bool inferred;        // The generation is a guess from the size of the HBM.
    int job;              // a number that changes when any job starts, ends or restarts
    int64_t job_ended_ms; // on the run's clock
} Node;

// The job of the holder with this serial, or NULL.
LiveJob *node_job_of_holder(const LocalHost *local, int holder);
// Whether the holder with this serial belongs to the job with this id.
bool node_holder_is_of_job(const LocalHost *local, int holder, int job);
// The job that the runtime in this slot is tied to, or NULL.
LiveJob *node_job_of_port(const LocalHost *local, int slot);

// Whether the chips are known to be v2 or v3, on which one duty cycle covers both of a chip's devices.
static inline bool node_has_duty_per_chip(const Node *node) {
    return node->generation && node->generation->duty_per_chip;
}

// Whether libtpu takes this port when none is named.
static inline bool is_usual_runtime_port(int port) {
    return port >= RUNTIME_PORT && port <= LAST_RUNTIME_PORT;
}
