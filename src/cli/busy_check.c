#include "busy_check.h"

#include "base/file.h"
#include "base/mem.h"
#include "live/collector.h"
#include "model/life.h"
#include "tpu_options.h"

#include <stdlib.h>

// A TPU whose job seems idle is watched for so many seconds, since one reading can fall between two steps.
#define IDLE_WATCH_S 15

struct TpuQuery {
    ListedTpu tpu;
    TpuOptions own;
    Collector collector;
    Model *model; // the latest that the collector has published
    bool is_answered, is_cancelled;
};

void busy_check_mark_due(Inventory *inventory, int64_t since_wall_ms) {
    for (int i = 0; i < inventory->tpu_count; i++) {
        ListedTpu *tpu = &inventory->tpus[i];
        bool runs = tpu->running_chips || inventory_state_runs(tpu->state);
        if (runs && tpu->activity.asked_wall_ms <= since_wall_ms)
            tpu->activity.is_due = true;
    }
}

static TpuActivity unknown_activity(const Error *why) {
    TpuActivity activity = {.usage = USAGE_UNKNOWN, .asked_wall_ms = clock_wall_ms()};
    TEXT_SET(activity.note, why->text);
    return activity;
}

// Returns NULL, and gives the TPU its answer, if it cannot be asked.
static TpuQuery *start_query(const Options *options, const Inventory *inventory, ListedTpu *tpu) {
    TpuQuery *query = mem_alloc(sizeof *query);
    Error error;
    if (!tpu_options_init(&query->own, options, inventory, tpu, &error)) {
        tpu->activity = unknown_activity(&error);
        free(query);
        return NULL;
    }
    query->tpu = *tpu;
    query->own.options.no_history = true;
    Plan plan = options_plan(&query->own.options, (Plan){.allows_no_tpu = true, .publishes_models = true});
    plan.interval_ms = SECOND_MS;
    plan.count = tpu->demo ? 1 : 1 + IDLE_WATCH_S;
    query->model = model_new(&plan.settings);
    // This can fail only in opening a recording, and there is none.
    collector_init(&query->collector, plan, &error);
    collector_start(&query->collector);
    return query;
}

static bool a_job_uses_cpu(const Model *model) {
    for (int h = 0; h < model->now.host_count; h++)
        for (int i = 0; i < model->now.hosts[h].process_count; i++)
            if (!life_process_idle(&model->now.hosts[h].processes[i]))
                return true;
    return false;
}

static TpuActivity judge_watch(const TpuQuery *query) {
    const Model *model = query->model;
    TpuActivity activity = inventory_activity(model, query->tpu.workers);
    if (activity.usage == USAGE_IDLE && a_job_uses_cpu(model)) {
        activity.usage = USAGE_UNKNOWN;
        TEXT_SET(activity.note, "its cores are idle, but its job uses the CPU, as in a compilation or a save");
    }
    return activity;
}

// Any answer but "idle" is final at once.
static void stop_if_answered(TpuQuery *query) {
    Shared *shared = &query->collector.shared;
    if (query->is_answered || !shared_take_model(shared, &query->model))
        return;
    query->is_answered = inventory_activity(query->model, query->tpu.workers).usage != USAGE_IDLE;
    if (query->is_answered)
        shared_stop(shared);
}

static TpuActivity end_query(TpuQuery *query) {
    Error failure;
    TpuActivity activity;
    if (collector_stop_quietly(&query->collector, &failure))
        activity = judge_watch(query);
    else
        activity = unknown_activity(&failure);
    activity.asked_wall_ms = clock_wall_ms();
    collector_free(&query->collector);
    model_free(query->model);
    free(query);
    return activity;
}

static void take_answer(TpuQuery **place, Inventory *inventory) {
    TpuQuery *query = *place;
    file_clear_wake(query->collector.shared.front_fd);
    bool has_ended = shared_has_ended(&query->collector.shared);
    stop_if_answered(query);
    if (!has_ended)
        return;
    ListedTpu *tpu = query->is_cancelled ? NULL : inventory_find(inventory, &query->tpu);
    TpuActivity activity = end_query(query);
    *place = NULL;
    if (tpu && tpu->activity.is_due)
        tpu->activity = activity;
}

static bool is_being_asked(const BusyCheck *busy_check, const ListedTpu *tpu) {
    for (int i = 0; i < BUSY_CHECKS_AT_ONCE; i++)
        if (busy_check->queries[i] && inventory_is_same_tpu(&busy_check->queries[i]->tpu, tpu))
            return true;
    return false;
}

// The one that has waited longest goes first, so that in a large project each gets its turn.
static ListedTpu *next_to_ask(const BusyCheck *busy_check, const Inventory *inventory) {
    ListedTpu *next = NULL;
    for (int i = 0; i < inventory->tpu_count; i++) {
        ListedTpu *tpu = &inventory->tpus[i];
        bool is_older = !next || tpu->activity.asked_wall_ms < next->activity.asked_wall_ms;
        if (tpu->activity.is_due && is_older && !is_being_asked(busy_check, tpu))
            next = tpu;
    }
    return next;
}

bool busy_check_step(BusyCheck *busy_check, const Options *options, Inventory *inventory,
                     struct pollfd fds[BUSY_CHECKS_AT_ONCE]) {
    for (int i = 0; i < BUSY_CHECKS_AT_ONCE; i++)
        if (busy_check->queries[i])
            take_answer(&busy_check->queries[i], inventory);
    bool is_asking = false;
    for (int i = 0; i < BUSY_CHECKS_AT_ONCE; i++) {
        while (!busy_check->queries[i]) {
            ListedTpu *next = next_to_ask(busy_check, inventory);
            if (!next)
                break;
            busy_check->queries[i] = start_query(options, inventory, next);
        }
        const TpuQuery *query = busy_check->queries[i];
        fds[i] = (struct pollfd){.fd = query ? query->collector.shared.front_fd : -1, .events = POLLIN};
        is_asking = is_asking || query;
    }
    return is_asking;
}

void busy_check_cancel(BusyCheck *busy_check) {
    for (int i = 0; i < BUSY_CHECKS_AT_ONCE; i++) {
        if (!busy_check->queries[i])
            continue;
        busy_check->queries[i]->is_cancelled = true;
        shared_stop(&busy_check->queries[i]->collector.shared);
    }
}

void busy_check_free(BusyCheck *busy_check) {
    busy_check_cancel(busy_check);
    for (int i = 0; i < BUSY_CHECKS_AT_ONCE; i++)
        if (busy_check->queries[i])
            end_query(busy_check->queries[i]);
    *busy_check = (BusyCheck){0};
}
