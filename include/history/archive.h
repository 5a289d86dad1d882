// Lists and reads what a history holds. Its folder has a series of volumes, each an ordinary recording of at most an
// hour. Other files there are skipped, with a note.
#pragma once

#include "history/folder.h"
#include "record/codec.h"
#include "record/reader.h"

// A volume's second line. It names its own file and host, so that a copy of a volume is not taken for the history's.
typedef struct {
    ShortText name;
    int64_t first_ms, first_wall_ms; // of its first sample
    int64_t previous_ms;             // how much time the previous volume of its kind recorded
    int64_t keep_ms;                 // the --keep under which it was written; 0 in volumes of earlier releases
    int64_t sources;                 // a digest of where its samples come from; 0 for anything but this host
    bool simulated;
} VolumeMark;

typedef struct {
    VolumeMark mark;
    int64_t bytes;
} Volume;

// Real runs and demos are two kinds of volume, each with a clock and a keep of its own. Zeroed memory is an empty
// archive.
typedef struct {
    Folder folder;
    Volume *volumes; // oldest first
    int count;
    int64_t last_number; // the highest in any file's name
    int skipped;         // how many files are not this history's volumes
    Notes notes;         // about those files
} Archive;

// Lists the volumes back to the one that holds `since_wall_ms`. A missing folder holds none.
// Free the archive even when this fails.
bool archive_list(Archive *archive, const Folder *folder, int64_t since_wall_ms, Error *error);
void archive_free(Archive *archive);
// Whether the path is a history's folder, which may have been copied from another host. If so, this sets `folder`.
bool archive_find_copy(Folder *folder, const char *path);

// These narrow the list, and delete no file.

// Leaves the volumes of one kind.
void archive_choose_kind(Archive *archive, bool simulated);
// Gives a copy that has only the volumes of one kind. It must be freed.
Archive archive_of_kind(const Archive *archive, bool simulated);
// Leaves the real volumes, with a note about the others. If there is no real one, it leaves the demos.
void archive_prefer_real(Archive *archive);
// Leaves the newest volumes, as far back as they all come from these sources.
void archive_choose_sources(Archive *archive, int64_t sources);

// The size of the listed volumes.
int64_t archive_bytes(const Archive *archive);

// The mark of the newest volume. The archive must not be empty.
static inline const VolumeMark *archive_newest(const Archive *archive) {
    return &archive->volumes[archive->count - 1].mark;
}

typedef struct {
    Stamp last;          // of the last sample, or zeros
    int64_t recorded_ms; // the time that the volumes cover, without the holes
    int64_t newest_ms;   // the newest volume's part of that
} ArchiveExtent;

// The rest need an archive of one kind.

// Finds the times of the last sample. Returns false if there is none.
bool archive_last(const Archive *archive, Stamp *last);
ArchiveExtent archive_extent(const Archive *archive);
// Reads the volumes as one recording, with `shift_ms` added to its times, and follows it into volumes that are begun
// later. With `then_backlog`, the reader goes on there, from the earliest sample that the backlog still holds.
Reader *archive_read(const Archive *archive, int64_t shift_ms, Backlog *then_backlog);
