#include "live/shared.h"

#include "base/file.h"
#include "base/mem.h"
#include "live/signals.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#define OUTPUT_LIMIT_BYTES (4 << 20)
#define UNWAKEABLE_WAIT_MS 20

void shared_init(Shared *shared, const Settings *settings) {
    *shared = (Shared){
        .front_fd = file_open_wake(), .worker_fd = file_open_wake(), .model = model_new(settings), .wants.host = -1};
    pthread_mutex_init(&shared->lock, NULL);
}

// The descriptors stay open, since a signal may still wake them.
void shared_free(Shared *shared) {
    model_free(shared->model);
    buf_free(&shared->output);
    buf_free(&shared->lines.text);
    pthread_mutex_destroy(&shared->lock);
}

void shared_publish(Shared *shared, const Model *model) {
    pthread_mutex_lock(&shared->lock);
    model_copy(shared->model, model);
    shared->model_is_new = true;
    pthread_mutex_unlock(&shared->lock);
    file_wake(shared->front_fd);
}

bool shared_print(Shared *shared, const Buf *text) {
    pthread_mutex_lock(&shared->lock);
    bool has_room = shared->output.length < OUTPUT_LIMIT_BYTES;
    if (has_room)
        buf_add(&shared->output, text->data, text->length);
    pthread_mutex_unlock(&shared->lock);
    file_wake(shared->front_fd);
    return has_room;
}

void shared_notify(Shared *shared, const char *format, ...) {
    Error notice;
    TEXT_FORMAT_ARGUMENTS(notice.text, format);
    pthread_mutex_lock(&shared->lock);
    if (shared->notice_count < NOTICE_LIMIT)
        shared->notices[shared->notice_count++] = notice;
    pthread_mutex_unlock(&shared->lock);
    file_wake(shared->front_fd);
}

void shared_publish_lines(Shared *shared, const OutputLines *lines) {
    pthread_mutex_lock(&shared->lock);
    bool is_news = lines->serial == shared->wants.output.serial && !output_lines_same(lines, &shared->lines);
    if (is_news)
        output_lines_copy(&shared->lines, lines);
    pthread_mutex_unlock(&shared->lock);
    if (is_news)
        file_wake(shared->front_fd);
}

void shared_set_stage(Shared *shared, Stage stage) {
    shared->stage = stage;
    file_wake(shared->front_fd);
}

Wants shared_wants(Shared *shared) {
    pthread_mutex_lock(&shared->lock);
    Wants wants = shared->wants;
    pthread_mutex_unlock(&shared->lock);
    return wants;
}

bool shared_stopping(const Shared *shared) {
    return shared->stopping || signals_stopping();
}

bool shared_has_ended(const Shared *shared) {
    return shared->stage >= STAGE_ENDED;
}

bool shared_take_model(Shared *shared, Model **model) {
    pthread_mutex_lock(&shared->lock);
    bool is_new = shared->model_is_new;
    if (is_new) {
        Model *taken = shared->model;
        shared->model = *model;
        *model = taken;
    }
    shared->model_is_new = false;
    pthread_mutex_unlock(&shared->lock);
    return is_new;
}

bool shared_take_output(Shared *shared, Buf *output) {
    buf_truncate(output, 0);
    pthread_mutex_lock(&shared->lock);
    Buf taken = shared->output;
    shared->output = *output;
    *output = taken;
    pthread_mutex_unlock(&shared->lock);
    return output->length > 0;
}

void shared_copy_lines(Shared *shared, OutputLines *lines) {
    pthread_mutex_lock(&shared->lock);
    output_lines_copy(lines, &shared->lines);
    pthread_mutex_unlock(&shared->lock);
}

bool shared_take_notice(Shared *shared, Error *notice) {
    pthread_mutex_lock(&shared->lock);
    bool any = shared->notice_count > 0;
    if (any) {
        *notice = shared->notices[0];
        shared->notice_count--;
        memmove(shared->notices, shared->notices + 1, (size_t)shared->notice_count * sizeof *notice);
    }
    pthread_mutex_unlock(&shared->lock);
    return any;
}

void shared_print_notices(Shared *shared) {
    Error notice;
    while (shared_take_notice(shared, &notice))
        error_print("%s", notice.text);
}

void shared_set_wants(Shared *shared, Wants wants) {
    pthread_mutex_lock(&shared->lock);
    bool changed = !wants_same(wants, shared->wants);
    if (wants.output.serial != shared->wants.output.serial)
        output_lines_reset(&shared->lines, LINES_AWAITED);
    shared->wants = wants;
    pthread_mutex_unlock(&shared->lock);
    if (changed)
        file_wake(shared->worker_fd);
}

void shared_stop(Shared *shared) {
    shared->stopping = true;
    file_wake(shared->worker_fd);
}

void shared_wait(Shared *shared, int other_fd, int timeout_ms) {
    struct pollfd fds[] = {{.fd = shared->front_fd, .events = POLLIN}, {.fd = other_fd, .events = POLLIN}};
    // If descriptors ran out, the worker cannot wake this thread. It then looks by itself, so as to print that failure.
    if (shared->front_fd < 0)
        timeout_ms = UNWAKEABLE_WAIT_MS;
    if (poll(fds, COUNT_OF(fds), timeout_ms) > 0 && fds[0].revents)
        file_clear_wake(shared->front_fd);
}
