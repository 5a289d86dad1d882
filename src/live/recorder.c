#include "live/recorder.h"

#include "base/file.h"
#include "base/mem.h"
#include "live/signals.h"

#include <stdlib.h>
#include <time.h>

// Closing may take this long, which is less than signals_hold_exit can put off the deadline.
#define CLOSING_MS (20 * SECOND_MS)

void recorder_init(Recorder *recorder, Shared *shared) {
    *recorder = (Recorder){.shared = shared, .backlog = backlog_new()};
    pthread_mutex_init(&recorder->lock, NULL);
}

static void pass_on_notice(void *shared, const char *message) {
    shared_notify(shared, "%s", message);
}

// Turns what a writer says into notices.
static WriterListener listener_of(const Recorder *recorder) {
    return (WriterListener){.tell = pass_on_notice, .context = recorder->shared};
}

bool recorder_open(Recorder *recorder, const char *path, Error *error) {
    recorder->writer = writer_open(path, listener_of(recorder), error);
    return recorder->writer != NULL;
}

int64_t recorder_origin_ms(const Recorder *recorder) {
    return recorder->writer ? writer_next_ms(recorder->writer) : CLOCK_ORIGIN_MS;
}

void recorder_add(Recorder *recorder, const Sample *sample, bool is_live) {
    pthread_mutex_lock(&recorder->lock);
    bool starts_file = is_live && recorder->writer && !recorder->writer_started;
    int64_t offset = backlog_add(recorder->backlog, sample, starts_file);
    if (starts_file) {
        writer_start(recorder->writer, recorder->backlog, offset);
        recorder->writer_started = true;
    }
    if (recorder->writer && recorder->writer_started) {
        writer_notify(recorder->writer, sample_has_notice(sample));
        if (recorder->is_only_purpose && writer_state(recorder->writer) == WRITER_UNREAD)
            shared_stop(recorder->shared);
    }
    pthread_mutex_unlock(&recorder->lock);
}

// The caller holds the lock.
static WriterState state_locked(const Recorder *recorder) {
    return recorder->writer ? writer_state(recorder->writer) : WRITER_ENDED;
}

static WriterState current_state(Recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    WriterState state = state_locked(recorder);
    pthread_mutex_unlock(&recorder->lock);
    return state;
}

bool recorder_is_active(Recorder *recorder) {
    return current_state(recorder) != WRITER_ENDED;
}

bool recorder_is_failing(Recorder *recorder) {
    WriterState state = current_state(recorder);
    return state == WRITER_FAILING || state == WRITER_UNREAD;
}

// Tells the writer to end, without waiting for it. The caller holds the lock.
static void finish_locked(Recorder *recorder, bool announce) {
    if (!recorder->writer)
        return;
    writer_finish(recorder->writer, announce);
    *APPEND(recorder->finishing, recorder->finishing_count) = recorder->writer;
    recorder->writer = NULL;
}

void recorder_close(Recorder *recorder) {
    int64_t until_ms = clock_steady_ms() + CLOSING_MS;
    signals_hold_exit(true);
    pthread_mutex_lock(&recorder->lock);
    finish_locked(recorder, false);
    while (recorder->finishing_count) {
        recorder->finishing_count--;
        Writer *writer = recorder->finishing[recorder->finishing_count];
        // The lock is let go while the disk is waited for, so that the other thread is not held up.
        pthread_mutex_unlock(&recorder->lock);
        WriterEnd end = writer_close(writer, until_ms);
        pthread_mutex_lock(&recorder->lock);
        if (end != WRITER_COMPLETE)
            recorder->incomplete = true;
        if (end == WRITER_STUCK)
            recorder->stuck = true;
    }
    if (recorder->incomplete)
        signals_fail_exit();
    pthread_mutex_unlock(&recorder->lock);
    signals_hold_exit(false);
}

static ShortText name_for_new_file(void) {
    char stamp[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
    return text_short("tputop-%s.jsonl.zst", stamp);
}

void recorder_toggle(Recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    bool was_active = state_locked(recorder) != WRITER_ENDED;
    finish_locked(recorder, true);
    if (!was_active) {
        recorder->writer = writer_new(name_for_new_file().text, listener_of(recorder));
        recorder->writer_started = true;
        writer_start(recorder->writer, recorder->backlog, backlog_find(recorder->backlog, 0));
        // A collector that rests has yet to add the seconds that it slept through.
        file_wake(recorder->shared->worker_fd);
    }
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_free(Recorder *recorder) {
    if (!recorder->stuck)
        backlog_free(recorder->backlog);
    free(recorder->finishing);
    pthread_mutex_destroy(&recorder->lock);
}
