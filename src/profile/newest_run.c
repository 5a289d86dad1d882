#include "newest_run.h"

#include "base/mem.h"
#include "base/text.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DEPTH_LIMIT 12
// XProf names the folder of a run after its date and time.
#define RUN_DATE_PATTERN "20[0-9][0-9]_[0-9][0-9]_[0-9][0-9]_*"
#define RUN_DATE_EXAMPLE "2026_01_31_10_00_00"

// Of a host's files, the one whose ending comes first here is read.
static const char *const ENDINGS[] = {".xplane.pb", ".xplane.pb.gz", ".trace.json", ".trace.json.gz"};

typedef struct {
    char *path;
    int folder_length; // of the path up to its last slash, which is counted
    int stem_length;   // of the path without its ending
    int rank;          // Of files with one stem, the lowest is read.
    struct timespec written;
} FoundTrace;

static int ending_of(const char *path) {
    for (int i = 0; i < COUNT_OF(ENDINGS); i++)
        if (text_ends(path, ENDINGS[i]))
            return i;
    return -1;
}

int trace_stem_length(const char *path) {
    int ending = ending_of(path);
    return ending < 0 ? -1 : (int)(strlen(path) - strlen(ENDINGS[ending]));
}

// Fills in `trace` if the entry is a trace's file, and returns whether it is.
static bool describe_entry(const FTSENT *entry, FoundTrace *trace) {
    int ending = ending_of(entry->fts_name);
    // macOS leaves a "._NAME" beside each file that it copies.
    if (ending < 0 || text_starts(entry->fts_name, "._"))
        return false;
    struct stat status;
    if (stat(entry->fts_path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    // An empty file ranks behind all that have something in them.
    *trace = (FoundTrace){.path = mem_strdup(entry->fts_path),
                          .folder_length = entry->fts_pathlen - entry->fts_namelen,
                          .stem_length = trace_stem_length(entry->fts_path),
                          .rank = status.st_size ? ending : ending + COUNT_OF(ENDINGS),
                          .written = status.st_mtim};
    return true;
}

// Lists every trace under a folder, or gives NULL for none.
static FoundTrace *find_all(const char *folder, int *count) {
    char *roots[] = {realpath(folder, NULL), NULL};
    FTS *walk = roots[0] ? fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL) : NULL;
    FoundTrace *found = NULL;
    if (walk) {
        for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
            if (entry->fts_info == FTS_D && entry->fts_level >= DEPTH_LIMIT)
                fts_set(walk, entry, FTS_SKIP);
            FoundTrace trace;
            if (describe_entry(entry, &trace))
                *APPEND(found, *count) = trace;
        }
        fts_close(walk);
    }
    free(roots[0]);
    return found;
}

static bool paths_start_alike(const FoundTrace *a, const FoundTrace *b, size_t length) {
    return strncmp(a->path, b->path, length) == 0;
}

static bool same_stem(const FoundTrace *a, const FoundTrace *b) {
    return a->stem_length == b->stem_length && paths_start_alike(a, b, (size_t)a->stem_length);
}

// The caller frees the copy.
static char *copy_stem(const FoundTrace *trace) {
    char *stem = mem_strdup(trace->path);
    stem[trace->stem_length] = '\0';
    return stem;
}

// Stems are compared as versions are, so that worker 2 comes before worker 10.
static int by_stem_and_rank(const void *a, const void *b) {
    const FoundTrace *left = a, *right = b;
    if (same_stem(left, right))
        return left->rank - right->rank;
    char *left_stem = copy_stem(left);
    char *right_stem = copy_stem(right);
    int order = strverscmp(left_stem, right_stem);
    free(left_stem);
    free(right_stem);
    return order;
}

// Where in a trace's path the name of its folder begins.
static size_t folder_name_offset(const FoundTrace *trace) {
    size_t offset = (size_t)trace->folder_length - 1;
    while (offset > 0 && trace->path[offset - 1] != '/')
        offset--;
    return offset;
}

static bool is_in_dated_folder(const FoundTrace *trace) {
    return fnmatch(RUN_DATE_PATTERN, trace->path + folder_name_offset(trace), 0) == 0;
}

// Whether the folders of two traces lie side by side, and that of `a` is named after a later date.
static bool is_of_later_run(const FoundTrace *a, const FoundTrace *b) {
    size_t offset = folder_name_offset(a);
    bool are_side_by_side = offset == folder_name_offset(b) && paths_start_alike(a, b, offset);
    if (!are_side_by_side || !is_in_dated_folder(a) || !is_in_dated_folder(b))
        return false;
    return strncmp(a->path + offset, b->path + offset, strlen(RUN_DATE_EXAMPLE)) > 0;
}

// Whether XProf made the trace's folder, which then holds one run.
static bool is_in_run_folder(const FoundTrace *trace) {
    static const char PARENT[] = "/profile/";
    size_t offset = folder_name_offset(trace);
    bool is_under_parent = offset >= strlen(PARENT) && text_starts(trace->path + offset - strlen(PARENT), PARENT);
    return is_under_parent || is_in_dated_folder(trace);
}

// The workers of a slice are named SLICE-w-0, SLICE-w-1 and so on.
static bool are_workers_of_one_slice(const FoundTrace *a, const FoundTrace *b) {
    const char *mark = strstr(a->path + a->folder_length, "-w-");
    return mark && paths_start_alike(a, b, (size_t)(mark - a->path) + strlen("-w-"));
}

// Traces that were merely saved in one folder are not of one run.
static bool same_run(const FoundTrace *a, const FoundTrace *b) {
    bool same_folder = a->folder_length == b->folder_length && paths_start_alike(a, b, (size_t)a->folder_length);
    if (!same_folder)
        return false;
    return same_stem(a, b) || is_in_run_folder(a) || are_workers_of_one_slice(a, b);
}

static bool no_older(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec >= b.tv_nsec;
}

// Finds the file that was written last. But copying gives files new times, in any order, so among runs that lie side by
// side the dates in their names decide.
static const FoundTrace *newest_of(const FoundTrace *found, int count) {
    const FoundTrace *newest = &found[0];
    for (int i = 0; i < count; i++)
        if (no_older(found[i].written, newest->written))
            newest = &found[i];
    for (int i = 0; i < count; i++)
        if (is_of_later_run(&found[i], newest))
            newest = &found[i];
    return newest;
}

char **newest_run_files(const char *folder, int *count) {
    *count = 0;
    int found_count = 0;
    FoundTrace *found = find_all(folder, &found_count);
    if (!found)
        return NULL;
    qsort(found, (size_t)found_count, sizeof *found, by_stem_and_rank);
    const FoundTrace *newest = newest_of(found, found_count);
    char **paths = NULL;
    for (int i = 0; i < found_count; i++) {
        bool is_best_of_its_host = i == 0 || !same_stem(&found[i - 1], &found[i]);
        if (is_best_of_its_host && same_run(newest, &found[i]))
            *APPEND(paths, *count) = mem_strdup(found[i].path);
    }
    for (int i = 0; i < found_count; i++)
        free(found[i].path);
    free(found);
    return paths;
}
