#include "claims.h"

#include "base/mem.h"

#include <pthread.h>

#define BOOKMARK_LIMIT 32

typedef struct {
    const void *reader;
    FileId id;
    ClaimRank rank;
    bool held;    // the last answer of claims_hold
    bool retired; // the reader's job has ended
} FileClaim;

typedef struct {
    FileId id;
    Bookmark bookmark;
} FileBookmark;

// The lock guards all of these, and is never held over a system call.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FileClaim *claims; // in the order in which they were made
static int claim_count;
static FileBookmark bookmarks[BOOKMARK_LIMIT]; // a ring, whose oldest is at `next_bookmark`
static int next_bookmark;

// Whether the other claim keeps the file from being read under mine.
static bool blocks(const FileClaim *other, const FileClaim *mine) {
    if (other->reader == mine->reader || !file_id_same(other->id, mine->id))
        return false;
    // A job that has ended makes way for the next job, but a stand-in would only report its last lines again.
    if (other->retired && mine->rank != CLAIM_STAND_IN)
        return false;
    if (other->rank != mine->rank)
        return other->rank > mine->rank;
    bool came_first = other < mine;
    return mine->rank == CLAIM_WRITER || came_first;
}

static bool has_rival(const FileClaim *mine) {
    for (int i = 0; i < claim_count; i++)
        if (blocks(&claims[i], mine))
            return true;
    return false;
}

void claims_add(const void *reader, FileId id, ClaimRank rank) {
    pthread_mutex_lock(&lock);
    *APPEND(claims, claim_count) = (FileClaim){.reader = reader, .id = id, .rank = rank};
    pthread_mutex_unlock(&lock);
}

bool claims_hold(const void *reader, FileId id) {
    bool held = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < claim_count; i++) {
        FileClaim *claim = &claims[i];
        if (claim->reader != reader || !file_id_same(claim->id, id))
            continue;
        if (!claim->retired)
            claim->held = !has_rival(claim);
        held = claim->held;
    }
    pthread_mutex_unlock(&lock);
    return held;
}

bool claims_disputed(const void *reader) {
    bool disputed = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < claim_count; i++) {
        const FileClaim *claim = &claims[i];
        bool is_relied_on = claim->reader == reader && claim->held && !claim->retired;
        if (is_relied_on && has_rival(claim))
            disputed = true;
    }
    pthread_mutex_unlock(&lock);
    return disputed;
}

void claims_retire(const void *reader) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < claim_count; i++)
        if (claims[i].reader == reader)
            claims[i].retired = true;
    pthread_mutex_unlock(&lock);
}

void claims_drop(const void *reader, const FileId *id) {
    pthread_mutex_lock(&lock);
    for (int i = claim_count - 1; i >= 0; i--)
        if (claims[i].reader == reader && (!id || file_id_same(claims[i].id, *id)))
            REMOVE(claims, claim_count, i);
    pthread_mutex_unlock(&lock);
}

void claims_leave_bookmark(FileId id, const Bookmark *bookmark) {
    pthread_mutex_lock(&lock);
    bookmarks[next_bookmark] = (FileBookmark){.id = id, .bookmark = *bookmark};
    next_bookmark = (next_bookmark + 1) % BOOKMARK_LIMIT;
    pthread_mutex_unlock(&lock);
}

Bookmark claims_bookmark(FileId id) {
    Bookmark latest = {0};
    pthread_mutex_lock(&lock);
    for (int i = 0; i < BOOKMARK_LIMIT; i++) {
        const FileBookmark *left = &bookmarks[(next_bookmark + i) % BOOKMARK_LIMIT];
        if (file_id_same(left->id, id))
            latest = left->bookmark;
    }
    pthread_mutex_unlock(&lock);
    return latest;
}
