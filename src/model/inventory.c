#include "model/inventory.h"

#include "base/mem.h"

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
