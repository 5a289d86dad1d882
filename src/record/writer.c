#include "record/writer.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/mem.h"
#include "base/units.h"
#include "copier.h"

#include <stdlib.h>
#include <time.h>

// A write that takes longer than this is reported as stalled.
#define STALL_MS (10 * SECOND_MS)
// How often the last write to a regular file is tried.
#define LAST_TRIES 3

struct Writer {
    Copier copier; // the thread's own, but for `written_ms`
    char *path;    // as it was asked for
    Backlog *backlog;
    int64_t next_ms;
    bool creates; // the file is yet to be made, by the thread
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t lock; // of those below
    pthread_cond_t changed;
    WriterListener listener; // zeros once the writer has been given up
    WriterState state;
    int64_t busy_since_ms; // when the write that is under way began, or 0
    bool notified, is_urgent, finishing, announces, incomplete;
};

// Gives the listener a sentence. The caller holds the lock.
PRINTF_LIKE(2) static void tell_locked(const Writer *writer, const char *format, ...) {
    Error news;
    TEXT_FORMAT_ARGUMENTS(news.text, format);
    if (writer->listener.tell)
        writer->listener.tell(writer->listener.context, news.text);
}

static void pass_on(void *context, const char *news) {
    Writer *writer = context;
    pthread_mutex_lock(&writer->lock);
    tell_locked(writer, "%s", news);
    pthread_mutex_unlock(&writer->lock);
}

Writer *writer_new(const char *path, WriterListener listener) {
    Writer *writer = mem_alloc(sizeof *writer);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->changed, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&writer->lock, NULL);
    writer->copier.listener = (WriterListener){.tell = pass_on, .context = writer};
    writer->copier.target.fd = -1;
    writer->path = mem_strdup(path);
    writer->listener = listener;
    writer->next_ms = CLOCK_ORIGIN_MS;
    writer->creates = true;
    return writer;
}

static void free_writer(Writer *writer) {
    copier_free(&writer->copier);
    pthread_mutex_destroy(&writer->lock);
    pthread_cond_destroy(&writer->changed);
    free(writer->path);
    free(writer);
}

Writer *writer_open(const char *path, WriterListener listener, Error *error) {
    Writer *writer = writer_new(path, listener);
    Stamp last;
    writer->creates = false;
    if (!copier_open(&writer->copier, path, &last, error)) {
        free_writer(writer);
        return NULL;
    }
    if (last.at_ms)
        writer->next_ms = splice_next_ms(last, clock_wall_ms(), 0);
    return writer;
}

int64_t writer_next_ms(const Writer *writer) {
    return writer->next_ms;
}

// Marks the recording as incomplete, and tells how much of it is missing. The caller holds the lock.
static void tell_unwritten(Writer *writer, const char *cause) {
    int64_t missing_ms = writer->backlog ? backlog_last_ms(writer->backlog) - writer->copier.written_ms : 0;
    writer->incomplete = true;
    if (missing_ms > 0)
        tell_locked(writer, "the recording is incomplete: %s; up to %s at its end %s not written", cause,
                    units_duration(ceil((double)missing_ms / 1000)).text, missing_ms > SECOND_MS ? "were" : "was");
    else
        tell_locked(writer, "the recording may be incomplete: %s", cause);
}

// Sets the state after a write, and tells of a failure or a recovery once. The caller holds the lock.
static void take_outcome(Writer *writer, bool ok, const Error *error) {
    const Copier *copier = &writer->copier;
    bool was_working = writer->state == WRITER_WORKING;
    if (ok) {
        if (!was_working)
            tell_locked(writer, "writing %s again", copier->target.path.data);
        writer->state = WRITER_WORKING;
        return;
    }
    if (was_working)
        tell_locked(writer, "%s%s", error->text,
                    copier->reader_gone ? "" : "; the recording resumes once that is fixed");
    writer->state = copier->reader_gone ? WRITER_UNREAD : WRITER_FAILING;
}

// Writes whenever the backlog has grown, until the writer is asked to finish. The lock is not held while writing.
static void follow_backlog(Writer *writer) {
    pthread_mutex_lock(&writer->lock);
    for (;;) {
        writer->busy_since_ms = 0;
        while (!writer->notified && !writer->finishing)
            pthread_cond_wait(&writer->changed, &writer->lock);
        if (writer->finishing)
            break;
        writer->notified = false;
        writer->copier.is_urgent = writer->is_urgent;
        writer->busy_since_ms = clock_steady_ms();
        pthread_mutex_unlock(&writer->lock);
        Error error;
        bool ok = copier_catch_up(&writer->copier, false, &error);
        pthread_mutex_lock(&writer->lock);
        take_outcome(writer, ok, &error);
    }
    pthread_mutex_unlock(&writer->lock);
}

static void finish_file(Writer *writer) {
    Copier *copier = &writer->copier;
    Error error;
    bool ok = false;
    int tries = copier->target.regular ? LAST_TRIES : 1;
    for (int i = 0; i < tries && !ok; i++)
        ok = copier_catch_up(copier, true, &error);
    copier_close(copier);
    pthread_mutex_lock(&writer->lock);
    writer->incomplete = *copier->loss.text != '\0';
    if (!ok)
        tell_unwritten(writer, error.text);
    else if (writer->incomplete)
        tell_locked(writer, "the recording is incomplete: %s", copier->loss.text);
    else if (writer->announces)
        tell_locked(writer, "saved %s", copier->target.path.data);
    pthread_mutex_unlock(&writer->lock);
}

// Tells the listener the file's name, or why it could not be made.
static bool create_file(Writer *writer) {
    Error news;
    bool created = copier_create(&writer->copier, writer->path, &news);
    if (created)
        error_set(&news, "recording to %s", writer->copier.target.path.data);
    pass_on(writer, news.text);
    return created;
}

static void *run(void *argument) {
    Writer *writer = argument;
    bool has_file = !writer->creates || create_file(writer);
    if (has_file) {
        follow_backlog(writer);
        finish_file(writer);
    }
    pthread_mutex_lock(&writer->lock);
    writer->state = WRITER_ENDED;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

void writer_start(Writer *writer, Backlog *backlog, int64_t offset) {
    copier_start_at(&writer->copier, backlog, offset);
    writer->backlog = backlog;
    writer->notified = true;
    writer->has_thread = child_thread(&writer->thread, run, writer);
    if (writer->has_thread)
        return;
    writer->state = WRITER_FAILING;
    tell_locked(writer, "cannot start a thread, so %s is written only at the end", writer->path);
}

void writer_notify(Writer *writer, bool is_urgent) {
    pthread_mutex_lock(&writer->lock);
    writer->is_urgent = is_urgent;
    bool has_stalled = writer->busy_since_ms && clock_steady_ms() - writer->busy_since_ms > STALL_MS;
    if (has_stalled && writer->state == WRITER_WORKING) {
        writer->state = WRITER_FAILING;
        tell_locked(writer, "writing %s has stalled; the recording resumes once that is fixed", writer->path);
    }
    writer->notified = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

WriterState writer_state(Writer *writer) {
    pthread_mutex_lock(&writer->lock);
    WriterState state = writer->state;
    pthread_mutex_unlock(&writer->lock);
    return state;
}

void writer_finish(Writer *writer, bool announce) {
    pthread_mutex_lock(&writer->lock);
    writer->finishing = true;
    writer->announces |= announce;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

// A call that waits for a disk cannot be interrupted, so a thread that does not end is left behind.
static bool await_thread(Writer *writer, int64_t until_ms) {
    pthread_mutex_lock(&writer->lock);
    while (writer->state != WRITER_ENDED && clock_steady_ms() < until_ms) {
        struct timespec soon;
        clock_gettime(CLOCK_MONOTONIC, &soon);
        soon.tv_sec++;
        pthread_cond_timedwait(&writer->changed, &writer->lock, &soon);
    }
    bool ended = writer->state == WRITER_ENDED;
    if (!ended) {
        Error cause;
        error_set(&cause, "gave up waiting for %s to be written", writer->path);
        tell_unwritten(writer, cause.text);
        writer->listener = (WriterListener){0};
    }
    pthread_mutex_unlock(&writer->lock);
    if (ended)
        pthread_join(writer->thread, NULL);
    else
        pthread_detach(writer->thread);
    return ended;
}

WriterEnd writer_close(Writer *writer, int64_t until_ms) {
    const Target *target = &writer->copier.target;
    writer_finish(writer, false);
    if (writer->has_thread && !await_thread(writer, until_ms))
        return WRITER_STUCK;
    // Without a thread, the work is done here. A writer that was never started has no samples, so a file that it
    // created is removed, and one that it opened only has its repair completed.
    bool was_started = writer->backlog != NULL;
    if (!was_started && target->created)
        target_discard(target);
    else if (!writer->has_thread && (was_started || target->regular))
        run(writer);
    WriterEnd end = writer->incomplete ? WRITER_INCOMPLETE : WRITER_COMPLETE;
    free_writer(writer);
    return end;
}
