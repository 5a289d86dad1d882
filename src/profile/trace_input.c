#include "trace_input.h"

#include "base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WINDOW_BYTES (128 << 10)

bool trace_input_open(TraceInput *file, const char *path) {
    *file = (TraceInput){.gz = gzopen(path, "rbe"), .room = WINDOW_BYTES};
    if (!file->gz)
        return false;
    gzbuffer(file->gz, WINDOW_BYTES / 4);
    file->window = mem_alloc(WINDOW_BYTES + TRACE_SLACK_BYTES);
    file->at = file->window;
    file->end = file->window;
    return true;
}

void trace_input_close(TraceInput *file) {
    if (file->gz)
        gzclose(file->gz);
    free(file->window);
    *file = (TraceInput){0};
}

bool trace_input_fail(TraceInput *file, TraceFault fault) {
    file->fault = MAX(file->fault, fault);
    return false;
}

static void record_zlib_fault(TraceInput *file) {
    int code;
    gzerror(file->gz, &code);
    if (code == Z_ERRNO && !file->read_errno)
        file->read_errno = errno;
    switch (code) {
    case Z_OK: break;
    case Z_BUF_ERROR: trace_input_fail(file, FAULT_CUT); break;
    case Z_ERRNO: trace_input_fail(file, FAULT_READ); break;
    default: trace_input_fail(file, FAULT_GZIP);
    }
}

bool trace_input_refill(TraceInput *file, size_t bytes) {
    size_t kept = trace_input_available(file);
    memmove(file->window, file->at, kept);
    if (bytes > file->room) {
        file->room = bytes;
        file->window = mem_resize(file->window, file->room + TRACE_SLACK_BYTES);
    }
    int result = gzread(file->gz, file->window + kept, (unsigned)(file->room - kept));
    int got = MAX(result, 0);
    file->at = file->window;
    file->end = file->window + kept + got;
    file->end_offset += got;
    record_zlib_fault(file);
    if (file->end_offset > TRACE_LIMIT_BYTES) {
        file->at = file->end;
        trace_input_fail(file, FAULT_TOO_LARGE);
    }
    return trace_input_available(file) >= bytes;
}

bool trace_input_skip_to(TraceInput *file, int64_t offset) {
    if (offset > file->end_offset) {
        // Reading the last byte that is skipped proves that it is there.
        file->at = file->end;
        file->end_offset = offset - 1;
        if (gzseek(file->gz, offset - 1, SEEK_SET) < 0 || !trace_input_refill(file, 1))
            return trace_input_fail(file, FAULT_CUT);
    }
    file->at = file->end - (file->end_offset - offset);
    return true;
}
