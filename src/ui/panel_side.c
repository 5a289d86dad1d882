// The column beside the graphs: what to do, where the time went, the session, the host and what happened.
#include "attempts.h"
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "panels.h"
#include "times.h"

#include <stdlib.h>

#define HISTOGRAM_LEAST_ROWS 3
#define HISTOGRAM_ROWS 6
#define PERCENT_WIDTH 5
#define HOST_LABEL_WIDTH 7
// A percentage, a gap and an amount such as "limit 1,440 GiB".
#define HOST_FIGURES_WIDTH 21

typedef struct {
    const ViewContext *context;
    const JobTrack *job;    // whose figures these are, or NULL for the run's
    const Finding *finding; // the one whose cure is shown, or NULL
    Totals totals;
    Goodput goodput; // of the job's run; its `pct` is NaN unless that has had several attempts
} SideColumn;

static void draw_advice(const SideColumn *side, Pen *pen) {
    const Finding *finding = side->finding;
    Pen rule = frame_rule(pen);
    frame_title(&rule, frame_tone_ink(summary_tone(finding->severity)), "what to do");
    bool is_about_neighbour = finding->job && side->job && finding->job != side->job->record.serial;
    if (is_about_neighbour)
        frame_title(&rule, INK_LABEL, pen_fits(&rule, " about a neighbour ") ? "about a neighbour" : "neighbour");
    Pen start = *pen;
    if (!advice_draw_fitting(pen, finding))
        frame_title_right(&rule, INK_LABEL, "more in view 2");
    pen_target_rows(start, pen->y, TARGET_KEY, FINDINGS_VIEW.key);
}

static void draw_either_histogram(const SideColumn *side, Pen *pen, bool spells) {
    frame_heading(pen, "%s", chart_histogram_title(spells));
    Pen area = pen_part(pen, 0, pen->area.width, pen_rows(pen));
    chart_histogram(&area, &side->totals, spells);
}

static void draw_histogram(const SideColumn *side, Pen *pen) {
    draw_either_histogram(side, pen, side->context->screen->shows_idle_spells);
}

static void draw_other_histogram(const SideColumn *side, Pen *pen) {
    draw_either_histogram(side, pen, !side->context->screen->shows_idle_spells);
}

static ShortText session_title(const SideColumn *side) {
    const ViewContext *context = side->context;
    const char *period = times_of_totals(context->scene);
    if (side->job)
        return text_short("%s, %s", jobs_label(&side->job->record).text, period);
    if (context->scene->partial)
        return text_short("only %s", period);
    if (screen_has_many_hosts(context->model))
        return text_short("%s, all hosts", period);
    return text_short("%s%s", period, summary_part_of_slice(context->model) ? ", this host" : "");
}

static void draw_chip_time(const Model *model, Pen *pen, const char *label, double chip_s, double usd) {
    pen_text(pen, INK_LABEL, label);
    pen_phrases(pen, INK_TEXT, isnan(chip_s) ? "--" : summary_chip_cost(model, chip_s, usd).text);
    pen_newline(pen);
}

static void draw_session(const SideColumn *side, Pen *pen) {
    const Model *model = side->context->model;
    const Totals *totals = &side->totals;
    double age_s = summary_age_s(model, side->job ? side->job->record.first_ms : model->start_ms);
    bool measured = totals->duty.seconds > 0 || totals->idle_chip_s > 0;
    frame_heading(pen, "%s", session_title(side).text);
    pen_pair(pen, "busy", INK_TEXT, units_percent(mean_of(totals->duty)).text);
    pen_pair(pen, "MXU", INK_TEXT, units_percent(mean_of(totals->mxu)).text);
    pen_pair(pen, "over", INK_TEXT, times_elapsed(age_s).text);
    pen_newline(pen);
    if (pen_rows(pen) > 1)
        draw_chip_time(model, pen, "held ", totals->chip_s, totals->usd);
    double idle_chip_s = measured ? totals->idle_chip_s : NAN;
    double idle_usd = side->job ? totals->idle_usd : summary_usd(model, totals->idle_chip_s);
    if (pen_rows(pen) > 0)
        draw_chip_time(model, pen, "idle ", idle_chip_s, idle_usd);
}

static void draw_goodput(const SideColumn *side, Pen *pen) {
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "goodput %s", run_spell_goodput(&side->goodput).text);
    frame_title(&rule, INK_LABEL, "over %s", times_elapsed(side->goodput.duration_s).text);
    attempts_draw_split(pen, &side->goodput);
    attempts_draw_times(side->context->model, pen, &side->goodput);
}

// The rows are counted by drawing them where nothing shows.
static int goodput_rows(const SideColumn *side, const Pen *pen) {
    if (isnan(side->goodput.pct))
        return 0;
    Pen trial = pen_part(pen, 0, pen->area.width, 0);
    attempts_draw_times(side->context->model, &trial, &side->goodput);
    return 1 + trial.y - pen->y;
}

// Draws a row for one of the host's resources. One that `can_fill` up gets a warning when it nearly has.
static void draw_share(Pen *pen, const char *label, Value percent, bool can_fill, ShortText amount) {
    if (!percent.quality || pen_rows(pen) <= 0)
        return;
    bool warn = can_fill && value_or_nan(percent) >= HOST_NEARLY_FULL_PCT;
    pen_left(pen, INK_LABEL, HOST_LABEL_WIDTH, label);
    chart_alarm_gauge(pen, GRADIENT_HOST, percent, MAX(pen_room(pen) - HOST_FIGURES_WIDTH, 0), warn);
    chart_alarm_percent(pen, percent, PERCENT_WIDTH, warn);
    pen->x += 2;
    pen_pair(pen, "", INK_LABEL, amount.text);
    pen_newline(pen);
}

static ShortText cpu_capacity(const Value *signals) {
    double cpus = value_or_nan(signals[SIGNAL_CPUS]);
    if (isnan(cpus))
        return (ShortText){""};
    return text_short(value_good(signals[SIGNAL_CPU_LIMIT]) ? "limit %.4g" : "of %.4g CPUs", cpus);
}

static void draw_host(const SideColumn *side, Pen *pen) {
    const Value *signals = side->context->host->signals;
    double total_mib = value_or_nan(signals[SIGNAL_MEMORY_TOTAL]);
    ShortText memory_capacity = text_short("%s %s", value_good(signals[SIGNAL_MEMORY_LIMIT]) ? "limit" : "of",
                                           units_bytes(total_mib * MIB).text);
    frame_heading(pen, "host");
    draw_share(pen, "CPU", signals[SIGNAL_CPU], false, cpu_capacity(signals));
    draw_share(pen, "memory", workers_memory_pct(side->context->host), true, memory_capacity);
    draw_share(pen, "disk", signals[SIGNAL_DISK_USED], true, (ShortText){"used"});
}

static void draw_events(const SideColumn *side, Pen *pen) {
    marks_draw_list(side->context, pen, side->job, pen_rows(pen) - 1);
}

// The panels stand in this order, from the top.
typedef enum { ADVICE, GOODPUT, HISTOGRAM, OTHER_HISTOGRAM, SESSION, HOST, EVENTS, PANEL_COUNT } SidePanel;
static void (*const DRAW[PANEL_COUNT])(const SideColumn *, Pen *) = {
    [ADVICE] = draw_advice,   [HISTOGRAM] = draw_histogram, [OTHER_HISTOGRAM] = draw_other_histogram,
    [GOODPUT] = draw_goodput, [SESSION] = draw_session,     [HOST] = draw_host,
    [EVENTS] = draw_events,
};

// The weightiest finding if it has a cure, or else NULL.
static const Finding *finding_with_cure(const ViewContext *context) {
    FindingList findings = summary_findings(context->model);
    const Finding *finding = findings.count && findings.items[0]->steps[0] ? findings.items[0] : NULL;
    free(findings.items);
    return finding;
}

static int host_rows(const ViewContext *context) {
    const Value *signals = context->host->signals;
    if (context->screen->view == VIEW_POD)
        return 0;
    int rows = 0;
    if (signals[SIGNAL_CPU].quality)
        rows++;
    if (value_good(signals[SIGNAL_MEMORY_USED]))
        rows++;
    if (signals[SIGNAL_DISK_USED].quality)
        rows++;
    return rows;
}

// Without a core there is no core time to account for.
static bool has_cores(const ViewContext *context) {
    return context->host->device_count || screen_has_many_hosts(context->model);
}

static int session_rows(const ViewContext *context) {
    return has_cores(context) ? 3 : 0;
}

static int histogram_rows(const SideColumn *side) {
    bool may_have_readings = side->context->job || side->totals.duty.seconds > 0;
    return has_cores(side->context) && may_have_readings ? HISTOGRAM_ROWS : 0;
}

// What has killed a job matters more than where its time went.
static bool is_urgent(const SideColumn *side) {
    return side->finding && side->finding->severity == SEVERITY_CRITICAL && !side->context->job;
}

// A panel's request for rows under its rule.
typedef struct {
    SidePanel panel;
    int least; // a panel that has no rows yet starts only if it gets this many; with 0 it never starts here
    int most;  // it grows to this many
} RowClaim;

// Hands out rows, each panel's rule among them. The claims are in order of worth, and a panel comes back for more.
static void share_out(const SideColumn *side, const Pen *pen, int spare, int heights[PANEL_COUNT]) {
    const ViewContext *context = side->context;

    // These are the rows that each panel could fill, and 0 for one that has nothing to show.
    const int full[PANEL_COUNT] = {
        [ADVICE] = side->finding ? advice_rows(pen, side->finding) : 0,
        [GOODPUT] = goodput_rows(side, pen),
        [HISTOGRAM] = histogram_rows(side),
        [OTHER_HISTOGRAM] = histogram_rows(side),
        [SESSION] = session_rows(context),
        [HOST] = host_rows(context),
        [EVENTS] = marks_count(context->model, side->job),
    };
    const RowClaim claims[] = {
        {SESSION, 1, 1},
        {ADVICE, is_urgent(side) ? 3 : 0, 7},
        {GOODPUT, full[GOODPUT], full[GOODPUT]},
        {HISTOGRAM, HISTOGRAM_LEAST_ROWS, HISTOGRAM_LEAST_ROWS},
        {SESSION, 0, 2},
        {HISTOGRAM, 0, HISTOGRAM_LEAST_ROWS + 1},
        {ADVICE, 3, 7},
        {HOST, 2, full[HOST]},
        {HISTOGRAM, 0, HISTOGRAM_ROWS - 1},
        {EVENTS, 2, 3},
        {ADVICE, 0, full[ADVICE]},
        {SESSION, 0, full[SESSION]},
        {HISTOGRAM, 0, HISTOGRAM_ROWS},
        {OTHER_HISTOGRAM, HISTOGRAM_ROWS - 1, HISTOGRAM_ROWS},
        {EVENTS, 0, full[EVENTS]},
    };
    for (int i = 0; i < COUNT_OF(claims); i++) {
        SidePanel panel = claims[i].panel;
        int least = MIN(claims[i].least, full[panel]);
        int most = MIN(claims[i].most, full[panel]);
        bool can_start = least > 0 && least + 1 <= spare;
        if (!heights[panel] && !can_start)
            continue;
        int more = CLAMP(most + 1 - heights[panel], 0, spare);
        heights[panel] += more;
        spare -= more;
    }
}

bool side_has_content(const ViewContext *context) {
    if (has_cores(context) || host_rows(context) > 0)
        return true;
    return finding_with_cure(context) || marks_count(context->model, NULL) > 0;
}

int side_width(int width) {
    if (width < 96)
        return 35;
    if (width < 150)
        return 45;
    return width < 190 ? 55 : 65;
}

// Whole steps of advice seldom fill their rows. The histogram or else the session gets those that are left.
static void pass_on_rows(int heights[PANEL_COUNT], int unused) {
    heights[ADVICE] -= unused;
    if (heights[HISTOGRAM])
        heights[HISTOGRAM] += unused;
    else if (heights[SESSION])
        heights[SESSION] += unused;
}

// The view of a whole fleet speaks of no one job.
static Goodput goodput_of(const ViewContext *context) {
    bool shows_fleet = context->screen->view == VIEW_POD && context->model->now.scope != SCOPE_POD;
    if (shows_fleet || !context->job_or_last)
        return (Goodput){.pct = NAN};
    const Run *run = attempts_restarted_run(context->model, &context->job_or_last->record);
    return run ? run_goodput(&context->model->run_list, run) : (Goodput){.pct = NAN};
}

void side_draw(const ViewContext *context, Pen *pen, int height) {
    const JobTrack *job = context->screen->view == VIEW_POD ? NULL : context->job_among_others;
    SideColumn side = {.context = context,
                       .job = job,
                       .finding = finding_with_cure(context),
                       .totals = job ? summary_job_totals(context->model, job) : summary_totals(context->model)};
    side.goodput = goodput_of(context);
    int bottom = pen->y + height;
    int heights[PANEL_COUNT] = {0};
    share_out(&side, pen, height, heights);
    for (SidePanel panel = 0; panel < PANEL_COUNT; panel++) {
        Pen area = pen_part(pen, 0, pen->area.width, heights[panel]);
        if (heights[panel])
            DRAW[panel](&side, &area);
        if (panel == ADVICE)
            pass_on_rows(heights, MAX(pen_rows(&area), 0));
        pen->y += heights[panel];
    }
    pen->y = bottom;
}
