// Opens a path, tells the formats apart, and says what is wrong with a file.
#include "profile/profile.h"

#include "base/file.h"
#include "tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES 65536
#define TAR_MARK_OFFSET 257
#define HAS_LARGE_EVENT "has an event past the limit of 4 MiB, 50,000 values or 32 levels of nesting"

typedef void TraceReader(TraceTally *tally, TraceInput *file, const char *path);

static bool starts_with(const TraceInput *file, const char *start) {
    return (size_t)(file->end - file->at) >= strlen(start) && memcmp(file->at, start, strlen(start)) == 0;
}

// A plane's tag, and U+FFFD for the first bytes of its length.
static bool was_copied_as_text(const TraceInput *file) {
    return starts_with(file, "\n\xef\xbf\xbd\xef\xbf\xbd");
}

// A browser or a bucket may gzip what is gzipped already.
static bool is_still_gzipped(const TraceInput *file) {
    return starts_with(file, "\x1f\x8b\x08");
}

static bool is_tar(const TraceInput *file) {
    return file->end - file->at > TAR_MARK_OFFSET + 5 && memcmp(file->at + TAR_MARK_OFFSET, "ustar", 5) == 0;
}

static TraceReader *reader_for(TraceInput *file) {
    trace_input_need(file, HEAD_BYTES);
    if (was_copied_as_text(file))
        return NULL;
    return xplane_recognises(file) ? xplane_read : trace_json_recognises(file) ? trace_json_read : NULL;
}

static bool refuse(const TraceInput *file, const char *path, Error *error) {
    switch (file->fault) {
    case FAULT_TOO_LARGE: return FAIL(error, "%s holds more than the limit of 8 GiB", path);
    case FAULT_READ: return FAIL(error, "cannot read %s: %s", path, strerror(file->read_errno));
    case FAULT_GZIP: return FAIL(error, "cannot read %s: its gzip data is damaged", path);
    case FAULT_LARGE_EVENT: return FAIL(error, "%s " HAS_LARGE_EVENT ", before its first TPU op", path);
    case FAULT_DAMAGED: return FAIL(error, "%s is damaged before its first TPU op", path);
    case FAULT_CUT: return FAIL(error, "%s is cut short before its first TPU op; it may still be being written", path);
    default:
        if (!file->end_offset)
            return FAIL(error, "%s is empty, as a capture that overflows can leave it; capture a shorter time", path);
        if (was_copied_as_text(file))
            return FAIL(error, "%s was copied as text, which replaced its bytes; copy it again as binary", path);
        if (starts_with(file, "version https://git-lfs"))
            return FAIL(error, "%s is only a Git LFS pointer; get the trace with git lfs pull", path);
        if (is_tar(file) || starts_with(file, "PK\3\4"))
            return FAIL(error, "%s is an archive; unpack it with %s, and give the folder", path,
                        is_tar(file) ? "tar xf" : "unzip");
        if (starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff"))
            return FAIL(error, "%s is UTF-16 text; if it is a JSON trace, convert it with iconv -f UTF-16 -t UTF-8",
                        path);
        return FAIL(error, "%s is not an XProf trace: neither an .xplane.pb nor a .trace.json", path);
    }
}

static void begin_host(TraceTally *tally, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    int stem = trace_stem_length(name), text = tally_text(tally, name, stem < 0 ? 64 : (size_t)stem);
    *APPEND(tally->hosts, tally->host_count) = text;
}

static void end_file(TraceTally *tally, const TraceInput *file, const char *path) {
    tally->profile->partial |= file->fault || tally->joined;
    if (tally->joined)
        notes_add(&tally->profile->notes, "%s holds more than one trace. The figures are of the first.", path);
    tally->joined = false;
    // With only some of the host's events, a gap would be put down to the wrong ones.
    if (file->fault && !tally->host_events.whole) {
        host_events_free(&tally->host_events);
        tally->host_events_lost |=
            tally->core_count && tally->cores[tally->core_count - 1]->host == tally->host_count - 1;
    }
    tally_end_file(tally);
}

// `source` can be opened many times, and `path` is what to call it.
static bool read_source(TraceTally *tally, const char *source, const char *path, Error *error) {
    static const char *const PARTIAL_READS[] = {
        [FAULT_CUT] = "is cut short", [FAULT_DAMAGED] = "is damaged", [FAULT_LARGE_EVENT] = HAS_LARGE_EVENT};
    TraceInput file;
    if (!trace_input_open(&file, source))
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    TraceReader *read_trace = reader_for(&file);
    int cores_before = tally->core_count;
    if (read_trace) {
        begin_host(tally, path);
        read_trace(tally, &file, source);
        end_file(tally, &file, path);
    }
    bool usable = !file.fault || (file.fault <= FAULT_LARGE_EVENT && tally->core_count > cores_before);
    bool ok = (read_trace && usable) || refuse(&file, path, error);
    if (ok && file.fault)
        notes_add(&tally->profile->notes, "%s %s. The figures are of the part before that.", path,
                  PARTIAL_READS[file.fault]);
    // What a file with a wrong checksum added cannot be taken out again.
    tally->spoilt = tally->past_limit || (!ok && tally->core_count > cores_before);
    trace_input_close(&file);
    if (tally->past_limit)
        return FAIL(error,
                    "%s is past the limit of %d devices, or of the memory for its names and gaps: 128 MB, or half of a "
                    "larger trace's size on disk. Capture a shorter time, or fewer chips",
                    path, DEVICE_LIMIT);
    return ok;
}

// A pipe can be read only once, and a tape takes off only one gzip, so these are copied.
static bool read_copy(TraceTally *tally, TraceInput *file, const char *path, Error *error) {
    int copy = file_open_scratch(error);
    bool ok = copy >= 0;
    for (; ok && trace_input_need(file, 1); file->at = file->end)
        ok = file_write_scratch(copy, file->at, (size_t)(file->end - file->at), error);
    ok = ok && (file->fault <= FAULT_CUT || refuse(file, path, error)) &&
         read_source(tally, text_short("/proc/self/fd/%d", copy).text, path, error);
    if (copy >= 0)
        close(copy);
    return ok;
}

static bool read_file(TraceTally *tally, const char *path, Error *error) {
    struct stat status;
    TraceInput file;
    const char *source = text_equal(path, "-") ? "/dev/stdin" : path;
    if (text_starts(path, "gs://"))
        return FAIL(error, "%s is in a bucket; get it first with gcloud storage cp -r, or give its mounted path", path);
    if (stat(source, &status) != 0 || !trace_input_open(&file, source))
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    tally->file_bytes += MIN(status.st_size, TRACE_LIMIT_BYTES);
    bool known = reader_for(&file), ok;
    if (status.st_size > TRACE_LIMIT_BYTES)
        ok = refuse(&(TraceInput){.fault = FAULT_TOO_LARGE}, path, error);
    else if (is_still_gzipped(&file) || (known && !S_ISREG(status.st_mode)))
        ok = read_copy(tally, &file, path, error);
    else
        ok = known ? read_source(tally, source, path, error) : refuse(&file, path, error);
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

static bool read_folder(TraceTally *tally, const char *folder, Error *error) {
    int count, failed = 0;
    if (access(folder, R_OK | X_OK) != 0)
        return FAIL(error, "cannot read %s: %s", folder, strerror(errno));
    char **paths = newest_run_files(folder, &count);
    error_set(error, "there is no .xplane.pb or .trace.json under %s", folder);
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
    TraceInput file = {0};
    bool found =
        trace_stem_length(path) >= 0 || (is_kind(path, S_IFREG) && trace_input_open(&file, path) && reader_for(&file));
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
