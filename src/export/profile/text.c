// Writes an analysed trace as text: its figures, its gaps, where the busy time went, and the findings.
#include "base/mem.h"
#include "base/units.h"
#include "export/profile.h"
#include "json.h"
#include "text_parts.h"

#define BAR_WIDTH 30
#define SHOWN_ROWS 10
#define SHOWN_LINES 5
#define SHOWN_DEVICES 16
// The histogram has at least this many rows, even if the later ones are empty.
#define FEWEST_BINS 4
// The first bin starts here, since a shorter gap is only the seam between two ops.
#define SHORTEST_GAP_S 1e-6
// In a shorter gap, the clocks of host and device disagree too much to say what the host did.
#define SHORTEST_BLAMED_GAP_S 0.002

static const char *const FIGURE_TITLES[PROFILE_FIGURE_COUNT] = {
    [PROFILE_SPAN] = "Span",       [PROFILE_DROPPED] = "Unknown",         [PROFILE_BUSY] = "Busy",
    [PROFILE_WAITING] = "Waiting", [PROFILE_COLLECTIVES] = "Collectives", [PROFILE_STEP] = "Step",
    [PROFILE_TFLOPS] = "TFLOP/s",  [PROFILE_PEAK] = "Of the peak",        [PROFILE_HBM] = "HBM bandwidth",
    [PROFILE_BOUND] = "Bound by",  [PROFILE_PADDING] = "Padding",
};

// Whether an earlier figure is withheld for the same reason, which then need not be given again.
static bool reason_was_given(const Profile *profile, ProfileFigure figure, const char *reason) {
    for (ProfileFigure earlier = 0; earlier < figure; earlier++)
        if (profile_figure_words(profile, earlier).withheld == reason)
            return true;
    return false;
}

// The text has room to say more of a few figures than the screen does.
static void write_meaning(const Profile *profile, ProfileFigure figure, const char *meaning, Buf *out) {
    switch (figure) {
    case PROFILE_STEP:
        buf_format(out, "%s; %s with the time between", meaning, profile_time_or_dashes(profile->wall_step_s).text);
        break;
    case PROFILE_TFLOPS: buf_format(out, "a core, %s", meaning); break;
    case PROFILE_HBM: buf_format(out, "%s GB/s", profile_amount(profile->hbm_gb_per_s).text); break;
    default: buf_text(out, meaning);
    }
}

static void write_figure(const Profile *profile, ProfileFigure figure, Buf *out) {
    ProfileFigureWords words = profile_figure_words(profile, figure);
    if (words.omitted)
        return;
    buf_format(out, "  %-13s", FIGURE_TITLES[figure]);
    profile_text_cell(words.value.text, 9, out);
    buf_text(out, "  ");
    if (words.withheld)
        buf_text(out, reason_was_given(profile, figure, words.withheld) ? "As above." : words.withheld);
    else
        write_meaning(profile, figure, words.meaning, out);
    export_end_line(out);
}

static void write_figures(const Profile *profile, Buf *out) {
    if (profile->device_count > 1)
        buf_text(out, "A core, on average\n");
    for (ProfileFigure figure = 0; figure < PROFILE_FIGURE_COUNT; figure++)
        write_figure(profile, figure, out);
}

static ShortText spell_device(const ProfileDevice *device) {
    return text_short("%d%s%.50s", device->index, *device->host ? " on " : "", device->host);
}

static void write_devices(const Profile *profile, Buf *out) {
    if (profile->device_count < 2)
        return;
    buf_format(out, "\n %9s %9s %11s %9s %9s  core\n", "busy", "waiting", "longest gap", "step", "TFLOP/s");
    for (int i = 0; i < MIN(profile->device_count, SHOWN_DEVICES); i++) {
        const ProfileDevice *device = &profile->devices[i];
        profile_text_cell(profile_percent(device->busy_pct).text, 9, out);
        profile_text_cell(profile_percent(device->waiting_pct).text, 9, out);
        profile_text_cell(profile_time_or_dashes(device->longest_gap_s).text, 11, out);
        profile_text_cell(profile_time_or_dashes(device->step_s).text, 9, out);
        profile_text_cell(profile_amount(device->tflops).text, 9, out);
        buf_format(out, "  %s\n", spell_device(device).text);
    }
    if (profile->device_count > SHOWN_DEVICES)
        buf_format(out, "  and %d more, which --format json lists\n", profile->device_count - SHOWN_DEVICES);
}

static void end_line_with_bar(double share, Buf *out) {
    buf_char(out, ' ');
    export_text_bar(share, BAR_WIDTH, out);
    export_end_line(out);
}

static ShortText spell_bin(const ProfileBin *bins, int index) {
    ShortText from = profile_time(index ? bins[index - 1].up_to_s : SHORTEST_GAP_S);
    if (isinf(bins[index].up_to_s))
        return text_short("over %s", from.text);
    return text_short("%s to %s", from.text, profile_time(bins[index].up_to_s).text);
}

static void write_histogram(const Profile *profile, Buf *out) {
    if (profile->withheld[WITHHELD_BUSY])
        return;
    const ProfileBin *bins = profile->gap_bins;
    double idle_s = 0;
    int shown = FEWEST_BINS;
    for (int i = 0; i < PROFILE_GAP_BINS; i++) {
        idle_s += bins[i].seconds;
        if (bins[i].count > 0)
            shown = MAX(shown, i + 1);
    }
    buf_format(out, "\nIdle time by length of gap\n  %-16s %8s %9s\n", "", "gaps", "time");
    for (int i = 0; i < shown; i++) {
        buf_char(out, ' ');
        profile_text_cell(spell_bin(bins, i).text, -16, out);
        profile_text_cell(profile_amount(bins[i].count).text, 8, out);
        profile_text_cell(profile_time(bins[i].seconds).text, 9, out);
        end_line_with_bar(idle_s > 0 ? bins[i].seconds / idle_s : 0, out);
    }
}

// Says what the host did in a gap. It says nothing where the reason under the list applies.
static void write_host_activity(const Profile *profile, const ProfileGap *gap, Buf *out) {
    if (gap->activity != ACTIVITY_UNKNOWN) {
        buf_format(out, " %s %s: %s", ACTIVITY_WORDS[gap->activity], units_percent(gap->activity_pct).text,
                   gap->host_event);
        if (*gap->host_function)
            buf_format(out, ", for %s", gap->host_function);
        return;
    }
    bool has_reason_below = profile->withheld[WITHHELD_HOST] != NULL;
    bool has_host_events = !isnan(profile->compiling_pct);
    if (gap->seconds < SHORTEST_BLAMED_GAP_S) {
        if (!has_reason_below)
            buf_text(out, " too short to tell");
    } else if (!has_reason_below || has_host_events) {
        buf_text(out, " nothing that it traced");
    }
}

static void write_gaps(const Profile *profile, Buf *out) {
    if (!profile->gap_count)
        return;
    buf_text(out, "\nLongest gaps, and what the host did\n");
    bool any_explained = false;
    for (int i = 0; i < MIN(profile->gap_count, SHOWN_LINES); i++) {
        const ProfileGap *gap = &profile->gaps[i];
        profile_text_cell(profile_time(gap->seconds).text, 9, out);
        buf_text(out, " at");
        profile_text_cell(profile_time(gap->at_s).text, -8, out);
        if (profile->device_count > 1)
            buf_format(out, " core %s ", spell_device(&profile->devices[gap->device]).text);
        write_host_activity(profile, gap, out);
        export_end_line(out);
        if (gap->activity != ACTIVITY_UNKNOWN)
            any_explained = true;
    }
    if (!any_explained && profile->withheld[WITHHELD_HOST])
        buf_wrapped(out, profile->withheld[WITHHELD_HOST], 2, TEXT_WIDTH);
}

static void write_shares(const char *title, const ProfileShare *shares, int count, Buf *out) {
    buf_format(out, "\n%s\n", title);
    for (int i = 0; i < count; i++) {
        buf_char(out, ' ');
        profile_text_cell(shares[i].name, -32, out);
        profile_text_cell(profile_percent(shares[i].time_pct).text, 6, out);
        end_line_with_bar(shares[i].time_pct / 100, out);
    }
}

static void write_ops(const Profile *profile, Buf *out) {
    buf_format(out, "\n%-34s %6s %8s %8s %6s %7s  %s\n", "Busy time by op", "", "runs", "TFLOP/s", "HBM", "padding",
               profile->source_count ? "source" : "category");
    for (int i = 0; i < MIN(profile->op_count, SHOWN_ROWS); i++) {
        const ProfileOp *op = &profile->ops[i];
        buf_char(out, ' ');
        profile_text_cell(op->share.name, -32, out);
        profile_text_cell(profile_percent(op->share.time_pct).text, 6, out);
        profile_text_cell(profile_amount(op->share.count).text, 8, out);
        profile_text_cell(profile_amount(op->share.tflops).text, 8, out);
        profile_text_cell(isnan(op->share.hbm_pct) ? "--" : units_percent(op->share.hbm_pct).text, 6, out);
        profile_text_cell(isnan(op->share.padding_pct) ? "--" : units_percent(op->share.padding_pct).text, 7, out);
        buf_format(out, "  %s", profile->source_count ? op->source : op->category);
        export_end_line(out);
    }
    if (profile->source_count)
        write_shares(text_short("Busy time by source line (%s has one)", units_percent(profile->sourced_pct).text).text,
                     profile->sources, MIN(profile->source_count, SHOWN_LINES), out);
    else
        buf_wrapped(out, profile->withheld[WITHHELD_SOURCES], 2, TEXT_WIDTH);
}

static void write_verdict(const Profile *profile, Buf *out) {
    for (int i = 0; i < profile->finding_count; i++)
        export_text_finding(&profile->findings[i], "", out);
    if (profile->finding_count)
        return;
    char sentence[sizeof profile->verdict + 1];
    TEXT_FORMAT(sentence, "%s.", profile->verdict);
    buf_char(out, '\n');
    buf_wrapped(out, sentence, 0, TEXT_WIDTH);
}

static void profile_text(const Profile *profile, Buf *out) {
    profile_text_title(profile, out);
    buf_char(out, '\n');
    // A trace without TPU ops has only the notes that say why.
    if (!profile->device_count) {
        export_text_notes(&profile->notes, out);
        return;
    }
    write_figures(profile, out);
    if (profile->notes.count)
        buf_char(out, '\n');
    export_text_notes(&profile->notes, out);
    write_devices(profile, out);
    write_histogram(profile, out);
    write_gaps(profile, out);
    write_shares("Busy time by category", profile->categories, MIN(profile->category_count, SHOWN_ROWS), out);
    write_ops(profile, out);
    write_verdict(profile, out);
}

void profile_write(Format format, const Profile *profile, Buf *out) {
    if (format == FORMAT_JSON) {
        profile_json(profile, NULL, out);
        buf_char(out, '\n');
    } else {
        profile_text(profile, out);
    }
}
