#include "copier.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/units.h"
#include "record/frames.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define SYNC_EVERY_MS (3 * SECOND_MS)
// A bucket takes one write a second to a name, and may upload the whole file for each.
#define STORE_EVERY_MS (30 * SECOND_MS)
#define URGENT_STORE_EVERY_MS (2 * SECOND_MS)
#define BATCH_BYTES (256 << 10)

PRINTF_LIKE(2) static void tell(const Copier *copier, const char *format, ...) {
    Error news;
    TEXT_FORMAT_ARGUMENTS(news.text, format);
    copier->listener.tell(copier->listener.context, news.text);
}

// Keeps a loss for the final message, and tells of it unless it repeats the one before.
PRINTF_LIKE(2) static void lose(Copier *copier, const char *format, ...) {
    Error loss;
    TEXT_FORMAT_ARGUMENTS(loss.text, format);
    if (!text_equal(loss.text, copier->loss.text))
        tell(copier, "%s", loss.text);
    copier->loss = loss;
}

// Starts writing to a file afresh. The repair's ending is taken over, and is the first thing to be written.
static void begin_stream(Copier *copier, const Repair *repair) {
    ZSTD_freeCCtx(copier->zstd);
    copier->zstd = repair->compressed ? frames_new_compressor() : NULL;
    copier->in_frame = false;
    copier->unflushed = false;
    copier->lost_place = false;
    buf_free(&copier->unwritten);
    copier->unwritten = repair->ending;
    if (repair->cut_bytes)
        tell(copier, "repaired %s: cut %" PRId64 " byte%s of a torn write from its end", copier->target.path.data,
             repair->cut_bytes, text_plural(repair->cut_bytes));
}

bool copier_open(Copier *copier, const char *path, Stamp *last, Error *error) {
    Repair repair;
    if (!target_open(&copier->target, path, &repair, error)) {
        buf_free(&repair.ending);
        return false;
    }
    begin_stream(copier, &repair);
    *last = repair.last;
    copier->earlier_runs = last->at_ms != 0;
    return true;
}

bool copier_create(Copier *copier, const char *path, Error *error) {
    Repair repair = {.compressed = text_ends(path, ".zst")};
    if (!target_create(&copier->target, path, error))
        return false;
    repair_header(repair.compressed, &repair.ending);
    begin_stream(copier, &repair);
    return true;
}

static void rewind_run(Copier *copier) {
    lines_restart(&copier->lines, copier->start_offset);
    copier->taken_ms = copier->first_ms - 1;
    copier->written_ms = copier->taken_ms;
}

static bool has_taken_a_sample(const Copier *copier) {
    return copier->taken_ms >= copier->first_ms;
}

void copier_start_at(Copier *copier, Backlog *backlog, int64_t offset) {
    lines_open(&copier->lines, -1, backlog);
    copier->start_offset = offset;
    copier->first_ms = backlog_time_at(backlog, offset);
    rewind_run(copier);
}

// Goes to the line after a sample. Returns false if that sample is none of this run's, or is no longer held.
static bool go_past(Copier *copier, Stamp last) {
    Stamp stamp = {0};
    while (stamp.at_ms < last.at_ms) {
        char *line;
        size_t length;
        LinesResult next = lines_next(&copier->lines, &line, &length);
        if (next == NEXT_END)
            break;
        if (next == NEXT_LINE)
            codec_stamp(line, length, &stamp);
    }
    copier->taken_ms = last.at_ms;
    copier->written_ms = last.at_ms;
    return stamp.at_ms == last.at_ms && stamp.wall_ms == last.wall_ms;
}

// What is left is continued only if it is empty or ends in this run. Anything else may be someone else's by now.
static bool continue_cut_file(Copier *copier) {
    Repair repair;
    Error ignored;
    if (!repair_plan(&repair, copier->target.fd, copier->target.path.data, copier->zstd != NULL, &ignored))
        return false;
    bool is_ours = !repair.last.at_ms || go_past(copier, repair.last);
    if (!is_ours || !target_cut(&copier->target, &repair, &ignored)) {
        buf_free(&repair.ending);
        rewind_run(copier);
        return false;
    }
    begin_stream(copier, &repair);
    return true;
}

// If another program has deleted or changed the file, arranges for this run to be written again.
static bool recover_from_tampering(Copier *copier, Error *error) {
    static const char *const WHAT_HAPPENED[] = {
        [TARGET_DELETED] = "deleted or replaced", [TARGET_CUT] = "truncated", [TARGET_GROWN] = "written to"};
    Target *target = &copier->target;
    TargetState state = copier->lines.backlog ? target_check(target) : TARGET_INTACT;
    if (state == TARGET_INTACT)
        return true;
    Error old_path;
    TEXT_FORMAT(old_path.text, "%s", target->path.data);
    rewind_run(copier);
    bool continued = state == TARGET_CUT && continue_cut_file(copier);
    if (!continued && !copier_create(copier, target->real_path.data, error)) {
        // No file has this size, so this one never counts as intact again.
        target->size = INT64_MAX;
        return false;
    }
    tell(copier, "warning: %s was %s by another program; writing this run again to %s", old_path.text,
         WHAT_HAPPENED[state], target->path.data);
    if (copier->earlier_runs && !has_taken_a_sample(copier)) {
        lose(copier, "the runs that %s held before this one cannot be written again", old_path.text);
        copier->earlier_runs = false;
    }
    return true;
}

static void compress(Copier *copier, const char *text, size_t length, ZSTD_EndDirective then) {
    frames_compress(copier->zstd, text, length, then, &copier->unwritten);
    copier->in_frame = then != ZSTD_e_end;
    copier->unflushed = then == ZSTD_e_continue;
}

// Tells of the samples that are missing between the last one taken and a time.
static void lose_until(Copier *copier, int64_t at_ms) {
    double lost_s = ceil((double)(at_ms - copier->taken_ms - 1) / 1000);
    const char *cause =
        copier->lines.limit ? "had samples past the limit for a line" : "left the history before they were written";
    lose(copier, "%s of the run %s, and %s lacks them", units_duration(lost_s).text, cause, copier->target.path.data);
    copier->lost_place = false;
}

static void add_text(Copier *copier, const char *text, size_t length) {
    if (copier->zstd)
        compress(copier, text, length, ZSTD_e_continue);
    else
        buf_add(&copier->unwritten, text, length);
}

static void add_line(Copier *copier, char *line, size_t length) {
    Stamp stamp = {0};
    codec_stamp(line, length, &stamp);
    if (copier->lost_place && !stamp.full)
        return;
    if (copier->lost_place)
        lose_until(copier, stamp.at_ms);
    // Each stretch has a frame of its own, so that it can be read without those before it.
    if (stamp.full && copier->in_frame)
        compress(copier, NULL, 0, ZSTD_e_end);
    if (copier->earlier_runs && !has_taken_a_sample(copier))
        add_text(copier, CODEC_NEW_RUN, strlen(CODEC_NEW_RUN));
    copier->taken_ms = stamp.at_ms;
    line[length] = '\n';
    add_text(copier, line, length + 1);
}

// Returns 0 or an errno. Bytes that a full disk refused stay first in line, so the file remains one valid stream.
static int write_out(Copier *copier) {
    if (copier->unflushed)
        compress(copier, NULL, 0, ZSTD_e_flush);
    int failure = target_write(&copier->target, &copier->unwritten);
    if (!failure)
        copier->written_ms = copier->taken_ms;
    return failure;
}

// Takes the backlog's new lines, and writes whenever a batch is full. Returns 0 or an errno.
static int take_new_lines(Copier *copier) {
    for (;;) {
        char *line;
        size_t length;
        LinesResult next = lines_next(&copier->lines, &line, &length);
        if (next == NEXT_END)
            return 0;
        if (next == NEXT_LINE)
            add_line(copier, line, length);
        else
            copier->lost_place = true;
        int failure = copier->unwritten.length > BATCH_BYTES ? write_out(copier) : 0;
        if (failure)
            return failure;
    }
}

// Returns 0 or an errno. Nothing new is taken until what failed before has been written.
static int copy(Copier *copier, bool last) {
    int failure = write_out(copier);
    if (!failure && copier->lines.backlog)
        failure = take_new_lines(copier);
    if (failure)
        return failure;
    if (last && copier->lost_place)
        lose_until(copier, backlog_last_ms(copier->lines.backlog));
    if (last && copier->in_frame)
        compress(copier, NULL, 0, ZSTD_e_end);
    return write_out(copier);
}

// The kernel reports a failure to store its pages once and then forgets them, so a later success proves nothing.
static void check_stored(Copier *copier, int failure) {
    if (failure)
        lose(copier, "some of %s may not have reached the disk: %s", copier->target.path.data, strerror(failure));
}

static const char *describe_failure(int failure) {
    switch (failure) {
    case EAGAIN: return "nothing reads it";
    case EPIPE: return "its reader has gone";
    default: return strerror(failure);
    }
}

static void store_if_due(Copier *copier, bool last) {
    Target *target = &copier->target;
    int64_t now_ms = clock_steady_ms();
    if (target->stores_on_close && !last) {
        int64_t every_ms = copier->is_urgent ? URGENT_STORE_EVERY_MS : STORE_EVERY_MS;
        if (copier->stored_ms && now_ms - copier->stored_ms < every_ms)
            return;
        check_stored(copier, target_store(target));
        copier->stored_ms = clock_steady_ms();
    } else if (last || copier->is_urgent || now_ms - copier->synced_ms >= SYNC_EVERY_MS) {
        check_stored(copier, target_sync(target));
        copier->synced_ms = clock_steady_ms();
    }
}

bool copier_catch_up(Copier *copier, bool last, Error *error) {
    if (!target_reopen(&copier->target, error) || !recover_from_tampering(copier, error))
        return false;
    int failure = copy(copier, last);
    store_if_due(copier, last);
    copier->reader_gone = failure == EPIPE;
    if (failure)
        return FAIL(error, "cannot write %s: %s", copier->target.path.data, describe_failure(failure));
    return true;
}

void copier_close(Copier *copier) {
    check_stored(copier, target_close(&copier->target));
}

void copier_free(Copier *copier) {
    target_free(&copier->target);
    lines_close(&copier->lines);
    ZSTD_freeCCtx(copier->zstd);
    buf_free(&copier->unwritten);
}
