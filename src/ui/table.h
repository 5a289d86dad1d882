// What the views of raw series share: tables of distributions, and the words for a view that has nothing to show.
#pragma once

#include "model/distribution.h"
#include "view.h"

// Draws a rule with a title, and with the series' age once it is no longer fresh. The series may be NULL.
void table_heading(const ViewContext *context, Pen *pen, const char *title, const Series *series);
// The earlier reading to subtract from a series, or NULL. If there is none because a count fell, it draws a row that
// says so.
const Series *table_earlier(const ViewContext *context, Pen *pen, const Series *series);

// Says why a view is empty, how to fill it, and what to type for that. `code` may be NULL.
void table_empty(Pen *pen, const char *why, const char *how, const char *code);
// Says why a view of the runtime's series is empty. `why` and `purpose` are used if the runtime does answer.
void table_runtime_empty(const ViewContext *context, Pen *pen, const char *why, const char *purpose);

// Draws the column titles for the count, the mean and the percentiles.
void table_distribution_titles(Pen *pen, const char *label, const Percentile *percentiles);
// Draws a row under them. Its numbers are times in units of `unit_s` seconds, or with 0 they are not times.
void table_times(Pen *pen, Ink ink, const char *label, const Point *point, const Percentile *percentiles,
                 double unit_s);
