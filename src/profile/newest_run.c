#include "newest_run.h"

#include "base/mem.h"
#include "base/text.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DEPTH_LIMIT 12

// The best first.
static const char *const ENDINGS[] = {".xplane.pb", ".xplane.pb.gz", ".trace.json", ".trace.json.gz"};

typedef struct {
    char *path;
    int folder_length, stem_length, rank;
    struct timespec written;
} FoundTrace;

static int ending_of(const char *path) {
    for (int i = 0; i < COUNT_OF(ENDINGS); i++)
        if (text_ends(path, ENDINGS[i]))
            return i;
    return -1;
}

int trace_stem_length(const char *path) {
    return ending_of(path) < 0 ? -1 : (int)(strlen(path) - strlen(ENDINGS[ending_of(path)]));
}

static FoundTrace *find_all(const char *folder, int *count) {
    char *roots[] = {realpath(folder, NULL), NULL};
    FTS *walk = *roots ? fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL) : NULL;
    FoundTrace *found = NULL;
    struct stat status;
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && entry->fts_level >= DEPTH_LIMIT)
            fts_set(walk, entry, FTS_SKIP);
        // macOS leaves a "._NAME" beside each file that it copies.
        if (ending_of(entry->fts_name) < 0 || text_starts(entry->fts_name, "._") ||
            stat(entry->fts_path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        *APPEND(found, *count) = (FoundTrace){
            mem_strdup(entry->fts_path), entry->fts_pathlen - entry->fts_namelen, trace_stem_length(entry->fts_path),
            ending_of(entry->fts_name) + (status.st_size ? 0 : COUNT_OF(ENDINGS)), status.st_mtim};
    }
    if (walk)
        fts_close(walk);
    free(*roots);
    return found;
}

static bool same_stem(const FoundTrace *a, const FoundTrace *b) {
    return a->stem_length == b->stem_length && strncmp(a->path, b->path, (size_t)a->stem_length) == 0;
}

static int by_stem_and_rank(const void *a, const void *b) {
    const FoundTrace *left = a, *right = b;
    if (same_stem(left, right))
        return left->rank - right->rank;
    char *stems[] = {mem_strdup(left->path), mem_strdup(right->path)};
    stems[0][left->stem_length] = stems[1][right->stem_length] = '\0';
    int order = strverscmp(stems[0], stems[1]);
    free(stems[0]);
    free(stems[1]);
    return order;
}

// The name of the folder that it is in, and the rest of its path.
static const char *run_of(const FoundTrace *found) {
    const char *run = found->path + found->folder_length - 1;
    while (run > found->path && run[-1] != '/')
        run--;
    return run;
}

static bool is_dated(const char *run) {
    return fnmatch("20[0-9][0-9]_[0-9][0-9]_[0-9][0-9]_*", run, 0) == 0;
}

// Copying gives files new times, in any order. The dates of runs that lie side by side stay true.
static bool is_later_run(const FoundTrace *a, const FoundTrace *b) {
    const char *left = run_of(a), *right = run_of(b);
    return left - a->path == right - b->path && strncmp(a->path, b->path, (size_t)(left - a->path)) == 0 &&
           is_dated(left) && is_dated(right) && strncmp(left, right, strlen("2026_01_31_10_00_00")) > 0;
}

// Traces that were only saved in one folder are no run. A run's folder is XProf's, or its files are a slice's workers'.
static bool same_run(const FoundTrace *a, const FoundTrace *b) {
    if (a->folder_length != b->folder_length || strncmp(a->path, b->path, (size_t)a->folder_length) != 0)
        return false;
    const char *name = a->path + a->folder_length, *run = run_of(a), *worker = strstr(name, "-w-");
    return same_stem(a, b) || (run - a->path >= 9 && text_starts(run - 9, "/profile/")) || is_dated(run) ||
           (worker && strncmp(a->path, b->path, (size_t)(worker + 3 - a->path)) == 0);
}

static bool no_older(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec >= b.tv_nsec;
}

char **newest_run_files(const char *folder, int *count) {
    int found_count = 0;
    FoundTrace *found = find_all(folder, &found_count), *newest = found;
    char **paths = NULL;
    *count = 0;
    if (!found)
        return NULL;
    qsort(found, (size_t)found_count, sizeof *found, by_stem_and_rank);
    for (int i = 0; i < found_count; i++)
        newest = no_older(found[i].written, newest->written) ? &found[i] : newest;
    for (int i = 0; i < found_count; i++)
        newest = is_later_run(&found[i], newest) ? &found[i] : newest;
    for (int i = 0; i < found_count; i++)
        if (same_run(newest, &found[i]) && !(i && same_stem(&found[i - 1], &found[i])))
            *APPEND(paths, *count) = mem_strdup(found[i].path);
    for (int i = 0; i < found_count; i++)
        free(found[i].path);
    free(found);
    return paths;
}
