// Says which ops and categories gained or lost time between two traces. Traces differ in length, so times are given for
// one step wherever both have steps.
#include "base/mem.h"
#include "export/profile.h"
#include "json.h"
#include "text_parts.h"

#include <stdlib.h>
#include <string.h>

#define SHOWN_ROWS 10
// Steps of one program differ by about a percent, and the idle time of a short trace by more.
#define STEP_NOISE 0.02
#define WALL_NOISE 0.05

typedef struct {
    const char *name, *source;
    double seconds[2], time_pct[2]; // before and after
} ShareChange;

typedef struct {
    ShareChange *items;
    int count;
} ShareChanges;

typedef struct {
    const Profile *sides[2];
    bool by_step;
    ShareChanges categories, ops;
    int faster; // 1, -1 for slower, or 0
    Notes notes;
} ProfileComparison;

static void add_share(const ProfileComparison *comparison, ShareChanges *list, int side, const ProfileShare *share,
                      const char *source) {
    ShareChange *change = list->items;
    while (change && change < list->items + list->count && !text_equal(change->name, share->name))
        change++;
    if (!change || change == list->items + list->count) {
        change = APPEND(list->items, list->count);
        *change = (ShareChange){share->name, .source = ""};
    }
    change->source = *source ? source : change->source;
    change->seconds[side] += share->seconds / (comparison->by_step ? comparison->sides[side]->steps : 1);
    change->time_pct[side] += share->time_pct;
}

static double gain_s(const ShareChange *change) {
    return change->seconds[1] - change->seconds[0];
}

static int largest_first(const void *a, const void *b) {
    double left = fabs(gain_s(a)), right = fabs(gain_s(b));
    return left != right ? (left > right ? -1 : 1)
                         : strcmp(((const ShareChange *)a)->name, ((const ShareChange *)b)->name);
}

static int direction(double before, double after, double noise) {
    return (after < before * (1 - noise)) - (after > before * (1 + noise));
}

static void note_doubts(ProfileComparison *comparison) {
    const Profile *before = comparison->sides[0], *after = comparison->sides[1];
    for (int side = 0; side < 2; side++) {
        if (!comparison->sides[side]->device_count)
            notes_add(&comparison->notes, "%s has no TPU ops, so there is nothing to compare.",
                      comparison->sides[side]->path);
        else if (comparison->sides[side]->partial)
            notes_add(&comparison->notes, "%s is partial: `tputop profile` says why.", comparison->sides[side]->path);
    }
    if (!before->device_count || !after->device_count)
        return;
    if (!comparison->by_step)
        notes_add(&comparison->notes,
                  "One has no steps, so times are those of the whole trace, and depend on its length.");
    else if (!text_equal(before->step_name, after->step_name))
        notes_add(&comparison->notes, "Their steps are different things: %s and %s.",
                  *before->step_name ? before->step_name : "the job's marks",
                  *after->step_name ? after->step_name : "the job's marks");
    if (before->device_count != after->device_count ||
        (*before->accelerator && *after->accelerator && !text_equal(before->accelerator, after->accelerator)))
        notes_add(&comparison->notes, "They ran on different TPUs.");
}

static ProfileComparison compare(const Profile *before, const Profile *after) {
    ProfileComparison comparison = {{before, after}, .by_step = before->steps > 0 && after->steps > 0};
    for (int side = 0; before->device_count && after->device_count && side < 2; side++) {
        const Profile *profile = comparison.sides[side];
        for (int i = 0; i < profile->category_count; i++)
            add_share(&comparison, &comparison.categories, side, &profile->categories[i], "");
        for (int i = 0; i < profile->op_count; i++)
            add_share(&comparison, &comparison.ops, side, &profile->ops[i].share, profile->ops[i].source);
    }
    if (comparison.ops.count && comparison.categories.count) {
        qsort(comparison.categories.items, (size_t)comparison.categories.count, sizeof(ShareChange), largest_first);
        qsort(comparison.ops.items, (size_t)comparison.ops.count, sizeof(ShareChange), largest_first);
    }
    int step = direction(before->step_s, after->step_s, STEP_NOISE);
    int wall = direction(before->wall_step_s, after->wall_step_s, WALL_NOISE);
    comparison.faster = step * wall < 0 ? 0 : step ? step : wall;
    if (step * wall < 0)
        notes_add(&comparison.notes, "The step itself and the time between steps changed in opposite directions.");
    note_doubts(&comparison);
    return comparison;
}

static void json_changes(const char *key, ShareChanges list, Buf *out) {
    json_open(out, key, '[');
    for (const ShareChange *change = list.items; change && change < list.items + list.count; change++) {
        json_open(out, NULL, '{');
        json_text(out, "name", change->name);
        profile_json_amount(out, "before_s", change->seconds[0]);
        profile_json_amount(out, "after_s", change->seconds[1]);
        profile_json_amount(out, "change_s", gain_s(change));
        json_rounded(out, "before_time_pct", change->time_pct[0], 4);
        json_rounded(out, "after_time_pct", change->time_pct[1], 4);
        json_text_or_null(out, "source", change->source);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static ShortText spell_tflops(double tflops) {
    return isnan(tflops) ? text_short("--") : text_short("%.4g", tflops);
}

static const struct {
    const char *key, *title;
    size_t offset;
    ShortText (*spell)(double);
} ROWS[] = {
    {"step_s", "Step", offsetof(Profile, step_s), profile_time_or_dashes},
    {"wall_step_s", "Step, with all between", offsetof(Profile, wall_step_s), profile_time_or_dashes},
    {"busy_pct", "Busy", offsetof(Profile, busy_pct), profile_percent},
    {"waiting_pct", "Waiting", offsetof(Profile, waiting_pct), profile_percent},
    {"tflops", "TFLOP/s", offsetof(Profile, tflops), spell_tflops},
    {"peak_pct", "Of the peak", offsetof(Profile, peak_pct), profile_percent},
    {"padding_pct", "Padding", offsetof(Profile, padding_pct), profile_percent},
};

static double figure_of(const ProfileComparison *comparison, int side, int row) {
    return *(const double *)((const char *)comparison->sides[side] + ROWS[row].offset);
}

static void write_json(const ProfileComparison *comparison, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    profile_json(comparison->sides[0], "before", out);
    profile_json(comparison->sides[1], "after", out);
    json_open(out, "change", '{');
    for (int row = 0; row < COUNT_OF(ROWS); row++)
        profile_json_amount(out, ROWS[row].key, figure_of(comparison, 1, row) - figure_of(comparison, 0, row));
    json_close(out, '}');
    json_literal(out, "faster", comparison->faster > 0 ? "true" : comparison->faster < 0 ? "false" : "null");
    json_text(out, "per", comparison->by_step ? "step" : "trace");
    json_changes("categories", comparison->categories, out);
    json_changes("ops", comparison->ops, out);
    json_open(out, "notes", '[');
    for (int i = 0; i < comparison->notes.count; i++)
        json_text(out, NULL, comparison->notes.lines[i].text);
    buf_text(out, "]}\n");
}

static void text_changes(const ProfileComparison *comparison, const char *kind, ShareChanges list, Buf *out) {
    double least_s = 0;
    for (int i = 0; i < list.count; i++)
        least_s += 1e-4 * list.items[i].seconds[0];
    if (!list.count)
        return;
    buf_format(out, "\n%-42s %10s %10s %10s\n",
               text_short("Time %s by %s", comparison->by_step ? "a step" : "in all", kind).text, "before", "after",
               "change");
    int shown = 0;
    for (; shown < MIN(list.count, SHOWN_ROWS) && fabs(gain_s(&list.items[shown])) > least_s; shown++) {
        const ShareChange *change = &list.items[shown];
        buf_char(out, ' ');
        profile_text_cell(change->name, -40, out);
        for (int side = 0; side < 2; side++)
            profile_text_cell(change->seconds[side] > 0 ? profile_time(change->seconds[side]).text : "none", 10, out);
        profile_text_cell(text_short("%s%s", gain_s(change) > 0 ? "+" : "", profile_time(gain_s(change)).text).text, 10,
                          out);
        buf_format(out, "  %s", change->source);
        export_end_line(out);
    }
    buf_text(out, shown ? "" : "  None changed.\n");
}

static void text_findings(const Profile *profile, const Profile *other, const char *word, Buf *out) {
    for (int i = 0; other->device_count && i < profile->finding_count; i++)
        if (!active_findings_find(&(ActiveFindings){other->findings, .count = other->finding_count},
                                  profile->findings[i].id))
            buf_format(out, "%s: %s. %s\n", word, FINDING_IDS[profile->findings[i].id], profile->findings[i].summary);
}

static ShortText spell_change(double before_s, double after_s) {
    double pct = 100 * (after_s / before_s - 1);
    return fabs(pct) < 0.05 ? text_short("the same time")
                            : text_short("%.1f%% %s time", fabs(pct), pct < 0 ? "less" : "more");
}

// A larger batch makes a step slower and the job faster. Only the FLOPs can show that, where they are known.
static void text_work(const Profile *before, const Profile *after, Buf *out) {
    double rate = after->tflops / before->tflops;
    double work = rate * (after->span_s / after->steps) / (before->span_s / before->steps);
    if (isfinite(work) && fabs(work - 1) > WALL_NOISE)
        buf_format(out, "But a step does %+.0f%% FLOPs, as with another batch size: that is %+.0f%% FLOPs a second.\n",
                   100 * (work - 1), 100 * (rate - 1));
}

static void write_text(const ProfileComparison *comparison, Buf *out) {
    const Profile *before = comparison->sides[0], *after = comparison->sides[1];
    buf_text(out, "before: ");
    profile_text_title(before, out);
    buf_text(out, "after:  ");
    profile_text_title(after, out);
    buf_format(out, "\n  %-40s %10s %10s\n", "", "before", "after");
    for (int row = 0; row < COUNT_OF(ROWS); row++) {
        buf_format(out, "  %-40s", ROWS[row].title);
        for (int side = 0; side < 2; side++)
            profile_text_cell(ROWS[row].spell(figure_of(comparison, side, row)).text, 10, out);
        buf_char(out, '\n');
    }
    text_changes(comparison, "category", comparison->categories, out);
    text_changes(comparison, "op", comparison->ops, out);
    buf_char(out, '\n');
    for (int i = 0; i < comparison->notes.count; i++)
        buf_wrapped(out, comparison->notes.lines[i].text, 0, TEXT_WIDTH);
    text_findings(before, after, "Gone", out);
    text_findings(after, before, "New", out);
    if (comparison->by_step)
        buf_format(out, "%s: a step takes %s, and %s with all between.\n",
                   comparison->faster > 0   ? "Faster"
                   : comparison->faster < 0 ? "Slower"
                                            : "No clear change",
                   spell_change(before->step_s, after->step_s).text,
                   spell_change(before->wall_step_s, after->wall_step_s).text);
    if (comparison->by_step)
        text_work(before, after, out);
}

void profile_write_comparison(Format format, const Profile *before, const Profile *after, Buf *out) {
    ProfileComparison comparison = compare(before, after);
    (format == FORMAT_JSON ? write_json : write_text)(&comparison, out);
    free(comparison.categories.items);
    free(comparison.ops.items);
}
