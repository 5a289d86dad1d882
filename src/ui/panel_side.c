// The column beside the graphs: what to do, where the time went, the session, the host and what happened.
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "panels.h"
#include "times.h"

#include <stdlib.h>

#define HISTOGRAM_LEAST_ROWS 3
#define HISTOGRAM_ROWS 6
#define HISTOGRAM_MOST_ROWS 9
#define NEARLY_FULL_PCT 90

typedef struct {
    const ViewContext *context;
    const JobTrack *job;    // whose figures these are, or NULL for the run's
    const Finding *finding; // the weightiest that has a cure, or NULL
    Totals totals;
} SideColumn;

static void draw_advice(const SideColumn *side, Pen *pen) {
    Pen rule = frame_rule(pen);
    frame_title(&rule, frame_tone_ink(summary_tone(side->finding->severity)), "what to do");
    if (side->finding->job && side->job && side->finding->job != side->job->record.serial)
        frame_title(&rule, INK_LABEL, pen_room(&rule) >= 19 ? "about a neighbour" : "neighbour");
    Pen start = *pen;
    if (!advice_draw_fitting(pen, side->finding))
        frame_title_right(&rule, INK_LABEL, "more in view 2");
    for (; start.y < pen->y; start.y++)
        pen_target(&start, start.area.width, TARGET_KEY, '2');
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
    return text_short("%s%s", period, summary_one_of_slice(context->model) ? ", this host" : "");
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
    if (pen_rows(pen) > 0)
        draw_chip_time(model, pen, "idle ", measured ? totals->idle_chip_s : NAN,
                       side->job ? totals->idle_usd : summary_usd(model, totals->idle_chip_s));
}

static void draw_share(Pen *pen, const char *label, Value percent, bool can_fill, ShortText amount) {
    if (!percent.quality || pen_rows(pen) <= 0)
        return;
    bool warn = can_fill && value_or_nan(percent) >= NEARLY_FULL_PCT;
    pen_left(pen, INK_LABEL, 7, label);
    chart_alarm_gauge(pen, GRADIENT_HOST, percent, MAX(pen_room(pen) - 21, 0), warn);
    chart_alarm_percent(pen, percent, 5, warn);
    pen->x += 2;
    pen_pair(pen, "", INK_LABEL, amount.text);
    pen_newline(pen);
}

static void draw_host(const SideColumn *side, Pen *pen) {
    const Value *signals = side->context->host->signals;
    double total_mib = value_or_nan(signals[SIGNAL_MEMORY_TOTAL]), cpus = value_or_nan(signals[SIGNAL_CPUS]);
    frame_heading(pen, "host");
    draw_share(pen, "CPU", signals[SIGNAL_CPU], false,
               isnan(cpus) ? (ShortText){""}
                           : text_short(value_good(signals[SIGNAL_CPU_LIMIT]) ? "limit %.4g" : "of %.4g CPUs", cpus));
    draw_share(pen, "memory", value_of(100 * value_or_nan(signals[SIGNAL_MEMORY_USED]) / total_mib), true,
               text_short("%s %s", value_good(signals[SIGNAL_MEMORY_LIMIT]) ? "limit" : "of",
                          units_bytes(total_mib * MIB).text));
    draw_share(pen, "disk", signals[SIGNAL_DISK_USED], true, (ShortText){"used"});
}

static void draw_events(const SideColumn *side, Pen *pen) {
    marks_draw_list(side->context, pen, side->job, pen_rows(pen) - 1);
}

// In the order in which they stand.
typedef enum { ADVICE, HISTOGRAM, OTHER_HISTOGRAM, SESSION, HOST, EVENTS, PANEL_COUNT } SidePanel;
static void (*const DRAW[PANEL_COUNT])(const SideColumn *, Pen *) = {draw_advice,  draw_histogram, draw_other_histogram,
                                                                     draw_session, draw_host,      draw_events};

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
    return (signals[SIGNAL_CPU].quality != 0) + value_good(signals[SIGNAL_MEMORY_USED]) +
           (signals[SIGNAL_DISK_USED].quality != 0);
}

// Without a core there is no core time to account for.
static bool has_cores(const ViewContext *context) {
    return context->host->device_count || screen_has_many_hosts(context->model);
}

// What has killed a job matters more than where its time went.
static bool is_urgent(const SideColumn *side) {
    return side->finding && side->finding->severity == SEVERITY_CRITICAL && !side->context->job;
}

// Hands out rows, each panel's rule among them, in order of worth.
static void share_out(const SideColumn *side, const Pen *pen, int spare, int heights[PANEL_COUNT]) {
    int cores = has_cores(side->context), advice = side->finding ? advice_rows(pen, side->finding) : 0;
    int bins = cores && (side->context->job || side->totals.duty.seconds > 0);
    int urgent = is_urgent(side) ? advice : 0;
    int host = host_rows(side->context), events = marks_count(side->context->model, side->job);
    const struct {
        SidePanel panel;
        int least, most; // rows under its rule
    } claims[] = {
        {SESSION, cores, cores},
        {ADVICE, MIN(urgent, 3), MIN(urgent, 7)},
        {HISTOGRAM, HISTOGRAM_LEAST_ROWS * bins, HISTOGRAM_LEAST_ROWS * bins},
        {SESSION, 0, 2 * cores},
        {HISTOGRAM, 0, (HISTOGRAM_LEAST_ROWS + 1) * bins},
        {ADVICE, MIN(advice, 3), MIN(advice, 7)},
        {HOST, MIN(host, 2), host},
        {HISTOGRAM, 0, (HISTOGRAM_ROWS - 1) * bins},
        {EVENTS, MIN(events, 2), MIN(events, 3)},
        {ADVICE, 0, advice},
        {SESSION, 0, 3 * cores},
        {HISTOGRAM, 0, HISTOGRAM_ROWS * bins},
        {OTHER_HISTOGRAM, (HISTOGRAM_ROWS - 1) * bins, HISTOGRAM_ROWS * bins},
        {EVENTS, 0, MIN(events, 12)},
        {HISTOGRAM, 0, HISTOGRAM_MOST_ROWS * bins},
        {OTHER_HISTOGRAM, 0, HISTOGRAM_MOST_ROWS * bins},
        {EVENTS, 0, events},
    };
    for (int i = 0; i < COUNT_OF(claims); i++) {
        int *height = &heights[claims[i].panel];
        if (!*height && (!claims[i].least || claims[i].least + 1 > spare))
            continue;
        int more = CLAMP(claims[i].most + 1 - *height, 0, spare);
        *height += more;
        spare -= more;
    }
}

bool side_has_content(const ViewContext *context) {
    return has_cores(context) || finding_with_cure(context) || host_rows(context) || marks_count(context->model, NULL);
}

int side_width(int width) {
    return width < 96 ? 35 : width < 150 ? 45 : width < 190 ? 55 : 65;
}

void side_draw(const ViewContext *context, Pen *pen, int height) {
    const JobTrack *job = context->screen->view == VIEW_POD ? NULL : context->job_among_others;
    SideColumn side = {context, job, finding_with_cure(context),
                       job ? summary_job_totals(context->model, job) : summary_totals(context->model)};
    int heights[PANEL_COUNT] = {0}, bottom = pen->y + height;
    share_out(&side, pen, height, heights);
    for (SidePanel panel = 0; panel < PANEL_COUNT; panel++) {
        Pen area = pen_part(pen, 0, pen->area.width, heights[panel]);
        if (heights[panel])
            DRAW[panel](&side, &area);
        // Whole steps seldom fill their rows.
        int unused = panel == ADVICE ? MAX(pen_rows(&area), 0) : 0;
        SidePanel heir = heights[HISTOGRAM] ? HISTOGRAM : SESSION;
        heights[heir] += heights[heir] ? unused : 0;
        pen->y += heights[panel] - unused;
    }
    pen->y = bottom;
}
