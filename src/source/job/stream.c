// Opens a stream, finds out what is new in it, and keeps its file open no longer than is harmless.
#include "stream.h"

#include "base/mem.h"
#include "earlier.h"
#include "hang_guard.h"
#include "proc_search.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The kernel updates a terminal's time of change only once in 8 s.
#define TERMINAL_CLOCK_MS (8 * SECOND_MS)

static bool open_file(Stream *stream, const char *path) {
    if (!guard_begin(guard_name(path).text))
        return false;
    stream->fd = route_open(path, stream->route.id);
    guard_end();
    return stream->fd >= 0;
}

static void close_file(Stream *stream) {
    if (stream->fd < 0)
        return;
    bool guarded = guard_begin(stream->name.text);
    close(stream->fd);
    if (guarded)
        guard_end();
    stream->fd = -1;
}

void stream_update_name(Stream *stream) {
    if (stream->fd >= 0)
        stream->name = guard_name(text_short("/proc/self/fd/%d", stream->fd).text);
}

bool stream_open(Stream *stream, const LogTarget *target, const Route *route) {
    *stream = (Stream){
        .route = *route, .fd = -1, .saved_fd = -1, .name = guard_name(route->path.text), .backlog_unread = true};
    if (route->kind == ROUTE_PANE) {
        stream->pane = pane_open(target->root.text, route);
        errno = ENOTTY;
    } else if (open_file(stream, route->path.text)) {
        stream_update_name(stream);
    }
    stream->open = stream->pane || stream->fd >= 0;
    return stream->open;
}

void stream_drop_saved(Stream *stream) {
    if (stream->saved_fd >= 0)
        close(stream->saved_fd);
    stream->saved_fd = -1;
}

static int64_t changed_ms(const struct stat *status) {
    return status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1000000;
}

// Each capture is a file of its own, which is read from its start.
static void capture_pane(Stream *stream) {
    if (stream->backlog_unread)
        pane_forget(stream->pane);
    stream->saved_fd = pane_capture(stream->pane, &stream->gap);
    stream->bookmark = (Bookmark){0};
    stream->size = stream->saved_fd < 0 ? 0 : lseek(stream->saved_fd, 0, SEEK_END);
    stream->own_end = stream->size;
}

static bool poll_pane(Stream *stream, bool urgent) {
    struct stat status;
    // The pane is still there when the process that led to it has gone, and may then have changed at any time.
    bool is_reachable = stat(stream->route.path.text, &status) == 0;
    stream->written_ms = is_reachable ? changed_ms(&status) + TERMINAL_CLOCK_MS : clock_wall_ms();
    bool capture_awaits_verdict = stream->saved_fd >= 0;
    if (capture_awaits_verdict)
        return true;
    if (!pane_due(stream->pane, stream->written_ms, urgent))
        return false;
    capture_pane(stream);
    return true;
}

static bool has_changed(const Stream *stream, const struct stat *status) {
    return stream->backlog_unread || changed_ms(status) != stream->written_ms ||
           status->st_size != stream->bookmark.offset;
}

// Opens a closed file again, by its own name or by its route, but only if it has changed.
static bool reopen_if_changed(Stream *stream) {
    const char *paths[] = {stream->name.text, stream->route.path.text};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        if (guarded_stat(paths[i], &status) && file_id_same(stream->route.id, file_id_of(&status)))
            return has_changed(stream, &status) && open_file(stream, paths[i]);
    }
    return false;
}

static bool poll_file(Stream *stream) {
    if (stream->fd < 0 && !reopen_if_changed(stream))
        return false;
    if (!guard_begin(stream->name.text))
        return false;
    struct stat status;
    bool has_status = fstat(stream->fd, &status) == 0;
    guard_end();
    if (!has_status)
        return false;
    bool changed = has_changed(stream, &status);
    stream->written_ms = changed_ms(&status);
    stream->size = status.st_size;
    stream->own_end = status.st_size;
    stream->deleted = status.st_nlink == 0;
    return changed;
}

bool stream_poll(Stream *stream, bool urgent) {
    if (stream->finished)
        return false;
    return stream->pane ? poll_pane(stream, urgent) : poll_file(stream);
}

int stream_read_fd(const Stream *stream) {
    bool reads_saved = stream->saved_fd >= 0 && (stream->pane || stream->finished);
    return reads_saved ? stream->saved_fd : stream->fd;
}

// Whether the bytes before the bookmark are still the same in this file.
static bool bookmark_holds(const Bookmark *bookmark, int fd) {
    char last[sizeof bookmark->last];
    size_t length = bookmark->last_length;
    ssize_t got = pread(fd, last, length, bookmark->offset - (off_t)length);
    return got == (ssize_t)length && memcmp(last, bookmark->last, length) == 0;
}

bool stream_was_truncated(const Stream *stream) {
    if (stream->pane)
        return false;
    return stream->size < stream->bookmark.offset || !bookmark_holds(&stream->bookmark, stream_read_fd(stream));
}

off_t stream_previous_job_end(const Stream *stream, const LogTarget *target, int64_t started_ms) {
    Bookmark left = claims_bookmark(stream->route.id);
    if (!left.offset || earlier_runs_ruled_out(target, &stream->route, stream->fd, started_ms))
        return 0;
    return bookmark_holds(&left, stream->fd) ? MIN(left.offset, stream->size) : 0;
}

void stream_save_end(Stream *stream) {
    if (stream->fd < 0 || stream->backlog_unread || !guard_begin(stream->name.text))
        return;
    char piece[STREAM_PIECE_BYTES];
    off_t from = stream->bookmark.offset - (off_t)stream->bookmark.last_length;
    ssize_t got = pread(stream->fd, piece, sizeof piece, from);
    guard_end();
    bool is_too_long = got == sizeof piece;
    if (got <= 0 || is_too_long)
        return;
    // The bytes keep their offsets in the copy, so the bookmark shows whether the file had been emptied already.
    stream->saved_fd = memfd_create("end", MFD_CLOEXEC);
    bool is_copied = pwrite(stream->saved_fd, piece, (size_t)got, from) == got;
    if (!is_copied || !bookmark_holds(&stream->bookmark, stream->saved_fd))
        stream_drop_saved(stream);
}

// Whether the job or another process has the file open for writing. The host is searched once for each writer that
// leaves.
static bool has_writer(Stream *stream, const LogTarget *target) {
    if (stream->route.writer.pid && !route_moved(&stream->route))
        return true;
    if (*stream->other_writer.text && route_leads_to(stream->other_writer.text, stream->route.id))
        return true;
    if (stream->no_other_writer)
        return false;
    Holder writer = proc_find_writer(target->root.text, stream->name.text);
    if (!writer.pid) {
        stream->no_other_writer = true;
        stream->other_writer = (Path){""};
        return false;
    }
    stream->other_writer = proc_descriptor_path(target->root.text, writer.pid, writer.fd);
    return true;
}

void stream_release_file(Stream *stream, const LogTarget *target, bool check_writer) {
    if (stream->fd < 0)
        return;
    // A job may close and delete a side log at any moment, and need the space in the next.
    bool is_side_log = route_is_side_log(&stream->route);
    bool may_lack_writer = is_side_log || stream->deleted || stream->no_other_writer;
    if (!check_writer && !may_lack_writer)
        return;
    stream_update_name(stream);
    bool can_reopen_side_log = is_side_log && route_leads_to(stream->name.text, stream->route.id);
    if (can_reopen_side_log || !has_writer(stream, target))
        close_file(stream);
}

void stream_close(Stream *stream) {
    if (stream->open) {
        if (stream->pane)
            pane_close(stream->pane);
        close_file(stream);
        stream_drop_saved(stream);
    }
    writers_close(&stream->writers);
    *stream = (Stream){0};
}
