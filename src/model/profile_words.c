#include "model/profile_words.h"

#include <math.h>

ShortText profile_time_or_dashes(double seconds) {
    return isfinite(seconds) ? profile_time(seconds) : text_short("--");
}

bool profile_step_is_median(const Profile *profile) {
    return profile->steps >= 1.5;
}

static ProfileFigureWords words_of(ShortText value, const char *meaning, const char *withheld) {
    ProfileFigureWords words = {.value = value, .withheld = withheld};
    TEXT_SET(words.meaning, meaning);
    return words;
}

static ProfileFigureWords omitted_unless(bool applies, ProfileFigureWords words) {
    words.omitted = !applies;
    return words;
}

// Its meaning is "the median of 12 runs of jit_step", or "from 1 marked step".
static ProfileFigureWords step_words(const Profile *profile) {
    ProfileFigureWords words = words_of(profile_time_or_dashes(profile->step_s), "", profile->withheld[WITHHELD_STEP]);
    const char *unit = *profile->step_name ? "run" : "marked step";
    if (profile_step_is_median(profile))
        TEXT_FORMAT(words.meaning, "the median of %.0f %ss", profile->steps, unit);
    else
        TEXT_FORMAT(words.meaning, "from 1 %s", unit);
    if (*profile->step_name)
        TEXT_APPEND(words.meaning, " of %s", profile->step_name);
    return words;
}

ProfileFigureWords profile_figure_words(const Profile *profile, ProfileFigure figure) {
    const char *const *withheld = profile->withheld;
    switch (figure) {
    case PROFILE_SPAN: return words_of(profile_time_or_dashes(profile->span_s), "from the first op to the last", NULL);
    case PROFILE_DROPPED:
        return omitted_unless(profile->dropped_s > 0,
                              words_of(profile_time(profile->dropped_s), "whose events were dropped", NULL));
    case PROFILE_BUSY: return words_of(profile_percent(profile->busy_pct), "", withheld[WITHHELD_BUSY]);
    case PROFILE_WAITING:
        return words_of(profile_percent(profile->waiting_pct), "of busy time, for transfers to end", NULL);
    case PROFILE_COLLECTIVES:
        return omitted_unless(profile->collective_pct > 0,
                              words_of(profile_percent(profile->collective_pct), "of busy time", NULL));
    case PROFILE_STEP: return step_words(profile);
    case PROFILE_TFLOPS:
        return words_of(profile_amount(profile->tflops), "by the compiler's estimates", withheld[WITHHELD_TFLOPS]);
    case PROFILE_PEAK:
        return words_of(profile_percent(profile->peak_pct), text_short("of %.0f TFLOP/s", profile->peak_tflops).text,
                        withheld[WITHHELD_PEAK]);
    case PROFILE_HBM:
        return omitted_unless(!isnan(profile->hbm_pct), words_of(profile_percent(profile->hbm_pct), "", NULL));
    case PROFILE_BOUND:
        return words_of(text_short("%s", profile->bound ? BOUND_NAMES[profile->bound] : "--"), "",
                        withheld[WITHHELD_BOUND]);
    case PROFILE_PADDING:
        return words_of(profile_percent(profile->padding_pct), "of the bytes that ops put out",
                        withheld[WITHHELD_PADDING]);
    default: return (ProfileFigureWords){.omitted = true};
    }
}
