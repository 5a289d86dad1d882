// The advisor runs the rules that raise findings. They keep no state outside the model, so live, replay and report
// agree.
#pragma once

#include "model/model.h"

// Adds a sample to the model and brings its findings up to date.
void advisor_add(Model *model, const Sample *sample);
