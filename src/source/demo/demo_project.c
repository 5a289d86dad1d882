// The made-up project of `tputop list --demo`. Each TPU that runs stands for a scenario of the simulator.
#include "source/inventory.h"

#include "base/clock.h"
#include "base/mem.h"

#define EAST "us-east5-b"
#define EUROPE "europe-west4-a"
#define MAINTENANCE_IN_MS (50 * HOUR_MS)

static const struct {
    const char *name, *zone, *accelerator, *state, *demo;
    int workers, age_hours;
    Tier tier;
    bool has_maintenance;
} TPUS[] = {
    {"pretrain", EAST, "v6e-16", "READY", "workers", 4, 290, TIER_ON_DEMAND, true},
    {"finetune", EAST, "v6e-8", "READY", "host-bound", 1, 9, TIER_SPOT, false},
    {"serving", "us-central1-b", "v6e-8", "READY", "server", 1, 1500, TIER_RESERVED, false},
    {"scratch", EUROPE, "v6e-8", "READY", "unused", 1, 530, TIER_ON_DEMAND, false},
    {"sweep-3", EUROPE, "v6e-32", "PREEMPTED", NULL, 8, 75, TIER_SPOT, false},
    {"notebook", "us-west4-a", "v5litepod-4", "STOPPED", NULL, 1, 2100, TIER_ON_DEMAND, false},
};

static const struct {
    const char *name, *zone, *accelerator, *state;
    int slices, age_hours;
} REQUESTS[] = {
    {"pretrain", EAST, "v6e-16", "ACTIVE", 1, 291},
    {"big-run", EAST, "v6e-256", "WAITING_FOR_RESOURCES", 2, 5},
    {"sweep-1", EUROPE, "v6e-32", "SUSPENDED", 1, 170},
};

static void add_tpu(Inventory *inventory, int row) {
    ListedTpu *tpu = APPEND(inventory->tpus, inventory->tpu_count);
    *tpu = (ListedTpu){.generation = generation_by_name(TPUS[row].accelerator),
                       .workers = TPUS[row].workers,
                       .chips = generation_devices_in(TPUS[row].accelerator),
                       .tier = TPUS[row].tier,
                       .created_ms = inventory->read_wall_ms - TPUS[row].age_hours * HOUR_MS,
                       .demo = TPUS[row].demo};
    TEXT_SET(tpu->name, TPUS[row].name);
    TEXT_SET(tpu->zone, TPUS[row].zone);
    TEXT_SET(tpu->accelerator, TPUS[row].accelerator);
    TEXT_SET(tpu->state, TPUS[row].state);
    if (tpu->demo) {
        tpu->running_chips = tpu->chips;
        TEXT_SET(tpu->health, "HEALTHY");
    }
    if (TPUS[row].has_maintenance)
        tpu->maintenance = (Maintenance){
            .status = "PENDING", .type = "SCHEDULED", .start_ms = inventory->read_wall_ms + MAINTENANCE_IN_MS};
}

static void add_request(Inventory *inventory, int row) {
    ListedRequest *request = APPEND(inventory->requests, inventory->request_count);
    request->slices = REQUESTS[row].slices;
    request->created_ms = inventory->read_wall_ms - REQUESTS[row].age_hours * HOUR_MS;
    TEXT_SET(request->name, REQUESTS[row].name);
    TEXT_SET(request->zone, REQUESTS[row].zone);
    TEXT_SET(request->accelerator, REQUESTS[row].accelerator);
    TEXT_SET(request->state, REQUESTS[row].state);
}

// No real project can have a name with a capital, so a command that is copied from here deletes nothing.
void inventory_make_up(const char *zone, Inventory *inventory) {
    *inventory = (Inventory){
        .project = "DEMO", .zone = zone, .simulated = true, .read_wall_ms = clock_wall_ms(), .price_usd = NAN};
    for (int i = 0; i < COUNT_OF(TPUS); i++)
        if (!zone || text_equal(zone, TPUS[i].zone))
            add_tpu(inventory, i);
    for (int i = 0; i < COUNT_OF(REQUESTS); i++)
        if (!zone || text_equal(zone, REQUESTS[i].zone))
            add_request(inventory, i);
}
