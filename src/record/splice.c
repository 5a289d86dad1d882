// Puts the runs of a file on one clock. Each run has a clock of its own, so in recordings that were joined, time starts
// again.
#include "record/codec.h"

#include "base/clock.h"
#include "base/mem.h"

// This is put between runs that overlap or go back in time, since their true gap is not known.
#define UNKNOWN_GAP_MS (10 * SECOND_MS)
// A longer gap, of about four years, is cut to this, so that the times stay within what a line can hold.
#define LONGEST_GAP_MS (CLOCK_ORIGIN_MS / 8)

int64_t splice_next_ms(Stamp last, int64_t wall_ms, int interval_ms) {
    if (wall_ms > last.wall_ms)
        return last.at_ms + MIN(wall_ms - last.wall_ms, LONGEST_GAP_MS);
    // Four intervals are enough for the gap to show as a hole.
    int64_t gap_ms = MAX(UNKNOWN_GAP_MS, 4 * (int64_t)MAX(last.interval_ms, interval_ms));
    return (last.at_ms + gap_ms) / SECOND_MS * SECOND_MS;
}

bool splice_open_stretch(RunJoiner *splice, Stamp stamp) {
    Stamp last = splice->last;
    bool goes_back = stamp.at_ms <= last.at_ms;
    bool same_clock = stamp.wall_ms - stamp.at_ms == last.wall_ms - last.at_ms;
    if (goes_back && same_clock && !splice->after_header)
        return false;
    bool starts_another_run = last.at_ms && (goes_back || splice->after_header);
    if (starts_another_run)
        splice->shift_ms += splice_next_ms(last, stamp.wall_ms, stamp.interval_ms) - stamp.at_ms;
    splice->last = stamp;
    splice->after_header = false;
    return true;
}
