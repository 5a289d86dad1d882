#include "tally.h"

#include <stdlib.h>
#include <string.h>

// The memory that may be kept of a trace is half of its size on disk, within these bounds. The lower leaves room, under
// 200 MB, for a table while it doubles and for what has a fixed size.
#define LEAST_ROOM_BYTES 128000000
#define MOST_ROOM_BYTES 1000000000

// A timestamp past this, 11 days, does not count from the session's start.
#define EPOCH_NS INT64_C(1000000000000000)

PlaneKind tally_plane(TraceTally *tally, const char *name, CoreOps **core) {
    static const char TPU[] = "/device:TPU:";
    const char *tpu = strstr(name, TPU);
    tally->any_gpu |= strstr(name, "/device:GPU:") != NULL;
    if (!tpu)
        return strstr(name, "/host:CPU") ? PLANE_HOST : PLANE_OTHER;
    const char *number = tpu + strlen(TPU);
    size_t digits = strspn(number, "0123456789");
    tally->any_tpu = true;
    tally->any_sparse_core |= strstr(number, "SparseCore") != NULL;
    if (!digits || digits > 6 || (number[digits] && !text_starts(number + digits, " (pid")))
        return PLANE_OTHER;
    if (tally->core_count == DEVICE_LIMIT) {
        tally->past_limit = true;
        return PLANE_OTHER;
    }
    *core = *APPEND(tally->cores, tally->core_count) = mem_alloc(sizeof **core);
    (*core)->host = tally->host_count - 1;
    (*core)->index = (int)strtol(number, NULL, 10);
    return PLANE_TPU;
}

TraceLineKind tally_line_kind(const char *name) {
    static const char *const NAMES[] = {"XLA Ops", "XLA Modules", "Steps"};
    return (TraceLineKind)(text_find(NAMES, COUNT_OF(NAMES), name) + 1);
}

int64_t tally_time(TraceTally *tally, int64_t timestamp_ns) {
    if (timestamp_ns > EPOCH_NS) {
        tally->epoch_ns = tally->epoch_ns ? tally->epoch_ns : timestamp_ns;
        timestamp_ns -= tally->epoch_ns;
    }
    return timestamp_ns > -EPOCH_NS && timestamp_ns <= EPOCH_NS ? 1000 * timestamp_ns : TIME_LIMIT_PS;
}

bool tally_accepts(TraceTally *tally, const TraceTime *when) {
    bool sound = when->start > -TIME_LIMIT_PS && when->start < TIME_LIMIT_PS && when->duration >= 0 &&
                 when->duration < TIME_LIMIT_PS / 4;
    tally->misplaced += !sound;
    return sound;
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
