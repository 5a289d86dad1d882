#include "history/keeper.h"

#include "base/file.h"
#include "base/mem.h"
#include "mark.h"
#include "record/seal.h"
#include "trim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A volume is the unit of trimming, and what a seek skims.
#define LONGEST_VOLUME_MS HOUR_MS
#define LEAST_VOLUMES 8
#define SYNC_EVERY_MS (10 * SECOND_MS)
#define BATCH_BYTES (16 << 10)
// A clock that is years off must not use up the times that a recording can hold.
#define LONGEST_GAP_MS (90 * DAY_MS)

struct Keeper {
    KeeperSettings keeping;
    int64_t origin_ms;
    Encoder encoder;
    ZSTD_CCtx *zstd;
    Buf line, unwritten;
    int fd; // of the open volume, or -1
    VolumeMark mark;
    int64_t size;
    int64_t recorded_ms;          // by the latest volume
    int64_t taken_ms, written_ms; // the latest sample that has gone into `unwritten`, and into the file
    int64_t synced_ms;            // on the steady clock
    bool lost_place, cramped;
    bool follows_a_run; // whose end is yet to be marked
    ShortText unsealed; // the name of a volume that may have been left open, or empty
};

Keeper *keeper_open(const KeeperSettings *keeping, Error *error) {
    Archive archive;
    if (!archive_list(&archive, &keeping->folder, 0, error))
        return NULL;
    Keeper *keeper = mem_alloc(sizeof *keeper);
    *keeper = (Keeper){.keeping = *keeping, .origin_ms = CLOCK_ORIGIN_MS, .zstd = frames_new_compressor(), .fd = -1};
    if (archive.count)
        keeper->unsealed = archive.volumes[archive.count - 1].mark.name;
    archive_choose_kind(&archive, keeping->simulated);
    keeper->follows_a_run = archive.count > 0;
    if (archive.count) {
        const VolumeMark *newest = &archive.volumes[archive.count - 1].mark;
        Stamp last;
        if (!archive_last(&archive, &last) || last.at_ms < newest->first_ms)
            last = (Stamp){.at_ms = newest->first_ms, .wall_ms = newest->first_wall_ms};
        int64_t wall_ms = clock_wall_ms();
        keeper->origin_ms = splice_next_ms(last, MIN(wall_ms, last.wall_ms + LONGEST_GAP_MS), 0);
        keeper->recorded_ms = MIN(last.at_ms - newest->first_ms, LONGEST_VOLUME_MS);
    }
    archive_free(&archive);
    return keeper;
}

int64_t keeper_origin_ms(const Keeper *keeper) {
    return keeper->origin_ms;
}

static bool cannot_write(const Keeper *keeper, Error *error) {
    return FAIL(error, "cannot write %s/%s: %s", keeper->keeping.folder.path, keeper->mark.name.text, strerror(errno));
}

// The volume ends where it was last whole, and the next sample begins another.
static void abandon(Keeper *keeper) {
    if (keeper->fd >= 0) {
        close(keeper->fd);
        keeper->unsealed = keeper->mark.name;
    }
    keeper->fd = -1;
    keeper->lost_place = true;
    buf_truncate(&keeper->unwritten, 0);
    ZSTD_CCtx_reset(keeper->zstd, ZSTD_reset_session_only);
}

static bool write_out(Keeper *keeper, ZSTD_EndDirective then, Error *error) {
    Buf *bytes = &keeper->unwritten;
    frames_compress(keeper->zstd, NULL, 0, then, bytes);
    if (file_write_all(keeper->fd, bytes->data, bytes->length) < bytes->length) {
        cannot_write(keeper, error);
        if (keeper->size)
            (void)!ftruncate(keeper->fd, keeper->size);
        else
            folder_remove(&keeper->keeping.folder, keeper->mark.name.text);
        return false;
    }
    keeper->size += (int64_t)bytes->length;
    keeper->written_ms = keeper->taken_ms;
    buf_truncate(bytes, 0);
    return true;
}

static bool store(Keeper *keeper, Error *error) {
    keeper->synced_ms = clock_steady_ms();
    return TEMP_FAILURE_RETRY(fdatasync(keeper->fd)) == 0 || errno == EINVAL || cannot_write(keeper, error);
}

static bool end_volume(Keeper *keeper, Error *error) {
    if (keeper->fd < 0)
        return true;
    if (!write_out(keeper, ZSTD_e_end, error) || !store(keeper, error))
        return false;
    close(keeper->fd);
    keeper->fd = -1;
    return true;
}

static void take(Keeper *keeper, const Sample *sample, bool opens_volume) {
    // Unlike force_full, this does not go back to the short stretches of a new recording.
    keeper->encoder.stretch_ms = opens_volume ? 0 : keeper->encoder.stretch_ms;
    buf_truncate(&keeper->line, 0);
    if (codec_encode(&keeper->encoder, sample, false, &keeper->line) && !opens_volume)
        frames_compress(keeper->zstd, NULL, 0, ZSTD_e_end, &keeper->unwritten);
    frames_compress(keeper->zstd, keeper->line.data, keeper->line.length, ZSTD_e_continue, &keeper->unwritten);
    keeper->taken_ms = sample->at_ms;
}

static void seal_last_volume(Keeper *keeper) {
    if (!*keeper->unsealed.text)
        return;
    int fd = folder_open(&keeper->keeping.folder, keeper->unsealed.text, O_RDWR | O_APPEND);
    keeper->unsealed = (ShortText){""};
    if (fd < 0)
        return;
    seal_recording(fd);
    close(fd);
}

static bool begin_volume(Keeper *keeper, const Sample *sample, Error *error) {
    const KeeperSettings *keeping = &keeper->keeping;
    seal_last_volume(keeper);
    Archive archive;
    if (!archive_list(&archive, &keeping->folder, 0, error))
        return false;
    keeper->mark = (VolumeMark){.name = mark_name(archive.last_number + 1, sample->wall_ms),
                                .first_ms = sample->at_ms,
                                .first_wall_ms = sample->wall_ms,
                                .previous_ms = keeper->recorded_ms,
                                .keep_ms = keeping->keep_ms,
                                .sources = keeping->sources,
                                .simulated = keeping->simulated};
    mark_write(&keeper->mark, &keeping->folder, keeper->zstd, &keeper->unwritten);
    if (keeper->follows_a_run)
        frames_compress(keeper->zstd, CODEC_NEW_RUN, strlen(CODEC_NEW_RUN), ZSTD_e_continue, &keeper->unwritten);
    take(keeper, sample, true);
    keeper->size = 0;
    keeper->fd = folder_open(&keeping->folder, keeper->mark.name.text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
    bool ok = keeper->fd >= 0 ? write_out(keeper, ZSTD_e_flush, error) : cannot_write(keeper, error);
    if (ok) {
        keeper->recorded_ms = 0;
        keeper->follows_a_run = false;
        APPEND(archive.volumes, archive.count)->mark = keeper->mark;
        keeper->cramped |= trim_archive(&archive, keeping).for_size;
    }
    archive_free(&archive);
    return ok;
}

static bool add(Keeper *keeper, const Sample *sample, Error *error) {
    const KeeperSettings *keeping = &keeper->keeping;
    int64_t step_ms = sample->at_ms - keeper->taken_ms;
    keeper->recorded_ms += step_ms > 0 && !sample_is_hole(step_ms, sample->interval_ms) ? step_ms : 0;
    if (keeper->fd < 0 || keeper->size >= keeping->limit_bytes / TRIM_LEAST_FULL_VOLUMES ||
        sample->at_ms - keeper->mark.first_ms >= MIN(keeping->keep_ms / LEAST_VOLUMES, LONGEST_VOLUME_MS))
        return end_volume(keeper, error) && begin_volume(keeper, sample, error);
    take(keeper, sample, false);
    return keeper->unwritten.length < BATCH_BYTES || write_out(keeper, ZSTD_e_flush, error);
}

static bool was_touched(const Keeper *keeper) {
    struct stat status;
    return keeper->fd >= 0 && (fstat(keeper->fd, &status) != 0 || !status.st_nlink || status.st_size != keeper->size);
}

bool keeper_has_room(const Keeper *keeper, Error *error) {
    return trim_has_room(&keeper->keeping.folder, error);
}

int64_t keeper_written_ms(const Keeper *keeper) {
    return keeper->written_ms;
}

bool keeper_hit_size_limit(const Keeper *keeper) {
    return keeper->cramped;
}

bool keeper_catch_up(Keeper *keeper, Reader *reader, Error *error) {
    if (was_touched(keeper))
        abandon(keeper);
    if (keeper->lost_place)
        reader_seek(reader, keeper->written_ms);
    keeper->lost_place = false;
    bool ok = true;
    for (const Sample *sample; ok && (sample = reader_next(reader));)
        ok = sample->at_ms <= keeper->written_ms || add(keeper, sample, error);
    if (ok && keeper->fd >= 0)
        ok = write_out(keeper, ZSTD_e_flush, error) &&
             (clock_steady_ms() - keeper->synced_ms < SYNC_EVERY_MS || store(keeper, error));
    if (!ok)
        abandon(keeper);
    return ok;
}

bool keeper_close(Keeper *keeper, Error *error) {
    bool ok = was_touched(keeper) || end_volume(keeper, error);
    abandon(keeper);
    ZSTD_freeCCtx(keeper->zstd);
    sample_free(&keeper->encoder.before);
    buf_free(&keeper->line);
    buf_free(&keeper->unwritten);
    free(keeper);
    return ok;
}
