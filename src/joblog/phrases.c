#include "phrases.h"

#include "scan.h"

// Hashes four bytes by Fibonacci hashing.
static inline uint32_t hash_of(const char *at) {
    uint32_t four;
    memcpy(&four, at, sizeof four);
    return four * 0x9e3779b1U >> (32 - PHRASE_HASH_BITS);
}

int rule_set_take(RuleSet *set) {
    for (int word = 0; word < RULE_LIMIT / 64; word++) {
        if (!set->bits[word])
            continue;
        int bit = __builtin_ctzll(set->bits[word]);
        set->bits[word] &= set->bits[word] - 1;
        return 64 * word + bit;
    }
    return -1;
}

bool phrases_add(Phrases *phrases, const char *text, int rule) {
    if (phrases->count == PHRASE_LIMIT)
        return false;
    uint16_t *first = &phrases->first[hash_of(text)];
    phrases->count++;
    phrases->items[phrases->count] = (RulePhrase){.text = text, .next = *first, .rule = (uint16_t)rule};
    *first = phrases->count;
    return true;
}

static void add_rules_at(const Phrases *phrases, const char *at, RuleSet *rules) {
    for (int number = phrases->first[hash_of(at)]; number; number = phrases->items[number].next) {
        const RulePhrase *phrase = &phrases->items[number];
        // Many phrases share their first four bytes, and the fifth rules most of them out cheaply.
        bool fifth_byte_fits = at[4] == phrase->text[4] || !phrase->text[4];
        if (fifth_byte_fits && starts(at, phrase->text))
            rule_set_add(rules, phrase->rule);
    }
}

void phrases_find(const Phrases *phrases, const char *text, size_t length, RuleSet *rules) {
    const uint16_t *first = phrases->first;
    // Four places are tested at once, as most have no phrase. The line's padding lets this run past its end.
    for (const char *at = text; at < text + length; at += 4) {
        bool may_have_phrase =
            first[hash_of(at)] | first[hash_of(at + 1)] | first[hash_of(at + 2)] | first[hash_of(at + 3)];
        if (!may_have_phrase)
            continue;
        for (int i = 0; i < 4; i++)
            add_rules_at(phrases, at + i, rules);
    }
}
