#include "threads.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

#define THREAD_LIMIT 1024

// The bits of a thread's `signs`. The more telling have the higher bits, so that two threads compare as numbers.
enum { SEEN_VARIES = 1, SEEN_USERS_CODE = 2, SEEN_DRIVES_DEVICE = 4 };

// Returns NULL when the list is full.
static PythonThread *find_or_add(PythonThreads *threads, const char *label) {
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

static bool drives_device(StackActivity activity) {
    switch (activity) {
    case STACK_COMPILE:
    case STACK_TO_HOST:
    case STACK_WAIT:
    case STACK_DISPATCH: return true;
    default: return false;
    }
}

void threads_note(PythonThreads *threads, const char *label, const PythonFrame *frames, int count) {
    int own = frames_find_own(frames, count);
    PythonThread *thread = own < 0 ? NULL : find_or_add(threads, label);
    if (!thread)
        return;
    StackActivity activity = frames_activity(frames, count);
    if (drives_device(activity))
        thread->signs |= SEEN_DRIVES_DEVICE;
    if (!frames_is_installed(&frames[own]))
        thread->signs |= SEEN_USERS_CODE;
    thread->stacks++;
    // This tells it from a heartbeat, which sleeps on one line and does nothing that is known.
    if (thread->stacks > 1 || activity != STACK_OTHER)
        thread->signs |= SEEN_VARIES;
}

// Of two with the same signs the older wins, since a launcher starts the job's thread before the job starts any
// helpers.
static bool is_likelier_worker(const PythonThread *thread, const PythonThread *other) {
    if (thread->signs != other->signs)
        return thread->signs > other->signs;
    return thread->id < other->id;
}

const PythonThread *threads_worker(const PythonThreads *threads) {
    const PythonThread *best = NULL;
    for (int i = 0; i < threads->count; i++) {
        const PythonThread *thread = &threads->items[i];
        if (!(thread->signs & (SEEN_USERS_CODE | SEEN_DRIVES_DEVICE)))
            continue;
        if (!best || is_likelier_worker(thread, best))
            best = thread;
    }
    return best;
}
