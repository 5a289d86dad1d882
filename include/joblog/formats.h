// The formats by which a job's output is read: the user's own, which are tried first, and those built in from formats/.
// docs/formats.md describes their files.
#pragma once

#include "base/error.h"

typedef struct {
    const char *name, *description;
    const char *path; // NULL for one that is built in
    const char *json; // a user's format on one line, or NULL
    bool is_faulty;   // it failed to load, and reads nothing
} LogFormat;

// Loads a user's format, and checks it against its samples. Call it before any log is read. Of two with one
// name, only the first is loaded.
bool formats_add_file(const char *path, Error *error);
// Does the same for a format's text. `path` names it in errors.
bool formats_add_text(const char *path, const char *text, Error *error);
// Does the same for each .json file in the folder `formats` of the user's config, if there is one. `error` names
// the first that fails, and the others are still loaded.
bool formats_add_users(Error *error);
// The built-in formats, and then the user's. Returns NULL past the last.
const LogFormat *formats_at(int index);
// Runs every sample of every format, and fails also where another format takes a sample first.
bool formats_check_all(Error *error);

// The text of each file in formats/. The list ends with NULL.
extern const char *const BUILT_IN_FORMATS[];
