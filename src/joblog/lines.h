// Cuts a stream into clean lines: in lower case, with no controls, escape codes or wrapping.
#pragma once

#include "joblog/joblog.h"

#define LINE_PADDING 16

typedef struct {
    char *text; // LINE_PADDING zeros follow it, and the reader may change it
    size_t length;
    bool cut;          // its end is missing
    bool unfinished;   // more of it may come
    const char *stamp; // the time that a container's log gives it, as text, or NULL
    const char *raw;   // its bytes as they were written, with no zero after them
    size_t raw_length;
    int number; // in its file, from 1, or 0 where that is not known
} Line;

typedef void LineReader(void *context, Line *line);

// Holds the line whose end has not come yet. Zeroed memory is the start of a stream.
typedef struct {
    char partial[JOBLOG_LINE_LIMIT];
    size_t length;
    size_t peeked;         // its length at the last lines_peek
    bool overflowed;       // it is longer than `partial` can hold
    bool has_controls;     // it has control characters to remove
    bool headless;         // its start was passed over
    int64_t fed, newlines; // so far
    bool uncounted;        // some of its file has not been fed, so the lines' numbers are not known
} Lines;

// Gives `read` each line that these bytes complete, and keeps the rest.
void lines_feed(Lines *lines, const char *bytes, size_t length, LineReader *read, void *context);
// Shows the unfinished line, if it has grown, and keeps it.
void lines_peek(Lines *lines, LineReader *read, void *context);
// Ends the unfinished line.
void lines_flush(Lines *lines, LineReader *read, void *context);
// Forgets the unfinished line. `headless` also drops all up to the next line end.
void lines_drop(Lines *lines, bool headless);
// Copies a part of a line's text with the capitals that it was written with. `out` has room for it and a zero.
void line_copy_as_written(const Line *line, const char *part, size_t length, char *out);
