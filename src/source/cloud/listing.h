// Lists a project's nodes, queued resources and TPU instances, with the three calls side by side.
#pragma once

#include "calls.h"

typedef struct {
    json_object **items;
    int count;
} ResourceList;

typedef struct {
    ResourceList nodes, requests;
    ResourceList instances; // in order of zone, slice and name
    ShortText *unreachable; // the zones that did not answer
    int unreachable_count;
    // The first says why the lists are not whole. The second names the APIs that are off, which can hold no TPU.
    Notes faults, switched_off;
    bool any_answered;
} Listing;

// With `zone` NULL it lists every zone. What could be read is kept, whatever else fails.
void listing_read(CloudApi *api, const char *zone, Listing *listing);
// How many instances from `first` on belong to one slice.
int listing_slice_size(const Listing *listing, int first);
void listing_free(Listing *listing);

// Adds a resource, and takes a reference to it.
void resource_list_add(ResourceList *list, json_object *resource);
// Sorts by zone and name, with the numbers in names in order of size.
void resource_list_sort(ResourceList *list);
void resource_list_free(ResourceList *list);
