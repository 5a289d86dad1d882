// The places in a file from which it can be read. Time may start again anywhere in recordings that were joined, so
// they are found by skimming the file, not by bisection.
#pragma once

#include "base/moment.h"
#include "lines.h"

typedef struct {
    int64_t offset, at_ms;
    int64_t shift_ms; // of its run's clock
    bool unchecked;   // its frame was hopped over, so its checksum has not been seen
} Landmark;

// Zeroed memory is a file that has not been skimmed yet.
typedef struct {
    Landmark *items;
    ClockSpan *clock_spans; // of what has been skimmed
    int count, clock_span_count;
} Landmarks;

// Returns the last landmark at or before `at_ms`, or else the start of the file. Skimming for it moves `lines`.
Landmark landmarks_find(Landmarks *landmarks, RecordLines *lines, int64_t at_ms);
// Makes the next search skim the file anew.
void landmarks_forget(Landmarks *landmarks);
// Extends the clock spans to a later sample.
void landmarks_note_time(Landmarks *landmarks, int64_t at_ms, int64_t wall_ms);
