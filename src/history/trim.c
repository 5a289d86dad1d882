#include "trim.h"

#include "base/mem.h"
#include "base/units.h"

#include <string.h>
#include <sys/statvfs.h>

// The smaller of these two is left free on the disk.
#define SPARED_BYTES (256 * MIB)
#define SPARED_SHARE 0.05

// Age is counted in time recorded, not by the calendar, so no jump of the clock deletes anything.
ExcessVolumes trim_excess(const Archive *archive, int64_t keep_ms, int64_t limit_bytes) {
    int64_t kept_ms = 0;
    int64_t bytes = limit_bytes / TRIM_LEAST_FULL_VOLUMES;
    // The walk starts at the volume before the newest. A volume's length is in the mark of the next one.
    for (int i = archive->count - 2; i >= 0; i--) {
        bytes += archive->volumes[i].bytes;
        if (kept_ms >= keep_ms || bytes > limit_bytes)
            return (ExcessVolumes){.count = i + 1, .for_size = kept_ms < keep_ms};
        kept_ms += archive->volumes[i + 1].mark.previous_ms;
    }
    return (ExcessVolumes){0};
}

// Old demos get only the room that the real runs leave, and are deleted along with the real runs of their time.
static void trim_demos(const Archive *archive, const Archive *real, ExcessVolumes excess, int64_t limit_bytes) {
    const char *last_deleted = excess.count ? real->volumes[excess.count - 1].mark.name.text : "";
    int64_t bytes = limit_bytes / TRIM_LEAST_FULL_VOLUMES + archive_bytes(real);
    for (int i = archive->count - 1; i >= 0; i--) {
        const Volume *volume = &archive->volumes[i];
        if (!volume->mark.simulated)
            continue;
        bytes += volume->bytes;
        bool is_older_than_deleted = strcmp(volume->mark.name.text, last_deleted) < 0;
        if (bytes > limit_bytes || is_older_than_deleted)
            folder_remove(&archive->folder, volume->mark.name.text);
    }
}

ExcessVolumes trim_archive(const Archive *archive, const KeeperSettings *settings) {
    Archive own = archive_of_kind(archive, settings->simulated);
    ExcessVolumes excess = trim_excess(&own, settings->keep_ms, settings->limit_bytes);
    for (int i = 0; i < excess.count; i++)
        folder_remove(&own.folder, own.volumes[i].mark.name.text);
    if (!settings->simulated)
        trim_demos(archive, &own, excess, settings->limit_bytes);
    archive_free(&own);
    return excess;
}

bool trim_has_room(const Folder *folder, Error *error) {
    struct statvfs disk;
    if (statvfs(folder->path, &disk) != 0)
        return true;
    double block_bytes = (double)disk.f_frsize;
    double free_bytes = block_bytes * (double)disk.f_bavail;
    double spared_bytes = MIN(SPARED_BYTES, SPARED_SHARE * block_bytes * (double)disk.f_blocks);
    if (free_bytes < spared_bytes)
        return FAIL(error, "the disk of %s has less than %s free", folder->path, units_bytes(spared_bytes).text);
    return true;
}
