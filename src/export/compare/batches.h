// Cuts a run's readings into a few equal batches of time. The test of noise works on the batches' means, in points: a
// point is one percent of all time for a gauge, and about one percent of the figure for a job's speed.
#pragma once

#include "model/model.h"

#define MOST_BATCHES 64

// What noise is taken to be like, where the readings leave that open.
typedef struct {
    double sigma;           // in points
    double slowest_drift_s; // This is allowed for in any run, however short. Past half of it, slower is less likely.
} UsualNoise;

typedef struct {
    double gap_s;  // since the batch before
    double points; // the mean of its readings
    double weight; // its share of the run
} NoiseBatch;

typedef struct {
    NoiseBatch items[MOST_BATCHES];
    int count;
    int changes; // how many batches differ from the one before
    double batch_s;
    double mean, variance;
    UsualNoise usual;
} NoiseBatches;

// The batches of a curve from `from_ms` to the run's end. `point` is one point in the curve's unit.
NoiseBatches batches_of_curve(const Model *model, Curve curve, int64_t from_ms, double point);
// The batches of one of a job's figures, with one for each point of its history that has the figure.
NoiseBatches batches_of_progress(const ProgressHistory *history, JobFigure figure);
// The points that this share of the batches lies below.
double batches_quantile(const NoiseBatches *batches, double share);
