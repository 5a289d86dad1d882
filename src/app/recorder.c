#include "recorder.h"

#include "base/mem.h"
#include "signals.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void recorder_init(Recorder *recorder, Shared *shared) {
    *recorder = (Recorder){.shared = shared, .backlog = backlog_new()};
    pthread_mutex_init(&recorder->lock, NULL);
}

static bool attach(Recorder *recorder, const char *path, bool with_history, Error *error) {
    bool created = access(path, F_OK) != 0;
    Writer *writer = writer_open(path, error);
    if (!writer)
        return false;
    int64_t start, end;
    backlog_extent(recorder->backlog, &start, &end);
    if (with_history)
        writer_start(writer, recorder->backlog, start);
    pthread_mutex_lock(&recorder->lock);
    recorder->writer = writer;
    recorder->path = mem_strdup(path);
    recorder->started = with_history;
    recorder->created = created;
    recorder->failing = false;
    pthread_mutex_unlock(&recorder->lock);
    return true;
}

bool recorder_open(Recorder *recorder, const char *path, Error *error) {
    return attach(recorder, path, false, error);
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
        Error error;
        bool failing = writer_failing(recorder->writer, &error);
        if (failing && !recorder->failing)
            shared_notify(recorder->shared, "%s; the recording resumes when that is mended", error.text);
        if (!failing && recorder->failing)
            shared_notify(recorder->shared, "writing %s again", recorder->path);
        recorder->failing = failing;
        writer_notify(recorder->writer);
    }
    pthread_mutex_unlock(&recorder->lock);
}

bool recorder_active(Recorder *recorder, bool *failing) {
    pthread_mutex_lock(&recorder->lock);
    bool active = recorder->writer != NULL;
    *failing = active && recorder->failing;
    pthread_mutex_unlock(&recorder->lock);
    return active;
}

static void detach(Recorder *recorder, bool announce) {
    pthread_mutex_lock(&recorder->lock);
    Writer *writer = recorder->writer;
    char *path = recorder->path;
    bool empty = recorder->created && !recorder->started;
    recorder->writer = NULL;
    recorder->path = NULL;
    pthread_mutex_unlock(&recorder->lock);
    if (!writer)
        return;
    Error error;
    signals_hold_exit(true);
    if (empty)
        unlink(path);
    bool complete = writer_close(writer, &error) || empty;
    signals_hold_exit(false);
    if (!complete)
        shared_notify(recorder->shared, "the recording is incomplete: %s", error.text);
    else if (announce && !empty)
        shared_notify(recorder->shared, "saved %s", path);
    pthread_mutex_lock(&recorder->lock);
    recorder->incomplete |= !complete;
    pthread_mutex_unlock(&recorder->lock);
    free(path);
}

void recorder_close(Recorder *recorder) {
    detach(recorder, false);
}

static Short new_name(void) {
    char stamp[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
    Short name = text_short("tputop-%s.jsonl.zst", stamp);
    for (int copy = 2; access(name.text, F_OK) == 0; copy++)
        name = text_short("tputop-%s-%d.jsonl.zst", stamp, copy);
    return name;
}

void recorder_toggle(Recorder *recorder) {
    bool failing;
    if (recorder_active(recorder, &failing)) {
        detach(recorder, true);
        return;
    }
    Error error;
    Short name = new_name();
    if (attach(recorder, name.text, true, &error))
        shared_notify(recorder->shared, "recording to %s", name.text);
    else
        shared_notify(recorder->shared, "%s", error.text);
}

void recorder_free(Recorder *recorder) {
    backlog_free(recorder->backlog);
    pthread_mutex_destroy(&recorder->lock);
}
