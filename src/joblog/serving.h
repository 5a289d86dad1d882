// Adds up the lines of throughput that a model server prints for each of its engines.
#pragma once

#include "series.h"

#define ENGINE_LIMIT 64

// Zeroed memory has seen no line.
typedef struct {
    double engines[ENGINE_LIMIT][SERVING_FIGURE_COUNT]; // each engine's last line
    uint64_t known;                                     // a bit for each engine that has printed one
    RecentValues busy[SERVING_FIGURE_COUNT];            // the sums of the rounds in which the server had work
} Serving;

// Returns true when the line completes a round of the engines.
bool serving_take(Serving *serving, const LineEvent *event);
// Gives the last sums, or for LOG_WHOLE their medians over the time with work.
LogServing serving_figures(const Serving *serving, LogSpan span);
