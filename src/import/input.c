#include "import/input.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "job_output.h"
#include "record/reader.h"
#include "unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The first that recognises a file reads it. A job's output can look like anything, so the last importer is also
// offered what another has refused without finding a row.
static const Importer *const IMPORTERS[] = {&TPU_INFO_IMPORTER, &EXPLORER_IMPORTER, &CSV_IMPORTER, &JOB_IMPORTER};

static bool read_log(Log *log) {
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

// Turns a log into a recording in a temporary file.
static bool import(Input *input, Log *log) {
    TextFile *file = &log->file;
    if (!unpack_zstd(file) || !unpack_utf16(file))
        return false;
    if (!file->size)
        return FAIL(file->error, "%s is %s", file->path, file->cut ? "cut off before its first line" : "empty");
    if (!read_log(log))
        return false;
    input->fd = file_open_scratch(file->error);
    if (input->fd < 0)
        return false;
    bool written = log->output ? job_samples_write(log, input->fd) : samples_write(log, input->fd);
    if (!written)
        return false;
    input->skipped_rows = log->pass.skipped_rows;
    input->notes = log->pass.notes;
    return true;
}

// Takes a recording as it is, and imports anything else.
static bool open_contents(Input *input, Log *log) {
    TextFile *file = &log->file;
    Reader *reader = reader_open(file->fd);
    FileContent content = reader_identify(reader, file->path, file->error);
    reader_close(reader);
    if (content == CONTENT_REFUSED)
        return false;
    if (content == CONTENT_OTHER)
        return import(input, log);
    input->fd = file->fd;
    file->fd = -1;
    return true;
}

// When a file was last changed, on the wall clock. For a pipe, that is now.
static int64_t changed_wall_ms(int fd) {
    struct stat status;
    bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? status.st_mtime * SECOND_MS : clock_wall_ms();
}

bool input_open(Input *input, const char *path, const InputOptions *options, Error *error) {
    *input = (Input){.fd = -1};
    int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    Log log = {.file = {.fd = fd, .path = path, .error = error}, .options = options, .changed_ms = changed_wall_ms(fd)};
    bool ok = unpack_gzip(&log.file) && open_contents(input, &log);
    input->output = log.output;
    if (log.file.cut)
        notes_add(&input->notes, "%s is cut off: its compressed data stops early, and was read as far as it goes.",
                  path);
    if (log.file.fd >= 0)
        close(log.file.fd);
    log_free(&log);
    if (!ok)
        input_close(input);
    return ok;
}

void input_close(Input *input) {
    if (input->fd >= 0)
        close(input->fd);
    job_output_free(input->output);
    input->output = NULL;
    input->fd = -1;
}
