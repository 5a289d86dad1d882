// A ledger is a small locked file through which all of one user's tputops keep to one pace with a TPU agent, and share
// its last reply.
#pragma once

#include "base/buf.h"
#include "net/address.h"

// Times are on the steady clock, which all processes share.
typedef struct {
    int64_t call_ms;        // when the last call began
    int64_t answer_ms;      // when a call last ended, well or badly
    int64_t answer_wall_ms; // the same on the wall clock, which shows whether the machine has rebooted since
    int64_t job_changed_ms; // when a job last started or ended
    int64_t runtime_key;    // the ledger_key of the address of the runtime that `job_present` speaks of
    bool job_present;
    int health; // a Health
    char error[200];
} LedgerEntry;

typedef struct {
    int fd;
    LedgerEntry entry;
    Buf reply; // the agent's last, or empty
} Ledger;

typedef enum { LEDGER_OPEN, LEDGER_BUSY, LEDGER_UNUSABLE } LedgerState;

// Locks and reads the agent's ledger, without waiting. ledger_close must follow, whatever this returns.
LedgerState ledger_open(Ledger *ledger, const Address *agent);
// Returns false if the ledger could not be written.
bool ledger_save(const Ledger *ledger);
void ledger_close(Ledger *ledger);
// A hash of the text that a JSON number can hold exactly.
int64_t ledger_key(const char *text);
