// A function for each reader of outside bytes. libFuzzer calls them, and so does the unit test of the kept inputs.
#pragma once

#include "base/buf.h"

typedef struct {
    const char *name; // also its folder under tests/fuzz/inputs
    void (*run)(Buf *bytes);
} FuzzTarget;

// NULL for an unknown name.
const FuzzTarget *fuzz_target(const char *name);
extern const FuzzTarget FUZZ_TARGETS[];
extern const int FUZZ_TARGET_COUNT;
// How many inputs have been accepted as sound so far.
extern int fuzz_accepted;
