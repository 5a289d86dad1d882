#include "live/recorder.h"

#include "base/file.h"
#include "base/mem.h"
#include "live/signals.h"

#include <stdlib.h>
#include <time.h>

// Within the longest that a signal's deadline is held.
#define CLOSING_MS (20 * SECOND_MS)

void recorder_init(Recorder *recorder, Shared *shared) {
    *recorder = (Recorder){.shared = shared, .backlog = backlog_new()};
    pthread_mutex_init(&recorder->lock, NULL);
}

static void notify(void *shared, const char *news) {
    shared_notify(shared, "%s", news);
}

bool recorder_open(Recorder *recorder, const char *path, Error *error) {
    recorder->writer = writer_open(path, (WriterListener){notify, recorder->shared}, error);
    return recorder->writer != NULL;
}

int64_t recorder_origin_ms(const Recorder *recorder) {
    return recorder->writer ? writer_next_ms(recorder->writer) : CLOCK_ORIGIN_MS;
}

void recorder_add(Recorder *recorder, const Sample *sample, bool live) {
    pthread_mutex_lock(&recorder->lock);
    bool starts = live && recorder->writer && !recorder->started;
    int64_t offset = backlog_add(recorder->backlog, sample, starts);
    if (starts)
        writer_start(recorder->writer, recorder->backlog, offset);
    recorder->started |= starts;
    if (recorder->writer && recorder->started) {
        writer_notify(recorder->writer);
        if (recorder->only_purpose && writer_state(recorder->writer) == WRITER_UNREAD)
            shared_stop(recorder->shared);
    }
    pthread_mutex_unlock(&recorder->lock);
}

static WriterState state_locked(const Recorder *recorder) {
    return recorder->writer ? writer_state(recorder->writer) : WRITER_ENDED;
}

bool recorder_active(Recorder *recorder, bool *failing) {
    pthread_mutex_lock(&recorder->lock);
    WriterState state = state_locked(recorder);
    pthread_mutex_unlock(&recorder->lock);
    *failing = state == WRITER_FAILING || state == WRITER_UNREAD;
    return state != WRITER_ENDED;
}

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
        Writer *writer = recorder->finishing[--recorder->finishing_count];
        pthread_mutex_unlock(&recorder->lock);
        WriterEnd end = writer_close(writer, until_ms);
        pthread_mutex_lock(&recorder->lock);
        recorder->incomplete |= end != WRITER_COMPLETE;
        recorder->stuck |= end == WRITER_STUCK;
    }
    if (recorder->incomplete)
        signals_fail_exit();
    pthread_mutex_unlock(&recorder->lock);
    signals_hold_exit(false);
}

static ShortText new_name(void) {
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
        recorder->writer = writer_new(new_name().text, (WriterListener){notify, recorder->shared});
        recorder->started = true;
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
