// Gauges, and the figures beside them.
#include "chart.h"

#include "base/mem.h"
#include "base/units.h"

void chart_progress_bar(Pen *pen, double percent, int width) {
    int halves = (int)MAX(CLAMP(percent, 0, 100) / 100 * 2 * width, percent > 0);
    pen_repeat(pen, grid_gradient(GRADIENT_PACE, 100), U'━', '=', halves / 2);
    pen_repeat(pen, grid_gradient(GRADIENT_PACE, 100), U'╸', '-', halves % 2);
    pen_repeat(pen, INK_FAINT, U'·', '.', width - (halves + 1) / 2);
}

void chart_alarm_gauge(Pen *pen, Gradient gradient, Value percent, int width, bool warn) {
    if (!percent.quality) {
        pen->x += width;
        return;
    }
    int filled = (int)lround(CLAMP(percent.number, 0, 100) / 100 * width);
    for (int i = 0; i < width; i++) {
        Ink ink = !value_good(percent) ? INK_LABEL
                  : warn               ? INK_WARNING
                                       : grid_gradient(gradient, 100.0 * (i + 1) / width);
        if (i < filled)
            pen_glyph(pen, ink, value_good(percent) ? U'■' : U'░', value_good(percent) ? '#' : '~');
        else if (!i && percent.number > 0)
            pen_glyph(pen, ink, U'▪', ':');
        else
            pen_glyph(pen, INK_FAINT, U'·', '.');
    }
}

void chart_gauge(Pen *pen, Gradient gradient, Value percent, int width) {
    chart_alarm_gauge(pen, gradient, percent, width, false);
}

Ink chart_ink(Value value) {
    return value_good(value) ? INK_TEXT : INK_LABEL;
}

void chart_alarm_percent(Pen *pen, Value percent, int width, bool warn) {
    ShortText text = units_percent(value_last_or_nan(percent));
    pen_right(pen, warn && value_good(percent) ? INK_WARNING : chart_ink(percent), width,
              percent.quality == QUALITY_STALE ? text_short("~%s", text.text).text : text.text);
}

void chart_percent(Pen *pen, Value percent, int width) {
    chart_alarm_percent(pen, percent, width, false);
}

static ShortText format_microseconds(double number) {
    if (fabs(number) < 1e3)
        return text_short("%.2f us", number);
    if (fabs(number) < 1e6)
        return text_short("%.2f ms", number / 1e3);
    return text_short(fabs(number) < 1e15 ? "%.2f s" : "%.3g s", number / 1e6);
}

ShortText chart_format_value(Value value, Unit unit) {
    const char *mark = value.quality == QUALITY_STALE ? "~" : "";
    if (!value.quality)
        return text_short("--");
    switch (unit) {
    case UNIT_PERCENT: return text_short("%s%.2f%%", mark, value.number);
    case UNIT_BYTES: return text_short("%s%.2f GiB", mark, value.number / GIB);
    case UNIT_SECONDS: return text_short("%s%.2f s", mark, value.number);
    case UNIT_MICROSECONDS: return text_short("%s%s", mark, format_microseconds(value.number).text);
    default: return text_short("%s%.15g", mark, value.number);
    }
}
