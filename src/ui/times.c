// Times that hold still. Nothing ticks by the second while figures are fresh, so a frame with no news can be skipped.
#include "view.h"

// An age within the usual pace would only flicker.
#define NOTABLE_AGE_S 10

ShortText times_elapsed(double seconds) {
    return units_duration(seconds < 60 ? seconds : 60 * floor(seconds / 60));
}

ShortText times_notable_age(const Model *model, int64_t at_ms, const char *before, const char *after) {
    double age_s = summary_age_s(model, at_ms);
    return at_ms && age_s >= NOTABLE_AGE_S ? text_short("%s%s%s", before, units_age(age_s).text, after)
                                           : (ShortText){""};
}

const char *times_of_totals(const Scene *scene) {
    if (scene->partial)
        return "part of the run";
    return scene->replay ? "the recording so far" : scene->recalled ? "with the history" : "this session";
}
