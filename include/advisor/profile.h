// The verdict on a profile, in the words of the other findings.
#pragma once

#include "model/profile.h"

// Fills in its findings and its verdict. `ignored` has a bit a FindingId.
void advisor_judge_profile(Profile *profile, FindingSet ignored);
