#include "model/device_set.h"

#include "base/json.h"
#include "base/mem.h"

#include <string.h>

// The most that one more range, and then ", ...", can add to a list.
#define ROOM_FOR_A_RANGE 20

// The set's first device from `device` on, or HOST_DEVICE_LIMIT if there is none.
static int next_device(const DeviceSet *set, int device) {
    while (device < HOST_DEVICE_LIMIT && !device_set_has(set, device)) {
        int word = device / 64;
        bool rest_of_word_is_empty = set->bits[word] >> (device % 64) == 0;
        device = rest_of_word_is_empty ? (word + 1) * 64 : device + 1;
    }
    return device;
}

bool device_set_overlaps(const DeviceSet *a, const DeviceSet *b) {
    for (int i = 0; i < COUNT_OF(a->bits); i++)
        if (a->bits[i] & b->bits[i])
            return true;
    return false;
}

DeviceSet device_set_of_job(const Host *host, int job) {
    DeviceSet set = {0};
    for (int d = 0; d < host->device_count; d++)
        if (host->devices[d].job == job)
            device_set_add(&set, d);
    return set;
}

ShortText device_set_spell(const DeviceSet *set) {
    ShortText list = {""};
    int first = next_device(set, 0);
    while (first < HOST_DEVICE_LIMIT) {
        if (strlen(list.text) > sizeof list.text - ROOM_FOR_A_RANGE) {
            TEXT_APPEND(list.text, ", ...");
            break;
        }
        int last = first;
        while (device_set_has(set, last + 1))
            last++;
        TEXT_APPEND(list.text, "%s%d", *list.text ? ", " : "", first);
        if (last > first)
            TEXT_APPEND(list.text, "-%d", last);
        first = next_device(set, last + 1);
    }
    return list;
}

void device_set_write_json(const DeviceSet *set, const char *key, Buf *out) {
    json_open(out, key, '[');
    for (int d = next_device(set, 0); d < HOST_DEVICE_LIMIT; d = next_device(set, d + 1))
        json_number(out, NULL, d);
    json_close(out, ']');
}
