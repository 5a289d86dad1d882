#include "stream.h"

#include "base/mem.h"
#include "hang_guard.h"
#include "stretch.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_BYTES 65536
// Totals stand in a log's head, after up to a thousand lines of settings.
#define HEAD_BYTES (1 << 20)
#define TAIL_BYTES (2 << 20)
// So much of a backlog's end is asked whose steps it holds.
#define JUDGED_BYTES 32768
// A job may need this long to exit after its traceback.
#define DYING_MS (10 * SECOND_MS)
// A terminal's time moves only once in 8 s.
#define TERMINAL_CLOCK_MS (8 * SECOND_MS)

static bool open_file(Stream *stream, const char *path) {
    if (!guard_begin(guard_name(path).text))
        return false;
    stream->fd = route_open(path, stream->route.id);
    guard_end();
    return stream->fd >= 0;
}

// A file may be renamed or deleted while it is open.
static void learn_name(Stream *stream) {
    if (stream->fd >= 0)
        stream->name = guard_name(text_short("/proc/self/fd/%d", stream->fd).text);
}

static void close_file(Stream *stream) {
    bool visiting = stream->fd >= 0 && guard_begin(stream->name.text);
    if (stream->fd >= 0)
        close(stream->fd);
    if (visiting)
        guard_end();
    stream->fd = -1;
}

bool stream_open(Stream *stream, const LogTarget *target, const Route *route) {
    *stream = (Stream){.route = *route, .fd = -1, .kept_fd = -1, .name = guard_name(route->path.text), .unread = true};
    if (route->kind == ROUTE_PANE) {
        stream->pane = pane_open(target->root.text, route);
        errno = ENOTTY;
    } else if (open_file(stream, route->path.text)) {
        learn_name(stream);
    }
    return stream->open = stream->pane || stream->fd >= 0;
}

static int64_t changed_ms(const struct stat *status) {
    return status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1000000;
}

static void drop_kept(Stream *stream) {
    if (stream->kept_fd >= 0)
        close(stream->kept_fd);
    stream->kept_fd = -1;
}

// Each capture is a file of its own. One that still waits for its verdict stays.
static void capture(Stream *stream) {
    if (stream->kept_fd >= 0)
        return;
    if (stream->unread)
        pane_forget(stream->pane);
    stream->kept_fd = pane_capture(stream->pane, &stream->gap);
    stream->read = (Bookmark){0};
    stream->size = stream->kept_fd < 0 ? 0 : lseek(stream->kept_fd, 0, SEEK_END);
    stream->reach = stream->size;
}

static bool look_at_pane(Stream *stream, bool urgent) {
    struct stat status;
    // A pane is there still when the process that led to it has gone.
    bool reached = stat(stream->route.path.text, &status) == 0;
    stream->written_ms = reached ? changed_ms(&status) + TERMINAL_CLOCK_MS : clock_wall_ms();
    if (stream->kept_fd < 0 && !pane_due(stream->pane, stream->written_ms, urgent))
        return false;
    capture(stream);
    return true;
}

static bool has_news(const Stream *stream, const struct stat *status) {
    return stream->unread || changed_ms(status) != stream->written_ms || status->st_size != stream->read.offset;
}

static bool reopen_for_news(Stream *stream) {
    const char *paths[] = {stream->name.text, stream->route.path.text};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        if (guarded_stat(paths[i], &status) && file_id_same(stream->route.id, (FileId){status.st_dev, status.st_ino}))
            return has_news(stream, &status) && open_file(stream, paths[i]);
    }
    return false;
}

bool stream_poll(Stream *stream, bool urgent) {
    if (stream->finished)
        return false;
    if (stream->pane)
        return look_at_pane(stream, urgent);
    if ((stream->fd < 0 && !reopen_for_news(stream)) || !guard_begin(stream->name.text))
        return false;
    struct stat status;
    bool seen = fstat(stream->fd, &status) == 0;
    guard_end();
    if (!seen)
        return false;
    bool news = has_news(stream, &status);
    stream->written_ms = changed_ms(&status);
    stream->size = stream->reach = status.st_size;
    stream->deleted = !status.st_nlink;
    return news;
}

// Where what a look has found can be read.
static int news_fd(const Stream *stream) {
    return stream->kept_fd >= 0 && (stream->pane || stream->finished) ? stream->kept_fd : stream->fd;
}

static bool bookmark_holds(const Bookmark *bookmark, int fd) {
    char last[sizeof bookmark->last];
    size_t length = bookmark->last_length;
    return pread(fd, last, length, bookmark->offset - (off_t)length) == (ssize_t)length &&
           memcmp(last, bookmark->last, length) == 0;
}

static bool was_cut(const Stream *stream) {
    return !stream->pane && (stream->size < stream->read.offset || !bookmark_holds(&stream->read, news_fd(stream)));
}

// Where the last job that was seen to write the file left off.
static off_t predecessors_end(const Stream *stream, const LogTarget *target, int64_t started_ms) {
    Bookmark left = claims_bookmark(stream->route.id);
    bool holds = left.offset && !earlier_runs_ruled_out(target, &stream->route, stream->fd, started_ms) &&
                 bookmark_holds(&left, stream->fd);
    return holds ? MIN(left.offset, stream->size) : 0;
}

void stream_keep_end(Stream *stream) {
    if (stream->fd < 0 || stream->unread || !guard_begin(stream->name.text))
        return;
    char piece[PIECE_BYTES];
    off_t from = stream->read.offset - (off_t)stream->read.last_length;
    ssize_t got = pread(stream->fd, piece, sizeof piece, from);
    guard_end();
    if (got <= 0 || got == sizeof piece)
        return;
    stream->kept_fd = memfd_create("end", MFD_CLOEXEC);
    if (pwrite(stream->kept_fd, piece, (size_t)got, from) != got || !bookmark_holds(&stream->read, stream->kept_fd))
        drop_kept(stream);
}

// The user's word is taken for a file that the job is not seen to write, and libtpu's log is one process's.
static bool is_judged(const Stream *stream) {
    return stream->route.writer.pid && stream->route.kind != ROUTE_DRIVER_LOG;
}

static LogFile written_of(const Stream *stream, const StreamOwner *owner) {
    LogFile written = {owner->target, &stream->route,           owner->pipes, stream->name.text, stream->fd,
                       stream->size,  owner->state->started_ms, owner->life};
    // Those who write to a copy have its terminal open, and not the file.
    if (stream->route.kind == ROUTE_RELAY) {
        written.name = stream->route.terminal.text;
        written.fd = -1;
    }
    return written;
}

static LogStretch stretch_of(const Stream *stream, const StreamOwner *owner) {
    LogStretch stretch = {.fd = news_fd(stream),
                          .to = stream->size,
                          .known = joblog_progress(owner->state->log, LOG_RECENT),
                          .job_over = owner->life->over};
    if (stream->unread) {
        off_t start = predecessors_end(stream, owner->target, owner->state->started_ms);
        stretch.from = MAX(stream->size - JUDGED_BYTES, start);
        stretch.is_sample = stretch.from > start;
    } else if (!was_cut(stream)) {
        stretch.from = stream->read.offset;
    }
    return stretch;
}

static void finish_with_kept(Stream *stream) {
    stream->finished = true;
    stream->emptied = stream->kept_fd < 0;
    stream->end_in_doubt = stream->emptied;
    stream->size =
        stream->emptied ? stream->read.offset : MAX(lseek(stream->kept_fd, 0, SEEK_END), stream->read.offset);
}

void stream_stop_at_successor(Stream *stream, const StreamOwner *owner) {
    if (stream->finished || !is_judged(stream) || !guard_begin(stream->name.text))
        return;
    LogFile written = written_of(stream, owner);
    int64_t successors_bytes = writers_count_successors(&stream->writers, &written);
    if (stream->fd >= 0 && was_cut(stream)) {
        finish_with_kept(stream);
    } else if (successors_bytes) {
        LogStretch stretch = stretch_of(stream, owner);
        stretch.foreign_bytes = successors_bytes;
        JobEnd end = stretch_job_end(&stretch);
        stream->end_in_doubt = end.may_be_later;
        stream->size = end.offset;
        stream->reach = stream->size;
        stream->finished = true;
        if (!stream->pane)
            drop_kept(stream);
    }
    guard_end();
}

static bool has_grown_since_look(const Stream *stream) {
    return stream->fd >= 0 && lseek(stream->fd, 0, SEEK_END) > stream->size;
}

static bool awaits_death(Stream *stream, StretchVerdict lines) {
    int64_t now_ms = clock_steady_ms(), since_ms = stream->failure_ms ? stream->failure_ms : now_ms;
    bool awaits = lines == STRETCH_OWN_IF_JOB_DIES && !stream->unread && now_ms - since_ms < DYING_MS;
    stream->failure_ms = awaits ? since_ms : 0;
    return awaits;
}

// A monitor or a helper that prints a line now and then must not cost the job its figures.
static WrittenBy weigh_others(Stream *stream, const StreamOwner *owner, WritersVerdict verdict) {
    LogStretch stretch = stretch_of(stream, owner);
    stretch.own_bytes = verdict.own_bytes;
    bool counted = verdict.foreign_bytes >= 0 && stream->foreign_bytes >= 0;
    stretch.foreign_bytes = counted ? verdict.foreign_bytes + stream->foreign_bytes : -1;
    stream->foreign_bytes = has_grown_since_look(stream) ? verdict.foreign_bytes : 0;
    stream->rivalled &= verdict.written_by == WRITTEN_BY_STRANGER;
    if (stream->rivalled)
        return WRITTEN_BY_STRANGER;
    StretchVerdict lines = stretch.foreign_bytes ? stretch_judge(&stretch) : STRETCH_OWN;
    if (awaits_death(stream, lines)) {
        stream->foreign_bytes = stretch.foreign_bytes;
        return WRITTEN_BY_UNKNOWN;
    }
    if (lines == STRETCH_OWN)
        return WRITTEN_BY_JOB;
    // In a backlog the other run may be an earlier one.
    stream->rivalled = lines == STRETCH_TWO_RUNS && verdict.written_by == WRITTEN_BY_STRANGER && !stream->unread;
    return stream->rivalled ? WRITTEN_BY_STRANGER : WRITTEN_BY_VISITOR;
}

WrittenBy stream_judge(Stream *stream, const StreamOwner *owner, bool urgent) {
    if (!is_judged(stream))
        return WRITTEN_BY_JOB;
    learn_name(stream);
    if (!guard_begin(stream->name.text))
        return WRITTEN_BY_UNKNOWN;
    LogFile written = written_of(stream, owner);
    WritersVerdict verdict = writers_judge(&stream->writers, &written, urgent);
    if (stream->unread && written.fd >= 0)
        stream->reach = writers_reach(&stream->writers, &written);
    WrittenBy written_by =
        verdict.written_by == WRITTEN_BY_UNKNOWN ? WRITTEN_BY_UNKNOWN : weigh_others(stream, owner, verdict);
    guard_end();
    return written_by;
}

static void feed_range(LogState *state, int fd, off_t from, off_t to) {
    char piece[PIECE_BYTES];
    for (ssize_t got; from < to && (got = pread(fd, piece, (size_t)MIN(to - from, PIECE_BYTES), from)) > 0;
         from += got) {
        // A file that was cut under a writer that does not append begins with a hole.
        ssize_t zeros = 0;
        while (zeros < got && !piece[zeros])
            zeros++;
        log_state_feed(state, piece + zeros, (size_t)(got - zeros));
    }
}

// Feeds up to `head` bytes from the start and `tail` from the end. Returns whether any lay between.
static bool feed_ends(LogState *state, int fd, off_t from, off_t to, off_t head, off_t tail) {
    bool skips = to - from > head + tail;
    if (skips) {
        feed_range(state, fd, from, from + head);
        joblog_skip(state->log, state->stream, to - tail - from - head);
    }
    feed_range(state, fd, skips ? to - tail : from, to);
    return skips;
}

static off_t first_data(int fd, off_t size) {
    off_t offset = lseek(fd, 0, SEEK_DATA);
    return offset < 0 ? 0 : MIN(offset, size);
}

static void read_backlog(const Stream *stream, int fd, off_t size, const LogTarget *target, LogState *state) {
    off_t from = earlier_runs_ruled_out(target, &stream->route, fd, state->started_ms)
                     ? 0
                     : earlier_runs_end(target, fd, size, state->started_ms, state->written_ms);
    off_t visited = earlier_intrusion_end(target, &stream->route, fd, size);
    off_t handed_over = predecessors_end(stream, target, state->started_ms);
    from = MAX(from, MAX(visited, handed_over));
    char before = '\n';
    if (from && from < size && pread(fd, &before, 1, from - 1) == 1 && before != '\n' && before != '\r')
        joblog_skip(state->log, state->stream, from);
    feed_ends(state, fd, MAX(from, first_data(fd, size)), size, HEAD_BYTES, TAIL_BYTES);
}

static void read_news(Stream *stream, LogState *state, ReadBudget *budget) {
    if (was_cut(stream)) {
        joblog_restart(state->log, state->stream);
        stream->read.offset = 0;
    }
    off_t from = stream->read.offset ? stream->read.offset : first_data(news_fd(stream), stream->size);
    // The newest lines are read however much another stream has used up.
    off_t allowed = MAX(budget->bytes, PIECE_BYTES);
    bool skipped = feed_ends(state, news_fd(stream), from, stream->size, 0, allowed);
    budget->skipped |= skipped && stream->route.kind != ROUTE_DRIVER_LOG;
    budget->bytes -= MIN(stream->size - from, budget->bytes);
}

static void read_pane(const Stream *stream, LogState *state) {
    if (stream->gap) {
        joblog_skip(state->log, state->stream, 1);
        log_state_feed(state, "\n", 1);
    }
    feed_range(state, stream->kept_fd, 0, stream->size);
}

static void move_bookmark(Stream *stream) {
    Bookmark *read = &stream->read;
    if (stream->pane) {
        drop_kept(stream);
        stream->size = 0;
        return;
    }
    read->offset = stream->size;
    off_t length = MIN(read->offset, (off_t)sizeof read->last);
    bool known = pread(news_fd(stream), read->last, (size_t)length, read->offset - length) == length;
    read->last_length = known ? (size_t)length : 0;
}

void stream_read(Stream *stream, int number, const LogTarget *target, LogState *state, ReadBudget *budget) {
    if (!guard_begin(stream->name.text))
        return;
    int64_t now_ms = clock_wall_ms(), written_ms = MIN(stream->written_ms, now_ms);
    // A file server has a clock of its own.
    bool just_now = !stream->unread && now_ms - written_ms > 2 * WINDOW_MS;
    if (state)
        log_state_begin(state, number, just_now ? now_ms : written_ms, stream->unread);
    bool has_lines = state && news_fd(stream) >= 0 && !stream->emptied;
    if (has_lines && stream->unread)
        read_backlog(stream, news_fd(stream), stream->reach, target, state);
    else if (has_lines && stream->pane)
        read_pane(stream, state);
    else if (has_lines)
        read_news(stream, state, budget);
    if (state)
        log_state_finish(state, false);
    stream->unread = false;
    move_bookmark(stream);
    guard_end();
}

static bool is_kept_open(Stream *stream, const LogTarget *target) {
    if (stream->route.writer.pid && !route_moved(&stream->route))
        return true;
    if (*stream->keeper.text && route_leads_to(stream->keeper.text, stream->route.id))
        return true;
    // One search is made for each writer that leaves.
    if (stream->keeper_sought)
        return false;
    Holder keeper = proc_find_writer(target->root.text, stream->name.text);
    stream->keeper_sought = !keeper.pid;
    stream->keeper = keeper.pid ? procfs_path(target->root.text, "/proc/%d/fd/%d", keeper.pid, keeper.fd) : (Path){""};
    return keeper.pid != 0;
}

void stream_release_file(Stream *stream, const LogTarget *target, bool checks) {
    // A job may close and delete a side log at any moment, and need the space in the next.
    bool is_side_log = stream->route.kind >= ROUTE_OTHER_LOG;
    if (stream->fd < 0 || !(checks || is_side_log || stream->deleted || stream->keeper_sought))
        return;
    learn_name(stream);
    bool found_by_name = is_side_log && route_leads_to(stream->name.text, stream->route.id);
    if (found_by_name || !is_kept_open(stream, target))
        close_file(stream);
}

void stream_close(Stream *stream) {
    if (stream->pane)
        pane_close(stream->pane);
    else if (stream->open)
        close_file(stream);
    if (stream->open)
        drop_kept(stream);
    writers_close(&stream->writers);
    *stream = (Stream){0};
}
