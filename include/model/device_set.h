// A set of a host's devices, with one bit for each device's index.
#pragma once

#include "model/sample.h"

// Zeroed memory is empty.
typedef struct {
    uint64_t bits[HOST_DEVICE_LIMIT / 64];
} DeviceSet;

static inline void device_set_add(DeviceSet *set, int device) {
    set->bits[device / 64] |= UINT64_C(1) << (device % 64);
}
static inline bool device_set_has(const DeviceSet *set, int device) {
    return device < HOST_DEVICE_LIMIT && (set->bits[device / 64] & (UINT64_C(1) << (device % 64)));
}
bool device_set_overlaps(const DeviceSet *a, const DeviceSet *b);
// The devices of the job with this id.
DeviceSet device_set_of_job(const Host *host, int job);
// Writes the set as ranges, such as "0, 2-7". A list that is too long ends in "...".
ShortText device_set_spell(const DeviceSet *set);
// Writes the set as an array of indexes.
void device_set_write_json(const DeviceSet *set, const char *key, Buf *out);
