// Tables that are asked once an event, so a tree would be too slow. Zeroed memory is empty.
#pragma once

#include "base/buf.h"

typedef struct {
    uint64_t key;
    int value; // 0 for a free slot
} IndexSlot;

typedef struct {
    IndexSlot *slots;
    size_t mask, count;
} HashIndex;

static inline IndexSlot *index_slot(const HashIndex *index, uint64_t key) {
    size_t at = (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    while (index->slots[at & index->mask].value && index->slots[at & index->mask].key != key)
        at++;
    return &index->slots[at & index->mask];
}

// -1 for a key that is not there.
static inline int index_get(const HashIndex *index, uint64_t key) {
    return index->slots ? index_slot(index, key)->value - 1 : -1;
}

void index_put(HashIndex *index, uint64_t key, int value);
// The most that a table of so many entries takes.
size_t index_bytes(const HashIndex *index);
void index_free(HashIndex *index);
uint64_t index_hash(uint64_t seed, const char *text);

// Texts, each kept once and named by a number. 0 is the empty one.
typedef struct {
    Buf bytes;
    HashIndex index;
} TextPool;

// Keeps at most `limit` bytes of it.
int texts_add(TextPool *texts, const char *text, size_t limit);
// Valid until the next is added. It is as the trace had it, and not yet printable.
const char *texts_get(const TextPool *texts, int id);
size_t texts_bytes(const TextPool *texts);
void texts_free(TextPool *texts);
