// A job's settings are the numbers and booleans among its arguments, and its run's name. They are kept as one text, as
// in "lr=0.001 remat=true run_name=wide". No other argument is kept, since it may be a secret.
#pragma once

#include "base/text.h"

#define JOB_SETTINGS_SIZE 320
#define JOB_SETTING_RUN_NAME "run_name"

typedef struct {
    char key[48], value[48];
} JobSetting;

// Reads a setting and steps past it. Returns false at the end.
bool job_settings_next(const char **cursor, JobSetting *setting);
// The value of a key, or "".
ShortText job_settings_get(const char *settings, const char *key);
// Adds a setting to a text of JOB_SETTINGS_SIZE, in place of any earlier one of its key. One that does not fit whole is
// left out.
void job_settings_set(char *settings, const char *key, const char *value);
