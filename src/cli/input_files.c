#include "input_files.h"

#include "base/buf.h"
#include "base/mem.h"
#include "history/archive.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DEEPEST_FOLDER 8

// Code and settings can quote an error or a step, and would then pass for a log.
static const char *const SOURCE_SUFFIXES[] = {".py", ".pyc", ".sh", ".md", ".html", ".yaml", ".yml", ".toml", ".gin"};

typedef struct {
    InputFiles *files;
    void *seen; // a tree of FileIdentity
    Error *error;
} FileListing;

typedef struct {
    dev_t device;
    ino_t inode;
} FileIdentity;

static int compare_identities(const void *left, const void *right) {
    const FileIdentity *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return 0;
}

// libtpu gives each of its logs a second name by a link, and a link to a folder can lead in a circle.
static bool is_new(FileListing *listing, const struct stat *status) {
    FileIdentity *identity = mem_alloc(sizeof *identity);
    *identity = (FileIdentity){.device = status->st_dev, .inode = status->st_ino};
    FileIdentity **found = tsearch(identity, &listing->seen, compare_identities);
    if (found && *found == identity)
        return true;
    free(identity);
    return !found;
}

static bool add_file(FileListing *listing, const char *path, bool is_history) {
    InputFiles *files = listing->files;
    if (files->count == INPUT_FILES_LIMIT)
        return FAIL(listing->error,
                    "there are more files than the limit of %d: name the logs, or a folder of them alone",
                    INPUT_FILES_LIMIT);
    *APPEND(files->items, files->count) = (InputFile){.path = mem_strdup(path), .is_history = is_history};
    return true;
}

static bool is_source(const char *path) {
    for (int i = 0; i < COUNT_OF(SOURCE_SUFFIXES); i++)
        if (text_ends(path, SOURCE_SUFFIXES[i]))
            return true;
    return false;
}

static int is_not_hidden(const struct dirent *entry) {
    return *entry->d_name != '.';
}

static bool add_folder(FileListing *listing, const char *path, int depth);

// What cannot be looked at is listed, so that the attempt to read it names it. A pipe is never listed, since reading it
// would take from the job that writes there.
static bool add_entry(FileListing *listing, const char *path, int depth) { // NOLINT(misc-no-recursion)
    struct stat status;
    if (stat(path, &status) != 0)
        return add_file(listing, path, false);
    if (S_ISDIR(status.st_mode))
        return depth == DEEPEST_FOLDER || !is_new(listing, &status) || add_folder(listing, path, depth + 1);
    bool is_wanted = S_ISREG(status.st_mode) && !is_source(path) && is_new(listing, &status);
    return !is_wanted || add_file(listing, path, false);
}

static bool add_folder(FileListing *listing, const char *path, int depth) { // NOLINT(misc-no-recursion)
    Folder history;
    if (archive_find_copy(&history, path))
        return add_file(listing, path, true);
    struct dirent **entries;
    int count = scandir(path, &entries, is_not_hidden, versionsort);
    if (count < 0 && depth > 0)
        return add_file(listing, path, false);
    if (count < 0)
        return FAIL(listing->error, "cannot read %s: %s", path, strerror(errno));
    bool ok = true;
    Buf inner = {0};
    for (int i = 0; i < count; i++) {
        buf_truncate(&inner, 0);
        buf_format(&inner, "%s%s%s", path, text_ends(path, "/") ? "" : "/", entries[i]->d_name);
        ok = ok && add_entry(listing, inner.data, depth);
        free(entries[i]);
    }
    free(entries);
    buf_free(&inner);
    return ok;
}

static bool add_argument(FileListing *listing, const char *argument) {
    struct stat status;
    if (text_equal(argument, "-") || stat(argument, &status) != 0)
        return add_file(listing, argument, false);
    if (!is_new(listing, &status))
        return true;
    return S_ISDIR(status.st_mode) ? add_folder(listing, argument, 0) : add_file(listing, argument, false);
}

bool input_files_list(InputFiles *files, const char *const *arguments, int argument_count, Error *error) {
    *files = (InputFiles){0};
    FileListing listing = {.files = files, .error = error};
    bool ok = true;
    for (int i = 0; ok && i < argument_count; i++)
        ok = add_argument(&listing, arguments[i]);
    tdestroy(listing.seen, free);
    if (ok && argument_count > 0 && !files->count)
        return FAIL(error, "%s holds no log or recording", arguments[0]);
    return ok;
}

void input_files_free(InputFiles *files) {
    for (int i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
    *files = (InputFiles){0};
}
