// The top of every view: the badges, the machine, its sources, the clock and the views' tabs.
#include "frame.h"
#include "jobs.h"
#include "profile.h"
#include "times.h"

#include <ctype.h>
#include <string.h>

#define MOST_SOURCES 5
#define LONG_HOST_NAME 24
// These are widths of the whole screen.
#define FULL_BADGE_LEAST_WIDTH 32
#define FULL_TAB_NAMES_LEAST_WIDTH 84
#define DATE_LEAST_WIDTH 100

// Adds a label with the rank that is dropped last.
static void add_badge(Strip *strip, Ink ink, const char *text) {
    strip_add(strip, 0, NULL, ink, text_short("%s", text), NULL);
}

void frame_badges(Strip *strip, const ViewContext *context) {
    const Scene *scene = context->scene;
    if (context->model->now.simulated)
        add_badge(strip, INK_KEY, context->screen->width < FULL_BADGE_LEAST_WIDTH ? "SIM" : "SIMULATED");
    if (scene->paused)
        add_badge(strip, INK_KEY, "PAUSED");
    else if (scene->replay)
        add_badge(strip, INK_KEY, "REPLAY");
    else if (scene->in_past)
        add_badge(strip, INK_KEY, "PAST");
    if (capture_touches_job(scene->capture))
        add_badge(strip, INK_WARNING, "CAPTURING");
    if (scene->recording && scene->recording_fails)
        add_badge(strip, INK_CRITICAL, "REC FAILING");
    else if (scene->recording)
        add_badge(strip, INK_KEY, "REC");
}

// The live clock leaves out the seconds, so that a screen on which nothing else moves sends nothing to the terminal.
static void add_clock(Strip *strip, const ViewContext *context) {
    const Scene *scene = context->scene;
    const Sample *now = &context->model->now;
    if (!now->wall_ms || !summary_is_dated(context->model))
        return;
    int64_t wall_ms = now->wall_ms;
    if (scene_is_in_hole(scene))
        wall_ms += scene->position_ms - now->at_ms;
    bool with_date = scene->replay && context->screen->width >= DATE_LEAST_WIDTH;
    ShortText clock = units_local_time(wall_ms, with_date);
    if (!scene_is_rewound(scene))
        clock = times_without_seconds(clock);
    int rank = scene->replay || scene->in_past ? 2 : 5;
    strip_add(strip, rank, NULL, INK_TEXT, clock, NULL);
}

// Many hosts have no agent, and no runtime listens between jobs. Neither is a fault.
static bool is_absent_as_usual(const Host *host, const Source *source) {
    if (source->health != HEALTH_REFUSED)
        return false;
    if (source->kind == SOURCE_AGENT)
        return !source->answered_ms;
    return source->kind == SOURCE_RUNTIME && !host->job_count;
}

// A source that fails, or whose answer is old, is among the last things to be dropped.
static void add_source(Strip *strip, const ViewContext *context, const Source *source) {
    enum { RANK_TROUBLE = 2, RANK_USUAL = 6 };
    const char *name = SOURCE_KINDS[source->kind];
    if (is_absent_as_usual(context->host, source)) {
        strip_add(strip, RANK_USUAL, name, INK_LABEL, text_short("none"), NULL);
        return;
    }
    Ink ink = INK_WARNING;
    if (source->health == HEALTH_OK)
        ink = INK_GOOD;
    else if (source->health == HEALTH_WAITING)
        ink = INK_LABEL;
    ShortText age = times_notable_age(context->model, source->answered_ms, ", ", " old");
    int rank = ink == INK_WARNING || *age.text ? RANK_TROUBLE : RANK_USUAL;
    strip_add(strip, rank, name, ink, text_short("%s%s", HEALTH_NAMES[source->health], age.text), NULL);
}

static void add_sources(Strip *strip, const ViewContext *context) {
    const Host *host = context->host;
    int shown = 0;
    for (int i = 0; i < host->source_count && shown < MOST_SOURCES; i++) {
        if (jobs_is_neighbours_source(context, &host->sources[i]))
            continue;
        add_source(strip, context, &host->sources[i]);
        shown++;
    }
}

// A long name gives up its domain, so that it is less likely to be dropped.
static ShortText short_host_name(const char *name) {
    bool is_address = isdigit((unsigned char)*name);
    if (is_address || strlen(name) <= LONG_HOST_NAME)
        return text_short("%s", name);
    return text_short("%.*s", (int)strcspn(name, "."), name);
}

static void add_framework(Strip *strip, const char *framework, const char *version) {
    if (*framework)
        strip_add(strip, 8, NULL, INK_LABEL, text_short("%s%s%s", framework, *version ? " " : "", version), NULL);
}

static void add_machine(Strip *strip, const ViewContext *context, bool whole_pod) {
    const Sample *now = &context->model->now;
    const Host *host = context->host;
    if (now->timing == TIMING_WATCHED) {
        ShortText accelerator = summary_accelerator(context->model, whole_pod ? -1 : context->screen->host);
        strip_add(strip, 3, NULL, INK_TEXT, accelerator, NULL);
    }
    if (whole_pod) {
        const char *noun = now->scope == SCOPE_POD ? "worker" : "host";
        ShortText hosts = text_short("%d %s%s", now->host_count, noun, text_plural(now->host_count));
        strip_add(strip, 1, NULL, INK_TEXT, hosts, NULL);
    } else if (*host->name) {
        strip_add(strip, now->host_count > 1 ? 1 : 4, NULL, INK_TEXT, short_host_name(host->name), NULL);
    }
    const JobTrack *job = whole_pod ? summary_attempt(context->model) : context->job_among_others;
    if (job)
        add_framework(strip, job->record.job.framework, job->record.job.framework_version);
    else
        add_framework(strip, host->framework, host->framework_version);
}

typedef struct {
    bool named[VIEW_COUNT]; // the other tabs have only their keys
    int gap;                // 2, or 1 where neighbours share the space between them
} TabLayout;

// A pod has one more tab, which on a narrow screen takes its room from the names that can be shortened.
static const char *tab_name(const ViewContext *context, ViewId view) {
    bool crowded = screen_has_many_hosts(context->model) && context->screen->width < FULL_TAB_NAMES_LEAST_WIDTH;
    return crowded && VIEWS[view]->short_name ? VIEWS[view]->short_name : VIEWS[view]->name;
}

static bool tabs_fit(const ViewContext *context, const TabLayout *layout, int room) {
    int width = 2 - layout->gap;
    for (ViewId view = 0; view < VIEW_COUNT; view++) {
        if (!screen_has_tab(context->model, view))
            continue;
        width += layout->gap + 1;
        if (layout->named[view])
            width += 1 + (int)strlen(tab_name(context, view));
    }
    return width <= room;
}

// Takes the name from the view that is wanted least, but never from the open one. Returns false if no other is left.
static bool drop_a_name(TabLayout *layout, ViewId open) {
    ViewId least = VIEW_COUNT;
    for (ViewId view = 0; view < VIEW_COUNT; view++) {
        if (view == open || !layout->named[view])
            continue;
        if (least == VIEW_COUNT || VIEWS[view]->seldom_wanted >= VIEWS[least]->seldom_wanted)
            least = view;
    }
    if (least == VIEW_COUNT)
        return false;
    layout->named[least] = false;
    return true;
}

// Returns false if the tabs do not fit.
static bool lay_out_tabs(const ViewContext *context, int room, bool may_drop_names, TabLayout *layout) {
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        layout->named[view] = true;
    layout->gap = 2;
    if (!tabs_fit(context, layout, room))
        layout->gap = 1;
    while (!tabs_fit(context, layout, room))
        if (!may_drop_names || !drop_a_name(layout, context->screen->view))
            return false;
    return true;
}

static void draw_tab(const ViewContext *context, Pen *rule, ViewId view, const TabLayout *layout) {
    bool is_open = view == context->screen->view && !context->screen->help;
    bool shares_space = view > 0 && layout->gap == 1;
    char key = VIEWS[view]->key;
    if (shares_space)
        rule->x--;
    Pen tab = *rule;
    tab.selected = is_open;
    // A shared space has been drawn by the tab before. Only the open tab takes it over.
    if (shares_space && !is_open)
        tab.x++;
    else
        pen_blank(&tab, is_open ? '[' : ' ');
    pen_glyph(&tab, INK_KEY, (uint32_t)key, key);
    if (layout->named[view]) {
        pen_blank(&tab, ' ');
        pen_text(&tab, INK_LABEL, tab_name(context, view));
    }
    pen_blank(&tab, is_open ? ']' : ' ');
    pen_target(rule, tab.x - rule->x, TARGET_KEY, key);
    rule->x = tab.x;
}

// Returns false, having drawn nothing, if they do not fit.
static bool draw_tabs(const ViewContext *context, Pen *rule, bool may_drop_names) {
    TabLayout layout;
    if (!lay_out_tabs(context, pen_room(rule), may_drop_names, &layout))
        return false;
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        if (screen_has_tab(context->model, view))
            draw_tab(context, rule, view, &layout);
    return true;
}

bool header_draw(const ViewContext *context, Pen row, Pen *rule) {
    bool whole_pod = context->screen->view == VIEW_POD;
    Strip strip = {0};
    strip_add(&strip, 7, NULL, INK_TITLE, text_short("tputop"), NULL);
    frame_badges(&strip, context);
    if (context->scene->only_profile) {
        profile_add_origin(&strip, context->scene->profile);
        strip_draw_ends(&row, &strip, strip.count);
        return true;
    }
    add_machine(&strip, context, whole_pod);
    int left_count = strip.count;
    if (!whole_pod && !scene_is_in_hole(context->scene))
        add_sources(&strip, context);
    add_clock(&strip, context);
    strip_draw_ends(&row, &strip, left_count);
    if (rule)
        return draw_tabs(context, rule, true);
    row.x++;
    return draw_tabs(context, &row, false);
}
