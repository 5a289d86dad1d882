// The dashboard: a pure function from the model and the keys pressed so far to a grid.
#pragma once

#include "model/capture.h"
#include "model/model.h"
#include "model/profile.h"
#include "model/wants.h"
#include "ui/grid.h"
#include "ui/keys.h"

typedef enum {
    VIEW_OVERVIEW,
    VIEW_FINDINGS,
    VIEW_DEVICE,
    VIEW_JOBS,
    VIEW_CORES,
    VIEW_NETWORK,
    VIEW_INPUT,
    VIEW_POD,
    VIEW_PROFILE,
    VIEW_COUNT
} ViewId;

// What is to be shown.
typedef struct {
    const Model *model; // the moment on screen
    const Model *run;   // the latest that is known; the same model when live
    bool replay, in_past, paused;
    bool recalled; // the history fills the time before the start
    bool partial;  // the totals do not yet cover the whole run up to this moment
    double speed;
    int64_t first_ms, last_ms, position_ms; // of the timeline
    bool recording, recording_fails;
    bool suggests_history; // none is running, and one would spare the wait for a verdict
    const char *notice;    // or NULL
    const char *user;      // who is watching, or NULL

    const Profile *profile;       // or NULL
    double profile_age_s;         // since it was captured; 0 for a file that was opened
    const CaptureStatus *capture; // or NULL
    bool only_profile;            // there is no run, and so no other view
} Scene;

typedef enum { PAGE_OPS, PAGE_OP, PAGE_REASONS } ProfilePage;

#define FILTER_SIZE 48

typedef struct {
    ProfilePage page;
    int op, core, sort; // `op` is a place in the list as it is shown
    char filter[FILTER_SIZE];
} ProfileChoice;

// Of the graphs. The last is the whole run.
#define SPAN_COUNT 5

// What the keys have chosen. Zeroed memory is the state at the start.
typedef struct {
    ViewId view;
    bool help, started, shows_idle_spells, hlo_location, filtering, device_chosen, host_chosen;
    int host, device, span, heat_metric, host_sort;
    int job; // the serial of the one chosen, or 0
    int scroll, page_rows, width;
    char host_filter[FILTER_SIZE];
    ProfileChoice profile;
    bool question_seen; // that of a capture, with its terms, as last drawn
} Screen;

// What a key asks of the program beyond the screen.
typedef enum {
    ACTION_NONE,
    ACTION_QUIT,
    ACTION_REDRAW,
    ACTION_THEME,
    ACTION_ASCII,
    ACTION_CAPTURE, // it asks first
    ACTION_CONFIRM,
    ACTION_CANCEL,
    ACTION_RECORD, // this and the rest need a run
    ACTION_PAUSE,
    ACTION_FASTER,
    ACTION_SLOWER,
    ACTION_SEEK,
    ACTION_STEP, // a seek that pauses
    ACTION_END,
} ActionKind;

typedef struct {
    ActionKind kind;
    int64_t to_ms; // for ACTION_SEEK and ACTION_STEP
} Action;

// Draws into a grid that grid_reset has sized. It settles the selection first, and keeps the scrolling in bounds.
void screen_draw(Screen *screen, const Scene *scene, Grid *grid);
Action screen_press(Screen *screen, const Scene *scene, int key);
// A click on a cell of the grid that was last drawn.
Action screen_click(Screen *screen, const Scene *scene, const Grid *grid, int x, int y);
// The process of the selected job, or 0.
int screen_pid(Screen *screen, const Scene *scene);
// The costly calls that the open view needs.
Wants screen_wants(const Screen *screen, const Scene *scene);
