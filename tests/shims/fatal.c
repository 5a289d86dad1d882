// Preloaded, it ends the program once ./fatal exists: in the way that FATAL_END names, on the thread that FATAL_THREAD
// names, which is "main" or "other".
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static bool is_due(const char *end) {
    const char *wanted = getenv("FATAL_END"), *thread = getenv("FATAL_THREAD");
    return wanted && thread && strcmp(wanted, end) == 0 && (gettid() == getpid()) == (strcmp(thread, "main") == 0) &&
           access("fatal", F_OK) == 0;
}

void *calloc(size_t count, size_t size) {
    return is_due("memory") ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return is_due("memory") ? NULL : __libc_realloc(block, size);
}

static int descend(int depth) { // NOLINT(misc-no-recursion)
    volatile char frame[512] = {1};
    return depth ? descend(depth - 1) + frame[depth % 512] : 0;
}

// Every thread of tputop reads the clock.
int clock_gettime(clockid_t clock, struct timespec *now) {
    static int *volatile nowhere;
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    if (is_due("exit"))
        exit(7);
    if (is_due("fault"))
        return *nowhere; // NOLINT(clang-analyzer-core.NullDereference)
    if (is_due("overflow"))
        return descend(1 << 30);
    return real(clock, now);
}
