// What the lock needs of a history's folder, beyond what other folders may use.
#pragma once

#include "history/folder.h"

typedef struct {
    char text[PATH_MAX + NAME_MAX + 1];
} FolderFilePath;

FolderFilePath folder_file_path(const Folder *folder, const char *name);
// Makes the folder and any above it that are missing, and closes it to other users. It fails if another user owns it.
bool folder_make_private(const Folder *folder, Error *error);
