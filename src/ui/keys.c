#include "view.h"

#define WHEEL_ROWS 3 // of a page; a selection moves by one
#define CONTROL(letter) ((letter) - 'A' + 1)

#define IN(view) (1U << (view))
#define IN_HELP IN(VIEW_COUNT)
#define IN_REPLAY IN(VIEW_COUNT + 1) // its overview
// The profile view counts as itself only with its list of ops.
#define IN_OP IN(VIEW_COUNT + 2)
#define IN_REASONS IN(VIEW_COUNT + 3)
#define IN_NO_PROFILE IN(VIEW_COUNT + 4)
#define IN_CAPTURE IN(VIEW_COUNT + 5)
#define IN_LISTS (IN(VIEW_POD) | IN(VIEW_PROFILE))
#define IN_OVERVIEWS (IN(VIEW_OVERVIEW) | IN_REPLAY)
#define ANYWHERE (~0U)
#define IN_VIEWS (~IN_HELP)
#define IN_PAGES (~(IN_OVERVIEWS | IN(VIEW_JOBS) | IN_LISTS))

// clang-format off
const KeyRow KEYS[] = {
    {"q", "Quit", ANYWHERE,
     {{'q', {REQUEST_PROGRAM, ACTION_QUIT}}, {'Q', {REQUEST_PROGRAM, ACTION_QUIT}}},
     {{"q quit", ANYWHERE, 1}}},
    {"?", "This help", ANYWHERE,
     {{'?', {REQUEST_HELP, 0}}},
     {{"? help", IN_VIEWS, 2}}},
    {"Tab, 1-9", "Change the view; Shift-Tab goes back", ANYWHERE,
     {{'\t', {REQUEST_NEXT_VIEW, 1}}, {PRESS_BACK_TAB, {REQUEST_NEXT_VIEW, -1}},
      {'1', {REQUEST_VIEW, VIEW_OVERVIEW}}, {'2', {REQUEST_VIEW, VIEW_FINDINGS}}, {'3', {REQUEST_VIEW, VIEW_DEVICE}},
      {'4', {REQUEST_VIEW, VIEW_JOBS}}, {'5', {REQUEST_VIEW, VIEW_CORES}}, {'6', {REQUEST_VIEW, VIEW_NETWORK}},
      {'7', {REQUEST_VIEW, VIEW_INPUT}}, {'8', {REQUEST_VIEW, VIEW_POD}}, {'9', {REQUEST_VIEW, VIEW_PROFILE}}},
     {{"Tab views", IN_VIEWS & ~(IN(VIEW_PROFILE) | IN_CAPTURE), 3}, {"Tab views", IN(VIEW_PROFILE), 7}}},
    {"Up Down, j k", "Select a row, or scroll; also PgUp and PgDn", ANYWHERE,
     {{PRESS_UP, {REQUEST_MOVE, -1}}, {PRESS_DOWN, {REQUEST_MOVE, 1}}, {'k', {REQUEST_MOVE, -1}},
      {'j', {REQUEST_MOVE, 1}}, {PRESS_PAGE_UP, {REQUEST_PAGE, -1}}, {PRESS_PAGE_DOWN, {REQUEST_PAGE, 1}}},
     {{"j/k scroll", IN_PAGES & ~(IN_NO_PROFILE | IN_CAPTURE), 8}, {"j/k select, scroll", IN(VIEW_JOBS), 4}, {"j/k select", IN_OVERVIEWS | IN(VIEW_PROFILE), 8}}},
    {"Enter, Esc", "Open what is selected; go back", ANYWHERE,
     {{'\n', {REQUEST_OPEN, 0}}, {PRESS_ESCAPE, {REQUEST_BACK, 0}}},
     {{"Enter open", IN_LISTS | IN(VIEW_JOBS), 4}, {"Esc back", IN_HELP | IN_OP | IN_REASONS, 0},
      {"Esc cancel", IN_CAPTURE, 0}}},
    {"[ ]", "Previous or next core in views 3 and 9, or op; else host", IN_VIEWS,
     {{'[', {REQUEST_NEIGHBOUR, -1}}, {']', {REQUEST_NEIGHBOUR, 1}}},
     {{"[/] core", IN(VIEW_DEVICE), 4}, {"[/] op", IN_OP, 4}}},
    {"Space", "Pause; collection and recording go on", ANYWHERE,
     {{' ', {REQUEST_PROGRAM, ACTION_PAUSE}}},
     {{"Space pause", IN_OVERVIEWS, 4}}},
    {"Left Right", "Back or forward 10 s; live too", ANYWHERE,
     {{PRESS_LEFT, {REQUEST_SEEK, -10}}, {PRESS_RIGHT, {REQUEST_SEEK, 10}}}, {{0}}},
    {", .", "Pause, and step back or forward 1 s", ANYWHERE,
     {{',', {REQUEST_STEP, -1}}, {'.', {REQUEST_STEP, 1}}}, {{0}}},
    {"< >", "Back or forward a twentieth of the run", ANYWHERE,
     {{'<', {REQUEST_LEAP, -1}}, {'>', {REQUEST_LEAP, 1}}}, {{0}}},
    {"Home End", "The start; the end, or back to live", ANYWHERE,
     {{PRESS_HOME, {REQUEST_START, 0}}, {PRESS_END, {REQUEST_PROGRAM, ACTION_END}}}, {{0}}},
    {"p n", "The previous or next finding", ANYWHERE,
     {{'p', {REQUEST_MARK, -1}}, {'n', {REQUEST_MARK, 1}}},
     {{"p/n jump in time", IN(VIEW_FINDINGS), 9}, {"n next finding", IN_REPLAY, 6}}},
    {"+ -", "Replay speed", ANYWHERE,
     {{'+', {REQUEST_PROGRAM, ACTION_FASTER}}, {'=', {REQUEST_PROGRAM, ACTION_FASTER}},
      {'-', {REQUEST_PROGRAM, ACTION_SLOWER}}},
     {{"+/- speed", IN_REPLAY, 5}}},
    {"z", "Time span of the graphs, up to the whole run", ANYWHERE,
     {{'z', {REQUEST_SPAN, 0}}},
     {{"z span", IN_OVERVIEWS | IN(VIEW_DEVICE) | IN(VIEW_INPUT), 7}}},
    {"h", "Histogram of idle share, or of idle spells", ANYWHERE,
     {{'h', {REQUEST_HISTOGRAM, 0}}},
     {{"h histogram", IN_OVERVIEWS, 8}}},
    {"l", "HLO locations in the cores view, a costly call", IN(VIEW_CORES),
     {{'l', {REQUEST_LOCATIONS, 0}}},
     {{"l HLO location", ANYWHERE, 4}}},
    {"m", "In the pod view: the map's metric", IN(VIEW_POD),
     {{'m', {REQUEST_METRIC, 0}}},
     {{"m metric", ANYWHERE, 5}}},
    {"s, /", "Sort or filter a pod's hosts, or a profile's ops", IN_LISTS,
     {{'s', {REQUEST_SORT, 0}}, {'/', {REQUEST_FILTER, 0}}},
     {{"s sort", ANYWHERE, 5}, {"/ filter", ANYWHERE, 5}}},
    {"P", "Capture a profile from the job; it asks first", ANYWHERE,
     {{'P', {REQUEST_CAPTURE, 0}}},
     {{"P capture", IN_NO_PROFILE | IN(VIEW_PROFILE), 6}, {"P profile", IN(VIEW_OVERVIEW) | IN(VIEW_FINDINGS), 6}}},
    {"w", "In a profile: why, with every figure and note", IN(VIEW_PROFILE) | IN_OP | IN_REASONS,
     {{'w', {REQUEST_REASONS, 0}}},
     {{"w why", IN(VIEW_PROFILE), 5}}},
    {"t", "Next theme", ANYWHERE,
     {{'t', {REQUEST_PROGRAM, ACTION_THEME}}},
     {{"t theme", IN_OVERVIEWS, 9}}},
    {"a", "ASCII, for a terminal that draws blocks badly; and back", ANYWHERE,
     {{'a', {REQUEST_PROGRAM, ACTION_ASCII}}},
     {{"a ASCII", IN_OVERVIEWS, 9}}},
    {"Mouse", "Click a view, row or key; scroll. --mouse off frees it", ANYWHERE,
     {{PRESS_WHEEL_UP, {REQUEST_MOVE, -1}}, {PRESS_WHEEL_DOWN, {REQUEST_MOVE, 1}}}, {{0}}},
    {"r", "Save this run so far and keep recording; or stop", ANYWHERE,
     {{'r', {REQUEST_PROGRAM, ACTION_RECORD}}},
     {{"r record", IN(VIEW_OVERVIEW), 5}}},
    {"Ctrl-L", "Redraw", ANYWHERE,
     {{CONTROL('L'), {REQUEST_PROGRAM, ACTION_REDRAW}}}, {{0}}},
};
// clang-format on
const int KEY_COUNT = COUNT_OF(KEYS);

bool keys_apply(const Scene *scene, const KeyRow *row) {
    KeyRequest request = row->bindings->request;
    bool of_run =
        request.kind == REQUEST_PROGRAM
            ? request.amount >= ACTION_RECORD
            : request.kind == REQUEST_NEXT_VIEW || (request.kind >= REQUEST_SEEK && request.kind <= REQUEST_METRIC);
    return !of_run || !scene->only_profile;
}

static unsigned place_in_profile(const ViewContext *context) {
    static const unsigned pages[] = {[PAGE_OPS] = IN(VIEW_PROFILE), [PAGE_OP] = IN_OP, [PAGE_REASONS] = IN_REASONS};
    CaptureStage stage = capture_stage(context->scene);
    if (profile_shown(context->scene))
        return pages[context->screen->profile.page];
    return stage && stage < CAPTURE_ANALYSING ? IN_CAPTURE : IN_NO_PROFILE;
}

static unsigned place_of(const ViewContext *context) {
    const Screen *screen = context->screen;
    if (screen->help)
        return IN_HELP;
    if (screen->view == VIEW_PROFILE)
        return place_in_profile(context);
    return screen->view == VIEW_OVERVIEW && context->scene->replay ? IN_REPLAY : IN(screen->view);
}

KeyRequest keys_request(const ViewContext *context, int press) {
    unsigned place = place_of(context);
    for (const KeyRow *row = KEYS; row < KEYS + KEY_COUNT; row++)
        for (int i = 0; row->places & place && keys_apply(context->scene, row) && i < KEY_BINDINGS; i++)
            if (row->bindings[i].press == press) {
                KeyRequest request = row->bindings[i].request;
                request.amount *=
                    (press == PRESS_WHEEL_UP || press == PRESS_WHEEL_DOWN) && place & IN_PAGES ? WHEEL_ROWS : 1;
                return request;
            }
    return (KeyRequest){REQUEST_PROGRAM, ACTION_NONE};
}

void keys_hints(const ViewContext *context, char *out, size_t size) {
    unsigned place = place_of(context);
    *out = '\0';
    for (int rank = 0; rank < HINT_RANKS; rank++)
        for (const KeyRow *row = KEYS; row < KEYS + KEY_COUNT; row++)
            for (int i = 0; keys_apply(context->scene, row) && i < KEY_HINTS; i++)
                if (row->places & row->hints[i].places & place && row->hints[i].rank == rank)
                    text_append(out, size, "%s|", row->hints[i].text);
}
