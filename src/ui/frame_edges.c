// The top and the bottom of every view: the machine, the views' names and the keys.
#include "view.h"

#include <string.h>

void frame_badges(Strip *strip, const ViewContext *context) {
    const Scene *scene = context->scene;
    if (context->model->now.simulated)
        strip_add(strip, 0, NULL, INK_KEY, text_short(context->screen->width < 32 ? "SIM" : "SIMULATED"), NULL);
    if (scene->replay || scene->in_past || scene->paused)
        strip_add(strip, 0, NULL, INK_KEY,
                  text_short(scene->paused   ? "PAUSED"
                             : scene->replay ? "REPLAY"
                                             : "PAST"),
                  NULL);
    if (capture_touches_job(scene->capture))
        strip_add(strip, 0, NULL, INK_WARNING, text_short("CAPTURING"), NULL);
    if (scene->recording)
        strip_add(strip, 0, NULL, scene->recording_fails ? INK_CRITICAL : INK_KEY,
                  text_short(scene->recording_fails ? "REC FAILING" : "REC"), NULL);
}

// Live, it leaves out the seconds: a screen on which nothing else moves then costs the link nothing.
static ShortText clock_of(const ViewContext *context) {
    const Scene *scene = context->scene;
    const Sample *now = &context->model->now;
    int64_t wall_ms = now->wall_ms + (frame_in_hole(scene) ? scene->position_ms - now->at_ms : 0);
    ShortText text = units_local_time(wall_ms, scene->replay && context->screen->width >= 100);
    if (!scene->replay && !scene->in_past && !scene->paused && strlen(text.text) > 3)
        text.text[strlen(text.text) - 3] = '\0';
    return text;
}

// Many hosts have no agent, and no runtime listens between jobs.
static bool is_absent_as_usual(const Host *host, const Source *source) {
    bool expected =
        source->kind == SOURCE_AGENT ? !source->answered_ms : source->kind == SOURCE_RUNTIME && !host->job_count;
    return source->health == HEALTH_WAITING || (source->health == HEALTH_REFUSED && expected);
}

static void add_sources(Strip *strip, const ViewContext *context) {
    const Host *host = context->host;
    for (int i = 0, shown = 0; i < host->source_count && shown < 5; i++) {
        const Source *source = &host->sources[i];
        if (jobs_is_neighbours_source(context, source))
            continue;
        ShortText age = times_notable_age(context->model, source->answered_ms, ", ", " old");
        bool none = source->health == HEALTH_REFUSED && is_absent_as_usual(host, source);
        ShortText state = none ? text_short("none") : text_short("%s%s", HEALTH_NAMES[source->health], age.text);
        Ink ink = source->health == HEALTH_OK ? INK_GOOD : is_absent_as_usual(host, source) ? INK_LABEL : INK_WARNING;
        strip_add(strip, ink == INK_WARNING || (*age.text && !none) ? 2 : 6, SOURCE_KINDS[source->kind], ink, state,
                  NULL);
        shown++;
    }
}

// A long name gives up its domain before it is dropped.
static ShortText host_name(const ViewContext *context) {
    const char *name = context->host->name;
    bool address = *name >= '0' && *name <= '9';
    return text_short("%.*s", (int)strcspn(name, strlen(name) > 24 && !address ? "." : ""), name);
}

static void add_machine(Strip *strip, const ViewContext *context, bool pod) {
    const Sample *now = &context->model->now;
    const Host *host = context->host;
    const Job *job = context->job_among_others && !pod ? &context->job_among_others->record.job : NULL;
    const char *framework = job ? job->framework : host->framework;
    const char *version = job ? job->framework_version : host->framework_version;
    if (now->timing == TIMING_WATCHED)
        strip_add(strip, 3, NULL, INK_TEXT, summary_accelerator(context->model, pod ? -1 : context->screen->host),
                  NULL);
    if (pod)
        strip_add(strip, 1, NULL, INK_TEXT, text_short("%d host%s", now->host_count, text_plural(now->host_count)),
                  NULL);
    else if (*host->name)
        strip_add(strip, now->host_count > 1 ? 1 : 4, NULL, INK_TEXT, host_name(context), NULL);
    if (*framework)
        strip_add(strip, 8, NULL, INK_LABEL, text_short(*version ? "%s %s" : "%s", framework, version), NULL);
}

// A pod's tab takes the room of a few letters.
static const char *tab_name(const ViewContext *context, ViewId view) {
    bool tight = screen_has_many_hosts(context->model) && context->screen->width < 84;
    return view == VIEW_NETWORK && tight ? "net" : VIEWS[view]->name;
}

static int tabs_width(const ViewContext *context, const bool *named, int gap) {
    int width = 2 - gap;
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        if (view != VIEW_POD || screen_has_many_hosts(context->model))
            width += gap + 1 + (named[view] ? 1 + (int)strlen(tab_name(context, view)) : 0);
    return width;
}

static void draw_tab(const ViewContext *context, Pen *rule, ViewId view, bool named, bool padded) {
    bool open = view == context->screen->view && !context->screen->help;
    Pen tab = *rule;
    // Neighbours may share the space between them, which the open one takes.
    tab.selected = open;
    if (padded || open)
        pen_blank(&tab, open ? '[' : ' ');
    else
        tab.x++;
    pen_glyph(&tab, INK_KEY, (uint32_t)('1' + view), (char)('1' + view));
    if (named) {
        pen_blank(&tab, ' ');
        pen_text(&tab, INK_LABEL, tab_name(context, view));
    }
    pen_blank(&tab, open ? ']' : ' ');
    pen_target(rule, tab.x - rule->x, TARGET_KEY, '1' + (int)view);
    rule->x = tab.x;
}

// Where not all fit, the views that are seldom wanted keep only their keys.
static void draw_tabs(const ViewContext *context, Pen *rule) {
    static const ViewId seldom[] = {VIEW_NETWORK, VIEW_CORES, VIEW_INPUT, VIEW_DEVICE};
    bool named[VIEW_COUNT];
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        named[view] = true;
    int gap = tabs_width(context, named, 2) <= pen_room(rule) ? 2 : 1;
    for (int i = 0; i < COUNT_OF(seldom) + VIEW_COUNT && tabs_width(context, named, gap) > pen_room(rule); i++) {
        int view = i < COUNT_OF(seldom) ? (int)seldom[i] : VIEW_COUNT - 1 - (i - COUNT_OF(seldom));
        named[view] = view == (int)context->screen->view;
    }
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        if (view != VIEW_POD || screen_has_many_hosts(context->model)) {
            rule->x -= view && gap == 1;
            draw_tab(context, rule, view, named[view], !view || gap == 2);
        }
}

bool header_draw(const ViewContext *context, Pen row, Pen *rule) {
    bool pod = context->screen->view == VIEW_POD;
    Strip strip = {0};
    strip_add(&strip, 7, NULL, INK_TITLE, text_short("tputop"), NULL);
    frame_badges(&strip, context);
    if (context->scene->only_profile) {
        profile_add_origin(&strip, context->scene->profile);
        strip_draw_ends(&row, &strip, strip.count);
        return true;
    }
    add_machine(&strip, context, pod);
    int left = strip.count;
    if (!pod && !frame_in_hole(context->scene))
        add_sources(&strip, context);
    if (context->model->now.wall_ms && summary_is_dated(context->model))
        strip_add(&strip, context->scene->replay || context->scene->in_past ? 2 : 5, NULL, INK_TEXT, clock_of(context),
                  NULL);
    strip_draw_ends(&row, &strip, left);
    bool named[VIEW_COUNT];
    for (ViewId view = 0; view < VIEW_COUNT; view++)
        named[view] = !rule || view == context->screen->view;
    row.x++;
    rule = rule ? rule : &row;
    if (tabs_width(context, named, 1) > pen_room(rule))
        return false;
    draw_tabs(context, rule);
    return true;
}

// A click on a hint presses its key, where it names just one.
static int key_named(const char *hint, int length) {
    static const char *const names[] = {"Space", "Tab", "Enter", "Esc"};
    static const int keys[] = {' ', '\t', '\n', PRESS_ESCAPE};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (text_starts(hint, names[i]))
            return keys[i];
    return length == 1 ? *hint : 0;
}

static void draw_hints(Pen *rule, char *hints) {
    for (char *hint; (hint = strsep(&hints, "|")) && *hint;) {
        int length = (int)strlen(hint), key_length = (int)strcspn(hint, " "), key = key_named(hint, key_length);
        if (length + 2 > pen_room(rule))
            return;
        Pen start = *rule;
        hint[key_length] = '\0';
        pen_blank(rule, ' ');
        pen_text(rule, INK_KEY, hint);
        pen_blank(rule, ' ');
        pen_text(rule, INK_LABEL, hint + key_length + 1);
        pen_blank(rule, ' ');
        if (key)
            pen_target(&start, length + 2, TARGET_KEY, key);
    }
}

void footer_draw(const ViewContext *context, Pen rule, const View *unnamed, bool more_below) {
    const Screen *screen = context->screen;
    char hints[256] = "Enter keep|Esc clear";
    if (screen->filtering) {
        frame_title(&rule, INK_KEY, "filter: %s_",
                    screen->view == VIEW_PROFILE ? screen->profile.filter : screen->host_filter);
        draw_hints(&rule, hints);
        return;
    }
    if (context->scene->notice) {
        frame_title(&rule, INK_WARNING, "%s", context->scene->notice);
        return;
    }
    if (unnamed && !screen->help && rule.area.width >= 50)
        frame_title_right(&rule, INK_TEXT, text_short("%d %s", screen->view + 1, unnamed->name).text);
    if (more_below)
        frame_title_right(&rule, INK_KEY, rule.grid->ascii ? "more v" : "more ↓");
    keys_hints(context, hints, sizeof hints);
    draw_hints(&rule, hints);
}
