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

static _Thread_local GuardedCall mine;
// The lock is never held over a call that can block.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, GuardedCall) visits;

static bool is_descriptor(const char *path) {
    const char *proc = strstr(path, "/proc/");
    return proc && strstr(proc, "/fd/");
}

Path guard_name(const char *path) {
    Path name = procfs_path("", "%s", path), target;
    for (int links = 0; links < LINK_LIMIT && is_descriptor(name.text); links++) {
        ssize_t length = readlink(name.text, target.text, sizeof target.text - 1);
        if (length < 0)
            break;
        target.text[length] = '\0';
        name = target;
    }
    return name;
}

bool guard_begin(const char *name) {
    mine.name = procfs_path("", "%s", name);
    mine.began_ms = clock_steady_ms();
    bool stuck = false;
    pthread_mutex_lock(&lock);
    for (const GuardedCall *other = LIST_FIRST(&visits); other; other = LIST_NEXT(other, others))
        stuck |= mine.began_ms - other->began_ms >= STUCK_MS && text_equal(other->name.text, name);
    if (!stuck)
        LIST_INSERT_HEAD(&visits, &mine, others);
    pthread_mutex_unlock(&lock);
    if (stuck)
        errno = EAGAIN;
    return !stuck;
}

void guard_end(void) {
    pthread_mutex_lock(&lock);
    LIST_REMOVE(&mine, others);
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
