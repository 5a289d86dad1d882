// People stop their TPU on `unused`, so its hook needs more than the finding: any doubt, and any sign of life, holds it
// back. docs/findings.md lists the guards.
#pragma once

#include "model/model.h"

typedef enum {
    PROOF_NONE,
    PROOF_NEEDS_CHECK, // only a fresh look at processes, traffic and peers is missing
    PROOF_GIVEN,
} Proof;

// Whether this host's TPU has provably been unused for `wait_ms`.
Proof proof_of_unused(const Model *model, int64_t wait_ms);
// Why no proof can be had on this host, or NULL if one can.
const char *proof_obstacle(const Model *model);
