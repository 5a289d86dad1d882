// Reads one file of any kind: a recording, another tool's log, or the output of a job or of all its workers.
#include "worker_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "record/reader.h"
#include "unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SNIFFED_BYTES 4096

// The first that recognises a file reads it. A job's output can look like anything, so the last importer is also
// offered what another has refused without finding a row.
static const Importer *const IMPORTERS[] = {&TPU_INFO_IMPORTER, &EXPLORER_IMPORTER, &CSV_IMPORTER, &JOB_IMPORTER};

// Whoever asks what is taken from each line wants the lines as the file has them.
static bool split_workers(Log *log, WorkerFiles *workers) {
    return !log->options->take_line && merged_log_split(log, workers);
}

// A job's output that a launcher has merged goes to `workers`, and anything else stays in `log`.
static bool read_log(Log *log, WorkerFiles *workers) {
    TextFile *file = &log->file;
    bool refused = false;
    for (int i = 0; i < COUNT_OF(IMPORTERS); i++) {
        const Importer *importer = IMPORTERS[i];
        bool refusal_is_final = log->pass.row_count || file->past_limit;
        if (refusal_is_final)
            break;
        bool is_last = i == COUNT_OF(IMPORTERS) - 1;
        if ((refused || file->failed) && !is_last)
            continue;
        if (is_last && split_workers(log, workers))
            return true;
        text_file_seek(file, (TextPlace){0});
        if (importer->recognises && !importer->recognises(file))
            continue;
        if (importer->read(log))
            return true;
        refused = true;
    }
    if (log->header_search_ended && !file->failed)
        TEXT_APPEND(file->error->text,
                    ". A header must be within the limit of %d lines, and tpu-info's first table within %d",
                    HEADER_LINE_LIMIT, FIRST_TABLE_LINE_LIMIT);
    return false;
}

// A checkpoint beside the logs is not worth reading to its end. A log can have many NULs, where it was cut short.
static bool looks_binary(const TextFile *file) {
    unsigned char start[SNIFFED_BYTES];
    ssize_t got = pread(file->fd, start, sizeof start, 0);
    int controls = 0;
    for (ssize_t i = 0; i < got; i++)
        controls += start[i] < ' ' && !strchr("\a\b\t\n\f\r\033", start[i]);
    return 20 * controls > got;
}

static void add_whole_file(FileContents *contents, JobOutput *output, int fd) {
    *APPEND(contents->workers.items, contents->workers.count) =
        (WorkerFile){.worker = NO_WORKER, .output = output, .fd = fd};
}

static bool write_rows(FileContents *contents, Log *log) {
    int fd = file_open_scratch(log->file.error);
    if (fd < 0)
        return false;
    if (!samples_write(log, fd)) {
        close(fd);
        return false;
    }
    add_whole_file(contents, NULL, fd);
    return true;
}

static bool import(FileContents *contents, Log *log) {
    TextFile *file = &log->file;
    if (!unpack_zstd(file) || !unpack_utf16(file))
        return false;
    if (!file->size) {
        contents->reason = "empty";
        return FAIL(file->error, "%s is %s", file->path, file->cut ? "cut off before its first line" : "empty");
    }
    if (log->has_peers && looks_binary(file)) {
        contents->reason = "not text";
        return FAIL(file->error, "%s is not text", file->path);
    }
    if (!read_log(log, &contents->workers)) {
        bool is_joined = log->output && log->output->is_joined;
        contents->reason = is_joined ? "several workers' logs joined with no headings"
                                     : "no recording, table of figures, steps or errors that tputop can read";
        return false;
    }
    if (contents->workers.count)
        return true;
    if (!log->output)
        return write_rows(contents, log);
    add_whole_file(contents, log->output, -1);
    log->output = NULL;
    return true;
}

// Takes a recording as it is, and imports anything else.
static bool open_contents(FileContents *contents, Log *log) {
    TextFile *file = &log->file;
    Reader *reader = reader_open(file->fd);
    FileContent content = reader_identify(reader, file->path, file->error);
    reader_close(reader);
    if (content == CONTENT_REFUSED)
        return false;
    if (content == CONTENT_OTHER)
        return import(contents, log);
    add_whole_file(contents, NULL, file->fd);
    file->fd = -1;
    return true;
}

static void describe_output(WorkerFile *file) {
    const JobOutput *output = file->output;
    file->fd = -1;
    if (output->timing > TIMING_CLOCKED)
        return;
    file->from_ms = output->start_wall_ms;
    file->to_ms = file->from_ms + output->waypoints[output->waypoint_count - 1].at_ms - CLOCK_ORIGIN_MS;
}

static void describe_recording(WorkerFile *file) {
    Reader *reader = reader_open(file->fd);
    const Sample *first = reader_next(reader);
    if (!first) {
        file->left_out = "a recording with no samples";
        reader_close(reader);
        return;
    }
    file->first_at_ms = first->at_ms;
    file->from_ms = MAX(first->wall_ms, 1);
    file->host_count = first->host_count;
    if (first->host_count == 1) {
        double worker = value_or_nan(first->hosts->worker);
        file->worker = worker >= 0 && worker < HOST_LIMIT ? (int)worker : NO_WORKER;
        TEXT_SET(file->host, text_equal(first->hosts->name, "log") ? "" : first->hosts->name);
    }
    int64_t first_ms, last_ms, last_wall_ms;
    file->to_ms = file->from_ms + (reader_span(reader, &first_ms, &last_ms, &last_wall_ms) ? last_ms - first_ms : 0);
    reader_close(reader);
}

// When a file was last changed, on the wall clock. For a pipe, that is now.
static int64_t changed_wall_ms(int fd) {
    struct stat status;
    bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? status.st_mtime * SECOND_MS : clock_wall_ms();
}

static void read_open_file(FileContents *contents, Log *log) {
    TextFile *file = &log->file;
    if (!unpack_gzip(file) || !open_contents(contents, log))
        return;
    if (file->cut)
        notes_add(&log->pass.notes, "%s is cut off: its compressed data stops early, and was read as far as it goes.",
                  file->path);
    contents->skipped_rows = log->pass.skipped_rows;
    if (log->pass.notes.count) {
        contents->notes = mem_alloc(sizeof *contents->notes);
        *contents->notes = log->pass.notes;
    }
    for (int i = 0; i < contents->workers.count; i++) {
        WorkerFile *worker = &contents->workers.items[i];
        if (worker->output)
            describe_output(worker);
        else if (log->has_peers)
            describe_recording(worker);
    }
}

FileContents input_file_read(const char *path, const InputOptions *options, int file_count) {
    FileContents contents = {.reason = "cannot be read"};
    Error error = {0};
    int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        contents.reason = errno == ENOENT ? "no such file" : contents.reason;
        error_set(&error, "cannot read %s: %s", path, strerror(errno));
    } else {
        Log log = {.file = {.fd = fd, .path = path, .error = &error},
                   .options = options,
                   .changed_ms = changed_wall_ms(fd),
                   .pieces = job_output_pieces_each(MOST_PIECES, file_count),
                   .has_peers = file_count > 1};
        read_open_file(&contents, &log);
        if (log.file.fd >= 0)
            close(log.file.fd);
        job_output_free(log.output);
        log_free(&log);
    }
    if (!contents.workers.count)
        contents.error = mem_strdup(error.text);
    return contents;
}
