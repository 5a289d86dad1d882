// Follows a Python traceback line by line, to the error's type and the job's own innermost line.
#pragma once

#include "lines.h"
#include "model/cause.h"

// Zeroed memory is outside any traceback.
typedef struct {
    bool open;
    bool uncaught;       // it begins at the top of the program, so that nothing was left to catch its error
    int frames;          // so far
    size_t margin;       // the width of whatever a logger or a launcher puts before each of its lines
    bool after_indented; // the line before was a frame or its code
    int stray_lines;     // in a row, which are another writer's
    char where[WHERE_SIZE];
    bool where_is_installed; // it is in a package, and yields to a file that is not
} Traceback;

// Reads a line of an open traceback. Returns true for its last, and then gives the type of the error.
bool traceback_read(Traceback *traceback, const Line *line, char error[ERROR_TYPE_SIZE]);
// Gives the type that a line such as "OSError: disk full" starts with, and returns whether it has one.
bool traceback_read_lone_error(const Line *line, char error[ERROR_TYPE_SIZE]);
// Gives the place of a frame in the dump that Python prints as it crashes, if the frame is the job's own. Returns
// whether the line is a frame at all.
bool traceback_read_dumped_frame(const Line *line, char where[WHERE_SIZE]);
