#include "formats.h"

#include <string.h>

// This much of a file is looked at to tell its format.
#define HEAD_BYTES 65536
#define TAR_MARK "ustar"
#define TAR_MARK_OFFSET 257

static bool starts_with(const TraceInput *file, const char *start) {
    return trace_input_available(file) >= strlen(start) && memcmp(file->at, start, strlen(start)) == 0;
}

// Such a file starts with a plane's tag, and then has U+FFFD in place of the first bytes of the plane's length.
static bool was_copied_as_text(const TraceInput *file) {
    return starts_with(file, "\n\xef\xbf\xbd\xef\xbf\xbd");
}

bool trace_is_still_gzipped(const TraceInput *file) {
    return starts_with(file, "\x1f\x8b\x08");
}

static bool is_tar(const TraceInput *file) {
    return trace_input_available(file) > TAR_MARK_OFFSET + strlen(TAR_MARK) &&
           memcmp(file->at + TAR_MARK_OFFSET, TAR_MARK, strlen(TAR_MARK)) == 0;
}

TraceReader *trace_reader_for(TraceInput *file) {
    trace_input_need(file, HEAD_BYTES);
    if (was_copied_as_text(file))
        return NULL;
    if (xplane_recognises(file))
        return xplane_read;
    return trace_json_recognises(file) ? trace_json_read : NULL;
}

// Says what a file that is no trace seems to be, and how to get the trace instead.
static bool refuse_other_file(const TraceInput *file, const char *path, Error *error) {
    if (!file->end_offset)
        return FAIL(error, "%s is empty, which can mean that the capture overflowed; capture a shorter time", path);
    if (was_copied_as_text(file))
        return FAIL(error, "%s was copied as text, which replaced its bytes; copy it again as binary", path);
    if (starts_with(file, "version https://git-lfs"))
        return FAIL(error, "%s is only a Git LFS pointer; get the trace with git lfs pull", path);
    bool is_zip = starts_with(file, "PK\3\4");
    if (is_tar(file) || is_zip)
        return FAIL(error, "%s is an archive; unpack it with %s, and give the folder", path,
                    is_tar(file) ? "tar xf" : "unzip");
    if (starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff"))
        return FAIL(error, "%s is UTF-16 text; if it is a JSON trace, convert it with iconv -f UTF-16 -t UTF-8", path);
    return FAIL(error, "%s is not an XProf trace: neither an .xplane.pb nor a .trace.json", path);
}

bool trace_refuse(const TraceInput *file, const char *path, Error *error) {
    switch (file->fault) {
    case FAULT_TOO_LARGE: return FAIL(error, "%s holds more than the limit of 8 GiB", path);
    case FAULT_READ: return FAIL(error, "cannot read %s: %s", path, strerror(file->read_errno));
    case FAULT_GZIP: return FAIL(error, "cannot read %s: its gzip data is damaged", path);
    case FAULT_LARGE_EVENT: return FAIL(error, "%s " HAS_LARGE_EVENT ", before its first TPU op", path);
    case FAULT_DAMAGED: return FAIL(error, "%s is damaged before its first TPU op", path);
    case FAULT_CUT: return FAIL(error, "%s is cut short before its first TPU op; it may still be being written", path);
    default: return refuse_other_file(file, path, error);
    }
}
