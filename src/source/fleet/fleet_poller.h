// Polls a fleet's server in rounds. A round makes each dialect's queries one after another, and its answers replace the
// last round's only when all have come. Failures are retried with back-off, and Cloud Monitoring is sent a token.
#pragma once

#include "../cloud/token.h"
#include "base/clock.h"
#include "fleet.h"

// The first round asks for this much history.
#define FLEET_HISTORY_S 1800

// How one dialect is being asked.
typedef struct {
    int span_s;      // how far back its queries reach
    int rest_rounds; // that it has yet to sit out
    bool asked;      // in the current round
    Error refusal;   // why the server last would not answer for it, or empty
} QueryState;

typedef struct {
    const char *selector; // or NULL
    Link *link;
    bool cloud;
    Token token;
    FleetData data;
    QueryState queries[DIALECT_COUNT];
    int64_t spacing_ms; // the shortest among the dialects that have series

    // The round that is under way.
    bool in_round;
    bool token_renewed;
    int dialect;
    int turn; // the number of the dialect's current query
    PromAnswers coming[DIALECT_COUNT];

    bool started;     // there is something to show, even if only an error
    bool has_history; // `data` is of the first round, and nothing was shown before it
    int failures;     // in a row
    int64_t due_ms;   // of the next query, on the steady clock
} FleetPoller;

// `kind` is SOURCE_PROMQL or SOURCE_CLOUD. The caller sets the address of `data.source`.
void fleet_poller_init(FleetPoller *poller, Http *http, SourceKind kind, const char *url, const char *selector);
// Makes the next query if it is due. Returns when it next has to run, on the steady clock.
int64_t fleet_poller_step(FleetPoller *poller);
void fleet_poller_free(FleetPoller *poller);
