#include "tally.h"

#include <stdlib.h>
#include <string.h>

// The memory that may be kept of a trace is half of its size on disk, within these bounds. The lower leaves room, under
// 200 MB, for a table while it doubles and for what has a fixed size.
#define LEAST_ROOM_BYTES 128000000
#define MOST_ROOM_BYTES 1000000000

// A timestamp past this, which is 11 days, counts from 1970 and not from the session's start.
#define EPOCH_NS INT64_C(1000000000000000)

// Whether what follows "/device:TPU:" is a core's number alone, or that and a pid. A SparseCore's plane has more.
static bool names_a_core(const char *number) {
    size_t digits = strspn(number, "0123456789");
    const char *rest = number + digits;
    bool is_number = digits > 0 && digits <= 6;
    return is_number && (!*rest || text_starts(rest, " (pid"));
}

static CoreOps *add_core(TraceTally *tally, int index) {
    CoreOps *core = mem_alloc(sizeof *core);
    core->host = tally->host_count - 1;
    core->index = index;
    *APPEND(tally->cores, tally->core_count) = core;
    return core;
}

PlaneKind tally_plane(TraceTally *tally, const char *name, CoreOps **core) {
    static const char TPU[] = "/device:TPU:";
    if (strstr(name, "/device:GPU:"))
        tally->any_gpu = true;
    const char *tpu = strstr(name, TPU);
    if (!tpu)
        return strstr(name, "/host:CPU") ? PLANE_HOST : PLANE_OTHER;
    const char *number = tpu + strlen(TPU);
    tally->any_tpu = true;
    if (strstr(number, "SparseCore"))
        tally->any_sparse_core = true;
    if (!names_a_core(number))
        return PLANE_OTHER;
    if (tally->core_count == DEVICE_LIMIT) {
        tally->past_limit = true;
        return PLANE_OTHER;
    }
    *core = add_core(tally, (int)strtol(number, NULL, 10));
    return PLANE_TPU;
}

TraceLineKind tally_line_kind(const char *name) {
    if (text_equal(name, "XLA Ops"))
        return LINE_OPS;
    if (text_equal(name, "XLA Modules"))
        return LINE_PROGRAMS;
    return text_equal(name, "Steps") ? LINE_STEPS : LINE_OTHER;
}

int64_t tally_time(TraceTally *tally, int64_t timestamp_ns) {
    if (timestamp_ns > EPOCH_NS) {
        if (!tally->epoch_ns)
            tally->epoch_ns = timestamp_ns;
        timestamp_ns -= tally->epoch_ns;
    }
    bool is_in_range = timestamp_ns > -EPOCH_NS && timestamp_ns <= EPOCH_NS;
    return is_in_range ? 1000 * timestamp_ns : TIME_LIMIT_PS;
}

bool tally_accepts(TraceTally *tally, const TraceTime *when) {
    bool start_is_in_range = when->start > -TIME_LIMIT_PS && when->start < TIME_LIMIT_PS;
    bool duration_is_in_range = when->duration >= 0 && when->duration < DURATION_LIMIT_PS;
    if (start_is_in_range && duration_is_in_range)
        return true;
    tally->misplaced++;
    return false;
}

static size_t kept_bytes(const TraceTally *tally) {
    const HostEvents *log = &tally->host_events;
    size_t ops = (size_t)tally->op_count * sizeof(TraceOp) + index_bytes(&tally->op_index);
    size_t host = (size_t)log->name_count * sizeof(HostEventName) + index_bytes(&log->name_index) +
                  index_bytes(&log->dispatchers);
    return texts_bytes(&tally->texts) + ops + host + tally->core_bytes + tally->reader_bytes;
}

bool tally_has_room(TraceTally *tally) {
    if (kept_bytes(tally) > (size_t)CLAMP(tally->file_bytes / 2, LEAST_ROOM_BYTES, MOST_ROOM_BYTES))
        tally->past_limit = true;
    return !tally->past_limit;
}

int tally_text(TraceTally *tally, const char *text, size_t limit) {
    return tally_has_room(tally) ? texts_add(&tally->texts, text, limit) : 0;
}
