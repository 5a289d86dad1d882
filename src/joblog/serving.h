// Adds up the lines of throughput that a model server prints for each of its engines.
#pragma once

#include "series.h"

#define ENGINE_LIMIT 64

// Zeroed memory has seen no line.
typedef struct {
    double engines[ENGINE_LIMIT][SERVING_FIGURE_COUNT];
    uint64_t known; // a bit for each engine
    RecentValues busy[SERVING_FIGURE_COUNT];
} Serving;

extern const LogServing NOT_SERVING;

// Returns true when the line completes a round of the engines.
bool serving_take(Serving *serving, const LineEvent *event);
LogServing serving_figures(const Serving *serving, LogSpan span);
