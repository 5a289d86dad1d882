// A model server's lines of throughput.
#pragma once

#include "producers.h"
#include "series.h"

#define ENGINE_LIMIT 64
#define SERVING_FIGURES 5

// Zeroed memory has seen no line.
typedef struct {
    double engines[ENGINE_LIMIT][SERVING_FIGURES];
    uint64_t known; // a bit for each engine
    RecentValues busy[SERVING_FIGURES];
} Serving;

extern const LogServing NOT_SERVING;

// Returns true when the line completes a round of the engines.
bool serving_read(Serving *serving, const ServerKeys *keys, const char *text);
LogServing serving_figures(const Serving *serving, LogSpan span);
