// Measures a holder's use of CPU and memory: its own, its busiest thread's and its loaders'. holdings.c decides when.
#pragma once

#include "holding.h"

// Also notices that it has been stopped, or that its pid has passed to another process.
void holding_read_process(Holding *holding, const char *root, int64_t now_ms);
void holding_read_threads(Holding *holding, const char *root, int64_t now_ms);
// Counts a process among the holder's loaders, if its parent is the holder or one of those.
void holding_consider_loader(Holding *holding, int pid, const ProcessStat *stat);
// Also drops the loaders that have ended.
void holding_read_loaders(Holding *holding, const char *root, int64_t now_ms);
