#include "base/background_call.h"

#include "base/child.h"
#include "base/mem.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define THREAD_LIMIT 512

struct BackgroundCall {
    atomic_int references;
    atomic_bool done;
    void (*work)(void *data);
    max_align_t data[];
};

static atomic_int threads;

static void *run(void *argument) {
    BackgroundCall *call = argument;
    call->work(call->data);
    call->done = true;
    background_call_release(call);
    threads--;
    return NULL;
}

BackgroundCall *background_call_start(void (*work)(void *data), const void *data, size_t bytes) {
    BackgroundCall *call = mem_alloc(sizeof *call + bytes);
    // The caller and the thread hold one reference each, and whichever is done last frees the call.
    call->references = 2;
    call->work = work;
    memcpy(call->data, data, bytes);
    int running = atomic_fetch_add(&threads, 1);
    if (running < THREAD_LIMIT && child_thread(NULL, run, call))
        return call;
    threads--;
    free(call);
    return NULL;
}

const void *background_call_result(const BackgroundCall *call) {
    return call && call->done ? call->data : NULL;
}

void background_call_release(BackgroundCall *call) {
    if (!call)
        return;
    bool was_last = atomic_fetch_sub(&call->references, 1) == 1;
    if (was_last)
        free(call);
}
