// Lists the files that a command's arguments name. It opens none of them, and does not ask what they have to do with
// each other.
#pragma once

#include "import/input.h"

// A folder with more files is refused, as it is likely one of data or checkpoints.
#define INPUT_FILES_LIMIT 20000

// Zeroed memory is an empty list.
typedef struct {
    InputFile *items; // in the order of the arguments, and within a folder by name, with 2 before 10
    int count;
} InputFiles;

// An argument that is no folder is listed as it is, even if it does not exist. A folder gives the plain files in it and
// beneath it, but for hidden files and source code. A history's folder is one item. No file is listed twice. Free the
// list even when this fails.
bool input_files_list(InputFiles *files, const char *const *arguments, int argument_count, Error *error);
void input_files_free(InputFiles *files);
