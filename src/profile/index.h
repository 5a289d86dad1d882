// A hash table from numbers to numbers, and a pool of texts that is built on it. They are asked once for each event of
// a trace, so a tree would be too slow. Zeroed memory is an empty table or pool.
#pragma once

#include "base/buf.h"

typedef struct {
    uint64_t key;
    int value; // one more than the value that was put, so that 0 is a free slot
} IndexSlot;

typedef struct {
    IndexSlot *slots;
    size_t mask;  // the number of slots, which is a power of two, less one
    size_t count; // how many are in use
} HashIndex;

// Finds the slot that has the key, or else the free one where it would go. The table must have slots.
static inline IndexSlot *index_slot(const HashIndex *index, uint64_t key) {
    // Multiplying by 2^64 over the golden ratio spreads out keys that are close together.
    size_t at = (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    while (index->slots[at & index->mask].value && index->slots[at & index->mask].key != key)
        at++;
    return &index->slots[at & index->mask];
}

// Gives -1 for a key that is not there.
static inline int index_get(const HashIndex *index, uint64_t key) {
    return index->slots ? index_slot(index, key)->value - 1 : -1;
}

void index_put(HashIndex *index, uint64_t key, int value);
// The most memory that a table with this many entries takes.
size_t index_bytes(const HashIndex *index);
void index_free(HashIndex *index);
// Hashes a text into a key. To hash several texts together, pass one's hash as the seed of the next.
uint64_t index_hash(uint64_t seed, const char *text);

// Keeps each text once, and names it by a number. The empty text is 0.
typedef struct {
    Buf bytes;
    HashIndex index;
} TextPool;

// Keeps at most `limit` bytes of the text, and gives its number.
int texts_add(TextPool *texts, const char *text, size_t limit);
// The result is valid until the next text is added. It is as the trace had it, and not yet printable.
const char *texts_get(const TextPool *texts, int id);
size_t texts_bytes(const TextPool *texts);
void texts_free(TextPool *texts);
