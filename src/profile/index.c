#include "index.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

static size_t slot_count(const HashIndex *index) {
    return index->slots ? index->mask + 1 : 0;
}

static void grow(HashIndex *index) {
    size_t room = MAX(2 * slot_count(index), 16);
    HashIndex larger = {.slots = mem_alloc(room * sizeof(IndexSlot)), .mask = room - 1, .count = index->count};
    for (size_t i = 0; i < slot_count(index); i++)
        if (index->slots[i].value)
            *index_slot(&larger, index->slots[i].key) = index->slots[i];
    free(index->slots);
    *index = larger;
}

void index_put(HashIndex *index, uint64_t key, int value) {
    bool is_half_full = 2 * index->count > index->mask;
    if (!index->slots || is_half_full)
        grow(index);
    IndexSlot *slot = index_slot(index, key);
    if (!slot->value)
        index->count++;
    *slot = (IndexSlot){.key = key, .value = value + 1};
}

size_t index_bytes(const HashIndex *index) {
    // Just after it has grown, a table is a quarter full.
    return 4 * index->count * sizeof(IndexSlot);
}

void index_free(HashIndex *index) {
    free(index->slots);
    *index = (HashIndex){0};
}

// This is FNV-1a. At 64 bits two texts are so unlikely to have one hash that the hash can stand for its text.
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
        // The NUL ends the text before this one. A text's number is its offset, which is therefore never 0.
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
