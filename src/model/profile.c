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

ShortText profile_time(double seconds) {
    static const char *const UNITS[] = {"s", "ms", "µs", "ns"};
    if (!isfinite(seconds))
        return text_short("-");
    double size = fabs(seconds);
    int unit = 0;
    for (; size > 0 && size < 0.9995 && unit < COUNT_OF(UNITS) - 1; unit++)
        size *= 1000;
    return text_short(size < 999.5 ? "%.3g %s" : "%.0f %s", copysign(size, seconds), UNITS[unit]);
}

ShortText profile_percent(double percent) {
    if (isnan(percent))
        return text_short("--");
    if (percent > 1e-9 && percent < 0.005)
        return text_short("<0.01%%");
    bool near_end = (percent > 1e-9 && percent < 0.995) || (percent > 99.9 && percent < 100 - 1e-9);
    return near_end ? text_short("%.2f%%", fmin(percent, 99.99)) : text_short("%.1f%%", fabs(percent));
}

ShortText profile_amount(double number) {
    return isnan(number) ? text_short("--") : text_short(number < 999.5 ? "%.3g" : "%.0f", number);
}

void profile_free(Profile *profile) {
    free(profile->devices);
    free(profile->categories);
    free(profile->sources);
    free(profile->ops);
    free(profile->findings);
    *profile = (Profile){0};
}
