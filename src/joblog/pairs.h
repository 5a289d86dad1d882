// Reads keys with their numbers, as in "step 5 | loss=2.5", by the key rules of formats/keys.json. Those rules see a
// text's shape, in which each whole number is # and any other @. They run once for each shape, and what they find is
// kept for the next text like it.
#pragma once

#include "rules.h"

#define SHAPE_CACHE_SIZE 128

// What the rules made of one shape.
typedef struct {
    uint64_t hash;
    uint32_t wording;            // a hash of the words for the step and the loss, which tells one loop's from another's
    LineRule *rules[SAID_COUNT]; // the rule that found each figure, or NULL
    uint8_t places[SAID_COUNT];  // which of the text's numbers it is
    unsigned flags;
    bool evaluates;
    bool counts_evaluation; // its word for that comes before the step, which may so be one of its own batches
    BarRole role;
} LineShape;

typedef struct {
    LineShape shapes[SHAPE_CACHE_SIZE];
    pcre2_match_data *match;
} PairReader;

// Adds the text's figures to those that the event has. If the text is `cut`, a number at its very end is left out.
const LineShape *pairs_read(PairReader *reader, const char *text, size_t length, bool cut, LineEvent *event);
