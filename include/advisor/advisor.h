// The advisor runs the rules that raise findings. They keep no state outside the model, so live, replay and report
// agree.
#pragma once

#include "model/model.h"

// Adds a sample to the model and brings its findings up to date.
void advisor_add(Model *model, const Sample *sample);
// The Want bits for what the workers of a pod that is held up must be asked, or 0.
unsigned advisor_holdup_wants(const Model *model);
