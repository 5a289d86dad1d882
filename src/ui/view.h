// What the views share.
#pragma once

#include "base/mem.h"
#include "base/units.h"
#include "chart.h"
#include "model/distribution.h"
#include "model/summary.h"
#include "strip.h"
#include "ui/screen.h"

typedef struct {
    const Screen *screen;
    const Scene *scene;
    const Model *model;
    const Host *host; // the one that is open
    const HostTrack *track;
    const JobTrack *job;              // the selected one of those that run on the host, or NULL
    const JobTrack *job_among_others; // the same where the run's means would blend it with another job, else NULL
    const JobTrack *job_or_last;      // `job`, or else the last one to have ended here, or NULL
} ViewContext;

typedef struct {
    const char *name;
    // The pen's area is the inside of the frame. The view starts with a rule, and leaves the pen below its last row.
    void (*draw)(const ViewContext *context, Pen *pen);
    unsigned wants; // Want bits
    // Acts on a request and returns true, or leaves it its usual meaning. May be NULL.
    bool (*take)(Screen *screen, const ViewContext *context, KeyRequest request);
} View;
extern const View *const VIEWS[VIEW_COUNT];
extern const View OVERVIEW_VIEW, FINDINGS_VIEW, DEVICE_VIEW, JOBS_VIEW, CORES_VIEW, NETWORK_VIEW, INPUT_VIEW, POD_VIEW,
    PROFILE_VIEW, HELP_VIEW;

// Whether there is a pod view.
bool screen_has_many_hosts(const Model *model);
// The open view, or the help over it.
const View *screen_view(const Screen *screen);
void screen_open(Screen *screen, const Model *model, int view);
// The one step that changes the selection without a key. What draws afterwards can only read it.
ViewContext selection_update(Screen *screen, const Scene *scene);
// Selects a job, and its first core with it.
void selection_choose_job(Screen *screen, const ViewContext *context, const JobTrack *job);
// The same for one that may have ended, which only the jobs view can show.
void selection_choose_record(Screen *screen, const ViewContext *context, const JobRecord *record);
// Types into the open view's filter.
void screen_type_filter(Screen *screen, int key);
// The rows that a page key moves by.
int screen_page(const Screen *screen);

bool jobs_runs_here(const ViewContext *context, const JobTrack *job);
// The user's own job on the open host, else the first whose processes can be seen, else the first, else NULL.
const JobTrack *jobs_default(const ViewContext *context);
// The last job to have ended on the open host, while its track is kept, or NULL.
const JobTrack *jobs_last_ended(const ViewContext *context);
// Whether the run has had a job other than this one and its user's earlier ones on its host.
bool jobs_has_neighbours(const Model *model, const JobTrack *job);
// By serial, or NULL.
const JobTrack *jobs_find_track(const Model *model, int serial);
const JobRecord *jobs_find_record(const Model *model, int serial);
// Every job of the run: those that have been filed, and then those that have a track.
int jobs_record_count(const Model *model);
const JobRecord *jobs_record_at(const Model *model, int index);
// Whether a process of the open host is the job's.
bool jobs_owns_process(const JobTrack *job, const Process *process);
// Whether it is another user's, whose processes cannot be read.
bool jobs_is_hidden(const ViewContext *context, const JobRecord *record);
// "pid 4242", or "cores 0-3" where no pid is seen.
ShortText jobs_label(const JobRecord *record);
// "python3", or what stands for a name, or "".
const char *jobs_name(const ViewContext *context, const JobRecord *record);
// A neighbour's runtime says nothing of the selected job.
bool jobs_is_neighbours_source(const ViewContext *context, const Source *source);
// These take NULL for the whole run, or the whole host.
Totals jobs_totals(const Model *model, const JobTrack *job);
void jobs_draw_busy(const ViewContext *context, Pen *pen, const JobTrack *job, int height);

// The open host's jobs: those that run, and then those that have ended, the latest first. The caller frees `items`.
typedef struct {
    const JobRecord **items;
    int count, running, selected;
} JobList;
JobList joblist_of(const ViewContext *context);
// The page of a list that has the selected job. Returns what that job's row had no room for. The list must not be
// empty.
Strip joblist_draw(const ViewContext *context, Pen *pen, const JobList *list, int most_rows);
void facts_draw_job(const ViewContext *context, Pen *pen, const JobTrack *job);
void facts_draw_processes(const ViewContext *context, Pen *pen, const JobTrack *job);
void facts_draw_ended(const ViewContext *context, Pen *pen, const JobRecord *record);
void facts_draw_host(const ViewContext *context, Pen *pen);

// 2 for a job whose output tells its progress, 1 where a row can say why it does not, else 0.
int progress_rows(const JobRecord *record);
// Whether one row is enough, since its end is not known.
bool progress_is_brief(const JobRecord *record);
// In one row or two. `graphed` gives the loss a sparkline.
void progress_draw(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed);
// Only its pace and its end, from this rank on.
void progress_add_brief(const ViewContext *context, Strip *strip, const JobRecord *record, int rank);
// The same under a rule that names the job.
void progress_draw_job(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed);
// Every figure, in as many rows as that takes.
void progress_draw_all(const ViewContext *context, Pen *pen, const JobRecord *record);

// An event or a finding on a time axis. One without weight is none.
typedef struct {
    const char *word;
    uint32_t glyph;
    char ascii;
    Ink ink;
    int weight;
} TimeMark;
const TimeMark *marks_for_event(EventKind kind);
// A sign for each of `count` columns, of the job with this serial or for 0 of all. The caller frees them.
TimeMark *marks_by_column(const Model *model, int job, int64_t from_ms, int64_t to_ms, int count);
// A row of times and signs, from the pen's position.
void marks_draw_axis(const ViewContext *context, Pen *pen, const Axis *axis, const JobTrack *job);

// How many events there are of a job, or for NULL of all, and the latest of them, a row each.
int marks_count(const Model *model, const JobTrack *job);
void marks_draw_list(const ViewContext *context, Pen *pen, const JobTrack *job, int most_rows);

// One step of a finding's cure, from the pen's column on.
void advice_draw_step(Pen *pen, const Finding *finding, int index);
// The rows that all of them take, and those that the pen's area has room for. False where some were left out.
int advice_rows(const Pen *pen, const Finding *finding);
bool advice_draw_fitting(Pen *pen, const Finding *finding);

// Wrapped text behind a label, unless it is NULL or empty, and a finding's cure in the same columns.
void findings_draw_part(Pen *pen, const char *label, const char *text);
void findings_draw_steps(Pen *pen, const Finding *finding);

// The profile that view 9 has on show, or NULL while it is empty or tells of a capture.
const Profile *profile_shown(const Scene *scene);
void profile_update_choice(Screen *screen, const Scene *scene);
// Its verdict, or how far its capture has come.
Verdict profile_verdict(const Scene *scene);
// Its chips and its file, for the header.
void profile_add_origin(Strip *strip, const Profile *profile);
static inline CaptureStage capture_stage(const Scene *scene) {
    return scene->capture ? scene->capture->stage : CAPTURE_NONE;
}

// Whether a key has a meaning in this scene: most have none where only a trace is open.
bool keys_apply(const Scene *scene, const KeyRow *row);
// What a key asks for in the open view.
KeyRequest keys_request(const ViewContext *context, int press);
// Its keys for the bottom line, as "KEY what|KEY what|".
void keys_hints(const ViewContext *context, char *out, size_t size);

// Draws a rule across the pen's area on the pen's row, moves the pen below it, and returns a pen for titles on the
// rule.
Pen frame_rule(Pen *pen);
// A title on a rule, at the pen's position.
PRINTF_LIKE(3) void frame_title(Pen *rule, Ink ink, const char *format, ...);
// A title that ends at the rule's right, if there is room.
void frame_title_right(Pen *rule, Ink ink, const char *text);
// A rule with one title.
PRINTF_LIKE(2) void frame_heading(Pen *pen, const char *format, ...);
// From this width on, a page has two columns.
#define TWO_COLUMNS_WIDTH 116
// Two columns from the pen's row down. Each starts with a rule, and frame_join then draws the line between them.
typedef struct {
    Pen left, right;
} Halves;
Halves frame_halve(const Pen *pen, int right_width);
void frame_join(Pen *pen, const Halves *halves);
// The row of the frame's top line. With room, the machine's name stands above it and the views' names on it.
static inline int frame_top(const Grid *grid) {
    return grid->height >= 20;
}
// The machine on `row`, and the views on `rule`, or without one in what is left. Returns whether they were named.
bool header_draw(const ViewContext *context, Pen row, Pen *rule);
// The keys, and the name of a view that the header could not give.
void footer_draw(const ViewContext *context, Pen rule, const View *unnamed, bool more_below);
// The top and bottom lines and the sides.
void frame_draw(const ViewContext *context, Grid *grid, const View *view, bool more_below);
// A finding or a verdict on one row, behind its sign.
void frame_sign(Pen *pen, Tone tone);
Ink frame_tone_ink(Tone tone);
void frame_verdict(Pen *pen, const ViewContext *context);
// Labels that must show at every size: simulated, replay, paused, recording.
void frame_badges(Strip *strip, const ViewContext *context);
// Whether the moment on screen lies in a hole of the recording.
bool frame_in_hole(const Scene *scene);

#define TIMELINE_ROWS 2
void timeline_draw(const ViewContext *context, Pen *pen);
// Each of these fills `height` rows, its rule among them.
void lanes_draw(const ViewContext *context, Pen *pen, int height);
void side_draw(const ViewContext *context, Pen *pen, int height);
void devices_draw(const ViewContext *context, Pen *pen, int height);
// Whether the side column has anything to show, and its part of a width.
bool side_has_content(const ViewContext *context);
int side_width(int width);
// How many devices fit side by side: with their sparklines and HBM, or else `narrow`.
int devices_most_columns(int width, bool narrow);
// From here up HBM, and a server's KV cache, are drawn as a warning.
#define HBM_NEARLY_FULL_PCT 95
#define CACHE_NEARLY_FULL_PCT 95

// Selects the list's first host, unless one that is in it has been chosen.
void hostlist_update_selection(Screen *screen, const Model *model);
void hostlist_move(Screen *screen, const Model *model, int step);
void hostlist_draw(const ViewContext *context, Pen *pen);
#define HOST_SORTS 5
#define HEAT_KINDS 3
extern const char *const HOST_SORT_NAMES[HOST_SORTS];
// Whether a current finding singles out this host, or this device of it (-1 for any).
bool hostlist_is_flagged(const Model *model, int host, int device);
// Which does, or FINDING_COUNT.
FindingId hostlist_finding_on(const Model *model, int host, int device);
// The mean of the latest readings, stale if any is. A pod's agents are asked once a minute, so they mostly are.
Value hostlist_last_mxu(const Host *hosts, int count);

// In seconds for the first minute, and in whole minutes after it.
ShortText times_elapsed(double seconds);
// How long ago a reading was, between two words; "" while that is within the usual pace, or for no reading.
ShortText times_notable_age(const Model *model, int64_t at_ms, const char *before, const char *after);
// What the totals cover: "this session", unless a recording or the history fills them.
const char *times_of_totals(const Scene *scene);

// "read 30s ago" for a series that is no longer fresh, else "".
ShortText table_series_age(const ViewContext *context, const Series *series);
// The reading to subtract from a series, or NULL. Where a fall is why there is none, a row says so.
const Series *table_earlier(const ViewContext *context, Pen *pen, const Series *series);
// What an empty view says: why, how to fill it, and what to type for that or NULL.
void table_empty(Pen *pen, const char *why, const char *how, const char *code);
// The same for one of the runtime's.
void table_runtime_empty(const ViewContext *context, Pen *pen, const char *otherwise, const char *purpose);
// The column titles, and a row, of count, mean and percentiles.
void table_distribution_titles(Pen *pen, const char *label, const Percentile *percentiles);
// The row's numbers are times in units of so many seconds; 0 for no time.
void table_times(Pen *pen, Ink ink, const char *label, const Point *point, const Percentile *percentiles,
                 double unit_s);
