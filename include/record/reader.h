// Samples from a recording or from the backlog, in order of time, with seeking and in bounded memory.
#pragma once

#include "base/error.h"
#include "base/moment.h"
#include "record/backlog.h"

typedef struct Reader Reader;

// The descriptor stays the caller's. Several readers may share it.
Reader *reader_open(int fd);
Reader *reader_open_backlog(Backlog *backlog);

typedef enum { CONTENT_RECORDING, CONTENT_REFUSED, CONTENT_OTHER } FileContent;
// Tells by its first lines what the file is, and goes back to its start. For CONTENT_REFUSED, `error` names the newer
// version, the limit or the read error.
FileContent reader_identify(Reader *reader, const char *path, Error *error);

// The next sample, valid until the next call, or NULL at the end. A file that grows can be read on afterwards.
const Sample *reader_next(Reader *reader);
// Goes back or forward to a sample at or before `at_ms`, or to the first one.
void reader_seek(Reader *reader, int64_t at_ms);
// Gives the times of the first and the last sample, and leaves the reader at the end. Returns false if there is none.
bool reader_span(Reader *reader, int64_t *first_ms, int64_t *last_ms, int64_t *last_wall_ms);
// Returns the parts in which the wall clock did not jump, valid until the next call. Leaves the reader at the end.
const ClockSpan *reader_clock_spans(Reader *reader, int *count);

// Whether a read has failed. If so, the samples stopped short of the file's end, and `error` says why.
bool reader_failed(const Reader *reader, const char *path, Error *error);
// How many damaged stretches have been skipped. At the end, a torn tail counts as one.
int reader_damage(const Reader *reader);
// Adds a note on that many stretches of the file that `name` stands for, unless there are none.
void reader_note_damage(int damaged, const char *name, Notes *notes);
// The name of a limit that some of them went past, or NULL.
const char *reader_limit(const Reader *reader);
// How much has been read, from 0 to 1.
double reader_progress(Reader *reader);
void reader_close(Reader *reader);
