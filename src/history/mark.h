// The names of volumes, and the marks with which they start.
#pragma once

#include "history/archive.h"
#include "record/frames.h"

// "00000012-20261224T220000Z.jsonl.zst". The number keeps them in order, whatever the wall clock does.
ShortText mark_name(int64_t number, int64_t wall_ms);
// 0 for a name of another form.
int64_t mark_number(const char *name);
// Appends a volume's first frame: the header of a recording, and the mark.
void mark_write(const VolumeMark *mark, const Folder *folder, ZSTD_CCtx *zstd, Buf *out);
// Gives NULL for a volume of this history, and else why the file is none.
const char *mark_read(const Folder *folder, const char *name, ZSTD_DCtx *zstd, Volume *volume);
