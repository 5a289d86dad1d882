#include "stream.h"

#include "base/mem.h"
#include "visits.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_BYTES 65536
// Totals stand in a log's head, after up to a thousand lines of settings.
#define HEAD_BYTES (1 << 20)
#define TAIL_BYTES (2 << 20)
// A terminal's time moves only once in 8 s.
#define TERMINAL_CLOCK_MS (8 * SECOND_MS)

static bool open_file(Stream *stream, const char *path) {
    if (!visit_begin(visit_name(path).text))
        return false;
    stream->fd = route_open(path, stream->route.id);
    visit_end();
    return stream->fd >= 0;
}

// A file may be renamed or deleted while it is open.
static void learn_name(Stream *stream) {
    if (stream->fd >= 0)
        stream->name = visit_name(text_short("/proc/self/fd/%d", stream->fd).text);
}

static void close_file(Stream *stream) {
    bool visiting = stream->fd >= 0 && visit_begin(stream->name.text);
    if (stream->fd >= 0)
        close(stream->fd);
    if (visiting)
        visit_end();
    stream->fd = -1;
}

bool stream_open(Stream *stream, const Speaker *speaker, const Route *route) {
    *stream = (Stream){.route = *route, .fd = -1, .name = visit_name(route->path.text), .unread = true};
    if (route->kind == ROUTE_PANE) {
        stream->pane = pane_open(speaker->root.text, route);
        errno = ENOTTY;
    } else if (open_file(stream, route->path.text)) {
        learn_name(stream);
    }
    return stream->open = stream->pane || stream->fd >= 0;
}

static int64_t changed_ms(const struct stat *status) {
    return status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1000000;
}

static bool look_at_pane(Stream *stream, bool urgent) {
    struct stat status;
    // A pane is there still when the process that led to it has gone.
    bool reached = stat(stream->route.path.text, &status) == 0;
    stream->written_ms = reached ? changed_ms(&status) + TERMINAL_CLOCK_MS : clock_wall_ms();
    return pane_due(stream->pane, stream->written_ms, urgent);
}

static bool has_news(const Stream *stream, const struct stat *status) {
    return stream->unread || changed_ms(status) != stream->written_ms || status->st_size != stream->offset;
}

static bool reopen_for_news(Stream *stream) {
    const char *paths[] = {stream->name.text, stream->route.path.text};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        if (visit_stat(paths[i], &status) && file_id_same(stream->route.id, (FileId){status.st_dev, status.st_ino}))
            return has_news(stream, &status) && open_file(stream, paths[i]);
    }
    return false;
}

bool stream_look(Stream *stream, bool urgent) {
    if (stream->pane)
        return look_at_pane(stream, urgent);
    if ((stream->fd < 0 && !reopen_for_news(stream)) || !visit_begin(stream->name.text))
        return false;
    struct stat status;
    bool seen = fstat(stream->fd, &status) == 0;
    visit_end();
    if (!seen)
        return false;
    bool news = has_news(stream, &status);
    stream->written_ms = changed_ms(&status);
    stream->size = stream->reach = status.st_size;
    stream->deleted = !status.st_nlink;
    return news;
}

Authors stream_judge(Stream *stream, const Speaker *speaker, const Pipes *pipes, int64_t started_ms, bool urgent) {
    // The user's word is taken for a file that the job is not seen to write, and libtpu's log is one process's.
    if (!stream->route.writer.pid || stream->route.kind == ROUTE_DRIVER)
        return AUTHORS_OWN;
    learn_name(stream);
    if (!visit_begin(stream->name.text))
        return AUTHORS_UNKNOWN;
    Written written = {speaker, &stream->route, pipes, stream->name.text, stream->fd, stream->size, started_ms};
    // Those who write to a copy have its terminal open, and not the file.
    if (stream->route.kind == ROUTE_COPY) {
        written.name = stream->route.terminal.text;
        written.fd = -1;
    }
    Authors authors = writers_judge(&stream->writers, &written, urgent);
    if (stream->unread && written.fd >= 0)
        stream->reach = writers_reach(&stream->writers, &written);
    visit_end();
    return authors;
}

static void feed_range(Hearing *hearing, int fd, off_t from, off_t to) {
    char piece[PIECE_BYTES];
    for (ssize_t got; from < to && (got = pread(fd, piece, (size_t)MIN(to - from, PIECE_BYTES), from)) > 0;
         from += got) {
        // A file that was cut under a writer that does not append begins with a hole.
        ssize_t zeros = 0;
        while (zeros < got && !piece[zeros])
            zeros++;
        hearing_feed(hearing, piece + zeros, (size_t)(got - zeros));
    }
}

// Feeds up to `head` bytes from the start and `tail` from the end. Returns whether any lay between.
static bool feed_ends(Hearing *hearing, int fd, off_t from, off_t to, off_t head, off_t tail) {
    bool skips = to - from > head + tail;
    if (skips) {
        feed_range(hearing, fd, from, from + head);
        joblog_skip(hearing->log, hearing->stream, to - tail - from - head);
    }
    feed_range(hearing, fd, skips ? to - tail : from, to);
    return skips;
}

static off_t first_data(int fd, off_t size) {
    off_t offset = lseek(fd, 0, SEEK_DATA);
    return offset < 0 ? 0 : MIN(offset, size);
}

static void read_backlog(const Stream *stream, int fd, off_t size, const Speaker *speaker, Hearing *hearing) {
    off_t from = earlier_none(speaker, &stream->route, fd, hearing->started_ms)
                     ? 0
                     : earlier_end(speaker, fd, size, hearing->started_ms, hearing->written_ms);
    off_t visited = earlier_visit_end(speaker, &stream->route, fd, size);
    from = MAX(from, visited);
    char before = '\n';
    if (from && from < size && pread(fd, &before, 1, from - 1) == 1 && before != '\n' && before != '\r')
        joblog_skip(hearing->log, hearing->stream, from);
    feed_ends(hearing, fd, MAX(from, first_data(fd, size)), size, HEAD_BYTES, TAIL_BYTES);
}

static bool was_cut(const Stream *stream) {
    char last[sizeof stream->last];
    size_t length = stream->last_length;
    return stream->size < stream->offset ||
           (length && pread(stream->fd, last, length, stream->offset - (off_t)length) == (ssize_t)length &&
            memcmp(last, stream->last, length) != 0);
}

static void read_news(Stream *stream, Hearing *hearing, Allowance *allowance) {
    if (was_cut(stream)) {
        joblog_restart(hearing->log, hearing->stream);
        stream->offset = 0;
    }
    off_t from = stream->offset ? stream->offset : first_data(stream->fd, stream->size);
    // The newest lines are read however much another stream has used up.
    off_t allowed = MAX(allowance->bytes, PIECE_BYTES);
    bool skipped = feed_ends(hearing, stream->fd, from, stream->size, 0, allowed);
    allowance->skipped |= skipped && stream->route.kind != ROUTE_DRIVER;
    allowance->bytes -= MIN(stream->size - from, allowance->bytes);
}

static void read_pane(const Stream *stream, const Speaker *speaker, Hearing *hearing) {
    bool gap = false;
    if (stream->unread)
        pane_forget(stream->pane);
    int fd = pane_capture(stream->pane, &gap);
    if (fd < 0)
        return;
    off_t size = lseek(fd, 0, SEEK_END);
    if (hearing && stream->unread) {
        read_backlog(stream, fd, size, speaker, hearing);
    } else if (hearing) {
        if (gap) {
            joblog_skip(hearing->log, hearing->stream, 1);
            hearing_feed(hearing, "\n", 1);
        }
        feed_range(hearing, fd, 0, size);
    }
    close(fd);
}

void stream_read(Stream *stream, int number, const Speaker *speaker, Hearing *hearing, Allowance *allowance) {
    if (!visit_begin(stream->name.text))
        return;
    int64_t now_ms = clock_wall_ms(), written_ms = MIN(stream->written_ms, now_ms);
    // A file server has a clock of its own.
    bool just_now = !stream->unread && now_ms - written_ms > 2 * WINDOW_MS;
    if (hearing)
        hearing_begin(hearing, number, just_now ? now_ms : written_ms, stream->unread);
    if (stream->pane)
        read_pane(stream, speaker, hearing);
    else if (hearing && stream->unread)
        read_backlog(stream, stream->fd, stream->reach, speaker, hearing);
    else if (hearing)
        read_news(stream, hearing, allowance);
    if (hearing)
        hearing_finish(hearing, false);
    stream->unread = false;
    stream->offset = stream->size;
    off_t kept = MIN(stream->offset, (off_t)sizeof stream->last);
    bool known = !stream->pane && pread(stream->fd, stream->last, (size_t)kept, stream->offset - kept) == kept;
    stream->last_length = known ? (size_t)kept : 0;
    visit_end();
}

static bool is_kept_open(Stream *stream, const Speaker *speaker) {
    if (stream->route.writer.pid && !route_moved(&stream->route))
        return true;
    if (*stream->keeper.text && route_leads_to(stream->keeper.text, stream->route.id))
        return true;
    // One search is made for each writer that leaves.
    if (stream->keeper_sought)
        return false;
    Holder keeper = kin_writer(speaker->root.text, stream->name.text);
    stream->keeper_sought = !keeper.pid;
    stream->keeper = keeper.pid ? procfs_path(speaker->root.text, "/proc/%d/fd/%d", keeper.pid, keeper.fd) : (Path){""};
    return keeper.pid != 0;
}

void stream_rest(Stream *stream, const Speaker *speaker, bool checks) {
    // A job may close and delete a side log at any moment, and need the space in the next.
    bool is_side_log = stream->route.kind >= ROUTE_SPARE;
    if (stream->fd < 0 || !(checks || is_side_log || stream->deleted || stream->keeper_sought))
        return;
    learn_name(stream);
    bool found_by_name = is_side_log && route_leads_to(stream->name.text, stream->route.id);
    if (found_by_name || !is_kept_open(stream, speaker))
        close_file(stream);
}

void stream_close(Stream *stream) {
    if (stream->pane)
        pane_close(stream->pane);
    else if (stream->open)
        close_file(stream);
    writers_close(&stream->writers);
    *stream = (Stream){0};
}
