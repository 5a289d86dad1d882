// Adds ops to the tally, and works out what kind each is and which line of whose code made it.
#pragma once

#include "tally.h"

// What a trace says of an op. No text is NULL.
typedef struct {
    const char *name, *expression, *category, *source, *stack, *scope, *shape;
    uint64_t program;
    double flops, bytes, flows[FLOW_COUNT];
    bool has_flows;
} OpFacts;

// Gives the op's place in the tally's `ops`, after adding it if it is new.
int ops_add(TraceTally *tally, const OpFacts *facts);
// Gives the place of the op that stands for all whose names are lost.
int ops_unnamed(TraceTally *tally);
