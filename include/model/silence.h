// Tells when a job's next step is overdue, by comparing its silence with the gaps that its log has had before.
#pragma once

#include "model/sample.h"

#define SILENCE_GAPS 8

// The gaps in a job's log so far. Zeroed memory has seen none.
typedef struct {
    float gaps_s[SILENCE_GAPS]; // a ring of the latest times between two arrivals of progress
    int64_t gap_count;
    double longest_gap_s;
    int64_t arrived_ms;     // when progress last arrived, or 0 if it was all there before the job was watched
    bool steps_without_mxu; // the MXU read idle even as progress arrived, so that it tells nothing
    double overdue_s;       // how long the job has been silent, if that is too long; else 0
} Silence;

// Takes note of a job's new figures. `unbroken` says that it was watched all the way from `was` to `is`.
void silence_observe(Silence *silence, const Value *was, const Value *is, int64_t now_ms, bool unbroken);
// Sets `overdue_s`. `mxu_is_idle` says that the chips do no arithmetic, so that no steps can be held in a buffer.
void silence_judge(Silence *silence, const Job *job, int64_t now_ms, bool mxu_is_idle);
// The time that usually passes between two arrivals of progress, or NaN.
double silence_usual_gap_s(const Silence *silence, const Value *figures);

// Whether silence_judge has found the job's next step overdue.
static inline bool silence_is_overdue(const Silence *silence) {
    return silence->overdue_s > 0;
}
