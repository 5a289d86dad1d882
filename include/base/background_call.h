// A call that may block for good, made on a thread that nobody waits for.
#pragma once

#include <stddef.h>

typedef struct BackgroundCall BackgroundCall;

// Runs `work` on a copy of `data`, which must hold no pointer to memory that can be freed.
// Returns NULL when too many calls are under way.
BackgroundCall *background_call_start(void (*work)(void *data), const void *data, size_t bytes);
// The data as the work left it, or NULL until then.
const void *background_call_result(const BackgroundCall *call);
// Gives up the call, which may be NULL. Work that is still running goes on, and frees the call when it ends.
void background_call_release(BackgroundCall *call);
