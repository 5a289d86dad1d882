#include "tally.h"

#include <stdlib.h>
#include <string.h>

// A timestamp past this, 11 days, does not count from the session's start.
#define EPOCH_NS INT64_C(1000000000000000)

PlaneKind tally_plane(Tally *tally, const char *name, Lane **lane) {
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
    if (tally->lane_count == DEVICE_LIMIT) {
        tally->overfull = true;
        return PLANE_OTHER;
    }
    *lane = *APPEND(tally->lanes, tally->lane_count) = mem_alloc(sizeof **lane);
    (*lane)->host = tally->host_count - 1;
    (*lane)->index = (int)strtol(number, NULL, 10);
    return PLANE_TPU;
}

LineKind tally_line_kind(const char *name) {
    static const char *const NAMES[] = {"XLA Ops", "XLA Modules", "Steps"};
    return (LineKind)(text_find(NAMES, COUNT_OF(NAMES), name) + 1);
}

int64_t tally_time(Tally *tally, int64_t timestamp_ns) {
    if (timestamp_ns > EPOCH_NS) {
        tally->epoch_ns = tally->epoch_ns ? tally->epoch_ns : timestamp_ns;
        timestamp_ns -= tally->epoch_ns;
    }
    return timestamp_ns > -EPOCH_NS && timestamp_ns <= EPOCH_NS ? 1000 * timestamp_ns : TIME_LIMIT_PS;
}

bool tally_accepts(Tally *tally, const When *when) {
    bool sound = when->start > -TIME_LIMIT_PS && when->start < TIME_LIMIT_PS && when->duration >= 0 &&
                 when->duration < TIME_LIMIT_PS / 4;
    tally->misplaced += !sound;
    return sound;
}

static size_t kept_bytes(const Tally *tally) {
    const HostLog *log = &tally->host_log;
    size_t ops = (size_t)tally->op_count * sizeof(Op) + index_bytes(&tally->op_index);
    size_t host =
        (size_t)log->name_count * sizeof(HostName) + index_bytes(&log->name_index) + index_bytes(&log->dispatchers);
    return texts_bytes(&tally->texts) + ops + host + tally->lane_bytes + tally->reader_bytes;
}

bool tally_has_room(Tally *tally) {
    if (kept_bytes(tally) > (size_t)CLAMP(tally->file_bytes / 2, LEAST_ROOM_BYTES, MOST_ROOM_BYTES))
        tally->overfull = true;
    return !tally->overfull;
}

int tally_text(Tally *tally, const char *text, size_t limit) {
    return tally_has_room(tally) ? texts_add(&tally->texts, text, limit) : 0;
}

void tally_end_file(Tally *tally) {
    int first = tally->lane_count;
    while (first && tally->lanes[first - 1]->host == tally->host_count - 1)
        first--;
    int kept = first;
    for (int i = first; i < tally->lane_count; i++) {
        Lane *lane = tally->lanes[i];
        lane_finish(tally, lane);
        if (lane->busy_ps) {
            steps_finish(tally, lane);
            steps_free(lane);
            tally->lanes[kept++] = lane;
        } else {
            lane_free(lane);
        }
    }
    tally->lane_count = kept;
    if (kept > first)
        blame_gaps(tally, tally->lanes + first, kept - first);
    host_log_free(&tally->host_log);
    // What is left of a lane has a fixed size, and DEVICE_LIMIT bounds their number.
    tally->lane_bytes = tally->reader_bytes = 0;
}

void tally_free(Tally *tally) {
    for (int i = 0; i < tally->lane_count; i++)
        lane_free(tally->lanes[i]);
    free(tally->lanes);
    free(tally->ops);
    free(tally->hosts);
    index_free(&tally->op_index);
    host_log_free(&tally->host_log);
    texts_free(&tally->texts);
}
