#include "model/worker_set.h"

#include "base/json.h"

#include <stdlib.h>

// A sentence has room for this many numbers or ranges.
#define MOST_SPELLED 5
// A shorter run of numbers reads better in full.
#define SHORTEST_RANGE 4

void worker_set_add(WorkerSet *set, int number) {
    if (number < 0 || number >= HOST_LIMIT || worker_set_has(set, number))
        return;
    set->bits[number / 64] |= UINT64_C(1) << (number % 64);
    set->count++;
}

int worker_set_next(const WorkerSet *set, int from) {
    for (int number = from; set->count && number < HOST_LIMIT; number++)
        if (worker_set_has(set, number))
            return number;
    return -1;
}

WorkerSet worker_set_parse(const char *list) {
    WorkerSet set = {0};
    while (*list) {
        char *end;
        long number = strtol(list, &end, 10);
        if (end == list)
            break;
        if (number >= 0 && number < HOST_LIMIT)
            worker_set_add(&set, (int)number);
        list = *end == ',' ? end + 1 : end;
    }
    return set;
}

// How many numbers from `first` on are written as one item.
static int item_length(const WorkerSet *set, int first) {
    int length = 1;
    while (worker_set_has(set, first + length))
        length++;
    return length >= SHORTEST_RANGE ? length : 1;
}

ShortText worker_set_spell(const WorkerSet *set) {
    ShortText text = {0};
    int left = set->count;
    int first = worker_set_next(set, 0);
    for (int items = 0; left > 0 && items < MOST_SPELLED - 1; items++) {
        int length = item_length(set, first);
        left -= length;
        if (items)
            TEXT_APPEND(text.text, "%s", left ? ", " : " and ");
        TEXT_APPEND(text.text, "%d", first);
        if (length > 1)
            TEXT_APPEND(text.text, "-%d", first + length - 1);
        first = worker_set_next(set, first + length);
    }
    if (left == 1)
        TEXT_APPEND(text.text, " and %d", first);
    else if (left)
        TEXT_APPEND(text.text, " and %d more", left);
    return text;
}

void worker_set_write_json(const WorkerSet *set, const char *key, Buf *out) {
    json_open(out, key, '[');
    for (int number = -1; (number = worker_set_next(set, number + 1)) >= 0;)
        json_number(out, NULL, number);
    json_close(out, ']');
}

bool worker_numbers_repeat(const Sample *sample) {
    WorkerSet taken = {0};
    for (int h = 0; h < sample->host_count; h++) {
        double number = value_or_nan(sample->hosts[h].worker);
        if (!(number >= 0 && number < HOST_LIMIT))
            continue;
        if (worker_set_has(&taken, (int)number))
            return true;
        worker_set_add(&taken, (int)number);
    }
    return false;
}
