#include "hang_guard.h"

#include "base/mem.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define STUCK_MS SECOND_MS
#define LINK_LIMIT 4

typedef struct GuardedCall {
    Path name;
    int64_t began_ms;
    LIST_ENTRY(GuardedCall) others;
} GuardedCall;

static _Thread_local GuardedCall own_call;
// The lock guards the list of all threads' calls, and is never held over a call that can block.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, GuardedCall) calls;

static bool is_descriptor_path(const char *path) {
    const char *proc = strstr(path, "/proc/");
    return proc && strstr(proc, "/fd/");
}

Path guard_name(const char *path) {
    Path name = procfs_path("", "%s", path);
    for (int links = 0; links < LINK_LIMIT && is_descriptor_path(name.text); links++) {
        Path target;
        ssize_t length = readlink(name.text, target.text, sizeof target.text - 1);
        if (length < 0)
            break;
        target.text[length] = '\0';
        name = target;
    }
    return name;
}

// The caller holds the lock.
static bool is_anyone_stuck_on(const char *name, int64_t now_ms) {
    for (const GuardedCall *call = LIST_FIRST(&calls); call; call = LIST_NEXT(call, others))
        if (now_ms - call->began_ms >= STUCK_MS && text_equal(call->name.text, name))
            return true;
    return false;
}

bool guard_begin(const char *name) {
    own_call.name = procfs_path("", "%s", name);
    own_call.began_ms = clock_steady_ms();
    pthread_mutex_lock(&lock);
    bool stuck = is_anyone_stuck_on(name, own_call.began_ms);
    if (!stuck)
        LIST_INSERT_HEAD(&calls, &own_call, others);
    pthread_mutex_unlock(&lock);
    if (stuck)
        errno = EAGAIN;
    return !stuck;
}

void guard_end(void) {
    pthread_mutex_lock(&lock);
    LIST_REMOVE(&own_call, others);
    pthread_mutex_unlock(&lock);
}

bool guarded_stat(const char *path, struct stat *status) {
    if (!guard_begin(guard_name(path).text))
        return false;
    bool found = stat(path, status) == 0;
    guard_end();
    return found;
}

bool guarded_realpath(const char *path, char *real) {
    if (!guard_begin(path))
        return false;
    bool found = realpath(path, real) != NULL;
    guard_end();
    return found;
}
