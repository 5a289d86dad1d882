#include "times.h"

#include <string.h>

// An age within the usual pace would only flicker.
#define NOTABLE_AGE_S 10

ShortText times_elapsed(double seconds) {
    return units_duration(seconds < 60 ? seconds : 60 * floor(seconds / 60));
}

ShortText times_notable_age(const Model *model, int64_t at_ms, const char *before, const char *after) {
    double age_s = summary_age_s(model, at_ms);
    if (!at_ms || age_s < NOTABLE_AGE_S)
        return (ShortText){""};
    return text_short("%s%s%s", before, units_age(age_s).text, after);
}

const char *times_of_totals(const Scene *scene) {
    if (scene->partial)
        return "part of the run";
    if (scene->replay)
        return "the recording so far";
    return scene->has_history ? "with the history" : "this session";
}

ShortText times_without_seconds(ShortText time) {
    size_t length = strlen(time.text);
    if (length > strlen(":00"))
        time.text[length - strlen(":00")] = '\0';
    return time;
}
