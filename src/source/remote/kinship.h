// Tells whether hosts that the user has listed can be the workers of one job. Only those may be summed as one attempt.
#pragma once

#include "model/sample.h"

// Whether something in the sample shows that its hosts are not all of one slice.
bool kinship_is_disproved(const Sample *sample);
