// What a view is, what it draws from, and the selection that all views share.
#pragma once

#include "base/mem.h"
#include "base/units.h"
#include "chart.h"
#include "model/summary.h"
#include "strip.h"
#include "ui/screen.h"

// All that a view draws from: the scene, the user's choices, and the host and job that those select.
typedef struct {
    const Screen *screen;
    const Scene *scene;
    const Model *model;
    int host_index;         // the open host's place in the sample
    const Host *host;       // the open host, which is an empty one until there is a sample
    const HostTrack *track; // the open host's graphs and totals
    const JobTrack *job;    // the selected one of the jobs that run on the host, or NULL
    // This is `job` if the run's means would blend it with another job, so that its own figures must be shown.
    // Otherwise it is NULL.
    const JobTrack *job_among_others;
    const JobTrack *job_or_last; // `job`, or else the last one to have ended here, or NULL
} ViewContext;

// How many metrics the pod view's map can show.
#define HEAT_METRICS 3

// The keys whose meaning depends on the view.
typedef enum {
    REQUEST_MOVE,      // by `amount` rows
    REQUEST_PAGE,      // by `amount` pages; a view that declines it gets it again as a move
    REQUEST_NEIGHBOUR, // by `amount` hosts, or by that many of whatever the view shows one of
    REQUEST_OPEN,
    REQUEST_BACK,
    REQUEST_SORT,
    REQUEST_FILTER,
} RequestKind;

typedef struct {
    RequestKind kind;
    int amount;
} KeyRequest;

// What a view speaks of, which decides what it shows of a worker that is out of sight.
typedef enum {
    OF_ALL_HOSTS,
    OF_JOB_ON_HOST, // a line above the view says that the worker cannot be seen
    OF_HOST_ALONE,  // that line takes the view's place
} ViewSubject;

typedef struct {
    const char *name;
    const char *short_name; // for a crowded row of tabs, or NULL
    char key;               // opens it, and stands on its tab
    // Where the tabs do not fit, the view with the highest number is the first to lose its name. Among equals it is
    // the rightmost.
    int seldom_wanted;
    bool needs_many_hosts; // it has no tab beside a single host
    bool has_no_tab;       // Tab passes it by, and its key has a row of its own in KEYS
    bool follows_end;      // it shows its last rows until the user scrolls back
    bool ignores_time;     // it shows the same at any moment, and so also in a hole of the recording
    ViewSubject subject;
    unsigned wants; // the Want bits of the costly calls that it needs
    // The pen's area is the inside of the frame. The view starts with a rule, and leaves the pen below its last row.
    void (*draw)(const ViewContext *context, Pen *pen);
    // Acts on a request and returns true, or returns false to leave the key its usual meaning. It may be NULL.
    bool (*take)(Screen *screen, const ViewContext *context, KeyRequest request);
} View;

#define DECLARE_VIEW(id, view) extern const View view;
EACH_VIEW(DECLARE_VIEW)
extern const View HELP_VIEW;
extern const View *const VIEWS[VIEW_COUNT];

bool screen_has_many_hosts(const Model *model);
// Whether a view can be opened with this model.
bool screen_offers(const Model *model, ViewId view);
// Whether it also has a tab.
bool screen_has_tab(const Model *model, ViewId view);
// The open view, or the help over it.
const View *screen_view(const Screen *screen);
// Opens a view at its top, if it is on offer.
void screen_open(Screen *screen, const Model *model, ViewId view);
// The rows that a page key moves by.
int screen_page(const Screen *screen);
// Types a key into the open view's filter. Enter keeps the filter, and Esc clears it.
void screen_type_filter(Screen *screen, int key);
// Does the same to any filter, and returns whether the typing goes on.
bool screen_edit_filter(char filter[FILTER_SIZE], int key);
// Whether Esc has nothing left to close, and so goes back to the list of TPUs from which this one was opened.
bool screen_escape_leaves(const ViewContext *context);

// Keeps the selection among what the model has. Nothing else changes it without a key, since views can only read it.
ViewContext selection_update(Screen *screen, const Scene *scene);
// The same context with another host open, for a panel that draws several.
ViewContext selection_with_host(const ViewContext *context, int index);
// Opens the output view on the job that the open view speaks of.
void selection_open_output(Screen *screen, const ViewContext *context);
// Selects a job that runs, and its first core with it.
void selection_choose_job(Screen *screen, const ViewContext *context, const JobTrack *job);
// Selects a job that may have ended. Only the jobs view can show one that has.
void selection_choose_record(Screen *screen, const ViewContext *context, const JobRecord *record);

// Divides and rounds up, as in the columns that so many rows need.
static inline int divide_up(int count, int each) {
    return (count + each - 1) / each;
}

// Whether the moment on screen is anything but the live present.
static inline bool scene_is_rewound(const Scene *scene) {
    return scene->replay || scene->in_past || scene->paused;
}

// Whether the moment on screen lies in a hole of the recording.
static inline bool scene_is_in_hole(const Scene *scene) {
    const Sample *now = &scene->model->now;
    return sample_is_hole(scene->position_ms - now->at_ms, now->interval_ms);
}

static inline CaptureStage capture_stage(const Scene *scene) {
    return scene->capture ? scene->capture->stage : CAPTURE_NONE;
}
