// Which thread runs the job, where a launcher keeps the main one waiting.
#include "frames.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

#define THREAD_LIMIT 1024

// What a thread was seen to do. The more telling signs have the higher bits.
enum { SEEN_VARIES = 1, SEEN_USERS_CODE = 2, SEEN_DRIVES_DEVICE = 4 };

static PythonThread *find(PythonThreads *threads, const char *label) {
    PythonThread fresh = {0};
    TEXT_SET(fresh.label, label);
    for (int i = 0; i < threads->count; i++)
        if (text_equal(threads->items[i].label, fresh.label))
            return &threads->items[i];
    if (threads->count == THREAD_LIMIT)
        return NULL;
    const char *bracket = strchr(label, '(');
    fresh.id = bracket ? strtoull(bracket + 1, NULL, 0) : 0;
    PythonThread *thread = APPEND(threads->items, threads->count);
    *thread = fresh;
    return thread;
}

void threads_note(PythonThreads *threads, const char *label, const PythonFrame *frames, int count) {
    int own = frames_find_own(frames, count);
    PythonThread *thread = own < 0 ? NULL : find(threads, label);
    if (!thread)
        return;
    StackActivity activity = frames_activity(frames, count);
    if (activity == STACK_COMPILE || activity == STACK_TO_HOST || activity == STACK_WAIT || activity == STACK_DISPATCH)
        thread->signs |= SEEN_DRIVES_DEVICE;
    if (!frames_is_installed(&frames[own]))
        thread->signs |= SEEN_USERS_CODE;
    // A heartbeat sleeps on one line, and does nothing that is known.
    if (thread->stacks++ || activity != STACK_OTHER)
        thread->signs |= SEEN_VARIES;
}

// Of equals it is the oldest, since a launcher starts the job's thread before the job starts any helpers.
const PythonThread *threads_worker(const PythonThreads *threads) {
    const PythonThread *best = NULL;
    for (int i = 0; i < threads->count; i++) {
        const PythonThread *thread = &threads->items[i];
        if (!(thread->signs & (SEEN_USERS_CODE | SEEN_DRIVES_DEVICE)))
            continue;
        if (!best || thread->signs > best->signs || (thread->signs == best->signs && thread->id < best->id))
            best = thread;
    }
    return best;
}
