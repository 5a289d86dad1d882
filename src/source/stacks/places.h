// Adds up a thread's samples by the place where it stands, which is what the workers of a pod are compared by.
#pragma once

#include "frames.h"

typedef struct SeenPlace SeenPlace;

// Zeroed memory is empty.
typedef struct {
    SeenPlace *items; // the caller frees them
    int count;
    double samples;
} SeenPlaces;

// Takes in one stack, which has at least one frame.
void places_add(SeenPlaces *places, const PythonFrame *frames, int count, PlaceKind kind, double samples);
// Sets the place and the calls of `stacks`. `others_wait` says that another thread waits for the TPU or a barrier.
void places_sum_up(const SeenPlaces *places, bool others_wait, Stacks *stacks);
