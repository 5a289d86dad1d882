// What a trace's verdict rests on: findings, figures with the reasons for those withheld, and lists.
#include "profile.h"

#define MOST_SHARES 10
#define PERCENT_WIDTH 7

void reasons_draw_shares(Pen *pen, const char *title, const ProfileShare *shares, int count) {
    int gauge_width = pen->area.width >= 36 ? 10 : 0;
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
    for (const Finding *finding = profile->findings; finding < profile->findings + profile->finding_count; finding++) {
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

// `meaning` follows the value, and a reason for withholding it stands for both.
static void draw_figure(Pen *pen, const char *label, ShortText value, const char *meaning, const char *reason) {
    char text[400];
    TEXT_FORMAT(text, "%s %s", reason ? "--" : value.text, reason ? reason : meaning);
    findings_draw_part(pen, label, text);
}

static void draw_figures(Pen *pen, const Profile *p) {
    const char *const *withheld = p->withheld;
    char step[256];
    TEXT_FORMAT(step, "%s %.0f %s%s%s%s", p->steps < 1.5 ? "from" : "as the median of", fmax(p->steps, 1),
                *p->step_name ? "run" : "marked step", p->steps < 1.5 ? "" : "s", *p->step_name ? " of " : "",
                p->step_name);
    frame_heading(pen, "figures, a core's on average");
    draw_figure(pen, "busy", profile_percent(p->busy_pct),
                text_short("of the %s from the first op to the last", profile_time(p->span_s).text).text,
                withheld[WITHHELD_BUSY]);
    if (p->dropped_s > 0)
        draw_figure(pen, "unknown", profile_time(p->dropped_s), "whose events were dropped", NULL);
    draw_figure(pen, "waiting", profile_percent(p->waiting_pct), "of busy time, for transfers to end", NULL);
    draw_figure(pen, "step", profile_time(p->step_s), step, withheld[WITHHELD_STEP]);
    draw_figure(pen, "TFLOP/s", profile_amount(p->tflops), "by the compiler's estimates", withheld[WITHHELD_TFLOPS]);
    draw_figure(pen, "of peak", profile_percent(p->peak_pct), text_short("of %.0f TFLOP/s", p->peak_tflops).text,
                withheld[WITHHELD_PEAK]);
    if (!isnan(p->hbm_pct))
        draw_figure(pen, "HBM", profile_percent(p->hbm_pct), "of its bandwidth", NULL);
    draw_figure(pen, "bound by", text_short("%s", p->bound ? BOUND_NAMES[p->bound] : "--"), "",
                withheld[WITHHELD_BOUND]);
    draw_figure(pen, "padding", profile_percent(p->padding_pct), "of the bytes that ops put out",
                withheld[WITHHELD_PADDING]);
    findings_draw_part(pen, "sources", withheld[WITHHELD_SOURCES]);
    findings_draw_part(pen, "host", withheld[WITHHELD_HOST]);
    findings_draw_part(pen, "file", p->path);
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
    draw_findings(wide ? &halves.left : pen, profile);
    draw_figures(wide ? &halves.left : pen, profile);
    draw_lists(wide ? &halves.right : pen, profile);
    if (wide)
        frame_join(pen, &halves);
}
