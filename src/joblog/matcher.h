// Turns a clean line into events, by the rules of the formats.
#pragma once

#include "lines.h"
#include "pairs.h"

typedef void LineEventTaker(void *context, const LineEvent *event, const Line *line);

typedef struct {
    PairReader pairs;
    pcre2_match_data *match;
    uint8_t limit_hits[RULE_LIMIT]; // how often each rule has met the limit on backtracking
    const LineRule *given_up;       // one that did so too often to be tried any more, or NULL
    const LineRule *reading;        // the one whose event is being taken
    LineEventTaker *take;
    void *context;
} Matcher;

void matcher_init(Matcher *matcher, LineEventTaker *take, void *context);
void matcher_free(Matcher *matcher);
// Gives each event of the line to `take`. Returns true if no format has read the line, and the key rules may find
// progress in it. `line` is then what is left of it after its prefixes and bars.
bool matcher_read(Matcher *matcher, Line *line);
// Whether this rule reads the text, among all the others. If not, `error` says why.
bool matcher_try_sample(LineRule *rule, const char *text, LineEvent *event, Error *error);
