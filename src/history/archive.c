#include "history/archive.h"

#include "base/mem.h"
#include "mark.h"
#include "record/file_sequence.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAMED_SKIP_LIMIT 5
// No history reaches a number this high. Counting on from a foreign file that has one would soon run out of digits.
#define UNREACHED_NUMBER 90000000

// Names that start with a dot are left out, since NFS gives one to a deleted file that is still open.
static int is_listed(const struct dirent *entry) {
    return *entry->d_name != '.' && !text_equal(entry->d_name, FOLDER_LOCK_NAME);
}

static int newest_first(const struct dirent **a, const struct dirent **b) {
    return strcmp((*b)->d_name, (*a)->d_name);
}

// Whether a volume starts before those of its kind that have been listed. While the listing lasts, the oldest is last.
static bool starts_before_listed(const Archive *archive, const VolumeMark *mark) {
    for (int i = archive->count - 1; i >= 0; i--)
        if (archive->volumes[i].mark.simulated == mark->simulated)
            return mark->first_ms < archive->volumes[i].mark.first_ms;
    return true;
}

// Appends a file to the volumes and returns true, or notes why it is skipped.
static bool take_file(Archive *archive, const char *name, ZSTD_DCtx *zstd) {
    Volume volume;
    const char *fault = mark_read(&archive->folder, name, zstd, &volume);
    if (!fault && !starts_before_listed(archive, &volume.mark))
        fault = "it is from an earlier history";
    if (!fault) {
        *APPEND(archive->volumes, archive->count) = volume;
        return true;
    }
    archive->skipped++;
    if (archive->skipped <= NAMED_SKIP_LIMIT)
        notes_add(&archive->notes, "Skipped %s/%s: %s.", archive->folder.path, name, fault);
    return false;
}

// Whether the volumes that have been listed so far, newest first, start before a time.
static bool reaches_back_to(const Archive *archive, int64_t wall_ms) {
    return archive->count > 0 && archive->volumes[archive->count - 1].mark.first_wall_ms < wall_ms;
}

static void reverse_volumes(Archive *archive) {
    for (int i = 0; i < archive->count / 2; i++) {
        int opposite = archive->count - 1 - i;
        Volume volume = archive->volumes[i];
        archive->volumes[i] = archive->volumes[opposite];
        archive->volumes[opposite] = volume;
    }
}

// Lists the volumes whose number is above `after_number`, from the newest back to the one that holds `since_wall_ms`.
static bool list_volumes(Archive *archive, const Folder *folder, int64_t since_wall_ms, int64_t after_number,
                         Error *error) {
    *archive = (Archive){.folder = *folder};
    struct dirent **entries;
    int count = scandir(folder->path, &entries, is_listed, newest_first);
    if (count < 0 && errno == ENOENT)
        return true;
    if (count < 0)
        return FAIL(error, "cannot read %s: %s", folder->path, strerror(errno));
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        int64_t number = mark_number(name);
        bool is_wanted = number > after_number && !reaches_back_to(archive, since_wall_ms);
        bool is_volume = is_wanted && take_file(archive, name, zstd);
        if (is_volume || number < UNREACHED_NUMBER)
            archive->last_number = MAX(archive->last_number, number);
        free(entries[i]);
    }
    free(entries);
    ZSTD_freeDCtx(zstd);
    reverse_volumes(archive);
    if (archive->skipped > NAMED_SKIP_LIMIT)
        notes_add(&archive->notes, "Skipped %d more there.", archive->skipped - NAMED_SKIP_LIMIT);
    return true;
}

bool archive_list(Archive *archive, const Folder *folder, int64_t since_wall_ms, Error *error) {
    return list_volumes(archive, folder, since_wall_ms, -1, error);
}

static int is_named_as_volume(const struct dirent *entry) {
    return mark_number(entry->d_name) > 0;
}

bool archive_find_copy(Folder *folder, const char *path) {
    *folder = (Folder){0};
    if (snprintf(folder->path, sizeof folder->path, "%s", path) >= PATH_MAX - NAME_MAX)
        return false;
    struct dirent **entries;
    int count = scandir(path, &entries, is_named_as_volume, newest_first);
    if (count < 0)
        return false;
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    bool found = false;
    for (int i = 0; i < count; i++) {
        found = found || mark_take_host(folder, entries[i]->d_name, zstd);
        free(entries[i]);
    }
    free(entries);
    ZSTD_freeDCtx(zstd);
    return found;
}

void archive_choose_kind(Archive *archive, bool simulated) {
    for (int i = archive->count - 1; i >= 0; i--)
        if (archive->volumes[i].mark.simulated != simulated)
            REMOVE(archive->volumes, archive->count, i);
}

Archive archive_of_kind(const Archive *archive, bool simulated) {
    Archive copy = {.folder = archive->folder};
    ASSIGN(copy.volumes, copy.count, archive->volumes, archive->count);
    archive_choose_kind(&copy, simulated);
    return copy;
}

void archive_prefer_real(Archive *archive) {
    int real = 0;
    for (int i = 0; i < archive->count; i++)
        if (!archive->volumes[i].mark.simulated)
            real++;
    if (real == 0 || real == archive->count)
        return;
    notes_add(&archive->notes, "The history's simulated runs are left out, since it has real ones.");
    archive_choose_kind(archive, false);
}

void archive_choose_sources(Archive *archive, int64_t sources) {
    int first_kept = archive->count;
    while (first_kept > 0 && archive->volumes[first_kept - 1].mark.sources == sources)
        first_kept--;
    for (int i = first_kept - 1; i >= 0; i--)
        REMOVE(archive->volumes, archive->count, i);
}

int64_t archive_bytes(const Archive *archive) {
    int64_t bytes = 0;
    for (int i = 0; i < archive->count; i++)
        bytes += archive->volumes[i].bytes;
    return bytes;
}

// Adds the volumes that have been begun since the listing, if they are of the same kind and from the same sources.
static void add_new_volumes(Archive *archive) {
    VolumeMark last = *archive_newest(archive);
    Archive newer;
    Error ignored;
    list_volumes(&newer, &archive->folder, 0, mark_number(last.name.text), &ignored);
    for (int i = 0; i < newer.count; i++) {
        const VolumeMark *mark = &newer.volumes[i].mark;
        bool is_alike = mark->sources == last.sources && mark->simulated == last.simulated;
        if (is_alike && mark->first_ms > last.first_ms)
            *APPEND(archive->volumes, archive->count) = newer.volumes[i];
    }
    archive_free(&newer);
}

// The index of the volume that holds `at_ms`, or else of the first. With `later`, that of the first one that starts
// after it.
static int find_volume(const Archive *archive, int64_t at_ms, bool later) {
    int after = 0;
    while (after < archive->count && archive->volumes[after].mark.first_ms <= at_ms)
        after++;
    return later ? after : MAX(after - 1, 0);
}

// A volume that has been deleted since the listing is passed over for the next.
static bool open_listed_volume(const Archive *archive, int64_t at_ms, bool later, SequenceFile *file) {
    for (int i = find_volume(archive, at_ms, later); i < archive->count; i++) {
        const VolumeMark *mark = &archive->volumes[i].mark;
        int fd = folder_open(&archive->folder, mark->name.text, O_RDONLY);
        if (fd < 0)
            continue;
        *file = (SequenceFile){.fd = fd,
                               .first_ms = mark->first_ms,
                               .share_before = (double)i / archive->count,
                               .share = 1.0 / archive->count};
        return true;
    }
    return false;
}

// Opens a volume for a reader. The folder is listed again only if the answer could be a volume that is not yet listed.
static bool open_volume(void *self, int64_t at_ms, bool later, SequenceFile *file) {
    Archive *archive = self;
    if (archive->count == 0)
        return false;
    bool is_before_newest = at_ms < archive_newest(archive)->first_ms;
    if (is_before_newest && open_listed_volume(archive, at_ms, later, file))
        return true;
    add_new_volumes(archive);
    return open_listed_volume(archive, at_ms, later, file);
}

static void close_sequence(void *self) {
    archive_free(self);
    free(self);
}

Reader *archive_read(const Archive *archive, int64_t shift_ms, Backlog *then_backlog) {
    Archive *own = mem_alloc(sizeof *own);
    own->folder = archive->folder;
    ASSIGN(own->volumes, own->count, archive->volumes, archive->count);
    FileSequence sequence = {.self = own, .shift_ms = shift_ms, .open = open_volume, .close = close_sequence};
    return reader_open_sequence(sequence, then_backlog);
}

bool archive_last(const Archive *archive, Stamp *last) {
    int64_t first_ms;
    Reader *reader = archive_read(archive, 0, NULL);
    *last = (Stamp){0};
    bool found = reader_span(reader, &first_ms, &last->at_ms, &last->wall_ms);
    reader_close(reader);
    return found;
}

ArchiveExtent archive_extent(const Archive *archive) {
    ArchiveExtent extent = {0};
    if (!archive->count)
        return extent;
    if (archive_last(archive, &extent.last))
        extent.newest_ms = CLAMP(extent.last.at_ms - archive_newest(archive)->first_ms, 0, HOUR_MS);
    extent.recorded_ms = extent.newest_ms;
    // Each volume's mark says how much the one before it recorded.
    for (int i = 1; i < archive->count; i++)
        extent.recorded_ms += archive->volumes[i].mark.previous_ms;
    return extent;
}

void archive_free(Archive *archive) {
    free(archive->volumes);
    archive->volumes = NULL;
    archive->count = 0;
}
