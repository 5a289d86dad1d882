// Feeds a stream's new bytes to the log's state. Of a long backlog only the head and the tail are read, and of a flood
// only the newest lines.
#include "stream.h"

#include "base/mem.h"
#include "earlier.h"
#include "hang_guard.h"

#include <unistd.h>

// Totals stand in a log's head, after up to a thousand lines of settings.
#define HEAD_BYTES (1 << 20)
#define TAIL_BYTES (2 << 20)

static void feed_range(LogState *state, int fd, off_t from, off_t to) {
    char piece[STREAM_PIECE_BYTES];
    while (from < to) {
        ssize_t got = pread(fd, piece, (size_t)MIN(to - from, STREAM_PIECE_BYTES), from);
        if (got <= 0)
            return;
        // A file that was truncated under a writer that does not append begins with a hole, which reads as zeros.
        ssize_t zeros = 0;
        while (zeros < got && !piece[zeros])
            zeros++;
        joblog_locate(state->log, state->batch.stream, state->batch.has_line_numbers ? from + zeros : -1);
        log_state_feed(state, piece + zeros, (size_t)(got - zeros));
        from += got;
    }
}

// Feeds up to `head` bytes from the start of the range and `tail` from its end. Returns whether any lay between.
static bool feed_ends(LogState *state, int fd, off_t from, off_t to, off_t head, off_t tail) {
    off_t between = to - from - head - tail;
    if (between <= 0) {
        feed_range(state, fd, from, to);
        return false;
    }
    feed_range(state, fd, from, from + head);
    log_state_skip(state, between);
    feed_range(state, fd, to - tail, to);
    return true;
}

// The offset past any hole at the start of the file.
static off_t first_data(int fd, off_t size) {
    off_t offset = lseek(fd, 0, SEEK_DATA);
    return offset < 0 ? 0 : MIN(offset, size);
}

static bool is_inside_line(int fd, off_t offset) {
    char before;
    if (offset == 0 || pread(fd, &before, 1, offset - 1) != 1)
        return false;
    return before != '\n' && before != '\r';
}

// The offset from which on the backlog is this job's alone.
static off_t own_backlog_start(const Stream *stream, const LogTarget *target, const LogState *state) {
    int fd = stream_read_fd(stream);
    off_t runs_end = 0;
    if (!earlier_runs_ruled_out(target, &stream->route, fd, state->started_ms))
        runs_end = earlier_runs_end(target, fd, stream->own_end, state->started_ms, state->batch.written_ms);
    off_t intrusion_end = earlier_intrusion_end(target, &stream->route, fd, stream->own_end);
    off_t previous_job_end = stream_previous_job_end(stream, target, state->started_ms);
    return MAX(runs_end, MAX(intrusion_end, previous_job_end));
}

static void read_backlog(const Stream *stream, const LogTarget *target, LogState *state) {
    int fd = stream_read_fd(stream);
    off_t from = own_backlog_start(stream, target, state);
    off_t to = stream->own_end;
    if (from < to && is_inside_line(fd, from))
        log_state_skip(state, from);
    off_t data_start = first_data(fd, to);
    feed_ends(state, fd, MAX(from, data_start), to, HEAD_BYTES, TAIL_BYTES);
}

static void read_file_growth(Stream *stream, LogState *state, ReadBudget *budget) {
    if (stream_was_truncated(stream)) {
        joblog_restart(state->log, state->batch.stream);
        if (state->batch.feeds_tail)
            tail_skip(&state->tail, false);
        stream->bookmark.offset = 0;
    }
    int fd = stream_read_fd(stream);
    off_t from = stream->bookmark.offset ? stream->bookmark.offset : first_data(fd, stream->size);
    // The newest lines are read however much of the budget another stream has used up.
    off_t allowed = MAX(budget->bytes, STREAM_PIECE_BYTES);
    bool skipped = feed_ends(state, fd, from, stream->size, 0, allowed);
    if (skipped && stream->route.kind != ROUTE_DRIVER_LOG)
        budget->skipped = true;
    budget->bytes -= MIN(stream->size - from, budget->bytes);
}

static void read_capture(const Stream *stream, LogState *state) {
    if (stream->gap) {
        // The log drops the rest of a line after a skip, but a capture begins with a whole line.
        log_state_skip(state, 1);
        log_state_feed(state, "\n", 1);
    }
    feed_range(state, stream->saved_fd, 0, stream->size);
}

static void feed_new_bytes(Stream *stream, const LogTarget *target, LogState *state, ReadBudget *budget) {
    if (stream_read_fd(stream) < 0 || stream->emptied)
        return;
    if (stream->backlog_unread)
        read_backlog(stream, target, state);
    else if (stream->pane)
        read_capture(stream, state);
    else
        read_file_growth(stream, state, budget);
}

// A file server has a clock of its own. New lines were written just now, even if the file's time is far from that.
static int64_t time_of_writing_ms(const Stream *stream) {
    int64_t now_ms = clock_wall_ms();
    bool clock_is_behind = !stream->backlog_unread && now_ms - stream->written_ms > 2 * WINDOW_MS;
    return clock_is_behind ? now_ms : MIN(stream->written_ms, now_ms);
}

static void mark_as_read(Stream *stream) {
    stream->backlog_unread = false;
    if (stream->pane) {
        stream_drop_saved(stream);
        stream->size = 0;
        return;
    }
    Bookmark *bookmark = &stream->bookmark;
    bookmark->offset = stream->size;
    off_t length = MIN(bookmark->offset, (off_t)sizeof bookmark->last);
    ssize_t got = pread(stream_read_fd(stream), bookmark->last, (size_t)length, bookmark->offset - length);
    bookmark->last_length = got == length ? (size_t)length : 0;
}

void stream_read(Stream *stream, int number, const LogTarget *target, LogState *state, ReadBudget *budget) {
    if (!guard_begin(stream->name.text))
        return;
    log_state_begin(state, number, time_of_writing_ms(stream), stream->backlog_unread);
    // A line's number is of use only in a file that the user knows as the job's log.
    bool is_copy = stream->pane || stream->route.kind == ROUTE_RELAY;
    state->batch.has_line_numbers = !is_copy && !route_is_side_log(&stream->route);
    if (target->keeps_lines && !route_is_side_log(&stream->route))
        log_state_keep_lines(state);
    feed_new_bytes(stream, target, state, budget);
    log_state_finish(state, false);
    mark_as_read(stream);
    guard_end();
}

void stream_skip(Stream *stream) {
    if (!guard_begin(stream->name.text))
        return;
    mark_as_read(stream);
    guard_end();
}
