// What a history holds: its volumes, which are ordinary recordings, and the files beside them that are not its own.
#pragma once

#include "history/folder.h"
#include "record/codec.h"
#include "record/reader.h"

// A volume's second line. It names its own file and host, so a copy of it is not taken for the history's.
typedef struct {
    ShortText name;
    int64_t first_ms, first_wall_ms;
    int64_t previous_ms; // how much time the volume of its kind before it recorded
    int64_t keep_ms;     // under which it was written; 0 in those of earlier releases
    int64_t sources;     // a digest of where its samples come from; 0 for anything but this host
    bool simulated;
} VolumeMark;

typedef struct {
    VolumeMark mark;
    int64_t bytes;
} Volume;

// Real runs and demos are two kinds of volume, each with a clock and a keep of its own. Zeroed memory is empty.
typedef struct {
    Folder folder;
    Volume *volumes; // oldest first
    int count;
    int64_t last_number; // the highest in any file's name
    int skipped;
    Notes notes; // on those
} Archive;

// Lists the volumes back to the one that holds `since_wall_ms`. A missing folder holds none. Free it in any case.
bool archive_list(Archive *archive, const Folder *folder, int64_t since_wall_ms, Error *error);
// Leaves the volumes of one kind.
void archive_choose_kind(Archive *archive, bool simulated);
// The same as a copy, which must be freed.
Archive archive_of_kind(const Archive *archive, bool simulated);
// Leaves the real volumes, with a note on the others. With no real one it leaves the demos.
void archive_prefer_real(Archive *archive);
// Leaves the unbroken row of volumes up to the newest that come from these sources.
void archive_choose_sources(Archive *archive, int64_t sources);
int64_t archive_bytes(const Archive *archive);
// The last sample's times. False if there is none.
bool archive_last(const Archive *archive, Stamp *last);

typedef struct {
    Stamp last;          // of the last sample, or zeros
    int64_t recorded_ms; // without the holes
    int64_t newest_ms;   // the newest volume's part of that
} ArchiveExtent;

// For an archive of one kind, as are archive_last and archive_read.
ArchiveExtent archive_extent(const Archive *archive);
// Reads the volumes as one recording, and follows it into new ones. See reader_open_shelf for `sequel`.
Reader *archive_read(const Archive *archive, int64_t shift_ms, Backlog *sequel);
void archive_free(Archive *archive);
