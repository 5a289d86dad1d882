#include "model/inventory.h"

#include "base/mem.h"
#include "model/progress.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A name that fills its field may have been cut, and could then be another's.
#define LONGEST_PLAIN_NAME (CLOUD_NAME_SIZE - 8)

const char *const USAGE_NAMES[USAGE_COUNT] = {"", "unknown", "no job", "idle", "busy"};

bool inventory_is_plain_name(const char *name) {
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:";
    size_t length = strlen(name);
    return isalnum((unsigned char)*name) && strspn(name, ALLOWED) == length && length <= LONGEST_PLAIN_NAME;
}

bool inventory_state_runs(const char *state) {
    return text_equal(state, "READY") || text_equal(state, "RUNNING");
}

bool inventory_state_is_off(const char *state) {
    static const char *const OFF[] = {"STOPPED", "PREEMPTED", "TERMINATED", "SUSPENDED", "HIDDEN"};
    return text_find(OFF, COUNT_OF(OFF), state) >= 0;
}

bool maintenance_is_announced(const Maintenance *maintenance) {
    return *maintenance->status || *maintenance->type || maintenance->start_ms;
}

// For Compute Engine, TERMINATED means only that the VM is stopped.
bool inventory_tpu_is_leftover(const ListedTpu *tpu) {
    return tpu->api == API_TPU && (text_equal(tpu->state, "PREEMPTED") || text_equal(tpu->state, "TERMINATED"));
}

bool inventory_request_is_leftover(const ListedRequest *request) {
    return text_equal(request->state, "SUSPENDED") || text_equal(request->state, "FAILED");
}

static bool write_removal(const char *kind, const char *name, const char *zone, const char *project, Error *command) {
    if (!inventory_is_plain_name(name) || !inventory_is_plain_name(zone) || !inventory_is_plain_name(project))
        return false;
    error_set(command, "gcloud compute tpus %s delete %s --zone %s --project %s", kind, name, zone, project);
    return true;
}

bool inventory_tpu_removal(const char *project, const ListedTpu *tpu, Error *command) {
    return inventory_tpu_is_leftover(tpu) && write_removal("tpu-vm", tpu->name, tpu->zone, project, command);
}

// Without --force, gcloud refuses to delete a request that has a TPU after all.
bool inventory_request_removal(const char *project, const ListedRequest *request, Error *command) {
    return inventory_request_is_leftover(request) &&
           write_removal("queued-resources", request->name, request->zone, project, command);
}

void inventory_free(Inventory *inventory) {
    free(inventory->tpus);
    free(inventory->requests);
    free(inventory->unreachable);
    *inventory = (Inventory){0};
}

bool inventory_is_same_tpu(const ListedTpu *a, const ListedTpu *b) {
    return a->api == b->api && a->created_ms == b->created_ms && text_equal(a->name, b->name) &&
           text_equal(a->zone, b->zone);
}

ListedTpu *inventory_find(const Inventory *inventory, const ListedTpu *tpu) {
    for (int i = 0; i < inventory->tpu_count; i++)
        if (inventory_is_same_tpu(&inventory->tpus[i], tpu))
            return &inventory->tpus[i];
    return NULL;
}

bool inventory_has_activity(const Inventory *inventory) {
    for (int i = 0; i < inventory->tpu_count; i++)
        if (inventory->tpus[i].activity.usage || inventory->tpus[i].activity.is_due)
            return true;
    return false;
}

TpuCost inventory_cost(const Inventory *inventory, const ListedTpu *tpu) {
    if (inventory_state_is_off(tpu->state))
        return (TpuCost){.usd_per_hour = 0};
    bool takes_list_price = isnan(inventory->price_usd);
    if (!tpu->chips || (takes_list_price && !tpu->generation))
        return (TpuCost){.usd_per_hour = NAN};
    double price_usd = takes_list_price ? tpu->generation->list_usd : inventory->price_usd;
    bool has_discount = takes_list_price && tpu->tier != TIER_ON_DEMAND;
    return (TpuCost){.usd_per_hour = price_usd * (tpu->running_chips + tpu->changing_chips),
                     .is_upper_bound = !isnan(price_usd) && (has_discount || tpu->changing_chips)};
}

Attention inventory_attention(const ListedTpu *tpu) {
    if (inventory_tpu_is_leftover(tpu))
        return ATTENTION_LEFTOVER;
    if (inventory_state_is_off(tpu->state))
        return ATTENTION_NONE;
    bool is_unhealthy = *tpu->health && !text_equal(tpu->health, "HEALTHY");
    if (is_unhealthy || text_equal(tpu->state, MIXED_STATE) || text_equal(tpu->state, "REPAIRING"))
        return ATTENTION_UNHEALTHY;
    if (tpu->activity.usage == USAGE_NO_JOB || tpu->activity.usage == USAGE_IDLE)
        return ATTENTION_UNUSED;
    return maintenance_is_announced(&tpu->maintenance) ? ATTENTION_MAINTENANCE : ATTENTION_NONE;
}

// A cost that is not known may be the largest.
static double cost_for_sorting(const Inventory *inventory, const ListedTpu *tpu) {
    double usd = inventory_cost(inventory, tpu).usd_per_hour;
    return isnan(usd) ? INFINITY : usd;
}

static int compare_tpus(const void *first, const void *second, void *inventory) {
    const ListedTpu *a = first;
    const ListedTpu *b = second;
    if (inventory_attention(a) != inventory_attention(b))
        return (int)inventory_attention(a) - (int)inventory_attention(b);
    double a_usd = cost_for_sorting(inventory, a);
    double b_usd = cost_for_sorting(inventory, b);
    if (a_usd != b_usd)
        return a_usd > b_usd ? -1 : 1;
    int order = strverscmp(a->name, b->name);
    return order ? order : strcmp(a->zone, b->zone);
}

static int compare_requests(const void *first, const void *second) {
    const ListedRequest *a = first;
    const ListedRequest *b = second;
    if (inventory_request_is_leftover(a) != inventory_request_is_leftover(b))
        return inventory_request_is_leftover(a) ? -1 : 1;
    int order = strverscmp(a->name, b->name);
    return order ? order : strcmp(a->zone, b->zone);
}

void inventory_sort(Inventory *inventory) {
    if (inventory->tpu_count)
        qsort_r(inventory->tpus, (size_t)inventory->tpu_count, sizeof *inventory->tpus, compare_tpus, inventory);
    if (inventory->request_count)
        qsort(inventory->requests, (size_t)inventory->request_count, sizeof *inventory->requests, compare_requests);
}

// A pod's attempt, or else the first job that runs, which is preferably one with a step.
static const Job *main_job(const Model *model) {
    const Job *chosen = NULL;
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *record = &model->jobs[i].record;
        if (!record->ended && (!chosen || !value_good(chosen->figures[JOB_STEP])))
            chosen = &record->job;
    }
    return chosen;
}

static void describe_job(const Job *job, TpuActivity *activity) {
    TEXT_SET(activity->job, job->name);
    activity->step = job->figures[JOB_STEP];
    activity->step_is_guessed = value_is_set(job->figures[JOB_GUESSED]);
    if (!progress_stale(job->figures))
        activity->eta_s = job->figures[JOB_ETA];
}

// Says what is wrong with the first worker that has a core of which nothing is known. Returns how many there are.
static int note_unseen_workers(const Model *model, TpuActivity *activity) {
    int count = 0;
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        bool is_seen = host->device_count > 0 && !host_is_out_of_sight(host);
        for (int d = 0; d < host->device_count; d++)
            is_seen = is_seen && model->tracks[h].devices[d].state != STATE_UNKNOWN;
        if (is_seen)
            continue;
        count++;
        const Source *link = host_source(host, SOURCE_REMOTE);
        const char *why = link && *link->error ? link->error : summary_duty_gap(host, 0);
        if (model->now.host_count == 1)
            TEXT_SET(activity->note, why);
        else if (count == 1)
            TEXT_FORMAT(activity->note, "%s: %s", host->name, why);
    }
    if (count > 1)
        TEXT_APPEND(activity->note, " (%d of %d workers are not seen)", count, model->now.host_count);
    return count;
}

TpuActivity inventory_activity(const Model *model, int workers) {
    Summary now = summary_now(model);
    TpuActivity activity = {.usage = USAGE_UNKNOWN};
    bool all_are_seen = note_unseen_workers(model, &activity) == 0 && model->now.host_count >= MAX(workers, 1);
    if (now.states[STATE_WORKING])
        activity.usage = USAGE_BUSY;
    else if (all_are_seen)
        activity.usage = now.states[STATE_IDLE] ? USAGE_IDLE : USAGE_NO_JOB;
    // The mean of a part is not the TPU's, and one that reads 0 would pass for idle.
    if (all_are_seen)
        activity.duty_pct = value_of(now.duty_pct);
    const Job *job = main_job(model);
    if (job)
        describe_job(job, &activity);
    return activity;
}
