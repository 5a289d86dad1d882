#include "recent.h"

#include "base/clock.h"

#include <string.h>

#define PAST_LIMIT_BYTES (2 << 20)

void recent_add(RecentPast *past, const char *line) {
    if (past->lines.length < PAST_LIMIT_BYTES)
        buf_add(&past->lines, line, strlen(line) + 1);
}

int64_t recent_next_ms(RecentPast *past, const WorkerClocks *clocks) {
    while (!past->has_next && past->used_bytes < past->lines.length) {
        const char *line = past->lines.data + past->used_bytes;
        size_t length = strlen(line);
        past->used_bytes += length + 1;
        past->has_next = codec_decode(&past->decoder, line, length) == LINE_SAMPLE;
        if (past->has_next && sight_find_excess(&past->decoder))
            recent_free(past);
    }
    return past->has_next ? past->decoder.sample.at_ms + clocks->shift_ms : NEVER_MS;
}

void recent_play(RecentPast *past, const WorkerClocks *clocks, int64_t at_ms) {
    past->sight.clocks = *clocks;
    while (recent_next_ms(past, clocks) <= at_ms) {
        sight_take(&past->sight, &past->decoder.sample, at_ms);
        past->has_next = false;
    }
}

void recent_free(RecentPast *past) {
    buf_free(&past->lines);
    codec_free(&past->decoder);
    sight_free(&past->sight);
    *past = (RecentPast){0};
}
