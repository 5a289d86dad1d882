// Where one tputop's samples of a host go on from another's. Each has numbered the jobs and their changes by itself.
#pragma once

#include "model/sample.h"

typedef struct {
    int live, past;
} Renaming;

// Zeroed memory changes nothing.
typedef struct {
    int64_t at_ms; // of the other's last sample
    int change_shift;
    Renaming *renamings;
    int renaming_count;
} Seam;

void seam_measure(Seam *seam, const Sample *last, const Sample *first);
void seam_stitch(const Seam *seam, Sample *sample);
void seam_free(Seam *seam);
