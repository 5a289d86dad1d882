// Sets of a pod's workers.
#pragma once

#include "base/buf.h"
#include "model/sample.h"

// Workers by their numbers, which are under HOST_LIMIT. Zeroed memory is empty.
typedef struct {
    uint64_t bits[HOST_LIMIT / 64];
    int count;
} WorkerSet;

static inline bool worker_set_has(const WorkerSet *set, int number) {
    return number >= 0 && number < HOST_LIMIT && set->bits[number / 64] >> (number % 64) & 1;
}
// A number that cannot be a worker's is left out.
void worker_set_add(WorkerSet *set, int number);
// The lowest number from `from` on, or -1:  for (int n = -1; (n = worker_set_next(set, n + 1)) >= 0;)
int worker_set_next(const WorkerSet *set, int from);
// Reads a list such as "0,3".
WorkerSet worker_set_parse(const char *list);
// Writes the numbers for a sentence, as in "2", "0, 1 and 3" or "0-4, 7 and 120 more".
ShortText worker_set_spell(const WorkerSet *set);
void worker_set_write_json(const WorkerSet *set, const char *key, Buf *out);

// Whether two of the hosts have the same number.
bool worker_numbers_repeat(const Sample *sample);
// The number of the worker that has this place among a model's hosts. Where each slice numbers its own workers from 0,
// they are counted on through the slices, as JAX counts its tasks.
static inline int worker_number(const Sample *sample, int place) {
    double number = value_or_nan(sample->hosts[place].worker);
    return !sample->numbers_repeat && number >= 0 && number < HOST_LIMIT ? (int)number : place;
}
