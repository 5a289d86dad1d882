#include "source/inventory.h"

#include "base/clock.h"
#include "base/mem.h"
#include "describe.h"
#include "listing.h"

static void describe(const Listing *listing, Inventory *inventory) {
    for (int i = 0; i < listing->nodes.count; i++)
        *APPEND(inventory->tpus, inventory->tpu_count) = node_describe(listing->nodes.items[i]);
    for (int first = 0; first < listing->instances.count;) {
        int size = listing_slice_size(listing, first);
        *APPEND(inventory->tpus, inventory->tpu_count) = instances_describe(listing->instances.items + first, size);
        first += size;
    }
    for (int i = 0; i < listing->requests.count; i++)
        *APPEND(inventory->requests, inventory->request_count) = request_describe(listing->requests.items[i]);
    ASSIGN(inventory->unreachable, inventory->unreachable_count, listing->unreachable, listing->unreachable_count);
    inventory->faults = listing->faults;
    inventory->notes = listing->switched_off;
}

// The two APIs can fail in different ways, and each way has its own cure.
static void join_causes(const Listing *listing, Error *error) {
    const Notes *causes[] = {&listing->faults, &listing->switched_off};
    *error = (Error){0};
    for (int i = 0; i < COUNT_OF(causes); i++)
        for (int k = 0; k < causes[i]->count; k++)
            TEXT_APPEND(error->text, "%s%s", *error->text ? "; and " : "", causes[i]->lines[k].text);
}

bool inventory_read(const char *project, const char *zone, int stop_fd, Inventory *inventory, Error *error) {
    *inventory = (Inventory){.zone = zone, .price_usd = NAN};
    CloudApi api;
    if (!cloud_open(&api, project, error)) {
        cloud_close(&api);
        return false;
    }
    api.stop_fd = stop_fd;
    Listing listing;
    listing_read(&api, zone, &listing);
    TEXT_SET(inventory->project, api.project);
    inventory->read_wall_ms = clock_wall_ms();
    bool has_something =
        listing.any_answered || listing.nodes.count || listing.requests.count || listing.instances.count;
    if (has_something)
        describe(&listing, inventory);
    else
        join_causes(&listing, error);
    listing_free(&listing);
    cloud_close(&api);
    return has_something;
}
