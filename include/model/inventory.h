// A project's TPUs and its requests for them, as Google Cloud lists them, and what follows from that: what each
// costs, which need attention, and how to remove those that are left over.
#pragma once

#include "base/error.h"
#include "model/summary.h"

#define CLOUD_NAME_SIZE 128
// Before the name after --tpu, this says that Compute Engine's TPU is meant and not the TPU API's.
#define COMPUTE_PREFIX "compute/"
// The state of a slice whose VMs are not all in the same state.
#define MIXED_STATE "MIXED"

typedef enum { API_TPU, API_COMPUTE } TpuApi;
typedef enum { TIER_ON_DEMAND, TIER_SPOT, TIER_RESERVED, TIER_FLEX_START, TIER_COUNT } Tier;

// Its times are on the wall clock, and 0 where they are not known.
typedef struct {
    char status[24], type[24]; // in Google's words
    int64_t start_ms, end_ms;
} Maintenance;

typedef enum { USAGE_UNASKED, USAGE_UNKNOWN, USAGE_NO_JOB, USAGE_IDLE, USAGE_BUSY, USAGE_COUNT } Usage;
// The first is empty.
extern const char *const USAGE_NAMES[USAGE_COUNT];

// What a TPU's own workers said when they were asked.
typedef struct {
    Usage usage;
    bool is_due; // it is to be asked, or is being asked
    int64_t asked_wall_ms;
    Value duty_pct, step, eta_s;
    bool step_is_guessed;
    char job[32];
    char note[640]; // what could not be seen, and why
} TpuActivity;

// A slice is one TPU. A count or a time that is not known is 0, and a text is empty.
typedef struct {
    char name[CLOUD_NAME_SIZE], zone[64];
    TpuApi api;
    char accelerator[64];
    const Generation *generation; // or NULL
    int workers, chips;
    int running_chips, changing_chips; // the second are on their way up or down, and may be billed
    char state[32], health[32];        // in Google's words
    Tier tier;
    int64_t created_ms;
    Maintenance maintenance;
    char request[CLOUD_NAME_SIZE]; // the queued resource that made it
    bool is_multislice, is_in_gke;
    const char *demo; // the scenario that a made-up TPU runs, or NULL
    TpuActivity activity;
} ListedTpu;

// A queued resource.
typedef struct {
    char name[CLOUD_NAME_SIZE], zone[64];
    char state[32], failure[200];
    char accelerator[64];
    int slices;
    int64_t created_ms;
} ListedRequest;

typedef struct {
    char project[CLOUD_NAME_SIZE];
    const char *zone; // the only one that was listed, or NULL
    bool simulated;
    int64_t read_wall_ms;
    double price_usd; // of a chip-hour, or NaN for the list price
    ListedTpu *tpus;
    ListedRequest *requests;
    ShortText *unreachable; // the zones that did not answer
    int tpu_count, request_count, unreachable_count;
    Notes faults; // why the list is not whole
    Notes notes;  // the APIs that are switched off, and so can hold no TPU
} Inventory;

typedef struct {
    double usd_per_hour; // or NaN
    bool is_upper_bound; // as where only the on-demand price of a Spot TPU is known
} TpuCost;

// What needs attention, the most urgent first.
typedef enum {
    ATTENTION_LEFTOVER,
    ATTENTION_UNHEALTHY,
    ATTENTION_UNUSED,
    ATTENTION_MAINTENANCE,
    ATTENTION_NONE,
} Attention;

void inventory_free(Inventory *inventory);
// Puts what needs attention first, and then what costs most.
void inventory_sort(Inventory *inventory);
// A TPU that was made anew under its name is another.
bool inventory_is_same_tpu(const ListedTpu *a, const ListedTpu *b);
// The inventory's own entry for the same TPU, or NULL.
ListedTpu *inventory_find(const Inventory *inventory, const ListedTpu *tpu);
bool inventory_has_activity(const Inventory *inventory);
TpuCost inventory_cost(const Inventory *inventory, const ListedTpu *tpu);
Attention inventory_attention(const ListedTpu *tpu);
// Tells from a first sample of a TPU with so many workers what it does. It is idle only if every core is seen to be.
TpuActivity inventory_activity(const Model *model, int workers);

// Whether a project, zone or name holds nothing that a shell, a URL or an option parser would act on. Every name that
// Google gives out today is such a name.
bool inventory_is_plain_name(const char *name);
bool inventory_state_runs(const char *state);
// Whether no chip is billed in this state.
bool inventory_state_is_off(const char *state);
bool maintenance_is_announced(const Maintenance *maintenance);

// A leftover holds quota and will never run again.
bool inventory_tpu_is_leftover(const ListedTpu *tpu);
bool inventory_request_is_leftover(const ListedRequest *request);
// These give the command that removes a leftover and nothing else. They return false for what is no leftover, and for
// one whose name is not plain.
bool inventory_tpu_removal(const char *project, const ListedTpu *tpu, Error *command);
bool inventory_request_removal(const char *project, const ListedRequest *request, Error *command);
