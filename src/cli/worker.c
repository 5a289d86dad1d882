// `tputop worker`, which another tputop runs on each worker that it watches. It prints a recording of this host, and
// reads what that tputop wants. It ends with its input, and when that has been silent for too long, as on a dead link.
#include "commands.h"

#include "base/file.h"
#include "base/mem.h"
#include "joblog/formats.h"
#include "live/collector.h"
#include "live/signals.h"
#include "record/codec.h"
#include "source/remote_messages.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define INPUT_LIMIT_BYTES 4096

typedef struct {
    Shared *shared;
    Buf input, output;
    int64_t heard_ms; // on the steady clock
    OutputLines lines, sent_lines;
} WorkerLink;

static void take_wants(WorkerLink *link, const char *line) {
    Wants wants;
    if (!message_read_wants(line, &wants))
        return;
    link->sent_lines.serial = 0;
    shared_set_wants(link->shared, wants);
}

// Returns false at the end of the input.
static bool read_input(WorkerLink *link) {
    Buf *input = &link->input;
    ssize_t got = read(STDIN_FILENO, buf_reserve(input, INPUT_LIMIT_BYTES), INPUT_LIMIT_BYTES);
    buf_commit(input, (size_t)MAX(got, 0));
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    link->heard_ms = clock_steady_ms();
    for (char *end; (end = memchr(input->data, '\n', input->length));) {
        *end = '\0';
        take_wants(link, input->data);
        buf_drop_front(input, (size_t)(end - input->data) + 1);
    }
    return input->length <= INPUT_LIMIT_BYTES;
}

static void collect_output(WorkerLink *link) {
    shared_take_output(link->shared, &link->output);
    shared_copy_lines(link->shared, &link->lines);
    if (!link->lines.serial || output_lines_same(&link->lines, &link->sent_lines))
        return;
    message_write_lines(&link->output, &link->lines);
    output_lines_copy(&link->sent_lines, &link->lines);
}

// Writes as much as the link takes without waiting. Returns false if nobody reads it any more.
static bool write_output(WorkerLink *link) {
    while (true) {
        if (!link->output.length)
            collect_output(link);
        if (!link->output.length)
            return true;
        ssize_t written = write(STDOUT_FILENO, link->output.data, link->output.length);
        if (written < 0)
            return errno == EAGAIN || errno == EINTR;
        buf_drop_front(&link->output, (size_t)written);
    }
}

static void serve_link(WorkerLink *link) {
    enum { COLLECTOR, INPUT, OUTPUT };
    Shared *shared = link->shared;
    while (!shared_has_ended(shared)) {
        struct pollfd fds[] = {[COLLECTOR] = {.fd = shared->front_fd, .events = POLLIN},
                               [INPUT] = {.fd = STDIN_FILENO, .events = POLLIN},
                               [OUTPUT] = {.fd = STDOUT_FILENO, .events = link->output.length ? POLLOUT : 0}};
        poll(fds, COUNT_OF(fds), clock_timeout_until(link->heard_ms + MESSAGE_SILENCE_LIMIT_MS));
        file_clear_wake(shared->front_fd);
        bool input_ended = fds[INPUT].revents && !read_input(link);
        bool reader_has_gone = fds[OUTPUT].revents & (POLLERR | POLLHUP);
        bool is_silent = clock_steady_ms() - link->heard_ms >= MESSAGE_SILENCE_LIMIT_MS;
        if (input_ended || reader_has_gone || is_silent || !write_output(link))
            return;
    }
}

// The collector makes its own samples go on from these, with the same ids and no event twice.
static void add_recent_past(const Collector *collector, Buf *out) {
    int64_t from_ms = collector->origin_ms - MESSAGE_PAST_MS;
    Encoder encoder = {.first_ms = from_ms - DAY_MS};
    Buf line = {0};
    Reader *reader = past_read(collector->past, NULL);
    reader_seek(reader, from_ms);
    for (const Sample *sample = reader_next(reader); sample; sample = reader_next(reader)) {
        if (sample->at_ms >= collector->origin_ms)
            break;
        if (sample->at_ms < from_ms)
            continue;
        buf_truncate(&line, 0);
        codec_encode(&encoder, sample, false, &line);
        buf_format(out, MESSAGE_PAST_MARK "%s", line.data);
    }
    buf_free(&line);
    reader_close(reader);
    sample_free(&encoder.before);
}

// Reads a byte at a time, so as to leave what follows the line. Returns false if the link ends or falls silent first.
static bool read_opening_line(Buf *line) {
    buf_truncate(line, 0);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char byte;
    while (poll(&input, 1, MESSAGE_SILENCE_LIMIT_MS) > 0 && read(STDIN_FILENO, &byte, 1) == 1) {
        if (byte == '\n')
            return true;
        buf_char(line, byte);
    }
    return false;
}

// The formats of the user who watches are tried before this worker's own.
static bool load_formats(const Options *options, Error *error) {
    Buf line = {0};
    bool ok = true;
    while (ok && read_opening_line(&line) && text_starts(buf_string(&line), MESSAGE_FORMAT_MARK))
        ok = formats_add_text("a format that was sent", line.data + strlen(MESSAGE_FORMAT_MARK), error);
    buf_free(&line);
    return ok && command_load_formats(options, error);
}

int command_worker(const Options *options) {
    if (isatty(STDOUT_FILENO)) {
        error_print("this command is for another tputop to run; to watch workers, use tputop --ssh A,B");
        return EXIT_USAGE;
    }
    Collector collector;
    Error error;
    if (!load_formats(options, &error))
        return command_refuse(&error);
    // This can fail only in opening a recording, and this command has none.
    collector_init(&collector, options_plan(options, (Plan){.streams_samples = true, .allows_no_tpu = true}), &error);
    signals_catch(collector.shared.front_fd, collector.shared.worker_fd, false);
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
    WorkerLink link = {.shared = &collector.shared, .heard_ms = clock_steady_ms()};
    if (collector.past)
        add_recent_past(&collector, &link.output);
    collector_start(&collector);
    serve_link(&link);
    fcntl(STDOUT_FILENO, F_SETFL, flags);
    signals_start_leaving();
    int status = collector_stop(&collector);
    collector_free(&collector);
    buf_free(&link.input);
    buf_free(&link.output);
    buf_free(&link.lines.text);
    buf_free(&link.sent_lines.text);
    return status;
}
