#include "model/progress.h"

#include "base/units.h"

#include <string.h>

// "41,250".
static ShortText with_commas(double number) {
    ShortText digits = text_short("%.0f", number), out = {""};
    for (const char *at = digits.text; *at; at++)
        TEXT_APPEND(out.text, "%s%c", at > digits.text && strlen(at) % 3 == 0 ? "," : "", *at);
    return out;
}

static ShortText spell_seconds(double seconds) {
    if (seconds >= 59.95)
        return units_duration(seconds);
    return seconds >= 0.09995 ? text_short("%.3g s", seconds) : text_short("%.3g ms", seconds * 1000);
}

ShortText progress_spell(JobFigure figure, Value value) {
    double number = value.number;
    if (!value.quality)
        return text_short("--");
    if (!isfinite(number))
        return text_short(isnan(number) ? "NaN" : number > 0 ? "inf" : "-inf");
    switch (JOB_FIGURES[figure].unit) {
    case UNIT_PERCENT: return units_percent(number);
    case UNIT_BYTES: return units_bytes(number);
    case UNIT_MIB: return units_bytes(number * MIB);
    case UNIT_USD: return number > 0 && number < 0.1 ? text_short("$%.2g", fmax(number, 0.0001)) : units_usd(number);
    case UNIT_SECONDS:
        return figure == JOB_ETA || figure == JOB_LOG_AGE ? units_duration(number) : spell_seconds(number);
    default: return number >= 999.5 && number < 1e12 ? with_commas(number) : text_short("%.4g", number);
    }
}

ShortText progress_phrase(JobFigure figure, Value value) {
    const Metric *metric = &JOB_FIGURES[figure];
    ShortText number = progress_spell(figure, value);
    if (figure == JOB_TOTAL_STEPS)
        return text_short("of %s", number.text);
    if (figure == JOB_LOG_AGE)
        return text_short("last logged %s ago", number.text);
    bool name_first = figure == JOB_STEP || figure == JOB_LOSS || metric->unit == UNIT_PERCENT ||
                      (metric->unit == UNIT_SECONDS && figure != JOB_ETA && figure != JOB_WALL_STEP);
    return text_short("%s %s", name_first ? metric->title : number.text, name_first ? number.text : metric->title);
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
    // A total alone can come from the job's arguments.
    Job stated = *job;
    stated.figures[JOB_TOTAL_STEPS] = (Value){0};
    return progress_has(stated.figures, METRIC_GROUPS) ? NULL : CURES[job->log.output];
}
