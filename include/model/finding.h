// Findings are what the advisor concludes. The rules are in src/advisor, and this is only the record of their results.
#pragma once

#include "base/buf.h"
#include "model/device_set.h"
#include "model/worker_set.h"

// Among findings of the same severity, an earlier id matters more.
typedef enum {
    FINDING_CRASH_LOOP,
    FINDING_PREEMPTED,
    FINDING_WORKER_FAILED,
    FINDING_OUT_OF_MEMORY,
    FINDING_TPU_IN_USE,
    FINDING_JOB_FAILED,
    FINDING_NAN_LOSS,
    FINDING_LOSS_DIVERGED,
    FINDING_ON_CPU,
    FINDING_SLICE_ERROR,
    FINDING_GAUGE_SUSPECT,
    FINDING_WORKER_STUCK,
    FINDING_UNUSED,
    FINDING_STOPPED,
    FINDING_NO_PROGRESS,
    FINDING_NO_METRICS,
    FINDING_UNREACHABLE,
    FINDING_HOST_MEMORY,
    FINDING_DISK_SPACE,
    FINDING_MAINTENANCE,
    FINDING_WORK_AT_RISK,
    FINDING_IDLE_DEVICES,
    FINDING_STRAGGLER,
    FINDING_HBM_PRESSURE,
    FINDING_QUEUEING,
    FINDING_RECOMPILING,
    FINDING_SLOWDOWN,
    FINDING_INPUT_BOUND,
    FINDING_HOST_BOUND,
    FINDING_CHECKPOINT_STALL,
    FINDING_STALLS,
    FINDING_JOB_ENDED,
    FINDING_WAITING_ON_TRANSFERS,
    FINDING_MEMORY_BOUND,
    FINDING_LOW_MXU,
    FINDING_COUNT
} FindingId;
extern const char *const FINDING_IDS[FINDING_COUNT];

// A set of finding ids, with one bit for each.
typedef uint64_t FindingSet;
_Static_assert(FINDING_COUNT <= 64, "a FindingSet has 64 bits");
#define FINDING_BIT(id) (UINT64_C(1) << (id))

static inline bool finding_set_has(FindingSet set, FindingId id) {
    return set & FINDING_BIT(id);
}

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITY_COUNT } Severity;
extern const char *const SEVERITY_NAMES[SEVERITY_COUNT];

#define FINDING_NAMED_HOSTS 16
#define FINDING_VALUES 6
#define FINDING_STEPS 6
#define PAST_FINDING_LIMIT 64

// A number that backs a finding, under its key in JSON.
typedef struct {
    const char *key;
    double number;
} FindingValue;

// One episode of a finding, from when its condition began until it ended. While a rule fills it in, it is called a
// claim.
typedef struct {
    FindingId id;
    Severity severity;
    int job, pid;         // the serial and the pid of the job that it is about, or 0
    bool confirmed;       // it is a fact, and not only likely
    bool holding;         // false while its rule abstains
    int64_t since_ms;     // when the condition began
    int64_t raised_ms;    // when it had lasted long enough to say so; 0 for no episode
    int64_t held_ms;      // when it last held
    int64_t confirmed_ms; // since when it has been confirmed without a break, or 0
    int64_t since_wall_ms;
    Cause cause;            // of the failure or the hang that it tells of, if it tells of one
    WorkerSet workers;      // those that it blames
    char where[WHERE_SIZE]; // the line of the job's own code at which a worker is stuck, or ""
    HostLoad host_load;     // from its beginning until it was raised
    double seconds;
    double wasted_chips; // how many chips' time it is wasting at this moment
    double lost_chip_s;
    int64_t billed_ms; // the time up to which a rule that counts its own losses has counted them

    int host_count;
    int hosts[FINDING_NAMED_HOSTS]; // the first of them, by roster id; in a rule's claim, by place in the sample
    DeviceSet devices;              // when there is one host
    FindingValue values[FINDING_VALUES];
    char summary[200], evidence[400];
    // The advice, in static memory: what to know first, or NULL, and what to do, the likeliest cure first.
    const char *background, *steps[FINDING_STEPS];
    uint64_t signs; // what its rule saw that decides among the cures
} Finding;

// The totals of several episodes.
typedef struct {
    int episodes;
    int64_t first_ms;
    double seconds, lost_chip_s;
} FindingSum;

// The totals of all the episodes of one id, with the longest of them.
typedef struct {
    FindingSum sum;
    Finding longest;
} FindingTally;

// The current findings of a job, or those that are no one job's. Zeroed memory is empty.
typedef struct {
    Finding *items;
    int count;
    int64_t held_ms[FINDING_COUNT]; // when each id's last episode last held
} ActiveFindings;

// The run's episodes that have ended.
typedef struct {
    Finding *past; // oldest first
    int past_count;
    uint64_t stamp;
    FindingTally ended[FINDING_COUNT];
} PastFindings;

// These name a host, or a device of a host, in a claim. Hosts must be added in order.
void finding_add_host(Finding *finding, int host);
void finding_add_device(Finding *finding, int host, int device);
// Whether it names the host, and the device too where it lists devices. -1 stands for any device.
bool finding_names(const Finding *finding, int host_id, int device);
// These add a number, or a step of advice. Both texts must be in static memory. What does not fit is dropped.
void finding_add_value(Finding *finding, const char *key, double number);
void finding_add_step(Finding *finding, const char *sentences);
// Appends the advice as one paragraph, its steps numbered where there are several.
void finding_advice(const Finding *finding, Buf *out);
void finding_sum_add(FindingSum *sum, const Finding *finding);
void finding_tally_add(FindingTally *tally, const Finding *finding);

// The current episode of this id, or NULL.
Finding *active_findings_find(const ActiveFindings *active, FindingId id);
// Moves an id's current episode, if it has one, to the past findings. `sums` are the job's, by id, or NULL for the
// findings that are no one job's.
void active_findings_end(ActiveFindings *active, FindingId id, PastFindings *findings, FindingSum *sums);
void active_findings_end_all(ActiveFindings *active, PastFindings *findings, FindingSum *sums);
// Forgets a job's episodes of an id that were raised after `after_ms`, because their evidence has proved false.
void active_findings_retract(ActiveFindings *active, int job, FindingId id, int64_t after_ms, PastFindings *findings,
                             FindingSum *sums);
void active_findings_copy(ActiveFindings *to, const ActiveFindings *from);
void past_findings_copy(PastFindings *to, const PastFindings *from);
