// Signs that someone is still using a host whose TPU shows no work.
#pragma once

#include "model/sample.h"

// Whether a process's use of CPU, with that of its descendants, is known to be next to none.
bool life_process_idle(const Process *process);
// Whether disks or the network carry more than a host's background.
bool life_traffic(const Host *host);
// Whether there has been any sign of life at all since the sample before.
bool life_has_signs(const Host *before, const Host *host);
