#include "trim.h"

#include "base/mem.h"
#include "base/units.h"

#include <string.h>
#include <sys/statvfs.h>

#define SPARED_BYTES (256 * MIB)
#define SPARED_SHARE 0.05

// Age is counted in time recorded, not by the calendar, so no jump of the clock deletes anything.
ExcessVolumes trim_excess(const Archive *archive, int64_t keep_ms, int64_t limit_bytes) {
    int64_t kept_ms = 0;
    int64_t bytes = limit_bytes / TRIM_LEAST_FULL_VOLUMES;
    for (int i = archive->count - 2; i >= 0; i--) {
        bytes += archive->volumes[i].bytes;
        if (kept_ms >= keep_ms || bytes > limit_bytes)
            return (ExcessVolumes){.count = i + 1, .for_size = kept_ms < keep_ms};
        kept_ms += archive->volumes[i + 1].mark.previous_ms;
    }
    return (ExcessVolumes){0};
}

// Old demos get only the room that the real runs leave, and go with the real runs of their time.
static void trim_demos(const Archive *archive, const Archive *real, ExcessVolumes excess, int64_t limit_bytes) {
    const char *last_deleted = excess.count ? real->volumes[excess.count - 1].mark.name.text : "";
    int64_t bytes = limit_bytes / TRIM_LEAST_FULL_VOLUMES + archive_bytes(real);
    for (int i = archive->count - 1; i >= 0; i--) {
        const Volume *volume = &archive->volumes[i];
        if (!volume->mark.simulated)
            continue;
        bytes += volume->bytes;
        if (bytes > limit_bytes || strcmp(volume->mark.name.text, last_deleted) < 0)
            folder_remove(&archive->folder, volume->mark.name.text);
    }
}

ExcessVolumes trim_archive(const Archive *archive, const KeeperSettings *keeping) {
    Archive own = archive_of_kind(archive, keeping->simulated);
    ExcessVolumes excess = trim_excess(&own, keeping->keep_ms, keeping->limit_bytes);
    for (int i = 0; i < excess.count; i++)
        folder_remove(&own.folder, own.volumes[i].mark.name.text);
    if (!keeping->simulated)
        trim_demos(archive, &own, excess, keeping->limit_bytes);
    archive_free(&own);
    return excess;
}

bool trim_has_room(const Folder *folder, Error *error) {
    struct statvfs disk;
    if (statvfs(folder->path, &disk) != 0)
        return true;
    double unit = (double)disk.f_frsize, left = unit * (double)disk.f_bavail;
    double spared = MIN(SPARED_BYTES, SPARED_SHARE * unit * (double)disk.f_blocks);
    return left >= spared ||
           FAIL(error, "the disk of %s has less than %s free", folder->path, units_bytes(spared).text);
}
