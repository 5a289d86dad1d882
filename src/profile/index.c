#include "index.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

static void grow(HashIndex *index) {
    size_t room = index->slots ? 2 * (index->mask + 1) : 16;
    HashIndex larger = {mem_alloc(room * sizeof(IndexSlot)), room - 1, index->count};
    for (size_t i = 0; index->slots && i <= index->mask; i++)
        if (index->slots[i].value)
            *index_slot(&larger, index->slots[i].key) = index->slots[i];
    free(index->slots);
    *index = larger;
}

void index_put(HashIndex *index, uint64_t key, int value) {
    if (!index->slots || 2 * index->count > index->mask)
        grow(index);
    IndexSlot *slot = index_slot(index, key);
    index->count += !slot->value;
    *slot = (IndexSlot){key, value + 1};
}

size_t index_bytes(const HashIndex *index) {
    // Just after it has grown, a table is a quarter full.
    return 4 * index->count * sizeof(IndexSlot);
}

void index_free(HashIndex *index) {
    free(index->slots);
    *index = (HashIndex){0};
}

// FNV-1a. At 64 bits a hash can stand for its text.
static uint64_t hash_bytes(uint64_t seed, const char *bytes, size_t length) {
    uint64_t hash = (seed ^ UINT64_C(0xcbf29ce484222325)) * UINT64_C(0x100000001b3);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t index_hash(uint64_t seed, const char *text) {
    return hash_bytes(seed, text, strlen(text));
}

int texts_add(TextPool *texts, const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    if (!length)
        return 0;
    uint64_t key = hash_bytes(0, text, length);
    int id = index_get(&texts->index, key);
    if (id < 0) {
        buf_char(&texts->bytes, '\0');
        id = (int)texts->bytes.length;
        buf_add(&texts->bytes, text, length);
        index_put(&texts->index, key, id);
    }
    return id;
}

const char *texts_get(const TextPool *texts, int id) {
    return id ? texts->bytes.data + id : "";
}

size_t texts_bytes(const TextPool *texts) {
    return texts->bytes.length + index_bytes(&texts->index);
}

void texts_free(TextPool *texts) {
    buf_free(&texts->bytes);
    index_free(&texts->index);
}
