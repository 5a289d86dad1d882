// Gauges, and the figures beside them.
#include "chart.h"

#include "base/mem.h"
#include "base/units.h"

void chart_progress_bar(Pen *pen, double percent, int width) {
    Ink ink = grid_gradient(GRADIENT_PACE, 100);
    // Any progress at all gets half a cell.
    int least_halves = percent > 0 ? 1 : 0;
    int halves = (int)MAX(CLAMP(percent, 0, 100) / 100 * 2 * width, least_halves);
    pen_repeat(pen, ink, U'━', '=', halves / 2);
    pen_repeat(pen, ink, U'╸', '-', halves % 2);
    pen_repeat(pen, INK_FAINT, U'·', '.', width - (halves + 1) / 2);
}

// The ink of the cell that lies `along_pct` of the way along a gauge.
static Ink gauge_ink(Gradient gradient, Value percent, bool warn, double along_pct) {
    if (!value_good(percent))
        return INK_LABEL;
    return warn ? INK_WARNING : grid_gradient(gradient, along_pct);
}

void chart_alarm_gauge(Pen *pen, Gradient gradient, Value percent, int width, bool warn) {
    if (!percent.quality) {
        pen->x += width;
        return;
    }
    int filled = (int)lround(CLAMP(percent.number, 0, 100) / 100 * width);
    for (int i = 0; i < width; i++) {
        Ink ink = gauge_ink(gradient, percent, warn, 100.0 * (i + 1) / width);
        if (i < filled && value_good(percent))
            pen_glyph(pen, ink, U'■', '#');
        else if (i < filled)
            pen_glyph(pen, ink, U'░', '~');
        else if (i == 0 && percent.number > 0) // a tiny value must not look like zero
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
    if (percent.quality == QUALITY_STALE)
        text = text_short("~%s", text.text);
    Ink ink = warn && value_good(percent) ? INK_WARNING : chart_ink(percent);
    pen_right(pen, ink, width, text.text);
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
