#include "history/archive.h"

#include "base/mem.h"
#include "mark.h"
#include "record/file_sequence.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAMED_SKIP_LIMIT 5
// Counting on from a foreign file with such a number would soon run out of digits.
#define UNREACHED_NUMBER 90000000

// NFS gives a name with a dot to a deleted file that is still open.
static int is_listed(const struct dirent *entry) {
    return *entry->d_name != '.' && !text_equal(entry->d_name, FOLDER_LOCK_NAME);
}

static int newest_first(const struct dirent **a, const struct dirent **b) {
    return strcmp((*b)->d_name, (*a)->d_name);
}

// The volumes that have been taken so far are newer, and the oldest of them is the last.
static bool fits_before(const Archive *archive, const VolumeMark *mark) {
    for (int i = archive->count - 1; i >= 0; i--)
        if (archive->volumes[i].mark.simulated == mark->simulated)
            return mark->first_ms < archive->volumes[i].mark.first_ms;
    return true;
}

static void take_file(Archive *archive, const char *name, ZSTD_DCtx *zstd) {
    Volume volume;
    const char *fault = mark_read(&archive->folder, name, zstd, &volume);
    if (!fault && !fits_before(archive, &volume.mark))
        fault = "it is from an earlier history";
    if (!fault)
        *APPEND(archive->volumes, archive->count) = volume;
    else if (++archive->skipped <= NAMED_SKIP_LIMIT)
        notes_add(&archive->notes, "Skipped %s/%s: %s.", archive->folder.path, name, fault);
}

// Goes back from the newest, to a time or a number.
static bool list(Archive *archive, const Folder *folder, int64_t since_wall_ms, int64_t after_number, Error *error) {
    *archive = (Archive){.folder = *folder};
    struct dirent **entries;
    int count = scandir(folder->path, &entries, is_listed, newest_first);
    if (count < 0)
        return errno == ENOENT || FAIL(error, "cannot read %s: %s", folder->path, strerror(errno));
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    for (int i = 0; i < count; i++) {
        int64_t number = mark_number(entries[i]->d_name);
        bool enough = archive->count && archive->volumes[archive->count - 1].mark.first_wall_ms < since_wall_ms;
        int count_before = archive->count;
        if (!enough && number > after_number)
            take_file(archive, entries[i]->d_name, zstd);
        if (number < UNREACHED_NUMBER || archive->count > count_before)
            archive->last_number = MAX(archive->last_number, number);
        free(entries[i]);
    }
    free(entries);
    ZSTD_freeDCtx(zstd);
    for (int low = 0, high = archive->count - 1; low < high; low++, high--) {
        Volume volume = archive->volumes[low];
        archive->volumes[low] = archive->volumes[high];
        archive->volumes[high] = volume;
    }
    if (archive->skipped > NAMED_SKIP_LIMIT)
        notes_add(&archive->notes, "Skipped %d more there.", archive->skipped - NAMED_SKIP_LIMIT);
    return true;
}

bool archive_list(Archive *archive, const Folder *folder, int64_t since_wall_ms, Error *error) {
    return list(archive, folder, since_wall_ms, -1, error);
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
        real += !archive->volumes[i].mark.simulated;
    if (!real || real == archive->count)
        return;
    notes_add(&archive->notes, "The history's simulated runs are left out, since it has real ones.");
    archive_choose_kind(archive, false);
}

void archive_choose_sources(Archive *archive, int64_t sources) {
    bool broken = false;
    for (int i = archive->count - 1; i >= 0; i--)
        if ((broken |= archive->volumes[i].mark.sources != sources))
            REMOVE(archive->volumes, archive->count, i);
}

int64_t archive_bytes(const Archive *archive) {
    int64_t bytes = 0;
    for (int i = 0; i < archive->count; i++)
        bytes += archive->volumes[i].bytes;
    return bytes;
}

// Takes the volumes that have been begun since the listing, if they are of the same kind.
static void follow(Archive *archive) {
    Archive news;
    VolumeMark last = archive->volumes[archive->count - 1].mark;
    list(&news, &archive->folder, 0, mark_number(last.name.text), &(Error){0});
    for (int i = 0; i < news.count; i++) {
        const VolumeMark *mark = &news.volumes[i].mark;
        if (mark->first_ms > last.first_ms && mark->sources == last.sources && mark->simulated == last.simulated)
            *APPEND(archive->volumes, archive->count) = news.volumes[i];
    }
    archive_free(&news);
}

// A volume that has been trimmed since the listing is passed over.
static bool open_listed(const Archive *archive, int64_t at_ms, bool later, SequenceFile *part) {
    int index = 0;
    while (index < archive->count && archive->volumes[index].mark.first_ms <= at_ms)
        index++;
    for (index = later ? index : MAX(index - 1, 0); index < archive->count; index++) {
        const VolumeMark *mark = &archive->volumes[index].mark;
        int fd = folder_open(&archive->folder, mark->name.text, O_RDONLY);
        if (fd >= 0) {
            *part = (SequenceFile){fd, mark->first_ms, (double)index / archive->count, 1.0 / archive->count};
            return true;
        }
    }
    return false;
}

static bool open_part(void *self, int64_t at_ms, bool later, SequenceFile *part) {
    Archive *archive = self;
    if (!archive->count)
        return false;
    if (at_ms < archive->volumes[archive->count - 1].mark.first_ms && open_listed(archive, at_ms, later, part))
        return true;
    follow(archive);
    return open_listed(archive, at_ms, later, part);
}

static void close_sequence(void *self) {
    archive_free(self);
    free(self);
}

Reader *archive_read(const Archive *archive, int64_t shift_ms, Backlog *sequel) {
    Archive *own = mem_alloc(sizeof *own);
    own->folder = archive->folder;
    ASSIGN(own->volumes, own->count, archive->volumes, archive->count);
    return reader_open_sequence((FileSequence){own, shift_ms, open_part, close_sequence}, sequel);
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
        extent.newest_ms = CLAMP(extent.last.at_ms - archive->volumes[archive->count - 1].mark.first_ms, 0, HOUR_MS);
    extent.recorded_ms = extent.newest_ms;
    for (int i = 1; i < archive->count; i++)
        extent.recorded_ms += archive->volumes[i].mark.previous_ms;
    return extent;
}

void archive_free(Archive *archive) {
    free(archive->volumes);
    archive->volumes = NULL;
    archive->count = 0;
}
