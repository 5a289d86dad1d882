// Draws what a trace's verdict rests on: its findings, its figures or the reasons why they are missing, and lists of
// where the time went.
#include "profile.h"

#include "model/profile_words.h"

#define MOST_SHARES 10
#define PERCENT_WIDTH 7
#define GAUGE_WIDTH 10
// A narrower list leaves its gauges out, to keep room for the names.
#define LEAST_WIDTH_FOR_GAUGES 36

void reasons_draw_shares(Pen *pen, const char *title, const ProfileShare *shares, int count) {
    int gauge_width = pen->area.width >= LEAST_WIDTH_FOR_GAUGES ? GAUGE_WIDTH : 0;
    frame_heading(pen, "%s", title);
    for (int i = 0; i < count; i++) {
        pen_right(pen, INK_TEXT, PERCENT_WIDTH, profile_percent(shares[i].time_pct).text);
        pen->x++;
        chart_gauge(pen, GRADIENT_BUSY, value_of(shares[i].time_pct), gauge_width);
        pen->x++;
        pen_text(pen, INK_TEXT, shares[i].name);
        pen_newline(pen);
    }
}

static void draw_findings(Pen *pen, const Profile *profile) {
    frame_heading(pen, "verdict");
    for (int i = 0; i < profile->finding_count; i++) {
        const Finding *finding = &profile->findings[i];
        Tone tone = summary_tone(finding->severity);
        frame_sign(pen, tone);
        pen_paragraph(pen, tone == TONE_INFO ? INK_TITLE : frame_tone_ink(tone), finding->summary);
        findings_draw_part(pen, "finding", FINDING_IDS[finding->id]);
        findings_draw_part(pen, "evidence", finding->evidence);
        findings_draw_part(pen, "note", finding->background);
        findings_draw_steps(pen, finding);
    }
    if (!profile->finding_count)
        pen_paragraph(pen, INK_TEXT, profile->verdict);
    for (int i = 0; i < profile->notes.count; i++)
        pen_paragraph(pen, INK_WARNING, profile->notes.lines[i].text);
}

// The reason for withholding a figure takes the place of both its value and its meaning.
static void draw_words(Pen *pen, const char *label, ProfileFigureWords words) {
    if (words.omitted)
        return;
    char text[400];
    if (words.withheld)
        TEXT_FORMAT(text, "-- %s", words.withheld);
    else
        TEXT_FORMAT(text, "%s %s", words.value.text, words.meaning);
    findings_draw_part(pen, label, text);
}

// The screen has no line for the span, which is told as what the busy time is a share of.
static ProfileFigureWords busy_words(const Profile *profile) {
    ProfileFigureWords span = profile_figure_words(profile, PROFILE_SPAN);
    ProfileFigureWords busy = profile_figure_words(profile, PROFILE_BUSY);
    TEXT_FORMAT(busy.meaning, "of the %s %s", span.value.text, span.meaning);
    return busy;
}

static void draw_figures(Pen *pen, const Profile *profile) {
    ProfileFigureWords step = profile_figure_words(profile, PROFILE_STEP);
    if (profile_step_is_median(profile))
        TEXT_APPEND(step.value.text, " as");
    ProfileFigureWords hbm = profile_figure_words(profile, PROFILE_HBM);
    TEXT_SET(hbm.meaning, "of its bandwidth");

    frame_heading(pen, "figures, a core's on average");
    draw_words(pen, "busy", busy_words(profile));
    draw_words(pen, "unknown", profile_figure_words(profile, PROFILE_DROPPED));
    draw_words(pen, "waiting", profile_figure_words(profile, PROFILE_WAITING));
    draw_words(pen, "step", step);
    draw_words(pen, "TFLOP/s", profile_figure_words(profile, PROFILE_TFLOPS));
    draw_words(pen, "of peak", profile_figure_words(profile, PROFILE_PEAK));
    draw_words(pen, "HBM", hbm);
    draw_words(pen, "bound by", profile_figure_words(profile, PROFILE_BOUND));
    draw_words(pen, "padding", profile_figure_words(profile, PROFILE_PADDING));
    findings_draw_part(pen, "sources", profile->withheld[WITHHELD_SOURCES]);
    findings_draw_part(pen, "host", profile->withheld[WITHHELD_HOST]);
    findings_draw_part(pen, "file", profile->path);
}

static void draw_lists(Pen *pen, const Profile *profile) {
    gaps_draw_histogram(pen, profile, 7);
    if (profile->gap_count)
        gaps_draw_longest(pen, profile, PROFILE_LONGEST_GAPS);
    reasons_draw_shares(pen, "busy time, by category", profile->categories, MIN(profile->category_count, MOST_SHARES));
    if (profile->source_count)
        reasons_draw_shares(pen, "busy time, by source line", profile->sources,
                            MIN(profile->source_count, MOST_SHARES));
}

void reasons_draw(Pen *pen, const Profile *profile) {
    if (!profile->device_count) {
        draw_findings(pen, profile);
        findings_draw_part(pen, "file", profile->path);
        return;
    }
    bool wide = pen->area.width >= TWO_COLUMNS_WIDTH;
    Halves halves = frame_halve(pen, pen->area.width * 9 / 20);
    Pen *left = wide ? &halves.left : pen;
    Pen *right = wide ? &halves.right : pen;
    draw_findings(left, profile);
    draw_figures(left, profile);
    draw_lists(right, profile);
    if (wide)
        frame_join(pen, &halves);
}
