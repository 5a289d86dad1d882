#include "history/retention.h"

#include "base/mem.h"
#include "trim.h"

#define BYTES_A_WEEK (INT64_C(256) << 20)

int64_t retention_limit_bytes(int64_t keep_ms) {
    int64_t weeks = (keep_ms + 7 * DAY_MS - 1) / (7 * DAY_MS);
    return MAX(weeks, 1) * BYTES_A_WEEK;
}

static int count_excess(const Archive *archive, int64_t keep_ms) {
    return trim_excess(archive, keep_ms, retention_limit_bytes(keep_ms)).count;
}

// Volumes of earlier releases do not state their keep, and older ones may have been restored beside those that do.
// A history that holds more than its stated keep would have left was therefore kept for longer.
static int64_t keep_in_force(const Archive *archive, int64_t declared_ms, int64_t held_ms) {
    int64_t stated_ms = archive->count ? archive->volumes[archive->count - 1].mark.keep_ms : 0;
    if (!stated_ms && archive->count)
        stated_ms = declared_ms;
    if (!stated_ms)
        stated_ms = RETENTION_DEFAULT_MS;
    if (!count_excess(archive, stated_ms))
        return stated_ms;
    return MAX(stated_ms, (held_ms / DAY_MS + 1) * DAY_MS);
}

bool retention_choose(Retention *retention, const Folder *folder, bool simulated, int64_t asked_ms, int64_t declared_ms,
                      Error *error) {
    Archive archive;
    if (!archive_list(&archive, folder, 0, error))
        return false;
    archive_choose_kind(&archive, simulated);
    ArchiveExtent extent = archive_extent(&archive);
    int64_t before_ms = keep_in_force(&archive, declared_ms, extent.recorded_ms);
    *retention = (Retention){.keep_ms = asked_ms ? asked_ms : MAX(before_ms, RETENTION_DEFAULT_MS),
                             .held_ms = extent.recorded_ms};
    // Both keeps are tried on the history as it will be once this run has begun its first volume.
    APPEND(archive.volumes, archive.count)->mark.previous_ms = extent.newest_ms;
    int deleted = count_excess(&archive, retention->keep_ms);
    for (int i = count_excess(&archive, before_ms); i < deleted; i++)
        retention->deleted_ms += MAX(archive.volumes[i + 1].mark.previous_ms, 1);
    archive_free(&archive);
    return true;
}
