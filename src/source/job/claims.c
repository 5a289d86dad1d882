#include "route.h"

#include "base/mem.h"

#include <pthread.h>
#include <stdlib.h>

#define BOOKMARK_LIMIT 32

typedef struct {
    const void *reader;
    FileId id;
    ClaimRank rank;
    bool held, retired;
} FileClaim;

// In the order in which they were made. The lock is never held over a system call.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FileClaim *claims;
static int count;
// A ring.
static struct {
    FileId id;
    Bookmark bookmark;
} left[BOOKMARK_LIMIT];
static int next_left;

static bool has_rival(const FileClaim *mine) {
    for (const FileClaim *other = claims; other < claims + count; other++) {
        if (other->reader == mine->reader || !file_id_same(other->id, mine->id) ||
            (other->retired && mine->rank != CLAIM_STAND_IN))
            continue;
        if (other->rank > mine->rank || (other->rank == mine->rank && (mine->rank == CLAIM_WRITER || other < mine)))
            return true;
    }
    return false;
}

void claims_add(const void *reader, FileId id, ClaimRank rank) {
    pthread_mutex_lock(&lock);
    *APPEND(claims, count) = (FileClaim){.reader = reader, .id = id, .rank = rank};
    pthread_mutex_unlock(&lock);
}

bool claims_hold(const void *reader, FileId id) {
    bool held = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < count; i++)
        if (claims[i].reader == reader && file_id_same(claims[i].id, id))
            held = claims[i].held = claims[i].retired ? claims[i].held : !has_rival(&claims[i]);
    pthread_mutex_unlock(&lock);
    return held;
}

bool claims_disputed(const void *reader) {
    bool disputed = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < count; i++)
        disputed |= claims[i].reader == reader && claims[i].held && !claims[i].retired && has_rival(&claims[i]);
    pthread_mutex_unlock(&lock);
    return disputed;
}

void claims_leave_bookmark(FileId id, const Bookmark *bookmark) {
    pthread_mutex_lock(&lock);
    left[next_left].id = id;
    left[next_left].bookmark = *bookmark;
    next_left = (next_left + 1) % BOOKMARK_LIMIT;
    pthread_mutex_unlock(&lock);
}

Bookmark claims_bookmark(FileId id) {
    Bookmark latest = {0};
    pthread_mutex_lock(&lock);
    for (int i = 0; i < BOOKMARK_LIMIT; i++) {
        int at = (next_left + i) % BOOKMARK_LIMIT;
        if (file_id_same(left[at].id, id))
            latest = left[at].bookmark;
    }
    pthread_mutex_unlock(&lock);
    return latest;
}

void claims_retire(const void *reader) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < count; i++)
        claims[i].retired |= claims[i].reader == reader;
    pthread_mutex_unlock(&lock);
}

void claims_drop(const void *reader, const FileId *id) {
    pthread_mutex_lock(&lock);
    for (int i = count - 1; i >= 0; i--)
        if (claims[i].reader == reader && (!id || file_id_same(claims[i].id, *id)))
            REMOVE(claims, count, i);
    pthread_mutex_unlock(&lock);
}
