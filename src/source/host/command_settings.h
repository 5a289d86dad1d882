// Picks a job's settings out of its arguments. When in doubt it leaves a word out, since any word may be a secret.
#pragma once

#include "base/buf.h"

// `words` each end in a NUL, as /proc/PID/cmdline has them. `settings` has JOB_SETTINGS_SIZE bytes.
void command_settings(const Buf *words, char *settings);
