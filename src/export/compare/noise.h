// Whether the means of two runs differ by more than their noise. docs/reference.md gives the method.
#pragma once

#include "model/model.h"

// A change counts if the chance that it is noise is below this. Duty, MXU and speed are each tested, and together their
// false alarms stay under 1 in 20.
#define MOST_CHANCE 0.015

// The chance that noise alone moves a curve's mean as far as `change`, or NaN when a run is too short to show its
// noise. `point` is a percentage point in the curve's unit.
double noise_chance(const Model *before, const Model *after, Curve curve, double change, double point);

// The same test for the medians of a figure in two jobs' histories, of which the later is `ratio` times the earlier.
double noise_chance_of_ratio(const ProgressHistory *before, const ProgressHistory *after, JobFigure figure,
                             double ratio);
