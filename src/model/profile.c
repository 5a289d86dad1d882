#include "model/profile.h"

#include "base/mem.h"

#include <math.h>
#include <stdlib.h>

const char *const ACTIVITY_KEYS[ACTIVITY_COUNT] = {
    [ACTIVITY_COMPILE] = "compile",     [ACTIVITY_INPUT] = "input",       [ACTIVITY_TO_HOST] = "to_host",
    [ACTIVITY_TO_DEVICE] = "to_device", [ACTIVITY_DISPATCH] = "dispatch", [ACTIVITY_OTHER] = "other",
};

const char *const ACTIVITY_WORDS[ACTIVITY_COUNT] = {
    [ACTIVITY_COMPILE] = "compiling",           [ACTIVITY_INPUT] = "loading input",
    [ACTIVITY_TO_HOST] = "copying to the host", [ACTIVITY_TO_DEVICE] = "copying to the device",
    [ACTIVITY_DISPATCH] = "dispatching",        [ACTIVITY_OTHER] = "running other code",
};

const char *const BOUND_NAMES[BOUND_COUNT] = {[BOUND_COMPUTE] = "compute", [BOUND_MEMORY] = "memory"};

const char *const WITHHELD_KEYS[WITHHELD_COUNT] = {
    [WITHHELD_BUSY] = "busy_pct",   [WITHHELD_STEP] = "step_s",        [WITHHELD_TFLOPS] = "tflops",
    [WITHHELD_PEAK] = "peak_pct",   [WITHHELD_BOUND] = "bound",        [WITHHELD_PADDING] = "padding_pct",
    [WITHHELD_SOURCES] = "sources", [WITHHELD_HOST] = "host_activity",
};

// From here up, three significant digits would round to 1,000 and be printed with an exponent.
#define ROUNDS_TO_THOUSAND 999.5
// A percentage this close to 0 or to 100 differs from it only by rounding errors.
#define PERCENT_EPSILON 1e-9

ShortText profile_time(double seconds) {
    static const char *const UNITS[] = {"s", "ms", "µs", "ns"};
    if (!isfinite(seconds))
        return text_short("-");
    const double rounds_to_one = 0.9995;
    double size = fabs(seconds);
    int unit = 0;
    while (size > 0 && size < rounds_to_one && unit < COUNT_OF(UNITS) - 1) {
        size *= 1000;
        unit++;
    }
    return text_short(size < ROUNDS_TO_THOUSAND ? "%.3g %s" : "%.0f %s", copysign(size, seconds), UNITS[unit]);
}

ShortText profile_percent(double percent) {
    if (isnan(percent))
        return text_short("--");
    bool is_above_zero = percent > PERCENT_EPSILON;
    if (is_above_zero && percent < 0.005)
        return text_short("<0.01%%");
    // Near either end of the scale a second decimal is given.
    bool is_nearly_none = is_above_zero && percent < 0.995;
    bool is_nearly_all = percent > 99.9 && percent < 100 - PERCENT_EPSILON;
    if (is_nearly_none || is_nearly_all)
        return text_short("%.2f%%", fmin(percent, 99.99));
    return text_short("%.1f%%", fabs(percent));
}

ShortText profile_amount(double number) {
    if (isnan(number))
        return text_short("--");
    return text_short(number < ROUNDS_TO_THOUSAND ? "%.3g" : "%.0f", number);
}

void profile_free(Profile *profile) {
    free(profile->devices);
    free(profile->categories);
    free(profile->sources);
    free(profile->ops);
    free(profile->findings);
    *profile = (Profile){0};
}
