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

// Volumes are kept short, since a whole volume is deleted at a time, and a seek skims a whole volume.
#define LONGEST_VOLUME_MS HOUR_MS
#define LEAST_VOLUMES_IN_KEEP 8
#define SYNC_EVERY_MS (10 * SECOND_MS)
#define BATCH_BYTES (16 << 10)
// A gap between two runs counts for at most this, so that a clock that is years off cannot use up the times that a
// recording can hold.
#define LONGEST_GAP_MS (90 * DAY_MS)

struct Keeper {
    KeeperSettings settings;
    int64_t origin_ms;
    Encoder encoder;
    ZSTD_CCtx *zstd;
    Buf line;      // one encoded sample
    Buf unwritten; // compressed bytes that wait to be written

    // These are about the latest volume.
    int fd; // -1 unless it is open
    VolumeMark mark;
    int64_t size;
    int64_t recorded_ms;

    int64_t encoded_ms;  // the time of the latest sample that has been encoded
    int64_t written_ms;  // the time of the latest sample that is in a file
    int64_t synced_ms;   // when the file was last synced, on the steady clock
    bool must_seek_back; // samples were read and then not written
    bool hit_size_limit;
    bool must_mark_new_run; // the history holds an earlier run, and nothing says yet that this is another
    ShortText unsealed;     // the name of a volume that may have been left without a proper end, or empty
};

// The times of the last sample. If the newest volume has none that can be read, those in its mark stand in.
static Stamp last_stamp(const Archive *archive) {
    const VolumeMark *newest = archive_newest(archive);
    Stamp last;
    if (archive_last(archive, &last) && last.at_ms >= newest->first_ms)
        return last;
    return (Stamp){.at_ms = newest->first_ms, .wall_ms = newest->first_wall_ms};
}

// Makes this run's clock go on from that of the volumes in the archive.
static void continue_from(Keeper *keeper, const Archive *archive) {
    Stamp last = last_stamp(archive);
    int64_t wall_ms = clock_wall_ms();
    keeper->origin_ms = splice_next_ms(last, MIN(wall_ms, last.wall_ms + LONGEST_GAP_MS), 0);
    keeper->recorded_ms = MIN(last.at_ms - archive_newest(archive)->first_ms, LONGEST_VOLUME_MS);
    keeper->must_mark_new_run = true;
}

Keeper *keeper_open(const KeeperSettings *settings, Error *error) {
    Archive archive;
    if (!archive_list(&archive, &settings->folder, 0, error))
        return NULL;
    Keeper *keeper = mem_alloc(sizeof *keeper);
    *keeper = (Keeper){.settings = *settings, .origin_ms = CLOCK_ORIGIN_MS, .zstd = frames_new_compressor(), .fd = -1};
    // The previous keeper may have been killed, whichever kind of volume it wrote.
    if (archive.count > 0)
        keeper->unsealed = archive_newest(&archive)->name;
    archive_choose_kind(&archive, settings->simulated);
    if (archive.count > 0)
        continue_from(keeper, &archive);
    archive_free(&archive);
    return keeper;
}

int64_t keeper_origin_ms(const Keeper *keeper) {
    return keeper->origin_ms;
}

// Sets the error by errno, and gives false.
static bool fail_to_write(const Keeper *keeper, Error *error) {
    return FAIL(error, "cannot write %s/%s: %s", keeper->settings.folder.path, keeper->mark.name.text, strerror(errno));
}

// Gives up the open volume, which ends where it was last whole. The next sample begins another.
static void abandon_volume(Keeper *keeper) {
    if (keeper->fd >= 0) {
        close(keeper->fd);
        keeper->unsealed = keeper->mark.name;
    }
    keeper->fd = -1;
    keeper->must_seek_back = true;
    buf_truncate(&keeper->unwritten, 0);
    ZSTD_CCtx_reset(keeper->zstd, ZSTD_reset_session_only);
}

// Takes back the part of a write that reached the file before it failed.
static void undo_partial_write(Keeper *keeper) {
    if (keeper->size > 0)
        (void)!ftruncate(keeper->fd, keeper->size);
    else
        folder_remove(&keeper->settings.folder, keeper->mark.name.text);
}

// Writes all that has been encoded. `ending` says whether the compressed frame is only flushed, or ended too.
static bool write_encoded(Keeper *keeper, ZSTD_EndDirective ending, Error *error) {
    Buf *bytes = &keeper->unwritten;
    frames_compress(keeper->zstd, NULL, 0, ending, bytes);
    if (file_write_all(keeper->fd, bytes->data, bytes->length) < bytes->length) {
        fail_to_write(keeper, error);
        undo_partial_write(keeper);
        return false;
    }
    keeper->size += (int64_t)bytes->length;
    keeper->written_ms = keeper->encoded_ms;
    buf_truncate(bytes, 0);
    return true;
}

static bool sync_volume(Keeper *keeper, Error *error) {
    keeper->synced_ms = clock_steady_ms();
    // EINVAL means that the file system cannot sync, which is no failure.
    if (TEMP_FAILURE_RETRY(fdatasync(keeper->fd)) != 0 && errno != EINVAL)
        return fail_to_write(keeper, error);
    return true;
}

static bool end_volume(Keeper *keeper, Error *error) {
    if (keeper->fd < 0)
        return true;
    if (!write_encoded(keeper, ZSTD_e_end, error) || !sync_volume(keeper, error))
        return false;
    close(keeper->fd);
    keeper->fd = -1;
    return true;
}

// A line that a reader can start from begins a compressed frame of its own.
static void encode_sample(Keeper *keeper, const Sample *sample, bool opens_volume) {
    // This makes the next line a full one. The encoder's force_full would too, but would also go back to the short
    // stretches of a new recording, which take more room.
    if (opens_volume)
        keeper->encoder.stretch_ms = 0;
    buf_truncate(&keeper->line, 0);
    bool is_full_line = codec_encode(&keeper->encoder, sample, false, &keeper->line);
    if (is_full_line && !opens_volume)
        frames_compress(keeper->zstd, NULL, 0, ZSTD_e_end, &keeper->unwritten);
    frames_compress(keeper->zstd, keeper->line.data, keeper->line.length, ZSTD_e_continue, &keeper->unwritten);
    keeper->encoded_ms = sample->at_ms;
}

// Ends the compressed frame of a volume that was cut off, so that later damage to it fails a checksum.
static void seal_last_volume(Keeper *keeper) {
    if (*keeper->unsealed.text == '\0')
        return;
    int fd = folder_open(&keeper->settings.folder, keeper->unsealed.text, O_RDWR | O_APPEND);
    keeper->unsealed = (ShortText){""};
    if (fd < 0)
        return;
    seal_recording(fd);
    close(fd);
}

// Creates the volume of this number, with its mark and its first sample.
static bool create_volume(Keeper *keeper, int64_t number, const Sample *sample, Error *error) {
    const KeeperSettings *settings = &keeper->settings;
    keeper->mark = (VolumeMark){.name = mark_name(number, sample->wall_ms),
                                .first_ms = sample->at_ms,
                                .first_wall_ms = sample->wall_ms,
                                .previous_ms = keeper->recorded_ms,
                                .keep_ms = settings->keep_ms,
                                .sources = settings->sources,
                                .simulated = settings->simulated};
    mark_write(&keeper->mark, &settings->folder, keeper->zstd, &keeper->unwritten);
    if (keeper->must_mark_new_run)
        frames_compress(keeper->zstd, CODEC_NEW_RUN, strlen(CODEC_NEW_RUN), ZSTD_e_continue, &keeper->unwritten);
    encode_sample(keeper, sample, true);
    keeper->size = 0;
    keeper->fd = folder_open(&settings->folder, keeper->mark.name.text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
    if (keeper->fd < 0)
        return fail_to_write(keeper, error);
    if (!write_encoded(keeper, ZSTD_e_flush, error))
        return false;
    keeper->recorded_ms = 0;
    keeper->must_mark_new_run = false;
    return true;
}

// Old volumes are deleted only once the new one has been written.
static bool begin_volume(Keeper *keeper, const Sample *sample, Error *error) {
    seal_last_volume(keeper);
    Archive archive;
    if (!archive_list(&archive, &keeper->settings.folder, 0, error))
        return false;
    bool ok = create_volume(keeper, archive.last_number + 1, sample, error);
    if (ok) {
        *APPEND(archive.volumes, archive.count) = (Volume){.mark = keeper->mark};
        ExcessVolumes deleted = trim_archive(&archive, &keeper->settings);
        if (deleted.for_size)
            keeper->hit_size_limit = true;
    }
    archive_free(&archive);
    return ok;
}

static bool needs_new_volume(const Keeper *keeper, const Sample *sample) {
    if (keeper->fd < 0)
        return true;
    const KeeperSettings *settings = &keeper->settings;
    int64_t largest_bytes = settings->limit_bytes / TRIM_LEAST_FULL_VOLUMES;
    int64_t longest_ms = MIN(settings->keep_ms / LEAST_VOLUMES_IN_KEEP, LONGEST_VOLUME_MS);
    return keeper->size >= largest_bytes || sample->at_ms - keeper->mark.first_ms >= longest_ms;
}

static bool add_sample(Keeper *keeper, const Sample *sample, Error *error) {
    int64_t step_ms = sample->at_ms - keeper->encoded_ms;
    if (step_ms > 0 && !sample_is_hole(step_ms, sample->interval_ms))
        keeper->recorded_ms += step_ms;
    if (needs_new_volume(keeper, sample))
        return end_volume(keeper, error) && begin_volume(keeper, sample, error);
    encode_sample(keeper, sample, false);
    if (keeper->unwritten.length >= BATCH_BYTES)
        return write_encoded(keeper, ZSTD_e_flush, error);
    return true;
}

// Whether another program has deleted the open volume, or changed its size.
static bool volume_was_tampered_with(const Keeper *keeper) {
    if (keeper->fd < 0)
        return false;
    struct stat status;
    if (fstat(keeper->fd, &status) != 0)
        return true;
    return status.st_nlink == 0 || status.st_size != keeper->size;
}

bool keeper_has_room(const Keeper *keeper, Error *error) {
    return trim_has_room(&keeper->settings.folder, error);
}

int64_t keeper_written_ms(const Keeper *keeper) {
    return keeper->written_ms;
}

bool keeper_hit_size_limit(const Keeper *keeper) {
    return keeper->hit_size_limit;
}

static bool write_new_samples(Keeper *keeper, Reader *reader, Error *error) {
    bool has_notice = false;
    for (const Sample *sample = reader_next(reader); sample; sample = reader_next(reader)) {
        bool is_new = sample->at_ms > keeper->written_ms;
        has_notice = sample_has_notice(sample);
        if (is_new && !add_sample(keeper, sample, error))
            return false;
    }
    if (keeper->fd < 0)
        return true;
    if (!write_encoded(keeper, ZSTD_e_flush, error))
        return false;
    if (has_notice || clock_steady_ms() - keeper->synced_ms >= SYNC_EVERY_MS)
        return sync_volume(keeper, error);
    return true;
}

bool keeper_catch_up(Keeper *keeper, Reader *reader, Error *error) {
    if (volume_was_tampered_with(keeper))
        abandon_volume(keeper);
    if (keeper->must_seek_back)
        reader_seek(reader, keeper->written_ms);
    keeper->must_seek_back = false;
    bool ok = write_new_samples(keeper, reader, error);
    if (!ok)
        abandon_volume(keeper);
    return ok;
}

bool keeper_close(Keeper *keeper, Error *error) {
    // Nothing more is written to a volume that is no longer as the keeper left it.
    bool ok = volume_was_tampered_with(keeper) || end_volume(keeper, error);
    abandon_volume(keeper);
    ZSTD_freeCCtx(keeper->zstd);
    sample_free(&keeper->encoder.before);
    buf_free(&keeper->line);
    buf_free(&keeper->unwritten);
    free(keeper);
    return ok;
}
