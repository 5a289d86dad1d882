#include "history/retention.h"

#include "base/mem.h"
#include "trim.h"

#define WEEK_MS (7 * DAY_MS)
#define BYTES_PER_WEEK (INT64_C(256) << 20)

int64_t retention_limit_bytes(int64_t keep_ms) {
    int64_t weeks_rounded_up = (keep_ms + WEEK_MS - 1) / WEEK_MS;
    return MAX(weeks_rounded_up, 1) * BYTES_PER_WEEK;
}

// How many of the oldest volumes a keep would delete.
static int count_deleted(const Archive *archive, int64_t keep_ms) {
    return trim_excess(archive, keep_ms, retention_limit_bytes(keep_ms)).count;
}

// Volumes of earlier releases do not state their keep, and the lock file's stands in for it.
static int64_t stated_keep_ms(const Archive *archive, int64_t locked_ms) {
    if (archive->count == 0)
        return RETENTION_DEFAULT_MS;
    if (archive_newest(archive)->keep_ms)
        return archive_newest(archive)->keep_ms;
    return locked_ms ? locked_ms : RETENTION_DEFAULT_MS;
}

// A history may hold more than its stated keep would have left, as when older volumes were restored from a backup.
// It is then taken to have a keep that covers all of it.
static int64_t previous_keep_ms(const Archive *archive, int64_t locked_ms, int64_t held_ms) {
    int64_t stated_ms = stated_keep_ms(archive, locked_ms);
    if (count_deleted(archive, stated_ms) == 0)
        return stated_ms;
    int64_t covering_ms = (held_ms / DAY_MS + 1) * DAY_MS;
    return MAX(stated_ms, covering_ms);
}

bool retention_choose(Retention *retention, const Folder *folder, bool simulated, int64_t asked_ms, int64_t locked_ms,
                      Error *error) {
    Archive archive;
    if (!archive_list(&archive, folder, 0, error))
        return false;
    archive_choose_kind(&archive, simulated);
    ArchiveExtent extent = archive_extent(&archive);
    int64_t previous_ms = previous_keep_ms(&archive, locked_ms, extent.recorded_ms);
    *retention = (Retention){.keep_ms = asked_ms ? asked_ms : MAX(previous_ms, RETENTION_DEFAULT_MS),
                             .held_ms = extent.recorded_ms};

    // Both keeps are tried on the history as it will be once this run has begun its first volume.
    *APPEND(archive.volumes, archive.count) = (Volume){.mark.previous_ms = extent.newest_ms};
    int deleted_anyway = count_deleted(&archive, previous_ms);
    int deleted_now = count_deleted(&archive, retention->keep_ms);
    // A volume's length is in the mark of the next one. Even a volume of one sample counts for something.
    for (int i = deleted_anyway; i < deleted_now; i++)
        retention->deleted_ms += MAX(archive.volumes[i + 1].mark.previous_ms, 1);
    archive_free(&archive);
    return true;
}
