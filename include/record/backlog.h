// The live run's own recording, in memory and within a byte budget. Rewinding and the file writer both read it.
// One thread adds, and any may read. The text is kept and dropped by the stretch: a full line and the changes after it.
#pragma once

#include "model/sample.h"

typedef struct Backlog Backlog;

Backlog *backlog_new(void);
// The budget is in compressed bytes, for one host. Call it before the first sample.
void backlog_set_budget(Backlog *backlog, size_t bytes);
// Returns the offset of the sample's line. With `force_full` a reader can start there.
int64_t backlog_add(Backlog *backlog, const Sample *sample, bool force_full);
// The offsets between which text is held. The start moves on as old stretches are dropped.
void backlog_extent(Backlog *backlog, int64_t *start, int64_t *end);
// The offset of the last stretch that opens at or before `at_ms`, or else of the first.
int64_t backlog_find(Backlog *backlog, int64_t at_ms);
// When the stretch that holds an offset opens, and when the last sample was taken. Both are 0 before any sample.
int64_t backlog_time_at(Backlog *backlog, int64_t offset);
int64_t backlog_last_ms(Backlog *backlog);
// Copies text from an offset. Gives 0 at the end and for what has been dropped.
size_t backlog_read(Backlog *backlog, int64_t offset, void *out, size_t size);
void backlog_free(Backlog *backlog);
