// Events and findings as marks on a time axis, and events as a list.
#pragma once

#include "view.h"

typedef struct {
    const char *word; // says what the glyph stands for
    uint32_t glyph;
    char ascii;
    Ink ink;
    int weight; // the heaviest takes a column that several fall in; 0 means that there is no mark
} TimeMark;

#define FINDING_GLYPH U'▲'

const TimeMark *marks_for_event(EventKind kind);
// Divides a time into `count` columns and gives the mark of each, for the job with this serial or, with 0, for all
// jobs. The caller frees the result.
TimeMark *marks_by_column(const Model *model, int job, int64_t from_ms, int64_t to_ms, int count);

// In the rest, a NULL job stands for all jobs.

// Draws the row under a graph: a corner at the pen's position, and then a line with times and marks.
void marks_draw_axis(const ViewContext *context, Pen *pen, const Axis *axis, const JobTrack *job);
// How many events the list has.
int marks_count(const Model *model, const JobTrack *job);
// Draws a rule and under it the latest events, a row each.
void marks_draw_list(const ViewContext *context, Pen *pen, const JobTrack *job, int most_rows);
