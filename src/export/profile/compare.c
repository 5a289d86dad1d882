// Writes the comparison of two traces, as JSON or as text.
#include "base/mem.h"
#include "comparison.h"
#include "export/profile.h"
#include "json.h"
#include "text_parts.h"

#define SHOWN_ROWS 10
// The text leaves out a change of less than this share of all the time before.
#define LEAST_SHOWN_SHARE 1e-4

static ShortText spell_tflops(double tflops) {
    return isnan(tflops) ? text_short("--") : text_short("%.4g", tflops);
}

// One of the figures that are set side by side.
typedef struct {
    const char *key, *title;
    size_t offset; // of a double in Profile
    ShortText (*spell)(double);
} ComparedFigure;

static const ComparedFigure COMPARED_FIGURES[] = {
    {"step_s", "Step", offsetof(Profile, step_s), profile_time_or_dashes},
    {"wall_step_s", "Step, with the time between", offsetof(Profile, wall_step_s), profile_time_or_dashes},
    {"busy_pct", "Busy", offsetof(Profile, busy_pct), profile_percent},
    {"waiting_pct", "Waiting", offsetof(Profile, waiting_pct), profile_percent},
    {"tflops", "TFLOP/s", offsetof(Profile, tflops), spell_tflops},
    {"peak_pct", "Of the peak", offsetof(Profile, peak_pct), profile_percent},
    {"padding_pct", "Padding", offsetof(Profile, padding_pct), profile_percent},
};

static double figure_in(const Profile *profile, const ComparedFigure *figure) {
    return *(const double *)((const char *)profile + figure->offset);
}

static void write_changes_json(const char *key, ShareChanges list, Buf *out) {
    json_open(out, key, '[');
    for (int i = 0; i < list.count; i++) {
        const ShareChange *change = &list.items[i];
        json_open(out, NULL, '{');
        json_text(out, "name", change->name);
        profile_json_amount(out, "before_s", change->before.seconds);
        profile_json_amount(out, "after_s", change->after.seconds);
        profile_json_amount(out, "change_s", share_gain_s(change));
        json_rounded(out, "before_time_pct", change->before.time_pct, 4);
        json_rounded(out, "after_time_pct", change->after.time_pct, 4);
        json_text_or_null(out, "source", change->source);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_json(const ProfileComparison *comparison, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    profile_json(comparison->before, "before", out);
    profile_json(comparison->after, "after", out);
    json_open(out, "change", '{');
    for (int i = 0; i < COUNT_OF(COMPARED_FIGURES); i++) {
        const ComparedFigure *figure = &COMPARED_FIGURES[i];
        profile_json_amount(out, figure->key,
                            figure_in(comparison->after, figure) - figure_in(comparison->before, figure));
    }
    json_close(out, '}');
    export_json_trend(comparison->trend, out);
    json_text(out, "per", comparison->by_step ? "step" : "trace");
    write_changes_json("categories", comparison->categories, out);
    write_changes_json("ops", comparison->ops, out);
    export_json_notes(&comparison->notes, out);
    buf_text(out, "}\n");
}

static void write_figures_text(const ProfileComparison *comparison, Buf *out) {
    buf_format(out, "\n  %-40s %10s %10s\n", "", "before", "after");
    for (int i = 0; i < COUNT_OF(COMPARED_FIGURES); i++) {
        const ComparedFigure *figure = &COMPARED_FIGURES[i];
        buf_format(out, "  %-40s", figure->title);
        profile_text_cell(figure->spell(figure_in(comparison->before, figure)).text, 10, out);
        profile_text_cell(figure->spell(figure_in(comparison->after, figure)).text, 10, out);
        buf_char(out, '\n');
    }
}

static ShortText spell_time_or_none(double seconds) {
    return seconds > 0 ? profile_time(seconds) : text_short("none");
}

static void write_change_text(const ShareChange *change, Buf *out) {
    double gain_s = share_gain_s(change);
    buf_char(out, ' ');
    profile_text_cell(change->name, -40, out);
    profile_text_cell(spell_time_or_none(change->before.seconds).text, 10, out);
    profile_text_cell(spell_time_or_none(change->after.seconds).text, 10, out);
    profile_text_cell(text_short("%s%s", gain_s > 0 ? "+" : "", profile_time(gain_s).text).text, 10, out);
    buf_format(out, "  %s", change->source);
    export_end_line(out);
}

static int count_changes_to_show(ShareChanges list) {
    double least_s = 0;
    for (int i = 0; i < list.count; i++)
        least_s += LEAST_SHOWN_SHARE * list.items[i].before.seconds;
    int shown = 0;
    while (shown < MIN(list.count, SHOWN_ROWS) && fabs(share_gain_s(&list.items[shown])) > least_s)
        shown++;
    return shown;
}

static void write_changes_text(const ProfileComparison *comparison, const char *kind, ShareChanges list, Buf *out) {
    if (!list.count)
        return;
    ShortText heading = text_short("Time %s by %s", comparison->by_step ? "a step" : "in all", kind);
    buf_format(out, "\n%-42s %10s %10s %10s\n", heading.text, "before", "after", "change");
    int shown = count_changes_to_show(list);
    for (int i = 0; i < shown; i++)
        write_change_text(&list.items[i], out);
    if (!shown)
        buf_text(out, "  None changed.\n");
}

static bool has_finding(const Profile *profile, FindingId id) {
    for (int i = 0; i < profile->finding_count; i++)
        if (profile->findings[i].id == id)
            return true;
    return false;
}

// Lists the findings of `profile` that `other` lacks, each after `label`. A trace without ops could have had none.
static void write_findings_only_in(const Profile *profile, const Profile *other, const char *label, Buf *out) {
    if (!other->device_count)
        return;
    for (int i = 0; i < profile->finding_count; i++) {
        const Finding *finding = &profile->findings[i];
        if (!has_finding(other, finding->id))
            buf_format(out, "%s: %s. %s\n", label, FINDING_IDS[finding->id], finding->summary);
    }
}

static ShortText spell_time_change(double before_s, double after_s) {
    double pct = 100 * (after_s / before_s - 1);
    if (fabs(pct) < 0.05)
        return text_short("the same time");
    return text_short("%.1f%% %s time", fabs(pct), pct < 0 ? "less" : "more");
}

// A larger batch makes a step slower and the job faster. Only the FLOPs can show that, where they are known.
static void write_change_of_work(const Profile *before, const Profile *after, Buf *out) {
    double rate_ratio = after->tflops / before->tflops;
    double work_ratio = rate_ratio * (after->span_s / after->steps) / (before->span_s / before->steps);
    if (isfinite(work_ratio) && fabs(work_ratio - 1) > WALL_NOISE)
        buf_format(out, "But a step does %+.0f%% FLOPs, as with another batch size: that is %+.0f%% FLOPs a second.\n",
                   100 * (work_ratio - 1), 100 * (rate_ratio - 1));
}

static void write_verdict(const ProfileComparison *comparison, Buf *out) {
    static const char *const TREND_TITLES[] = {
        [TREND_NONE] = "No clear change", [TREND_FASTER] = "Faster", [TREND_SLOWER] = "Slower"};
    const Profile *before = comparison->before;
    const Profile *after = comparison->after;
    buf_format(out, "%s: a step takes %s, and %s counting the time between steps.\n", TREND_TITLES[comparison->trend],
               spell_time_change(before->step_s, after->step_s).text,
               spell_time_change(before->wall_step_s, after->wall_step_s).text);
    write_change_of_work(before, after, out);
}

static void write_text(const ProfileComparison *comparison, Buf *out) {
    buf_text(out, "before: ");
    profile_text_title(comparison->before, out);
    buf_text(out, "after:  ");
    profile_text_title(comparison->after, out);
    write_figures_text(comparison, out);
    write_changes_text(comparison, "category", comparison->categories, out);
    write_changes_text(comparison, "op", comparison->ops, out);
    buf_char(out, '\n');
    export_text_notes(&comparison->notes, out);
    write_findings_only_in(comparison->before, comparison->after, "Gone", out);
    write_findings_only_in(comparison->after, comparison->before, "New", out);
    if (comparison->by_step)
        write_verdict(comparison, out);
}

void profile_write_comparison(Format format, const Profile *before, const Profile *after, Buf *out) {
    ProfileComparison comparison = profile_comparison_make(before, after);
    if (format == FORMAT_JSON)
        write_json(&comparison, out);
    else
        write_text(&comparison, out);
    profile_comparison_free(&comparison);
}
