// Works out a job's rates, MFU, time left and costs from what a job or its user states.
#pragma once

#include "model/model.h"

// Fills in what follows from the stated figures of a record's job.
void progress_derive(const Model *model, const JobRecord *record, Value figures[JOB_FIGURE_COUNT]);
// The figures of all the time that a job was watched: its last step and loss, and medians for the rest.
void progress_of_record(const Model *model, const JobRecord *record, Value figures[JOB_FIGURE_COUNT]);
// Whether any figure of the group, METRIC_PROGRESS or METRIC_SERVING, is known.
bool progress_has(const Value *figures, unsigned group);
// Whether the job has been silent for far longer than usual, so that its pace may no longer hold.
bool progress_stale(const Value *figures);
// How many steps the job takes from one line of progress to the next, or an upper bound on that. It is 1 where nothing
// tells.
double progress_steps_a_line(const Value *figures);
// Whether its last step is its total.
bool progress_is_complete(const Value *figures);
// Whether it is so close to its total that it owes no further line of progress.
bool progress_may_be_complete(const Value *figures);
// A job's figure for people: "0.59 s", "41,250", "$0.15", or "--".
ShortText progress_spell(JobFigure figure, Value value);
// The same for a step, or a number of steps.
ShortText progress_spell_step(double step);
// A figure with its name: "step time 0.59 s", "8,670 tokens/s", "$0.15 a million tokens".
ShortText progress_phrase(JobFigure figure, Value value);
// Why a job's output cannot be read and what to do about it, or NULL.
const char *progress_cure(const Job *job);
