// Finds many phrases in one pass over a line, so that only the few rules whose phrase it has are tried on it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RULE_LIMIT 512
#define PHRASE_LIMIT 1024
#define LEAST_PHRASE_BYTES 4
#define PHRASE_HASH_BITS 14

typedef struct {
    uint64_t bits[RULE_LIMIT / 64];
} RuleSet;

typedef struct {
    const char *text;
    uint16_t next; // the number of the next phrase with the same hash, or 0
    uint16_t rule;
} RulePhrase;

// A hash table of phrases by their first four bytes. They are numbered from 1, so zeroed memory has none.
typedef struct {
    uint16_t first[1 << PHRASE_HASH_BITS]; // the number of the first phrase with each hash
    RulePhrase items[PHRASE_LIMIT + 1];
    uint16_t count;
} Phrases;

static inline void rule_set_add(RuleSet *set, int rule) {
    set->bits[rule / 64] |= UINT64_C(1) << rule % 64;
}

// Removes the set's lowest rule and returns it, or -1 if there is none.
int rule_set_take(RuleSet *set);
// `text` is in lower case, and is not copied. Returns false when there is no room for it.
bool phrases_add(Phrases *phrases, const char *text, int rule);
// Adds the rules whose phrase is in a clean line.
void phrases_find(const Phrases *phrases, const char *text, size_t length, RuleSet *rules);
