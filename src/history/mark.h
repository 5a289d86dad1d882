// The names of a history's volumes, and the mark at the start of each, which says whose it is and when it begins.
#pragma once

#include "history/archive.h"
#include "record/frames.h"

// Gives a name such as "00000012-20261224T220000Z.jsonl.zst". The number keeps the volumes in order, whatever the wall
// clock does.
ShortText mark_name(int64_t number, int64_t wall_ms);
// The number in a volume's name, or 0 for a name of another form.
int64_t mark_number(const char *name);
// Appends a volume's first frame: the header of a recording, and the mark.
void mark_write(const VolumeMark *mark, const Folder *folder, ZSTD_CCtx *zstd, Buf *out);
// Sets the folder's host to the one that a volume in it names. Returns false if the file is no volume.
bool mark_take_host(Folder *folder, const char *name, ZSTD_DCtx *zstd);
// Reads a file's mark and size. Gives NULL if it is a volume of this history, and otherwise the reason why it is not.
const char *mark_read(const Folder *folder, const char *name, ZSTD_DCtx *zstd, Volume *volume);
