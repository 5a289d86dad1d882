#include "model/finding.h"

#include "base/mem.h"

#include <string.h>

const char *const FINDING_IDS[FINDING_COUNT] = {
    [FINDING_SLICE_ERROR] = "slice-error",
    [FINDING_GAUGE_SUSPECT] = "gauge-suspect",
    [FINDING_UNUSED] = "unused",
    [FINDING_NO_METRICS] = "no-metrics",
    [FINDING_UNREACHABLE] = "unreachable",
    [FINDING_IDLE_DEVICES] = "idle-devices",
    [FINDING_STRAGGLER] = "straggler",
    [FINDING_HBM_PRESSURE] = "hbm-pressure",
    [FINDING_SLOWDOWN] = "slowdown",
    [FINDING_INPUT_BOUND] = "input-bound",
    [FINDING_HOST_BOUND] = "host-bound",
    [FINDING_CHECKPOINT_STALL] = "checkpoint-stall",
    [FINDING_STALLS] = "stalls",
    [FINDING_MEMORY_BOUND] = "memory-bound",
    [FINDING_LOW_MXU] = "low-mxu",
    [FINDING_STOPPED] = "stopped",
    [FINDING_NO_PROGRESS] = "no-progress",
    [FINDING_JOB_ENDED] = "job-ended",
    [FINDING_HOST_MEMORY] = "host-memory",
    [FINDING_DISK_SPACE] = "disk-space",
    [FINDING_OUT_OF_MEMORY] = "out-of-memory",
    [FINDING_TPU_IN_USE] = "tpu-in-use",
    [FINDING_JOB_FAILED] = "job-failed",
    [FINDING_WORKER_FAILED] = "worker-failed",
    [FINDING_WORKER_STUCK] = "worker-stuck",
    [FINDING_NAN_LOSS] = "nan-loss",
    [FINDING_CRASH_LOOP] = "crash-loop",
    [FINDING_PREEMPTED] = "preempted",
    [FINDING_MAINTENANCE] = "maintenance",
    [FINDING_WORK_AT_RISK] = "work-at-risk",
    [FINDING_LOSS_DIVERGED] = "loss-diverged",
    [FINDING_ON_CPU] = "on-cpu",
    [FINDING_QUEUEING] = "queueing",
    [FINDING_RECOMPILING] = "recompiling",
    [FINDING_WAITING_ON_TRANSFERS] = "waiting-on-transfers",
};
const char *const SEVERITY_NAMES[SEVERITY_COUNT] = {"info", "warning", "critical"};

// Hosts are added in order, so only the latest can repeat. Once the list is full, its last slot holds the latest.
void finding_add_host(Finding *finding, int host) {
    int named = MIN(finding->host_count, FINDING_NAMED_HOSTS);
    if (named && finding->hosts[named - 1] == host)
        return;
    finding->hosts[MIN(named, FINDING_NAMED_HOSTS - 1)] = host;
    finding->host_count++;
    // Device numbers mean nothing across several hosts.
    if (finding->host_count == 2)
        finding->devices = (DeviceSet){0};
}

void finding_add_device(Finding *finding, int host, int device) {
    finding_add_host(finding, host);
    if (finding->host_count == 1)
        device_set_add(&finding->devices, device);
}

// Whether the finding is about this host and device. A device of -1 stands for any.
bool finding_names(const Finding *finding, int host_id, int device) {
    for (int i = 0; i < MIN(finding->host_count, FINDING_NAMED_HOSTS); i++)
        if (finding->hosts[i] == host_id)
            return device < 0 || finding->host_count > 1 || device_set_has(&finding->devices, device);
    return false;
}

void finding_add_value(Finding *finding, const char *key, double number) {
    for (int i = 0; i < FINDING_VALUES; i++)
        if (!finding->values[i].key) {
            finding->values[i] = (FindingValue){.key = key, .number = number};
            return;
        }
}

void finding_add_step(Finding *finding, const char *sentences) {
    for (int i = 0; i < FINDING_STEPS; i++)
        if (!finding->steps[i]) {
            finding->steps[i] = sentences;
            return;
        }
}

void finding_advice(const Finding *finding, Buf *out) {
    bool has_several_steps = finding->steps[1] != NULL;
    buf_text(out, finding->background ? finding->background : "");
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++) {
        if (i > 0 || finding->background)
            buf_text(out, " ");
        if (has_several_steps)
            buf_format(out, "%d. ", i + 1);
        buf_text(out, finding->steps[i]);
    }
}

void finding_sum_add(FindingSum *sum, const Finding *finding) {
    if (!sum->episodes || finding->since_ms < sum->first_ms)
        sum->first_ms = finding->since_ms;
    sum->episodes++;
    sum->seconds += finding->seconds;
    sum->lost_chip_s += finding->lost_chip_s;
}

void finding_tally_add(FindingTally *tally, const Finding *finding) {
    finding_sum_add(&tally->sum, finding);
    if (finding->seconds >= tally->longest.seconds)
        tally->longest = *finding;
}

Finding *active_findings_find(const ActiveFindings *active, FindingId id) {
    for (int i = 0; i < active->count; i++)
        if (active->items[i].id == id)
            return &active->items[i];
    return NULL;
}

// Moves the id's current episode, if there is one, to the past findings, and adds it to the totals.
void active_findings_end(ActiveFindings *active, FindingId id, PastFindings *findings, FindingSum *sums) {
    const Finding *finding = active_findings_find(active, id);
    if (!finding)
        return;
    finding_tally_add(&findings->ended[id], finding);
    if (sums)
        finding_sum_add(&sums[id], finding);
    if (findings->past_count == PAST_FINDING_LIMIT)
        REMOVE(findings->past, findings->past_count, 0);
    *APPEND(findings->past, findings->past_count) = *finding;
    findings->stamp = mem_new_stamp();
    active->held_ms[id] = finding->held_ms;
    REMOVE(active->items, active->count, (int)(finding - active->items));
}

void active_findings_end_all(ActiveFindings *active, PastFindings *findings, FindingSum *sums) {
    while (active->count)
        active_findings_end(active, active->items->id, findings, sums);
}

// Undoes finding_sum_add.
static void take_back(FindingSum *sum, const Finding *finding) {
    sum->seconds -= finding->seconds;
    sum->lost_chip_s -= finding->lost_chip_s;
    sum->episodes--;
    if (!sum->episodes)
        *sum = (FindingSum){0};
}

// Forgets the job's episodes of this id that were raised after `after_ms`, and takes them out of the totals.
void active_findings_retract(ActiveFindings *active, int job, FindingId id, int64_t after_ms, PastFindings *findings,
                             FindingSum *sums) {
    const Finding *current = active_findings_find(active, id);
    if (current && current->raised_ms > after_ms)
        REMOVE(active->items, active->count, (int)(current - active->items));
    for (int i = findings->past_count - 1; i >= 0; i--) {
        const Finding *finding = &findings->past[i];
        bool is_retracted = finding->id == id && finding->job == job && finding->raised_ms > after_ms;
        if (!is_retracted)
            continue;
        take_back(&sums[id], finding);
        take_back(&findings->ended[id].sum, finding);
        if (!findings->ended[id].sum.episodes)
            findings->ended[id] = (FindingTally){0};
        REMOVE(findings->past, findings->past_count, i);
        findings->stamp = mem_new_stamp();
    }
}

void active_findings_copy(ActiveFindings *to, const ActiveFindings *from) {
    ASSIGN(to->items, to->count, from->items, from->count);
    memcpy(to->held_ms, from->held_ms, sizeof to->held_ms);
}

void past_findings_copy(PastFindings *to, const PastFindings *from) {
    // Every change takes a new stamp, so equal stamps mean that the copy is up to date.
    if (to->stamp == from->stamp)
        return;
    ASSIGN(to->past, to->past_count, from->past, from->past_count);
    memcpy(to->ended, from->ended, sizeof to->ended);
    to->stamp = from->stamp;
}
