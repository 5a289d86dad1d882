// What must be known of a framework to read its lines rightly.
#pragma once

#include "fields.h"

enum {
    TRAIT_TIME_IS_STEP = 1 << 0,  // its bare "seconds" are one step's
    TRAIT_NO_TIME = 1 << 1,       // the line's time or rate is not to be used
    TRAIT_STEP_ALONE = 1 << 2,    // a step is progress though no figure goes with it
    TRAIT_STEP_ENCLOSED = 1 << 3, // the step is "[17]" or "(17)"
    TRAIT_STEP_IN_EPOCH = 1 << 4, // it restarts with each epoch
    TRAIT_RATE_IS_EXAMPLES = 1 << 5,
    TRAIT_TFLOP_IS_RATE = 1 << 6,
    TRAIT_SUMMARY = 1 << 7,     // means of the whole run, after its end
    TRAIT_SETTINGS = 1 << 8,    // its steps and losses are settings
    TRAIT_QUOTES = 1 << 9,      // someone else's text, which may look like any log
    TRAIT_RATE_ALONE = 1 << 10, // a rate is progress though no line counts the steps
};

// The keys of a server's figures. NULL for one that it does not print.
typedef struct {
    const char *engine, *prompt, *output, *running, *waiting, *cache;
    double cache_to_pct;
} ServerKeys;

typedef struct {
    const char *name; // NULL for a shape that several share
    const char *mark; // a phrase that only its lines have
    unsigned traits;
    Coverage covers; // of a rate whose key does not say
    const ServerKeys *server;
} Producer;

extern const Producer PRODUCERS[];
extern const int PRODUCER_COUNT;

typedef enum {
    STATED_TOTAL,
    STATED_LIKELY_TOTAL, // a setting that the loop may not use
    STATED_EPOCHS,
    STATED_EPOCH_STEPS,
    STATED_DEVICES,
    STATED_GENERATION,
    STATED_COUNT
} SettingKind;

// A fact that a job prints once, after this phrase.
typedef struct {
    const char *mark;
    SettingKind fact;
} Statement;

extern const Statement STATEMENTS[];
extern const int STATEMENT_COUNT;

// Settles what the general reader left open.
void producer_apply(const Producer *producer, Fields *fields);
