// Reads a trace's file, or each file of a run, into a tally, and turns that into a profile.
#include "profile/profile.h"

#include "base/file.h"
#include "blame.h"
#include "core_ops.h"
#include "figures.h"
#include "formats.h"
#include "host_events.h"
#include "newest_run.h"
#include "steps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void free_core(CoreOps *core) {
    steps_free(core);
    core_free(core);
}

// Whether a core comes from the file that is being read.
static bool is_of_current_host(const TraceTally *tally, const CoreOps *core) {
    return core->host == tally->host_count - 1;
}

// Works out the steps and gaps of the cores that the file added, and drops those that ran no op.
static void finish_cores_of_file(TraceTally *tally) {
    int first = tally->core_count;
    while (first > 0 && is_of_current_host(tally, tally->cores[first - 1]))
        first--;
    int kept = first;
    for (int i = first; i < tally->core_count; i++) {
        CoreOps *core = tally->cores[i];
        core_finish(tally, core);
        if (core->busy_ps) {
            steps_finish(tally, core);
            steps_free(core);
            tally->cores[kept++] = core;
        } else {
            free_core(core);
        }
    }
    tally->core_count = kept;
    if (kept > first)
        blame_gaps(tally, tally->cores + first, kept - first);
}

static void tally_free(TraceTally *tally) {
    for (int i = 0; i < tally->core_count; i++)
        free_core(tally->cores[i]);
    free(tally->cores);
    free(tally->ops);
    free(tally->hosts);
    index_free(&tally->op_index);
    host_events_free(&tally->host_events);
    texts_free(&tally->texts);
}

// A host is named after its file, unless the trace itself names it later.
static void begin_host(TraceTally *tally, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    int stem_length = trace_stem_length(name);
    int text = tally_text(tally, name, stem_length < 0 ? TRACE_HOST_NAME_LIMIT : (size_t)stem_length);
    *APPEND(tally->hosts, tally->host_count) = text;
}

static void end_file(TraceTally *tally, const TraceInput *file, const char *path) {
    if (file->fault || tally->joined)
        tally->profile->partial = true;
    if (tally->joined)
        notes_add(&tally->profile->notes, "%s holds more than one trace. The figures are of the first.", path);
    tally->joined = false;
    // With only some of the host's events, a gap would be put down to the wrong ones, so none is used.
    if (file->fault && !tally->host_events.whole) {
        host_events_free(&tally->host_events);
        if (tally->core_count && is_of_current_host(tally, tally->cores[tally->core_count - 1]))
            tally->host_events_lost = true;
    }
    finish_cores_of_file(tally);
    host_events_free(&tally->host_events);
    // What is left of a core has a fixed size, and DEVICE_LIMIT bounds their number.
    tally->core_bytes = 0;
    tally->reader_bytes = 0;
}

// Decides whether what was read of a file can be used. If it is only a part, a note says so.
static bool accept_file(TraceTally *tally, const TraceInput *file, bool added_cores, const char *path, Error *error) {
    static const char *const WHY_PARTIAL[] = {
        [FAULT_CUT] = "is cut short", [FAULT_DAMAGED] = "is damaged", [FAULT_LARGE_EVENT] = HAS_LARGE_EVENT};
    if (file->fault == FAULT_NONE)
        return true;
    if (file->fault > FAULT_LARGE_EVENT || !added_cores)
        return trace_refuse(file, path, error);
    notes_add(&tally->profile->notes, "%s %s. The figures are of the part before that.", path,
              WHY_PARTIAL[file->fault]);
    return true;
}

// Reads a trace from `source`, which can be opened many times. Errors and notes call it `path`.
static bool read_source(TraceTally *tally, const char *source, const char *path, Error *error) {
    TraceInput file;
    if (!trace_input_open(&file, source))
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    TraceReader *read_trace = trace_reader_for(&file);
    int cores_before = tally->core_count;
    if (read_trace) {
        begin_host(tally, path);
        read_trace(tally, &file, source);
        end_file(tally, &file, path);
    }
    bool added_cores = tally->core_count > cores_before;
    bool ok = read_trace ? accept_file(tally, &file, added_cores, path, error) : trace_refuse(&file, path, error);
    // What a file with a wrong checksum added cannot be taken out again.
    tally->spoilt = tally->past_limit || (!ok && added_cores);
    trace_input_close(&file);
    if (tally->past_limit)
        return FAIL(error,
                    "%s is past the limit of %d devices, or of the memory for its names and gaps: 128 MB, or half of a "
                    "larger trace's size on disk. Capture a shorter time, or fewer chips",
                    path, DEVICE_LIMIT);
    return ok;
}

// A file that is only cut short is copied as far as it goes.
static bool copy_rest(TraceInput *file, int copy, const char *path, Error *error) {
    while (trace_input_need(file, 1)) {
        if (!file_write_scratch(copy, file->at, trace_input_available(file), error))
            return false;
        file->at = file->end;
    }
    return file->fault <= FAULT_CUT || trace_refuse(file, path, error);
}

// Reads a trace by way of a scratch file. A pipe can be read only once, and an input takes off only one layer of gzip.
static bool read_copy(TraceTally *tally, TraceInput *file, const char *path, Error *error) {
    int copy = file_open_scratch(error);
    if (copy < 0)
        return false;
    bool ok = copy_rest(file, copy, path, error);
    if (ok)
        ok = read_source(tally, text_short("/proc/self/fd/%d", copy).text, path, error);
    close(copy);
    return ok;
}

static bool read_file(TraceTally *tally, const char *path, Error *error) {
    if (text_starts(path, "gs://"))
        return FAIL(error, "%s is in a bucket; get it first with gcloud storage cp -r, or give its mounted path", path);
    const char *source = text_equal(path, "-") ? "/dev/stdin" : path;
    struct stat status;
    TraceInput file;
    if (stat(source, &status) != 0 || !trace_input_open(&file, source))
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    tally->file_bytes += MIN(status.st_size, TRACE_LIMIT_BYTES);
    bool is_trace = trace_reader_for(&file) != NULL;
    bool needs_copy = trace_is_still_gzipped(&file) || (is_trace && !S_ISREG(status.st_mode));
    bool ok;
    if (status.st_size > TRACE_LIMIT_BYTES)
        ok = trace_refuse(&(TraceInput){.fault = FAULT_TOO_LARGE}, path, error);
    else if (needs_copy)
        ok = read_copy(tally, &file, path, error);
    else if (is_trace)
        ok = read_source(tally, source, path, error);
    else
        ok = trace_refuse(&file, path, error);
    trace_input_close(&file);
    if (ok && !*tally->profile->path)
        TEXT_SET(tally->profile->path, path);
    return ok;
}

static void free_paths(char **paths, int count) {
    for (int i = 0; i < count; i++)
        free(paths[i]);
    free(paths);
}

// Reads the file of each host of the newest run. It succeeds if any of them could be read.
static bool read_folder(TraceTally *tally, const char *folder, Error *error) {
    if (access(folder, R_OK | X_OK) != 0)
        return FAIL(error, "cannot read %s: %s", folder, strerror(errno));
    int count;
    char **paths = newest_run_files(folder, &count);
    if (!count)
        return FAIL(error, "there is no .xplane.pb or .trace.json under %s", folder);
    int failed = 0;
    for (int i = 0; i < count && !tally->spoilt; i++) {
        int hosts = tally->host_count;
        if (!read_file(tally, paths[i], error)) {
            failed++;
            tally->host_count = hosts;
        }
    }
    free_paths(paths, count);
    if (failed) {
        tally->profile->partial = true;
        notes_add(&tally->profile->notes, "%d of the run's %d hosts could not be read: %s.", failed, count,
                  error->text);
    }
    return failed < count && !tally->spoilt;
}

static bool is_kind(const char *path, mode_t kind) {
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

bool profile_recognises(const char *path) {
    if (is_kind(path, S_IFDIR)) {
        int count;
        char **paths = newest_run_files(path, &count);
        free_paths(paths, count);
        return count > 0;
    }
    if (trace_stem_length(path) >= 0)
        return true;
    // Looking into a pipe would take its bytes from whoever reads it next.
    TraceInput file;
    if (!is_kind(path, S_IFREG) || !trace_input_open(&file, path))
        return false;
    bool found = trace_reader_for(&file) != NULL;
    trace_input_close(&file);
    return found;
}

bool profile_open(const char *path, const Generation *generation, Profile *profile, Error *error) {
    TraceTally tally = {.profile = profile};
    *profile = (Profile){0};
    bool ok = is_kind(path, S_IFDIR) ? read_folder(&tally, path, error) : read_file(&tally, path, error);
    if (ok)
        figures_fill(&tally, generation);
    else
        profile_free(profile);
    tally_free(&tally);
    return ok;
}
