// Decides whose a stream's new bytes are. The writers' counts of bytes say whether anyone else has written, and the
// lines themselves then say whether that matters.
#include "stream.h"

#include "base/mem.h"
#include "hang_guard.h"
#include "stretch.h"

#include <unistd.h>

// So much of a backlog's end is read to learn whose steps it holds.
#define JUDGED_BYTES 32768
// A job may need this long to exit after its traceback.
#define DYING_MS (10 * SECOND_MS)

// The user's word is taken for a file that the job is not seen to write, and libtpu's log has only one writer.
static bool needs_judging(const Stream *stream) {
    return stream->route.writer.pid && stream->route.kind != ROUTE_DRIVER_LOG;
}

static LogFile describe_file(const Stream *stream, const StreamOwner *owner) {
    LogFile file = {.target = owner->target,
                    .route = &stream->route,
                    .pipes = owner->pipes,
                    .name = stream->name.text,
                    .fd = stream->fd,
                    .size = stream->size,
                    .started_ms = owner->state->started_ms,
                    .life = owner->life};
    // Those who write to a relay's copy have its terminal open, and not the file.
    if (stream->route.kind == ROUTE_RELAY) {
        file.name = stream->route.terminal.text;
        file.fd = -1;
    }
    return file;
}

// The bytes that have not been read yet, or of a long backlog only the last ones.
static LogStretch unread_stretch(const Stream *stream, const StreamOwner *owner) {
    LogStretch stretch = {.fd = stream_read_fd(stream),
                          .to = stream->size,
                          .known = joblog_progress(owner->state->log, LOG_RECENT),
                          .job_over = owner->life->over};
    if (stream->backlog_unread) {
        off_t start = stream_previous_job_end(stream, owner->target, owner->state->started_ms);
        stretch.from = MAX(stream->size - JUDGED_BYTES, start);
        stretch.is_tail_only = stretch.from > start;
    } else if (!stream_was_truncated(stream)) {
        stretch.from = stream->bookmark.offset;
    }
    return stretch;
}

// The next job has emptied the file, so this job's last lines exist only if they were saved in time.
static void finish_with_saved_end(Stream *stream) {
    stream->finished = true;
    stream->emptied = stream->saved_fd < 0;
    stream->end_in_doubt = stream->emptied;
    off_t saved_end = stream->emptied ? 0 : lseek(stream->saved_fd, 0, SEEK_END);
    stream->size = MAX(saved_end, stream->bookmark.offset);
}

static void finish_before_successor(Stream *stream, const StreamOwner *owner, int64_t successor_bytes) {
    LogStretch stretch = unread_stretch(stream, owner);
    stretch.foreign_bytes = successor_bytes;
    JobEnd end = stretch_job_end(&stretch);
    stream->finished = true;
    stream->end_in_doubt = end.may_be_later;
    stream->size = end.offset;
    stream->own_end = end.offset;
    if (!stream->pane)
        stream_drop_saved(stream);
}

void stream_stop_at_successor(Stream *stream, const StreamOwner *owner) {
    if (stream->finished || !needs_judging(stream) || !guard_begin(stream->name.text))
        return;
    LogFile file = describe_file(stream, owner);
    int64_t successor_bytes = writers_count_successors(&stream->writers, &file);
    if (stream->fd >= 0 && stream_was_truncated(stream))
        finish_with_saved_end(stream);
    else if (successor_bytes)
        finish_before_successor(stream, owner, successor_bytes);
    guard_end();
}

static bool has_grown_since_poll(const Stream *stream) {
    return stream->fd >= 0 && lseek(stream->fd, 0, SEEK_END) > stream->size;
}

// A failure that another process may have printed is left unread for a while, since it is the job's if the job dies.
// This starts or ends that wait, and returns whether it goes on.
static bool wait_for_death(Stream *stream, StretchVerdict lines) {
    int64_t now_ms = clock_steady_ms();
    int64_t since_ms = stream->failure_since_ms ? stream->failure_since_ms : now_ms;
    bool waits = lines == STRETCH_OWN_IF_JOB_DIES && !stream->backlog_unread && now_ms - since_ms < DYING_MS;
    stream->failure_since_ms = waits ? since_ms : 0;
    return waits;
}

// Checks the verdict of the counts against what the lines say. A monitor or a helper that prints a line now and then
// must not cost the job its figures.
static WrittenBy judge_lines(Stream *stream, const StreamOwner *owner, WritersVerdict counts) {
    LogStretch stretch = unread_stretch(stream, owner);
    bool others_are_counted = counts.foreign_bytes >= 0 && stream->carried_bytes >= 0;
    stretch.own_bytes = counts.own_bytes;
    stretch.foreign_bytes = others_are_counted ? counts.foreign_bytes + stream->carried_bytes : -1;
    stream->carried_bytes = has_grown_since_poll(stream) ? counts.foreign_bytes : 0;

    bool stranger_is_there = counts.written_by == WRITTEN_BY_STRANGER;
    if (stream->has_rival_run && stranger_is_there)
        return WRITTEN_BY_STRANGER;
    stream->has_rival_run = false;

    StretchVerdict lines = stretch.foreign_bytes ? stretch_judge(&stretch) : STRETCH_OWN;
    if (wait_for_death(stream, lines)) {
        stream->carried_bytes = stretch.foreign_bytes;
        return WRITTEN_BY_UNKNOWN;
    }
    if (lines == STRETCH_OWN)
        return WRITTEN_BY_JOB;
    // In a backlog the other run may be an earlier one, and so no rival.
    stream->has_rival_run = lines == STRETCH_TWO_RUNS && stranger_is_there && !stream->backlog_unread;
    return stream->has_rival_run ? WRITTEN_BY_STRANGER : WRITTEN_BY_VISITOR;
}

WrittenBy stream_judge(Stream *stream, const StreamOwner *owner, bool urgent) {
    if (!needs_judging(stream))
        return WRITTEN_BY_JOB;
    stream_update_name(stream);
    if (!guard_begin(stream->name.text))
        return WRITTEN_BY_UNKNOWN;
    LogFile file = describe_file(stream, owner);
    WritersVerdict counts = writers_judge(&stream->writers, &file, urgent);
    if (stream->backlog_unread && file.fd >= 0)
        stream->own_end = writers_own_end(&stream->writers, &file);
    WrittenBy written_by = counts.written_by;
    if (written_by != WRITTEN_BY_UNKNOWN)
        written_by = judge_lines(stream, owner, counts);
    guard_end();
    return written_by;
}
