// How commands print their output and their errors.
#include "commands.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int command_fail(const Error *error) {
    error_print("%s", error->text);
    return EXIT_FAILED;
}

int command_refuse(const Error *error) {
    error_print("%s", error->text);
    return EXIT_USAGE;
}

Format command_format(const Options *options) {
    return options->format == FORMAT_NONE ? FORMAT_TEXT : options->format;
}

// Whether a write to standard output failed with this errno because nobody reads it any more.
static bool reader_has_gone(int cause) {
    // A terminal that has hung up answers EIO. So does a failing disk, but a file can seek and a terminal cannot.
    if (cause == EIO)
        return lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0;
    return cause == EPIPE || cause == ECONNRESET;
}

bool command_print(const Buf *text, int *status) {
    if (file_write_all(STDOUT_FILENO, text->data, text->length) == text->length)
        return true;
    int cause = errno;
    if (!reader_has_gone(cause)) {
        error_print("cannot write the output: %s", strerror(cause));
        *status = EXIT_FAILED;
    }
    return false;
}

int command_finish(Buf *text) {
    int status = EXIT_OK;
    command_print(text, &status);
    buf_free(text);
    return status;
}
