// The view of a trace: its figures, a timeline of each core, its idle gaps and its ops.
#include "frame.h"
#include "panels.h"
#include "profile.h"

#include <stdlib.h>
#include <string.h>

// Each count of rows includes the part's rule. The ops have a row of titles too.
#define OPS_LEAST_ROWS 5
#define OPS_GOOD_ROWS 7
#define GAP_HISTOGRAM_LEAST_ROWS 4
#define GAP_HISTOGRAM_MOST_ROWS 8
#define FIGURES_ROWS 2
// The cores' rule and their time axis.
#define CORES_EXTRA_ROWS 2
#define LANE_MOST_ROWS 2
// So many cores are shown even if the histogram must give way.
#define USUAL_CORES 8
#define CORES_ABREAST_LEAST_WIDTH 72
#define ADVICE_LEAST_WIDTH 28

const Profile *profile_shown(const Scene *scene) {
    return capture_stage(scene) ? NULL : scene->profile;
}

void profile_update_choice(Screen *screen, const Scene *scene) {
    const Profile *profile = scene->profile;
    ProfileChoice *choice = &screen->profile;
    if (scene->only_profile)
        screen->view = VIEW_PROFILE;
    if (!profile || screen->view != VIEW_PROFILE)
        return;
    OpList list = ops_list(screen, profile);
    free(list.items);
    choice->op = CLAMP(choice->op, 0, list.count - 1);
    choice->core = CLAMP(choice->core, 0, profile->device_count - 1);
    if (!profile->device_count)
        choice->page = PAGE_REASONS;
    else if (choice->page == PAGE_OP && !list.count)
        choice->page = PAGE_OPS;
    // The page of ops fills the screen, and never scrolls.
    if (choice->page == PAGE_OPS && profile_shown(scene) && !screen->help)
        screen->scroll = 0;
}

static Tone tone_of(const Profile *profile) {
    if (profile->finding_count)
        return summary_tone(profile->findings[0].severity);
    // Having no finding is good news only where the trace could tell.
    bool could_tell = !profile->partial && profile->peak_pct >= 0;
    return could_tell ? TONE_GOOD : TONE_NEUTRAL;
}

Verdict profile_verdict(const Scene *scene) {
    const Profile *profile = profile_shown(scene);
    Verdict verdict = {0};
    if (!profile) {
        CaptureStage stage = capture_stage(scene);
        verdict.tone = stage == CAPTURE_ASKING || stage == CAPTURE_FAILED ? TONE_WARNING : TONE_NEUTRAL;
        TEXT_SET(verdict.text, capture_headline(scene));
        return verdict;
    }
    verdict.tone = tone_of(profile);
    verdict.more = MAX(profile->finding_count - 1, 0);
    TEXT_FORMAT(verdict.text, "%s%s", profile->partial ? "PARTIAL  " : "", profile->verdict);
    return verdict;
}

void profile_add_origin(Strip *strip, const Profile *profile) {
    const char *slash = strrchr(profile->path, '/');
    if (profile->device_count)
        strip_add(strip, 3, NULL, INK_TEXT,
                  text_short("%s x%d", *profile->accelerator ? profile->accelerator : "TPU", profile->device_count),
                  NULL);
    strip_add(strip, 4, NULL, INK_TEXT, text_short("%s", slash ? slash + 1 : profile->path), NULL);
    if (*profile->framework)
        strip_add(strip, 8, NULL, INK_LABEL, text_short("%s", profile->framework), NULL);
}

// Adds a figure behind its label. One that is not known is dim.
static void add_figure(Strip *strip, int rank, const char *before, double figure, ShortText text, const char *after) {
    strip_add(strip, rank, before, isnan(figure) ? INK_LABEL : INK_TEXT, text, after);
}

static void draw_figures_title(const Scene *scene, Pen rule) {
    const Profile *profile = scene->profile;
    // The other views are live and this one is not, so it says how old it is.
    if (scene->profile_age_s > 0)
        frame_title(&rule, INK_HEADING, "profile, captured %s ago",
                    scene->profile_age_s < 60 ? "under a minute" : units_age(scene->profile_age_s).text);
    else
        frame_title(&rule, INK_HEADING, profile->device_count > 1 ? "a core, on average" : "the whole trace");
    int notes = profile->notes.count;
    if (notes)
        frame_title_right(&rule, INK_WARNING, text_short("%d note%s: w", notes, text_plural(notes)).text);
}

static void draw_figures(const Scene *scene, Pen *pen) {
    const Profile *profile = scene->profile;
    draw_figures_title(scene, frame_rule(pen));
    ShortText step = isnan(profile->step_s) ? text_short("--") : profile_time(profile->step_s);
    Strip strip = {0};
    add_figure(&strip, 0, "busy", profile->busy_pct, profile_percent(profile->busy_pct), NULL);
    add_figure(&strip, 1, "waiting", profile->waiting_pct, profile_percent(profile->waiting_pct), NULL);
    add_figure(&strip, 2, "step", profile->step_s, step, NULL);
    add_figure(&strip, 4, NULL, profile->tflops, profile_amount(profile->tflops), "TFLOP/s");
    add_figure(&strip, 3, NULL, profile->peak_pct, profile_percent(profile->peak_pct), "of peak");
    if (profile->bound)
        strip_add(&strip, 5, "bound by", INK_TEXT, text_short("%s", BOUND_NAMES[profile->bound]), NULL);
    add_figure(&strip, 7, "HBM bandwidth", profile->hbm_pct, profile_percent(profile->hbm_pct), NULL);
    add_figure(&strip, 6, "padding", profile->padding_pct, profile_percent(profile->padding_pct), NULL);
    strip_draw(pen, &strip);
    pen_newline(pen);
}

// How many cores a view of this size shows at once. The ops get their least rows first. Beyond the usual number of
// cores, a wide view gives them a third of its rows, and a narrow one keeps rows for the histogram below them.
static int cores_fitting(const Profile *profile, int width, int rows) {
    int free_rows = rows - FIGURES_ROWS - CORES_EXTRA_ROWS - OPS_LEAST_ROWS;
    int least = MIN(free_rows, USUAL_CORES);
    int comfortable = width >= TWO_COLUMNS_WIDTH ? MIN(free_rows, rows / 3) : free_rows - GAP_HISTOGRAM_LEAST_ROWS;
    return CLAMP(MAX(comfortable, least), 0, profile->device_count);
}

// Where a row for each core would crowd out the ops, the cores stand in two columns.
static int cores_across(int cores, int width, int rows) {
    int ops_rows = rows - FIGURES_ROWS - CORES_EXTRA_ROWS - cores - GAP_HISTOGRAM_LEAST_ROWS;
    bool crowds_ops = width < TWO_COLUMNS_WIDTH && ops_rows < OPS_GOOD_ROWS;
    bool can_stand_abreast = cores > 4 && width >= CORES_ABREAST_LEAST_WIDTH;
    return crowds_ops && can_stand_abreast ? 2 : 1;
}

static void draw_advice(Pen *pen, const Profile *profile, int height) {
    Pen rule = frame_rule(pen);
    Pen body = pen_part(pen, 0, pen->area.width, height - 1);
    frame_title(&rule, INK_HEADING, "what to do");
    if (!advice_draw_fitting(&body, profile->findings))
        frame_title_right(&rule, INK_KEY, "w for all");
    pen->y += height - 1;
}

static bool has_advice(const Profile *profile) {
    return profile->finding_count && profile->findings->steps[0];
}

// Draws the histogram, and beside it what to do or else the longest gaps.
static void draw_band(Pen *pen, const Profile *profile, int height) {
    Pen band = pen_part(pen, 0, pen->area.width, height);
    int right_width = pen->area.width - gaps_histogram_width(profile) - FRAME_DIVIDER_WIDTH;
    pen->y += height;
    bool has_more = has_advice(profile) || profile->gap_count;
    if (!has_more || right_width < ADVICE_LEAST_WIDTH) {
        gaps_draw_histogram(&band, profile, height);
        return;
    }
    Halves halves = frame_halve(&band, right_width);
    gaps_draw_histogram(&halves.left, profile, height);
    if (has_advice(profile))
        draw_advice(&halves.right, profile, height);
    else
        gaps_draw_longest(&halves.right, profile, height - 1);
    frame_join(&band, &halves);
}

// Draws the right column of a wide view. Each part takes its share of the rows that those above it have left.
static void draw_side(Pen *pen, const Profile *profile) {
    gaps_draw_histogram(pen, profile, CLAMP(pen_rows(pen) / 3, GAP_HISTOGRAM_LEAST_ROWS, GAP_HISTOGRAM_MOST_ROWS));
    if (has_advice(profile) && pen_rows(pen) >= 3)
        draw_advice(pen, profile, MIN(advice_rows(pen, profile->findings) + 1, MAX(pen_rows(pen) * 2 / 3, 3)));
    if (profile->gap_count && pen_rows(pen) >= 2)
        gaps_draw_longest(pen, profile, CLAMP(pen_rows(pen) / 4, MIN(pen_rows(pen) - 1, 3), 5));
    int lists = profile->source_count && pen_rows(pen) >= 8 ? 2 : 1;
    if (pen_rows(pen) >= 2)
        reasons_draw_shares(pen, "busy time, by category", profile->categories,
                            MIN(profile->category_count, pen_rows(pen) / lists - 1));
    if (profile->source_count && pen_rows(pen) >= 2)
        reasons_draw_shares(pen, "busy time, by source line", profile->sources,
                            MIN(profile->source_count, pen_rows(pen) - 1));
}

static void draw_ops_beside_rest(const ViewContext *context, Pen *pen, const OpList *list) {
    const Profile *profile = context->scene->profile;
    Halves halves = frame_halve(pen, MAX(pen->area.width * 3 / 8, gaps_histogram_width(profile)));
    ops_draw_list(context, &halves.left, list);
    if (list->count && pen_rows(&halves.left) >= OPS_LEAST_ROWS)
        ops_draw_one(&halves.left, profile, list->items[context->screen->profile.op]);
    draw_side(&halves.right, profile);
    frame_join(pen, &halves);
}

static void draw_ops_below_rest(const ViewContext *context, Pen *pen, const OpList *list) {
    const Profile *profile = context->scene->profile;
    int rows = pen_rows(pen);
    bool histogram_fits =
        rows >= GAP_HISTOGRAM_LEAST_ROWS + OPS_LEAST_ROWS - 1 && pen->area.width >= gaps_histogram_width(profile);
    if (histogram_fits) {
        int left_by_ops = rows - 2 - profile->op_count;
        draw_band(pen, profile,
                  CLAMP(MAX(rows * 2 / 5, left_by_ops), GAP_HISTOGRAM_LEAST_ROWS, GAP_HISTOGRAM_MOST_ROWS));
    }
    ops_draw_list(context, pen, list);
}

// Draws the first page: the figures, the cores' timelines, and the ops with what else fits.
static void draw_summary(const ViewContext *context, Pen *pen, const OpList *list) {
    const Profile *profile = context->scene->profile;
    int rows = pen_rows(pen);
    int cores = cores_fitting(profile, pen->area.width, rows);
    if (rows >= FIGURES_ROWS + 3)
        draw_figures(context->scene, pen);
    if (cores) {
        int first = context->screen->profile.core / cores * cores;
        int count = MIN(cores, profile->device_count - first);
        int lane_rows = CLAMP(rows / 8 / cores, 1, LANE_MOST_ROWS);
        trace_draw_cores(pen, profile, first, count, lane_rows, cores_across(cores, pen->area.width, rows));
    }
    if (pen->area.width >= TWO_COLUMNS_WIDTH && pen_rows(pen) >= OPS_LEAST_ROWS)
        draw_ops_beside_rest(context, pen, list);
    else
        draw_ops_below_rest(context, pen, list);
}

static void draw(const ViewContext *context, Pen *pen) {
    const Profile *profile = profile_shown(context->scene);
    const ProfileChoice *choice = &context->screen->profile;
    if (!profile) {
        capture_draw(context, pen);
        return;
    }
    OpList list = ops_list(context->screen, profile);
    if (choice->page == PAGE_REASONS) {
        reasons_draw(pen, profile);
    } else if (choice->page == PAGE_OP) {
        ops_draw_one(pen, profile, list.items[choice->op]);
    } else {
        // It fills the screen, and only its list moves, so it never has more below.
        draw_summary(context, pen, &list);
        pen->y = pen->area.y;
    }
    free(list.items);
}

static void turn_to(Screen *screen, ProfilePage page) {
    screen->profile.page = page;
    screen->scroll = 0;
}

void profile_toggle_reasons(Screen *screen, const Profile *profile) {
    // A trace without cores has no other page.
    if (profile->device_count)
        turn_to(screen, screen->profile.page == PAGE_REASONS ? PAGE_OPS : PAGE_REASONS);
}

static bool take_in_list(Screen *screen, const Profile *profile, KeyRequest request) {
    ProfileChoice *choice = &screen->profile;
    int cores_shown = MAX(cores_fitting(profile, screen->width - 2 * FRAME_SIDE_WIDTH, screen->page_rows), 1);
    switch (request.kind) {
    case REQUEST_MOVE: choice->op += request.amount; break;
    case REQUEST_PAGE: choice->op += request.amount * MAX(screen->page_rows / 4, 1); break;
    case REQUEST_NEIGHBOUR: choice->core += request.amount * cores_shown; break;
    case REQUEST_OPEN: turn_to(screen, PAGE_OP); break;
    case REQUEST_FILTER: screen->filtering = true; break;
    case REQUEST_SORT:
        choice->sort = (choice->sort + 1) % OP_SORTS;
        choice->op = 0;
        break;
    case REQUEST_BACK:
        // Esc first clears the filter, and only then leaves the view.
        if (!*choice->filter)
            return false;
        *choice->filter = '\0';
        choice->op = 0;
        break;
    default: return false;
    }
    return true;
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    const Profile *profile = profile_shown(context->scene);
    ProfileChoice *choice = &screen->profile;
    if (!profile || !profile->device_count)
        return false;
    if (choice->page == PAGE_OPS)
        return take_in_list(screen, profile, request);
    if (request.kind == REQUEST_NEIGHBOUR && choice->page == PAGE_OP) {
        choice->op += request.amount;
        turn_to(screen, PAGE_OP);
        return true;
    }
    if (request.kind == REQUEST_BACK || request.kind == REQUEST_OPEN) {
        turn_to(screen, PAGE_OPS);
        return true;
    }
    return false;
}

const View PROFILE_VIEW = {.name = "profile", .key = '9', .ignores_time = true, .draw = draw, .take = take};
