// The two histograms of idle time: by the share of a reading that was idle, and by the length of an idle spell.
#include "chart.h"

#include "base/mem.h"
#include "base/units.h"

_Static_assert(IDLE_BINS == SPELL_BINS, "both kinds share one layout");

// The scale's labels and its line.
#define SCALE_WIDTH 5
// Less than this is rounding error.
#define LEAST_COUNTED_S 1e-6

const char *chart_histogram_title(bool spells) {
    return spells ? "idle spells, by length" : "where core time went";
}

static ShortText bin_label(int bin, bool spells) {
    if (!spells)
        return text_short("%d", bin * 100 / IDLE_BINS);
    return bin ? units_age(SPELL_BIN_S[bin]) : text_short("0");
}

// Names the start, the middle and the end of the idle share's axis.
static void draw_share_words(Pen *pen, int left, int width) {
    static const char *const labels[] = {"never idle", "50%", "always idle"};
    for (int i = 0; i < COUNT_OF(labels); i++) {
        pen->x = left + i * (width - pen_width(pen, labels[i])) / 2;
        pen_text(pen, INK_LABEL, labels[i]);
    }
}

// Writes where each bin starts, leaving out a label that would touch the one before it.
static void draw_bin_labels(Pen *pen, int left, int bin_width, bool spells) {
    // The last bin of idle share also has an end, at 100.
    int edges = spells ? IDLE_BINS : IDLE_BINS + 1;
    int free_x = left;
    for (int bin = 0; bin < edges; bin++) {
        ShortText label = bin_label(bin, spells);
        pen->x = left + bin * bin_width;
        if (pen->x < free_x || !pen_fits(pen, label.text))
            continue;
        pen_text(pen, INK_LABEL, label.text);
        free_x = pen->x + 1;
    }
}

static void draw_axis(Pen *pen, int bin_width, bool spells) {
    pen_to(pen, SCALE_WIDTH - 1);
    pen_glyph(pen, INK_DIVIDER, U'└', '+');
    int left = pen->x;
    pen_repeat(pen, INK_DIVIDER, U'─', '-', bin_width * IDLE_BINS);
    bool has_room_for_words = bin_width >= 3;
    if (!spells && has_room_for_words)
        draw_share_words(pen, left, bin_width * IDLE_BINS);
    else
        draw_bin_labels(pen, left, bin_width, spells);
}

// Leaves the pen on the row below the scale.
static void draw_scale(Pen *pen, double top_pct, int height) {
    pen_to(pen, 0);
    for (int row = 0; row < height; row++) {
        pen_right(pen, INK_LABEL, SCALE_WIDTH - 1, row ? "" : units_percent(top_pct).text);
        pen_glyph(pen, INK_DIVIDER, row ? U'│' : U'┤', '|');
        pen_newline(pen);
    }
}

static void draw_bin(Pen pen, int bin, double percent, int width, int height) {
    int eighths = percent > 0 ? (int)MAX(lround(percent / 100 * 8 * height), 1) : 0;
    pen.y += height - 1;
    chart_block(pen, grid_gradient(GRADIENT_IDLE, 100.0 * bin / (IDLE_BINS - 1)), eighths, width);
}

void chart_histogram(Pen *pen, const Totals *totals, bool spells) {
    const double *bins = spells ? totals->spell_bins_s : totals->idle_bins_s;
    double sum = 0, most = 0;
    for (int i = 0; i < IDLE_BINS; i++) {
        sum += fmax(bins[i], 0);
        most = fmax(most, bins[i]);
    }
    if (sum < LEAST_COUNTED_S) {
        bool was_never_idle = spells && totals->duty.seconds > 0;
        pen_text(pen, INK_LABEL, was_never_idle ? "no idle time so far" : "nothing counted yet");
        return;
    }
    int height = pen->area.height - 1;
    int bin_width = (pen->area.width - SCALE_WIDTH) / IDLE_BINS;
    if (height < 1 || bin_width < 1)
        return;
    // The top is the largest bin's share, rounded up to a tenth.
    double top_pct = MIN(ceil(10 * most / sum) * 10, 100);
    for (int i = 0; i < IDLE_BINS; i++) {
        pen_to(pen, SCALE_WIDTH + i * bin_width);
        draw_bin(*pen, i, 100 * bins[i] / sum / top_pct * 100, MAX(bin_width - 1, 1), height);
    }
    draw_scale(pen, top_pct, height);
    draw_axis(pen, bin_width, spells);
}
