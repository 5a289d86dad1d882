#include "option_values.h"

#include "base/mem.h"
#include "base/units.h"

#include <string.h>

bool option_read_flag(const char *value, bool *flag, Error *error) {
    static const struct {
        const char *word;
        bool meaning;
    } WORDS[] = {{"true", true},   {"yes", true}, {"on", true},   {"1", true},
                 {"false", false}, {"no", false}, {"off", false}, {"0", false}};
    const char *word = value ? value : "true";
    for (int i = 0; i < COUNT_OF(WORDS); i++) {
        if (strcasecmp(word, WORDS[i].word) == 0) {
            *flag = WORDS[i].meaning;
            return true;
        }
    }
    return FAIL(error, "\"%.80s\" is not true or false", word);
}

bool option_read_word(const char *value, const char *const *words, int count, int *index, Error *error) {
    *index = *value ? text_find(words, count, value) : -1;
    if (*index >= 0)
        return true;
    error_set(error, "\"%.80s\" is none of", value);
    for (int i = 0; i < count; i++)
        TEXT_APPEND(error->text, "%s %s", i > 0 ? "," : "", words[i]);
    return false;
}

bool option_read_count(const char *value, int64_t *count, Error *error) {
    if (!text_to_integer(value, count) || *count <= 0)
        return FAIL(error, "\"%.80s\" is not a whole number above 0", value);
    return true;
}

bool option_read_duration(const char *value, int64_t least_ms, int64_t *duration_ms, Error *error) {
    if (!units_parse_duration(value, duration_ms))
        return FAIL(error, "\"%.80s\" is not a duration such as 500ms, 5s, 10m, 2h or 7d", value);
    if (*duration_ms < least_ms)
        return FAIL(error, "\"%.80s\" is too short; the least is %dms", value, (int)least_ms);
    return true;
}

bool option_read_duration_with_unit(const char *value, int64_t least_ms, int64_t *duration_ms, Error *error) {
    ShortText copy = text_short("%s", value);
    double number;
    bool is_bare_number = text_to_number(text_trim(copy.text), &number);
    if (is_bare_number && number > 0)
        return FAIL(error, "\"%.20s\" needs a unit: d for days, h for hours, m for minutes or s for seconds", value);
    return option_read_duration(value, least_ms, duration_ms, error);
}

bool option_read_moment(const char *value, Moment *moment, Error *error) {
    if (!moment_parse(value, moment))
        return FAIL(error, "\"%.80s\" is not a time such as 10m, -8h, 03:00 or \"2026-12-24 22:00\"", value);
    return true;
}

bool option_read_findings(const char *value, FindingSet *ids, Error *error) {
    static const char SEPARATORS[] = ", ";
    const char *rest = value;
    do {
        int length = (int)strcspn(rest, SEPARATORS);
        int id;
        if (!option_read_word(text_short("%.*s", length, rest).text, FINDING_IDS, FINDING_COUNT, &id, error))
            return false;
        *ids |= FINDING_BIT(id);
        rest += length;
        rest += strspn(rest, SEPARATORS);
    } while (*rest);
    return true;
}

const char *options_copy(Options *options, const char *value) {
    char *copy = mem_strdup(value);
    *APPEND(options->owned_values, options->owned_count) = copy;
    return copy;
}

const char *options_hide(Options *options, const char *value) {
    const char *copy = options_copy(options, value);
    // The const can be cast away, since every value lies in the arguments, the config file's text or a copy.
    memset((char *)value, 'x', strlen(value));
    return copy;
}
