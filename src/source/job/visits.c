#include "visits.h"

#include "base/mem.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define STUCK_MS SECOND_MS
#define LINK_LIMIT 4

typedef struct Visit {
    Path name;
    int64_t began_ms;
    LIST_ENTRY(Visit) others;
} Visit;

static _Thread_local Visit mine;
// The lock is never held over a call that can block.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Visit) visits;

static bool is_descriptor(const char *path) {
    const char *proc = strstr(path, "/proc/");
    return proc && strstr(proc, "/fd/");
}

Path visit_name(const char *path) {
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

bool visit_begin(const char *name) {
    mine.name = procfs_path("", "%s", name);
    mine.began_ms = clock_steady_ms();
    bool stuck = false;
    pthread_mutex_lock(&lock);
    for (const Visit *other = LIST_FIRST(&visits); other; other = LIST_NEXT(other, others))
        stuck |= mine.began_ms - other->began_ms >= STUCK_MS && text_equal(other->name.text, name);
    if (!stuck)
        LIST_INSERT_HEAD(&visits, &mine, others);
    pthread_mutex_unlock(&lock);
    if (stuck)
        errno = EAGAIN;
    return !stuck;
}

void visit_end(void) {
    pthread_mutex_lock(&lock);
    LIST_REMOVE(&mine, others);
    pthread_mutex_unlock(&lock);
}

bool visit_stat(const char *path, struct stat *status) {
    if (!visit_begin(visit_name(path).text))
        return false;
    bool found = stat(path, status) == 0;
    visit_end();
    return found;
}

bool visit_resolve(const char *path, char *real) {
    if (!visit_begin(path))
        return false;
    bool found = realpath(path, real) != NULL;
    visit_end();
    return found;
}
