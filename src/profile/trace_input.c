#include "trace_input.h"

#include "base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WINDOW_BYTES (128 << 10)

bool tape_open(Tape *tape, const char *path) {
    *tape = (Tape){.file = gzopen(path, "rbe"), .room = WINDOW_BYTES};
    if (!tape->file)
        return false;
    gzbuffer(tape->file, WINDOW_BYTES / 4);
    tape->at = tape->end = tape->window = mem_alloc(WINDOW_BYTES + TAPE_SLACK_BYTES);
    return true;
}

void tape_close(Tape *tape) {
    if (tape->file)
        gzclose(tape->file);
    free(tape->window);
    *tape = (Tape){0};
}

bool tape_fail(Tape *tape, Fault fault) {
    tape->fault = MAX(tape->fault, fault);
    return false;
}

bool tape_refill(Tape *tape, size_t bytes) {
    size_t kept = (size_t)(tape->end - tape->at);
    memmove(tape->window, tape->at, kept);
    if (bytes > tape->room)
        tape->window = mem_resize(tape->window, (tape->room = bytes) + TAPE_SLACK_BYTES);
    int got = gzread(tape->file, tape->window + kept, (unsigned)(tape->room - kept)), code;
    tape->at = tape->window;
    tape->end = tape->window + kept + MAX(got, 0);
    tape->end_offset += MAX(got, 0);
    gzerror(tape->file, &code);
    if (code == Z_ERRNO && !tape->read_errno)
        tape->read_errno = errno;
    if (code != Z_OK)
        tape_fail(tape, code == Z_BUF_ERROR ? FAULT_CUT : code == Z_ERRNO ? FAULT_READ : FAULT_GZIP);
    if (tape->end_offset > TAPE_LIMIT_BYTES) {
        tape->at = tape->end;
        tape_fail(tape, FAULT_TOO_LARGE);
    }
    return (size_t)(tape->end - tape->at) >= bytes;
}

bool tape_skip_to(Tape *tape, int64_t offset) {
    if (offset > tape->end_offset) {
        // Reading the last byte that is skipped proves that it is there.
        tape->at = tape->end;
        tape->end_offset = offset - 1;
        if (gzseek(tape->file, offset - 1, SEEK_SET) < 0 || !tape_refill(tape, 1))
            return tape_fail(tape, FAULT_CUT);
    }
    tape->at = tape->end - (tape->end_offset - offset);
    return true;
}
