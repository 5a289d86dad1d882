// Judges an analysed trace, with the same findings and cures as a live run has.
#pragma once

#include "model/profile.h"

// Fills in the profile's findings, leaving out those in `ignored`, and its verdict.
void advisor_judge_profile(Profile *profile, FindingSet ignored);
