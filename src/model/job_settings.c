#include "model/job_settings.h"

#include <string.h>

bool job_settings_next(const char **cursor, JobSetting *setting) {
    const char *word = *cursor + strspn(*cursor, " ");
    int length = (int)strcspn(word, " ");
    int key_length = (int)strcspn(word, "= ");
    int value_at = key_length < length ? key_length + 1 : length;
    TEXT_FORMAT(setting->key, "%.*s", key_length, word);
    TEXT_FORMAT(setting->value, "%.*s", length - value_at, word + value_at);
    *cursor = word + length;
    return length > 0;
}

ShortText job_settings_get(const char *settings, const char *key) {
    for (JobSetting setting; job_settings_next(&settings, &setting);)
        if (text_equal(setting.key, key))
            return text_short("%s", setting.value);
    return (ShortText){""};
}

static void append_if_it_fits(char *settings, const char *key, const char *value) {
    if (strlen(settings) + strlen(key) + strlen(value) + strlen(" =") < JOB_SETTINGS_SIZE)
        text_append(settings, JOB_SETTINGS_SIZE, "%s%s=%s", *settings ? " " : "", key, value);
}

void job_settings_set(char *settings, const char *key, const char *value) {
    char others[JOB_SETTINGS_SIZE] = "";
    const char *cursor = settings;
    for (JobSetting setting; job_settings_next(&cursor, &setting);)
        if (!text_equal(setting.key, key))
            append_if_it_fits(others, setting.key, setting.value);
    append_if_it_fits(others, key, value);
    text_copy(settings, JOB_SETTINGS_SIZE, others);
}
