// The dashboard: a pure function from the model and the keys pressed so far to a grid.
#pragma once

#include "model/capture.h"
#include "model/model.h"
#include "model/profile.h"
#include "model/wants.h"
#include "ui/grid.h"
#include "ui/keys.h"
#include "ui/views.h"

// What is to be shown.
typedef struct {
    const Model *model; // the moment on screen
    const Model *run;   // the latest that is known; the same model when live
    bool replay, in_past, paused;
    bool has_history; // the history fills the time before the start
    bool partial;     // the totals do not yet cover the whole run up to this moment
    double speed;
    int64_t first_ms, last_ms, position_ms; // of the timeline
    bool recording, recording_fails;
    bool opened_from_list;    // of a project's TPUs
    bool suggests_history;    // no history is being kept, and one would spare the wait for a verdict
    const char *notice;       // a message for the bottom line, or NULL
    const char *user;         // who is watching, or NULL
    const OutputLines *lines; // the last of one job's output, or NULL

    const Profile *profile;       // or NULL
    double profile_age_s;         // since it was captured; 0 for a file that was opened
    const CaptureStatus *capture; // or NULL
    bool only_profile;            // there is no run, and so no other view
} Scene;

// The pages of the profile view: the list of ops, one op, and the reasons for the verdict.
typedef enum { PAGE_OPS, PAGE_OP, PAGE_REASONS } ProfilePage;

#define FILTER_SIZE 48

// What the keys have chosen in the profile view.
typedef struct {
    ProfilePage page;
    int op;   // a place in the list as it is shown
    int core; // the page of cores that has this one is shown
    int sort; // the column that the ops are sorted by
    char filter[FILTER_SIZE];
} ProfileChoice;

// How many time spans the graphs can have. The last is the whole run.
#define SPAN_COUNT 5

// What the keys have chosen. Zeroed memory is the state at the start.
typedef struct {
    ViewId view;
    bool help;          // the help covers the view
    bool started;       // a host has been seen, so the first view has been picked
    int scroll;         // the rows of the view that lie above the screen
    bool scrolled_back; // the user has left the end of a view that follows its end

    int host, device;
    bool host_chosen, device_chosen; // the user picked it, so it no longer follows the default
    int job;                         // the serial of the chosen job, or 0

    int span;               // which time span the graphs have
    bool shows_idle_spells; // the histogram is of idle spells and not of idle share
    bool hlo_location;      // the cores view asks for HLO locations
    int heat_metric;        // what the pod's map shows
    int host_sort;
    char host_filter[FILTER_SIZE];
    bool filtering; // keys are being typed into the open view's filter
    ProfileChoice profile;
    int output_job;            // the serial of the job in the output view, which stays there when it ends; or 0
    ViewId view_before_output; // the view that the output view goes back to

    // These describe the last frame that was drawn.
    int width, page_rows;
    bool question_seen; // a capture's question was on screen down to its last row
} Screen;

// Draws into a grid that grid_reset has sized. It updates the selection first, and keeps the scrolling in bounds.
void screen_draw(Screen *screen, const Scene *scene, Grid *grid);
// Acts on a key, and returns what is left for the program to do.
Action screen_press(Screen *screen, const Scene *scene, int key);
// Acts on a click on a cell of the grid that was last drawn.
Action screen_click(Screen *screen, const Scene *scene, const Grid *grid, int x, int y);
// The process of the selected job, or 0.
int screen_pid(Screen *screen, const Scene *scene);
// The costly calls that the open view needs.
Wants screen_wants(const Screen *screen, const Scene *scene);
