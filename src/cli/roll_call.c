#include "roll_call.h"

#include "base/file.h"
#include "base/mem.h"

#include <stdlib.h>

struct Inquiry {
    ListedTpu tpu;
    TpuOptions own;
    Collector collector;
    bool is_cancelled;
};

bool tpu_options_init(TpuOptions *own, const Options *options, const Inventory *inventory, const ListedTpu *tpu,
                      Error *error) {
    if (inventory_state_is_off(tpu->state))
        return FAIL(error, "%s is %s, so there is nothing to watch", tpu->name, tpu->state);
    if (tpu->is_in_gke)
        return FAIL(error, "this is a node of GKE: watch its workload with tputop --kube");
    if (!inventory_is_plain_name(tpu->name) || !inventory_is_plain_name(tpu->zone))
        return FAIL(error, "its name or zone has characters that tputop passes to no command");
    TEXT_FORMAT(own->name, "%s%s", tpu->api == API_COMPUTE ? COMPUTE_PREFIX : "", tpu->name);
    TEXT_SET(own->zone, tpu->zone);
    TEXT_SET(own->project, inventory->project);
    // The sources that the config file names are this machine's.
    const SourceOptions *given = &options->sources;
    own->options = *options;
    own->options.command = COMMAND_WATCH;
    own->options.sources =
        (SourceOptions){.demo = tpu->demo, .log_off = given->log_off, .mxu_interval_ms = given->mxu_interval_ms};
    if (!tpu->demo)
        own->options.sources.remote = (RemoteOptions){.tpu = own->name,
                                                      .zone = own->zone,
                                                      .project = own->project,
                                                      .reach = given->remote.reach,
                                                      .sudo = given->remote.sudo};
    return true;
}

void roll_call_mark_due(Inventory *inventory, int64_t since_wall_ms) {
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
static Inquiry *start_inquiry(const Options *options, const Inventory *inventory, ListedTpu *tpu) {
    Inquiry *inquiry = mem_alloc(sizeof *inquiry);
    Error error;
    if (!tpu_options_init(&inquiry->own, options, inventory, tpu, &error)) {
        tpu->activity = unknown_activity(&error);
        free(inquiry);
        return NULL;
    }
    inquiry->tpu = *tpu;
    inquiry->own.options.no_history = true;
    Plan plan = options_plan(&inquiry->own.options, (Plan){.allows_no_tpu = true});
    plan.count = 1;
    // This can fail only in opening a recording, and there is none.
    collector_init(&inquiry->collector, plan, &error);
    collector_start(&inquiry->collector);
    return inquiry;
}

static TpuActivity end_inquiry(Inquiry *inquiry) {
    Error failure;
    TpuActivity activity;
    if (collector_stop_quietly(&inquiry->collector, &failure))
        activity = inventory_activity(inquiry->collector.model, inquiry->tpu.workers);
    else
        activity = unknown_activity(&failure);
    activity.asked_wall_ms = clock_wall_ms();
    collector_free(&inquiry->collector);
    free(inquiry);
    return activity;
}

static void take_answer(Inquiry **place, Inventory *inventory) {
    Inquiry *inquiry = *place;
    file_clear_wake(inquiry->collector.shared.front_fd);
    if (!shared_has_ended(&inquiry->collector.shared))
        return;
    ListedTpu *tpu = inquiry->is_cancelled ? NULL : inventory_find(inventory, &inquiry->tpu);
    TpuActivity activity = end_inquiry(inquiry);
    *place = NULL;
    if (tpu && tpu->activity.is_due)
        tpu->activity = activity;
}

static bool is_being_asked(const RollCall *roll_call, const ListedTpu *tpu) {
    for (int i = 0; i < ROLL_CALL_PLACES; i++)
        if (roll_call->inquiries[i] && inventory_is_same_tpu(&roll_call->inquiries[i]->tpu, tpu))
            return true;
    return false;
}

// The one that has waited longest goes first, so that in a large project each gets its turn.
static ListedTpu *next_to_ask(const RollCall *roll_call, const Inventory *inventory) {
    ListedTpu *next = NULL;
    for (int i = 0; i < inventory->tpu_count; i++) {
        ListedTpu *tpu = &inventory->tpus[i];
        bool is_older = !next || tpu->activity.asked_wall_ms < next->activity.asked_wall_ms;
        if (tpu->activity.is_due && is_older && !is_being_asked(roll_call, tpu))
            next = tpu;
    }
    return next;
}

bool roll_call_step(RollCall *roll_call, const Options *options, Inventory *inventory,
                    struct pollfd fds[ROLL_CALL_PLACES]) {
    for (int i = 0; i < ROLL_CALL_PLACES; i++)
        if (roll_call->inquiries[i])
            take_answer(&roll_call->inquiries[i], inventory);
    bool is_asking = false;
    for (int i = 0; i < ROLL_CALL_PLACES; i++) {
        while (!roll_call->inquiries[i]) {
            ListedTpu *next = next_to_ask(roll_call, inventory);
            if (!next)
                break;
            roll_call->inquiries[i] = start_inquiry(options, inventory, next);
        }
        const Inquiry *inquiry = roll_call->inquiries[i];
        fds[i] = (struct pollfd){.fd = inquiry ? inquiry->collector.shared.front_fd : -1, .events = POLLIN};
        is_asking = is_asking || inquiry;
    }
    return is_asking;
}

void roll_call_cancel(RollCall *roll_call) {
    for (int i = 0; i < ROLL_CALL_PLACES; i++) {
        if (!roll_call->inquiries[i])
            continue;
        roll_call->inquiries[i]->is_cancelled = true;
        shared_stop(&roll_call->inquiries[i]->collector.shared);
    }
}

void roll_call_free(RollCall *roll_call) {
    roll_call_cancel(roll_call);
    for (int i = 0; i < ROLL_CALL_PLACES; i++)
        if (roll_call->inquiries[i])
            end_inquiry(roll_call->inquiries[i]);
    *roll_call = (RollCall){0};
}
