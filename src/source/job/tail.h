// Keeps the last lines of a job's output, much as a terminal would show them. Escape codes are left out, and a bar that
// is drawn over itself keeps only its last frame, so that it does not push the lines before it out.
#pragma once

#include "model/output_lines.h"

// What the next byte is part of.
typedef enum {
    TAIL_TEXT,
    TAIL_ESCAPE,    // it follows the escape character
    TAIL_SEQUENCE,  // a code that began with ESC [
    TAIL_STRING,    // a code that holds text, such as a window's title or a link's address
    TAIL_LOST_LINE, // a line whose start was not read
} TailMode;

// Zeroed memory is an empty one.
typedef struct {
    OutputLines lines;
    size_t cursor; // the offset at which the next text goes. What lies after it stays until then
    TailMode mode;
    int count;  // the number in the sequence that is being read
    int stream; // that was fed last
} Tail;

// Says which stream the next bytes are from. Two streams never share a line.
void tail_begin(Tail *tail, int stream);
void tail_feed(Tail *tail, const char *bytes, size_t length);
// Marks a place at which some of the output was not read. With `inside_line`, the next bytes are the rest of a line.
void tail_skip(Tail *tail, bool inside_line);
void tail_free(Tail *tail);
