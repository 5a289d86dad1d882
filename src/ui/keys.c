// What each key does. A key is a row of KEYS, which names one of the handlers above it.
#include "host_order.h"
#include "key_lookup.h"
#include "panels.h"
#include "profile.h"

#include <stdlib.h>

#define WHEEL_ROWS 3 // of a page; a selection moves by one
#define LEAPS_PER_RUN 20
#define LEAST_LEAP_MS (10 * SECOND_MS)
// While a replay plays, "previous" must get past the finding that it has just left.
#define JUST_PLAYED_MS 2000
#define CONTROL(letter) ((letter) - 'A' + 1)

// A place is what the screen shows. Each is a bit, so that a row can list several.
#define IN(view) (1U << (view))
#define IN_HELP IN(VIEW_COUNT)
#define IN_REPLAY IN(VIEW_COUNT + 1) // the overview of a replay
// IN(VIEW_PROFILE) is only that view's list of ops. These four are its other states.
#define IN_OP IN(VIEW_COUNT + 2)
#define IN_REASONS IN(VIEW_COUNT + 3)
#define IN_NO_PROFILE IN(VIEW_COUNT + 4)
#define IN_CAPTURE IN(VIEW_COUNT + 5)
#define IN_LISTS (IN(VIEW_POD) | IN(VIEW_PROFILE))
#define IN_OVERVIEWS (IN(VIEW_OVERVIEW) | IN_REPLAY)
#define ANYWHERE (~0U)
#define IN_VIEWS (~IN_HELP)
// Up and Down scroll these, where in the others they select.
#define IN_PAGES (~(IN_OVERVIEWS | IN(VIEW_JOBS) | IN_LISTS))

static const Action NO_ACTION = {.kind = ACTION_NONE};

static unsigned place_in_profile(const ViewContext *context) {
    static const unsigned pages[] = {[PAGE_OPS] = IN(VIEW_PROFILE), [PAGE_OP] = IN_OP, [PAGE_REASONS] = IN_REASONS};
    if (profile_shown(context->scene))
        return pages[context->screen->profile.page];
    CaptureStage stage = capture_stage(context->scene);
    bool can_be_cancelled = stage != CAPTURE_NONE && stage < CAPTURE_ANALYSING;
    return can_be_cancelled ? IN_CAPTURE : IN_NO_PROFILE;
}

static unsigned place_of(const ViewContext *context) {
    const Screen *screen = context->screen;
    if (screen->help)
        return IN_HELP;
    if (screen->view == VIEW_PROFILE)
        return place_in_profile(context);
    if (screen->view == VIEW_OVERVIEW && context->scene->replay)
        return IN_REPLAY;
    return IN(screen->view);
}

// Leaves the key to the program. The amount is an ActionKind.
static Action ask_program(const KeyCall *key) {
    return (Action){.kind = (ActionKind)key->amount};
}

static Action toggle_help(const KeyCall *key) {
    key->screen->help = !key->screen->help;
    key->screen->scroll = 0;
    key->screen->scrolled_back = false;
    return NO_ACTION;
}

// The amount is a ViewId.
static Action open_view(const KeyCall *key) {
    screen_open(key->screen, key->context->model, (ViewId)key->amount);
    return NO_ACTION;
}

static Action toggle_output(const KeyCall *key) {
    Screen *screen = key->screen;
    if (screen->view != VIEW_OUTPUT)
        selection_open_output(screen, key->context);
    else
        screen_open(screen, key->context->model, screen->help ? VIEW_OUTPUT : screen->view_before_output);
    return NO_ACTION;
}

static Action cycle_view(const KeyCall *key) {
    ViewId view = key->screen->view;
    do
        view = (ViewId)(((int)view + key->amount + VIEW_COUNT) % VIEW_COUNT);
    while (!screen_has_tab(key->context->model, view));
    screen_open(key->screen, key->context->model, view);
    return NO_ACTION;
}

// Offers a request to the open view, and returns whether the view acted on it.
static bool view_takes(const KeyCall *key, RequestKind kind, int amount) {
    const View *view = screen_view(key->screen);
    return view->take && view->take(key->screen, key->context, (KeyRequest){kind, amount});
}

// This is for a key that has no meaning but the view's. The amount is a RequestKind.
static Action ask_view(const KeyCall *key) {
    view_takes(key, (RequestKind)key->amount, 0);
    return NO_ACTION;
}

static Action move_by(const KeyCall *key, int rows) {
    if (!view_takes(key, REQUEST_MOVE, rows))
        key->screen->scroll = MAX(key->screen->scroll + rows, 0);
    return NO_ACTION;
}

static Action move(const KeyCall *key) {
    return move_by(key, key->amount);
}

static Action turn_wheel(const KeyCall *key) {
    bool scrolls = place_of(key->context) & IN_PAGES;
    return move_by(key, scrolls ? key->amount * WHEEL_ROWS : key->amount);
}

static Action turn_page(const KeyCall *key) {
    if (view_takes(key, REQUEST_PAGE, key->amount))
        return NO_ACTION;
    return move_by(key, key->amount * screen_page(key->screen));
}

static Action go_to_neighbour(const KeyCall *key) {
    if (!view_takes(key, REQUEST_NEIGHBOUR, key->amount))
        host_order_move(key->screen, key->context->model, key->amount);
    return NO_ACTION;
}

// Cancels a capture or dismisses its failure, else lets the view go back, else leaves the help or the view.
static Action go_back(const KeyCall *key) {
    Screen *screen = key->screen;
    CaptureStage stage = capture_stage(key->context->scene);
    bool shows_capture = screen_view(screen) == &PROFILE_VIEW && stage != CAPTURE_NONE;
    if (shows_capture && stage != CAPTURE_ANALYSING)
        return capture_answer(screen, false);
    if (!view_takes(key, REQUEST_BACK, 0))
        screen_open(screen, key->context->model, screen->help ? screen->view : VIEW_OVERVIEW);
    return NO_ACTION;
}

// The amount is in seconds.
static Action seek(const KeyCall *key) {
    return (Action){ACTION_SEEK, key->context->scene->position_ms + key->amount * SECOND_MS};
}

static Action pause_and_seek(const KeyCall *key) {
    return (Action){ACTION_STEP, seek(key).to_ms};
}

static Action leap(const KeyCall *key) {
    const Scene *scene = key->context->scene;
    int64_t leap_ms = MAX((scene->last_ms - scene->first_ms) / LEAPS_PER_RUN, LEAST_LEAP_MS);
    return (Action){ACTION_SEEK, scene->position_ms + key->amount * leap_ms};
}

static Action seek_end(const KeyCall *key) {
    key->screen->scrolled_back = false;
    return (Action){.kind = ACTION_END};
}

static Action seek_start(const KeyCall *key) {
    return (Action){ACTION_SEEK, key->context->scene->first_ms};
}

// Gives `at_ms` if it lies in the key's direction and is nearer than `best_ms`, which is 0 while there is none.
static int64_t nearer_moment(const KeyCall *key, int64_t best_ms, int64_t at_ms) {
    const Scene *scene = key->context->scene;
    if (key->amount > 0) {
        bool is_nearer = !best_ms || at_ms < best_ms;
        return at_ms > scene->position_ms && is_nearer ? at_ms : best_ms;
    }
    int64_t just_played_ms = scene->paused ? 0 : (int64_t)(JUST_PLAYED_MS * scene->speed);
    bool is_behind = at_ms >= scene->first_ms && at_ms < scene->position_ms - just_played_ms;
    return is_behind ? MAX(best_ms, at_ms) : best_ms;
}

// Goes to when the next or the previous finding was raised. The timeline remembers those that the lists have dropped.
static Action seek_finding(const KeyCall *key) {
    const Model *run = key->context->scene->run;
    int64_t best_ms = 0;
    for (int i = 0; i < TIMELINE_SLOTS; i++)
        best_ms = nearer_moment(key, best_ms, run->timeline.slots[i].mark_ms);
    for (int i = 0; i < run->findings.past_count; i++)
        best_ms = nearer_moment(key, best_ms, run->findings.past[i].raised_ms);
    FindingList current = summary_findings(run);
    for (int i = 0; i < current.count; i++)
        best_ms = nearer_moment(key, best_ms, current.items[i]->raised_ms);
    free(current.items);
    return best_ms ? (Action){ACTION_SEEK, best_ms} : NO_ACTION;
}

static Action next_span(const KeyCall *key) {
    key->screen->span = (key->screen->span + 1) % SPAN_COUNT;
    return NO_ACTION;
}

static Action toggle_histogram(const KeyCall *key) {
    key->screen->shows_idle_spells = !key->screen->shows_idle_spells;
    return NO_ACTION;
}

static Action toggle_hlo_locations(const KeyCall *key) {
    key->screen->hlo_location = !key->screen->hlo_location;
    return NO_ACTION;
}

static Action next_heat_metric(const KeyCall *key) {
    key->screen->heat_metric = (key->screen->heat_metric + 1) % HEAT_METRICS;
    return NO_ACTION;
}

static Action start_capture(const KeyCall *key) {
    screen_open(key->screen, key->context->model, VIEW_PROFILE);
    return (Action){.kind = ACTION_CAPTURE};
}

static Action toggle_reasons(const KeyCall *key) {
    profile_toggle_reasons(key->screen, key->context->scene->profile);
    return NO_ACTION;
}

// clang-format off
const KeyRow KEYS[] = {
    {"q", "Quit", ANYWHERE, .keeps_question = true,
     .bindings = {{'q', ask_program, ACTION_QUIT}, {'Q', ask_program, ACTION_QUIT}},
     .hints = {{"q quit", ANYWHERE, 1}}},
    {"?", "This help", ANYWHERE, .keeps_question = true,
     .bindings = {{'?', toggle_help, 0}},
     .hints = {{"? help", IN_VIEWS, 2}}},
    {"Tab, 1-9", "Change the view; Shift-Tab goes back", ANYWHERE, .needs_run = true, .opens_views = true,
     .bindings = {{'\t', cycle_view, 1}, {PRESS_BACK_TAB, cycle_view, -1}},
     .hints = {{"Tab views", IN_VIEWS & ~(IN(VIEW_PROFILE) | IN_CAPTURE), 3}, {"Tab views", IN(VIEW_PROFILE), 7}}},
    {"Up Down, j k", "Select a row, or scroll; also PgUp and PgDn", ANYWHERE, .keeps_question = true,
     .bindings = {{PRESS_UP, move, -1}, {PRESS_DOWN, move, 1}, {'k', move, -1}, {'j', move, 1},
                  {PRESS_PAGE_UP, turn_page, -1}, {PRESS_PAGE_DOWN, turn_page, 1}},
     .hints = {{"j/k scroll", IN_PAGES & ~(IN_NO_PROFILE | IN_CAPTURE), 8},
               {"j/k select, scroll", IN(VIEW_JOBS), 4},
               {"j/k select", IN_OVERVIEWS | IN(VIEW_PROFILE), 8}}},
    {"Enter, Esc", "Open what is selected; go back", ANYWHERE,
     .bindings = {{'\n', ask_view, REQUEST_OPEN}, {PRESS_ESCAPE, go_back, 0}},
     .hints = {{"Enter open", IN_LISTS | IN(VIEW_JOBS), 4},
               {"Esc back", IN_HELP | IN_OP | IN_REASONS | IN(VIEW_OUTPUT), 0},
               {"Esc cancel", IN_CAPTURE, 0}}},
    {"[ ]", "Previous or next core in views 3 and 9, or op; else host", IN_VIEWS,
     .bindings = {{'[', go_to_neighbour, -1}, {']', go_to_neighbour, 1}},
     .hints = {{"[/] core", IN(VIEW_DEVICE), 4}, {"[/] op", IN_OP, 4}}},
    {"o", "The last lines of the selected job's output; and back", ANYWHERE, .needs_run = true,
     .bindings = {{'o', toggle_output, 0}},
     .hints = {{"o output", IN(VIEW_JOBS) | IN(VIEW_POD), 5}, {"o output", IN(VIEW_OVERVIEW), 8}}},
    {"Space", "Pause; collection and recording go on", ANYWHERE, .needs_run = true,
     .bindings = {{' ', ask_program, ACTION_PAUSE}},
     .hints = {{"Space pause", IN_OVERVIEWS, 4}}},
    {"Left Right", "Back or forward 10 s; live too", ANYWHERE, .needs_run = true,
     .bindings = {{PRESS_LEFT, seek, -10}, {PRESS_RIGHT, seek, 10}}},
    {", .", "Pause, and step back or forward 1 s", ANYWHERE, .needs_run = true,
     .bindings = {{',', pause_and_seek, -1}, {'.', pause_and_seek, 1}}},
    {"< >", "Back or forward a twentieth of the run", ANYWHERE, .needs_run = true,
     .bindings = {{'<', leap, -1}, {'>', leap, 1}}},
    {"Home End", "The start; the end, or back to live", ANYWHERE, .needs_run = true,
     .bindings = {{PRESS_HOME, seek_start, 0}, {PRESS_END, seek_end, 0}}},
    {"p n", "The previous or next finding", ANYWHERE, .needs_run = true,
     .bindings = {{'p', seek_finding, -1}, {'n', seek_finding, 1}},
     .hints = {{"p/n jump in time", IN(VIEW_FINDINGS), 9}, {"n next finding", IN_REPLAY, 6}}},
    {"+ -", "Replay speed", ANYWHERE, .needs_run = true,
     .bindings = {{'+', ask_program, ACTION_FASTER}, {'=', ask_program, ACTION_FASTER},
                  {'-', ask_program, ACTION_SLOWER}},
     .hints = {{"+/- speed", IN_REPLAY, 5}}},
    {"z", "Time span of the graphs, up to the whole run", ANYWHERE, .needs_run = true,
     .bindings = {{'z', next_span, 0}},
     .hints = {{"z span", IN_OVERVIEWS | IN(VIEW_DEVICE) | IN(VIEW_INPUT), 7}}},
    {"h", "Histogram of idle share, or of idle spells", ANYWHERE, .needs_run = true,
     .bindings = {{'h', toggle_histogram, 0}},
     .hints = {{"h histogram", IN_OVERVIEWS, 8}}},
    {"l", "HLO locations in the cores view, a costly call", IN(VIEW_CORES), .needs_run = true,
     .bindings = {{'l', toggle_hlo_locations, 0}},
     .hints = {{"l HLO location", ANYWHERE, 4}}},
    {"m", "In the pod view: map MXU, then HBM, then busy again", IN(VIEW_POD), .needs_run = true,
     .bindings = {{'m', next_heat_metric, 0}},
     .hints = {{"m map", ANYWHERE, 5}}},
    {"s, /", "Sort or filter a pod's hosts, or a profile's ops", IN_LISTS,
     .bindings = {{'s', ask_view, REQUEST_SORT}, {'/', ask_view, REQUEST_FILTER}},
     .hints = {{"s sort", ANYWHERE, 5}, {"/ filter", ANYWHERE, 5}}},
    {"P", "Capture a profile from the job; it asks first", ANYWHERE, .keeps_question = true,
     .bindings = {{'P', start_capture, 0}},
     .hints = {{"P capture", IN_NO_PROFILE | IN(VIEW_PROFILE), 6},
               {"P profile", IN(VIEW_OVERVIEW) | IN(VIEW_FINDINGS), 6}}},
    {"w", "In a profile: why, with every figure and note", IN(VIEW_PROFILE) | IN_OP | IN_REASONS,
     .bindings = {{'w', toggle_reasons, 0}},
     .hints = {{"w why", IN(VIEW_PROFILE), 5}}},
    {"t", "Next theme", ANYWHERE, .keeps_question = true,
     .bindings = {{'t', ask_program, ACTION_THEME}},
     .hints = {{"t theme", IN_OVERVIEWS, 9}}},
    {"a", "ASCII, for a terminal that draws blocks badly; and back", ANYWHERE, .keeps_question = true,
     .bindings = {{'a', ask_program, ACTION_ASCII}},
     .hints = {{"a ASCII", IN_OVERVIEWS, 9}}},
    {"Mouse", "Click a view, row or key; scroll. --mouse off frees it", ANYWHERE, .keeps_question = true,
     .bindings = {{PRESS_WHEEL_UP, turn_wheel, -1}, {PRESS_WHEEL_DOWN, turn_wheel, 1}}},
    {"r", "Save this run so far and keep recording; or stop", ANYWHERE, .needs_run = true,
     .bindings = {{'r', ask_program, ACTION_RECORD}},
     .hints = {{"r record", IN(VIEW_OVERVIEW), 5}}},
    {"Ctrl-L", "Redraw", ANYWHERE, .keeps_question = true,
     .bindings = {{CONTROL('L'), ask_program, ACTION_REDRAW}}},
};
// clang-format on
const int KEY_COUNT = COUNT_OF(KEYS);

bool keys_apply(const Scene *scene, const KeyRow *row) {
    return !row->needs_run || !scene->only_profile;
}

static bool acts_here(const ViewContext *context, const KeyRow *row, unsigned place) {
    return (row->places & place) && keys_apply(context->scene, row);
}

static bool find_binding(const KeyRow *row, int press, KeyBinding *binding) {
    for (int i = 0; i < KEY_BINDINGS && row->bindings[i].handler; i++)
        if (row->bindings[i].press == press) {
            *binding = row->bindings[i];
            return true;
        }
    for (int view = 0; row->opens_views && view < VIEW_COUNT; view++)
        if (VIEWS[view]->key == press && !VIEWS[view]->has_no_tab) {
            *binding = (KeyBinding){press, open_view, view};
            return true;
        }
    return false;
}

const KeyRow *keys_find(const ViewContext *context, int press, KeyBinding *binding) {
    unsigned place = place_of(context);
    for (int i = 0; i < KEY_COUNT; i++)
        if (acts_here(context, &KEYS[i], place) && find_binding(&KEYS[i], press, binding))
            return &KEYS[i];
    return NULL;
}

int keys_hints(const ViewContext *context, const char **hints, int limit) {
    unsigned place = place_of(context);
    int count = 0;
    for (int rank = 0; rank < HINT_RANKS; rank++)
        for (int row = 0; row < KEY_COUNT; row++) {
            if (!acts_here(context, &KEYS[row], place))
                continue;
            for (int i = 0; i < KEY_HINTS && count < limit; i++) {
                const KeyHint *hint = &KEYS[row].hints[i];
                if ((hint->places & place) && hint->rank == rank)
                    hints[count++] = hint->text;
            }
        }
    return count;
}
