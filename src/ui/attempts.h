// A run's attempts along a time axis, and what their time went on.
#pragma once

#include "model/run_summary.h"
#include "view.h"

// The run of a job, or NULL. The job may be NULL too.
const Run *attempts_run_of(const Model *model, const JobRecord *record);
// The same, but NULL unless the run has had several attempts.
const Run *attempts_restarted_run(const Model *model, const JobRecord *record);
// The axis that holds a whole run.
Axis attempts_axis(const Run *run, int columns);

// What the jobs of a run have logged of a figure in each column of an axis, from the few points that a record keeps. It
// is NaN where they have not. The caller frees the result.
double *attempts_figure_by_column(const Model *model, const Run *run, JobFigure figure, const Axis *axis);
// Whether each column lies in work that a later attempt had to do again. The caller frees the result.
bool *attempts_redone_by_column(const Run *run, const Axis *axis);
// Draws one row in which each attempt is a line, with its number, its start-up, its pauses and its lost work.
void attempts_draw_band(const Model *model, Pen pen, const Run *run, const Axis *axis);

// Draws a row that is shared out by what a run's time went on.
void attempts_draw_split(Pen *pen, const Goodput *goodput);
// Draws each of those times with its sign, and what the restarts cost, in as many rows as that takes.
void attempts_draw_times(const Model *model, Pen *pen, const Goodput *goodput);
