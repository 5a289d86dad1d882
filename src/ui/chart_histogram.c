#include "chart.h"

#include "base/mem.h"
#include "base/units.h"

_Static_assert(IDLE_BINS == SPELL_BINS, "both kinds share one layout");

const char *chart_histogram_title(bool spells) {
    return spells ? "idle spells, by length" : "where core time went";
}

static ShortText bin_label(int bin, bool spells) {
    if (!spells)
        return text_short("%d", bin * 100 / IDLE_BINS);
    return bin ? units_age(SPELL_BIN_S[bin]) : text_short("0");
}

static void draw_ends(Pen *pen, int left, int width) {
    static const char *const labels[] = {"never idle", "50%", "always idle"};
    for (int i = 0; i < COUNT_OF(labels); i++) {
        pen->x = left + i * (width - pen_width(pen, labels[i])) / 2;
        pen_text(pen, INK_LABEL, labels[i]);
    }
}

static void draw_labels(Pen *pen, int bin_width, bool spells) {
    pen_to(pen, CHART_SCALE_WIDTH - 2);
    pen_glyph(pen, INK_DIVIDER, U'└', '+');
    int left = pen->x, free_x = left;
    pen_repeat(pen, INK_DIVIDER, U'─', '-', bin_width * IDLE_BINS);
    if (!spells && bin_width >= 3) {
        draw_ends(pen, left, bin_width * IDLE_BINS);
        return;
    }
    for (int bin = 0; bin < IDLE_BINS + !spells; bin++) {
        ShortText label = bin_label(bin, spells);
        pen->x = left + bin * bin_width;
        if (pen->x < free_x || pen_width(pen, label.text) > pen_room(pen))
            continue;
        pen_text(pen, INK_LABEL, label.text);
        free_x = pen->x + 1;
    }
}

static void draw_bin(Pen pen, int bin, double percent, int width, int height) {
    int eighths = percent > 0 ? (int)MAX(lround(percent / 100 * 8 * height), 1) : 0, x = pen.x;
    pen.y += height - 1;
    for (; eighths > 0; eighths -= 8, pen.y--) {
        pen.x = x;
        chart_eighths(&pen, grid_gradient(GRADIENT_IDLE, 100.0 * bin / (IDLE_BINS - 1)), MIN(eighths, 8), width);
    }
}

void chart_histogram(Pen *pen, const Totals *totals, bool spells) {
    const double *bins = spells ? totals->spell_bins_s : totals->idle_bins_s;
    double sum = 0, most = 0;
    for (int i = 0; i < IDLE_BINS; i++) {
        sum += fmax(bins[i], 0);
        most = fmax(most, bins[i]);
    }
    int height = pen->area.height - 1, bin_width = (pen->area.width - CHART_SCALE_WIDTH + 1) / IDLE_BINS;
    if (sum < 1e-6 || height < 1 || bin_width < 1) {
        pen_text(pen, INK_LABEL,
                 sum >= 1e-6                          ? ""
                 : spells && totals->duty.seconds > 0 ? "no idle time so far"
                                                      : "nothing counted yet");
        return;
    }
    double top = MIN(ceil(10 * most / sum) * 10, 100);
    for (int i = 0; i < IDLE_BINS; i++) {
        pen_to(pen, CHART_SCALE_WIDTH - 1 + i * bin_width);
        draw_bin(*pen, i, 100 * bins[i] / sum / top * 100, MAX(bin_width - 1, 1), height);
    }
    pen_to(pen, 0);
    for (int row = 0; row < height; row++, pen_newline(pen)) {
        pen_right(pen, INK_LABEL, CHART_SCALE_WIDTH - 2, row ? "" : units_percent(top).text);
        pen_glyph(pen, INK_DIVIDER, row ? U'│' : U'┤', '|');
    }
    draw_labels(pen, bin_width, spells);
}
