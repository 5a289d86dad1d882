// Puts a job's figures into words for people, and says what to do when its output cannot be read.
#include "model/progress.h"

#include "base/units.h"

#include <string.h>

// Writes a whole number as in "41,250".
static ShortText with_commas(double number) {
    ShortText digits = text_short("%.0f", number);
    size_t length = strlen(digits.text);
    ShortText out = {""};
    for (size_t i = 0; i < length; i++) {
        bool starts_group = i > 0 && (length - i) % 3 == 0;
        TEXT_APPEND(out.text, "%s%c", starts_group ? "," : "", digits.text[i]);
    }
    return out;
}

// The limits are where three digits round up to a minute, and to a tenth of a second.
static ShortText spell_seconds(double seconds) {
    if (seconds >= 59.95)
        return units_duration(seconds);
    return seconds >= 0.09995 ? text_short("%.3g s", seconds) : text_short("%.3g ms", seconds * 1000);
}

// A million tokens can cost well under a cent, so a small amount keeps two significant digits.
static ShortText spell_usd(double usd) {
    if (usd > 0 && usd < 0.1)
        return text_short("$%.2g", fmax(usd, 0.0001));
    return units_usd(usd);
}

static ShortText spell_number(double number) {
    if (number >= 999.5 && number < 1e12)
        return with_commas(number);
    return text_short("%.4g", number);
}

ShortText progress_spell(JobFigure figure, Value value) {
    double number = value.number;
    if (!value.quality)
        return text_short("--");
    if (isnan(number))
        return text_short("NaN");
    if (isinf(number))
        return text_short(number > 0 ? "inf" : "-inf");
    if (figure == JOB_ETA || figure == JOB_LOG_AGE)
        return units_duration(number);
    switch (JOB_FIGURES[figure].unit) {
    case UNIT_PERCENT: return units_percent(number);
    case UNIT_BYTES: return units_bytes(number);
    case UNIT_MIB: return units_bytes(number * MIB);
    case UNIT_FLAG: return text_short(number > 0 ? "yes" : "no");
    case UNIT_USD: return spell_usd(number);
    case UNIT_SECONDS: return spell_seconds(number);
    default: return spell_number(number);
    }
}

// The name comes first in "step 40" and "step time 0.59 s", but last in "8,670 tokens/s" and "2h 14m left".
static bool name_comes_first(JobFigure figure) {
    if (JOB_FIGURES[figure].traits & METRIC_LATEST)
        return true;
    if (figure == JOB_ETA || figure == JOB_WALL_STEP)
        return false;
    Unit unit = JOB_FIGURES[figure].unit;
    return unit == UNIT_PERCENT || unit == UNIT_SECONDS;
}

ShortText progress_spell_step(double step) {
    return progress_spell(JOB_STEP, value_of(step));
}

ShortText progress_phrase(JobFigure figure, Value value) {
    const char *name = JOB_FIGURES[figure].title;
    ShortText number = progress_spell(figure, value);
    if (figure == JOB_TOTAL_STEPS)
        return text_short("of %s", number.text);
    if (figure == JOB_LOG_AGE)
        return text_short("last logged %s ago", number.text);
    if (JOB_FIGURES[figure].unit == UNIT_FLAG)
        return text_short("%s", name);
    if (name_comes_first(figure))
        return text_short("%s %s", name, number.text);
    return text_short("%s %s", number.text, name);
}

// Whether any figure has come from the job's output. A total of steps does not show that, since it can come from the
// job's arguments.
static bool has_logged(const Value *figures) {
    for (JobFigure figure = JOB_STEP; figure < FIRST_DERIVED_FIGURE; figure++) {
        bool is_from_output = figure != JOB_TOTAL_STEPS && (JOB_FIGURES[figure].traits & METRIC_GROUPS);
        if (is_from_output && value_good(figures[figure]))
            return true;
    }
    return false;
}

const char *progress_cure(const Job *job) {
    static const char *const CURES[OUTPUT_COUNT] = {
        [OUTPUT_PIPE] =
            ("Its output goes into a pipe, which tputop never reads. For step time and loss, pass --log FILE, or "
             "launch it with 2>&1 | tee train.log"),
        [OUTPUT_TERMINAL] =
            ("Its output goes to a terminal, which tputop never reads. For step time and loss, launch it with "
             "tputop record FILE -- COMMAND, in tmux, or with 2>&1 | tee train.log"),
        [OUTPUT_DISCARDED] = "Its output is thrown away. For step time and loss, launch it with > train.log 2>&1",
        [OUTPUT_DENIED] = "Its output is another user's. For step time and loss, run tputop as that user or with sudo",
        [OUTPUT_SHARED] =
            "Its output is mixed with another process's. For step time and loss, give it a log of its own",
    };
    const char *cure = CURES[job->log.output];
    return cure && !has_logged(job->figures) ? cure : NULL;
}
