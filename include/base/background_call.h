// A call that may block for good, made on a thread that nobody waits for.
#pragma once

#include <stddef.h>

typedef struct BackgroundCall BackgroundCall;

// Runs `work` on a copy of `data`, which must hold no pointer to memory that can be freed.
// NULL when too many are under way.
BackgroundCall *background_call_start(void (*work)(void *data), const void *data, size_t bytes);
// The data as the work left it, or NULL until then.
const void *background_call_result(const BackgroundCall *call);
void background_call_release(BackgroundCall *call);
