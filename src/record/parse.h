// A line of a recording as JSON, within the limits on its size.
#pragma once

#include "record/codec.h"
#include "tree.h"

#define PARSE_LINE_LIMIT "the limit of 16 MiB for a line"

// The object that is the whole line, or NULL. If a limit is the reason, `limit` is set to its name.
const JsonNode *parse_line(JsonTree *tree, const char *line, size_t length, const char **limit);
// Whether the line is one whole object. A torn line never is, since its object is still open.
bool parse_is_whole(const char *line, size_t length);
// Reads a line's times. Returns false if the object has none that a sample could have.
bool parse_stamp(const JsonNode *object, Stamp *stamp);
// Reads the times of a line that holds nothing else, as four in five do, without parsing it as JSON.
bool parse_bare_stamp(const char *line, size_t length, Stamp *stamp);
// Reads the times with which tputop starts a line. Gives what follows them, or NULL.
const char *parse_leading_stamp(const char *line, Stamp *stamp);
