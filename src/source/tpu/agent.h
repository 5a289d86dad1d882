// Asks the host's TPU agent for MXU use and HBM bandwidth. Frequent calls that meet a device reset can crash the agent,
// and the TPU then fails to start, so every rule here is about when not to call. docs/sources.md has them as a table.
#pragma once

#include "ledger.h"
#include "runtime.h"

typedef struct {
    const Polling *polling;
    Link *link;
    Address address;

    Source source;
    Readings readings;
    SeriesList series;
    bool settled;  // it has answered or failed, or is not to be called for now
    bool unusable; // there is no ledger in which to share the pace, so it is never called

    LedgerEntry known; // the ledger as it was last read
    bool synced;       // the ledger has been read since the job last changed
    int lock_waits;    // how often in a row the ledger was locked

    // These are on the steady clock.
    int64_t job_changed_ms;  // when a job last started or ended, or 0
    int64_t taken_ms;        // the time of the last answer that was taken in
    int64_t retry_ms;        // when to try the ledger again, or 0
    int64_t uptime_asked_ms; // when the runtime was last asked to confirm its job
    int64_t next_ms;         // when the next call was last found to be due
} Agent;

void agent_init(Agent *agent, const Polling *polling, const Address *address);
// Drops the last reply, and holds off while the devices may be resetting.
void agent_job_changed(Agent *agent, int64_t steady_ms);
// Calls if that is due and safe. `runtime` may be NULL. `watched` is false for a remote host that is not open in
// detail. Returns when it next has to run, on the steady clock.
int64_t agent_step(Agent *agent, Runtime *runtime, bool watched);
// Whether an answer is about to come that belongs in this tick's sample.
bool agent_imminent(const Agent *agent);
// When its last reply turns stale, on the run's clock, or NEVER_MS if it has no fresh one.
int64_t agent_stale_at(const Agent *agent);
// Marks an old reply stale, and writes a note that says why a good one may be missing.
void agent_age(Agent *agent, char *note, size_t size);
void agent_free(Agent *agent);
