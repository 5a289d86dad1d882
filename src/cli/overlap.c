#include "overlap.h"

#include "record/writer.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// Whether writing to `fd` would spoil the file at `path`. A device such as /dev/null keeps nothing that could be
// spoilt.
static bool is_open_as(const char *path, int fd) {
    struct stat named, held;
    if (stat(path, &named) != 0 || fstat(fd, &held) != 0)
        return false;
    bool keeps_nothing = S_ISCHR(held.st_mode) && !isatty(fd);
    return is_same_file(&named, &held) && !keeps_nothing;
}

// Only an empty file is compared with the log, so a log on a hung mount is seldom touched here. A log with anything in
// it is refused later, because it is not a recording.
static bool is_the_log(const char *path, const char *log) {
    if (text_equal(path, log))
        return true;
    struct stat recording, logged;
    bool is_empty_file = stat(path, &recording) == 0 && S_ISREG(recording.st_mode) && recording.st_size == 0;
    return is_empty_file && stat(log, &logged) == 0 && is_same_file(&recording, &logged);
}

static bool check_recording(const Options *options, const char *path, Error *error) {
    bool is_stdout = text_equal(path, WRITER_STANDARD_OUTPUT) || is_open_as(path, STDOUT_FILENO);
    if (options->wrapped && (is_stdout || is_open_as(path, STDERR_FILENO)))
        return FAIL(error, "the command's output would be mixed into the recording: record to a file of its own");
    bool prints = options->format || options->command == COMMAND_WATCH;
    if (is_stdout && prints)
        return FAIL(error, "what tputop prints would be mixed into the recording: record to a file of its own");
    if (options->sources.log && is_the_log(path, options->sources.log))
        return FAIL(error, "%s is the job's log: record to a file of its own", path);
    return true;
}

static bool check_inputs(const Options *options, Error *error) {
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode))
        return true;
    for (int i = 0; i < options->argument_count; i++)
        if (is_open_as(options->arguments[i], STDOUT_FILENO))
            return FAIL(error, "%s is both the input and the output: send the output to another file",
                        options->arguments[i]);
    return true;
}

bool overlap_check(const Options *options, Error *error) {
    switch (options->command) {
    case COMMAND_RECORD: return check_recording(options, options->arguments[0], error);
    case COMMAND_REPLAY:
    case COMMAND_REPORT:
    case COMMAND_COMPARE:
    case COMMAND_PROFILE: return check_inputs(options, error);
    default: return !options->record || check_recording(options, options->record, error);
    }
}
