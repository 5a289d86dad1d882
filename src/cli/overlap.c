#include "overlap.h"

#include "record/writer.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// A device such as /dev/null keeps nothing that could be spoilt.
static bool leads_to(const char *path, int fd) {
    struct stat named, held;
    return stat(path, &named) == 0 && fstat(fd, &held) == 0 && is_same_file(&named, &held) &&
           (!S_ISCHR(held.st_mode) || isatty(fd));
}

// A log with anything in it is refused later, as no recording. So one on a hung mount is seldom looked at here.
static bool is_the_log(const char *path, const char *log) {
    struct stat recording, logged;
    if (text_equal(path, log))
        return true;
    return stat(path, &recording) == 0 && S_ISREG(recording.st_mode) && !recording.st_size && stat(log, &logged) == 0 &&
           is_same_file(&recording, &logged);
}

static bool check_recording(const Options *options, const char *path, Error *error) {
    bool to_output = text_equal(path, WRITER_STANDARD_OUTPUT) || leads_to(path, STDOUT_FILENO);
    if (options->wrapped && (to_output || leads_to(path, STDERR_FILENO)))
        return FAIL(error, "the command's output would be mixed into the recording: record to a file of its own");
    if (to_output && (options->format || options->command == COMMAND_WATCH))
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
        if (leads_to(options->arguments[i], STDOUT_FILENO))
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
