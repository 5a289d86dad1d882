// Reads XProf traces as a stream, and works out where the TPU's time went.
#pragma once

#include "model/generation.h"
#include "model/profile.h"

// Whether a file starts as a trace does, or a folder holds one.
bool profile_recognises(const char *path);
// Analyses a trace, or the newest run under a folder. `generation` gives the peaks to a trace that has none, and may be
// NULL. This keeps no state and prints nothing, so any thread may call it. After success, the caller may add a verdict
// with advisor_judge_profile, and must call profile_free.
bool profile_open(const char *path, const Generation *generation, Profile *profile, Error *error);
