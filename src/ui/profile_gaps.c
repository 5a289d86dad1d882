// A trace's idle time: the histogram from a microsecond up, and the longest gaps.
#include "profile.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_BINS 5
#define BIN_WIDTH 6
#define TIME_WIDTH 8
// The host's clock and a device's disagree by up to this, so a shorter gap cannot be blamed on what the host did.
#define BLAMABLE_S 0.002

// How many bins are drawn. The empty ones at the long end are left out.
static int bins_of(const Profile *profile) {
    int bins = PROFILE_GAP_BINS;
    while (bins > LEAST_BINS && !(profile->gap_bins[bins - 1].count > 0))
        bins--;
    return bins;
}

int gaps_histogram_width(const Profile *profile) {
    return bins_of(profile) * BIN_WIDTH;
}

// A time rounded to two digits and without its space, such as "460µs".
static ShortText brief_time(double seconds) {
    ShortText text = profile_time(strtod(text_short("%.1e", seconds).text, NULL));
    char *space = strchr(text.text, ' ');
    if (space)
        memmove(space, space + 1, strlen(space));
    return text;
}

// Draws a bar with its total time on top. Below it stands the length from which a gap counts in this bin.
static void draw_bin(Pen pen, const Profile *profile, int bin, double most_s, int height) {
    double seconds = profile->gap_bins[bin].seconds;
    int width = pen_room(&pen);
    int axis_y = pen.y + height - 1;
    if (seconds > 0) {
        Ink ink = grid_gradient(GRADIENT_IDLE, 100.0 * bin / (PROFILE_GAP_BINS - 1));
        int eighths = (int)MAX(lround(seconds / most_s * 8 * (height - 2)), 1);
        pen.y = axis_y - 1;
        pen.y = chart_block(pen, ink, eighths, width - 1);
        pen_pair(&pen, "", INK_TEXT, brief_time(seconds).text);
    }
    pen.y = axis_y;
    pen_to(&pen, 0);
    pen_repeat(&pen, INK_DIVIDER, U'─', '-', width);
    pen_to(&pen, 0);
    pen_pair(&pen, "", INK_LABEL, brief_time(bin ? profile->gap_bins[bin - 1].up_to_s : 1e-6).text);
}

void gaps_draw_histogram(Pen *pen, const Profile *profile, int height) {
    int bins = bins_of(profile);
    int width = MIN(pen->area.width / bins, 2 * BIN_WIDTH);
    double most_s = 0, all_s = 0;
    for (int i = 0; i < bins; i++) {
        most_s = fmax(most_s, profile->gap_bins[i].seconds);
        all_s += profile->gap_bins[i].seconds;
    }
    const char *why_withheld = profile->withheld[WITHHELD_BUSY];
    frame_heading(pen, "idle %s, by gap length", all_s > 0 && !why_withheld ? profile_time(all_s).text : "time");
    Pen body = pen_part(pen, 0, pen->area.width, height - 1);
    if (why_withheld)
        pen_paragraph(&body, INK_LABEL, why_withheld);
    else if (most_s <= 0)
        pen_paragraph(&body, INK_LABEL, "No gap of 1 µs or more.");
    else
        for (int i = 0; i < bins; i++)
            draw_bin(pen_part(&body, i * width, width, height - 1), profile, i, most_s, height - 1);
    pen->y += height - 1;
}

static void draw_gap(Pen *pen, const Profile *profile, const ProfileGap *gap) {
    char cause[400] = "";
    if (gap->activity)
        TEXT_FORMAT(cause, "%s %s: %s%s%s", ACTIVITY_WORDS[gap->activity], units_percent(gap->activity_pct).text,
                    gap->host_event, *gap->host_function ? ", for " : "", gap->host_function);
    else if (!profile->withheld[WITHHELD_HOST])
        TEXT_SET(cause, gap->seconds < BLAMABLE_S ? "too short to tell" : "nothing traced");
    pen_right(pen, INK_TEXT, MIN(TIME_WIDTH - 1, pen_room(pen)), profile_time(gap->seconds).text);
    pen->x++;
    int place_x = pen->x;
    pen_pair(pen, "at", INK_LABEL, profile_time(gap->at_s).text);
    pen->x = MAX(pen->x, place_x + TIME_WIDTH + 4);
    if (profile->device_count > 1)
        pen_pair(pen, "core", INK_LABEL, trace_core_name(profile, gap->device).text);
    pen_phrases(pen, gap->activity ? INK_TEXT : INK_LABEL, cause);
    pen_newline(pen);
}

void gaps_draw_longest(Pen *pen, const Profile *profile, int most) {
    frame_heading(pen, profile->withheld[WITHHELD_HOST] ? "longest gaps" : "longest gaps, and what the host did");
    for (int i = 0; i < MIN(profile->gap_count, most); i++)
        draw_gap(pen, profile, &profile->gaps[i]);
}
