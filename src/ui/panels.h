// The panels that views are put together from. Each group below has a file of its own, named panel_*.c.
#pragma once

#include "view.h"

// From these shares up, HBM and a server's KV cache are drawn as a warning.
#define HBM_NEARLY_FULL_PCT 95
#define CACHE_NEARLY_FULL_PCT 95

// Draws a row for each of the open host's cores, in `height` rows with its rule.
void devices_draw(const ViewContext *context, Pen *pen, int height);
// How many columns of cores fit in a width: with their sparklines and HBM, or `narrow` without them.
int devices_most_columns(int width, bool narrow);

// Draws as many graphs on one time axis as fit in `height` rows with their rule.
void lanes_draw(const ViewContext *context, Pen *pen, int height);

// Draws the side column (advice, histograms, totals, the host and events) in `height` rows.
void side_draw(const ViewContext *context, Pen *pen, int height);
bool side_has_content(const ViewContext *context);
// The side column's part of a view's width.
int side_width(int width);

// Draws the whole run on one row under a rule, with a cursor at the moment on screen.
void timeline_draw(const ViewContext *context, Pen *pen);
#define TIMELINE_ROWS 2

// The open host's jobs: those that run, and then those that have ended, the latest first.
typedef struct {
    const JobRecord **items;
    int count;
    int running;  // how many of the first still run
    int selected; // a place in `items`
} JobList;
// The caller frees `items`.
JobList joblist_of(const ViewContext *context);
// Draws the page of a list that has the selected job, and returns the figures that its row had no room for. The list
// must not be empty.
Strip joblist_draw(const ViewContext *context, Pen *pen, const JobList *list, int most_rows);

// These draw labelled rows with all that is known of a running job, its processes, an ended job and the open host.
void facts_draw_job(const ViewContext *context, Pen *pen, const JobTrack *job);
void facts_draw_processes(const ViewContext *context, Pen *pen, const JobTrack *job);
void facts_draw_ended(const ViewContext *context, Pen *pen, const JobRecord *record);
void facts_draw_host(const ViewContext *context, Pen *pen);

// Whether a job's output has given any figure of progress or of serving.
bool progress_has_figures(const JobRecord *record);
// The rows that a job's progress can fill: 2 with figures, 1 to say why there are none, or 0.
int progress_rows(const JobRecord *record);
// Whether one row holds a job's figures, since it has no known end and is not a server.
bool progress_is_brief(const JobRecord *record);
// Draws a job's progress in one row or two. `graphed` gives the loss a sparkline.
void progress_draw(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed);
// Draws a rule that names the job, and its progress in `rows` more.
void progress_draw_job(const ViewContext *context, Pen *pen, const JobRecord *record, int rows, bool graphed);
// Draws every figure of a job's progress, in as many rows as that takes.
void progress_draw_all(const ViewContext *context, Pen *pen, const JobRecord *record);
// Adds only a job's pace and time left to a strip, with ranks from `rank` on.
void progress_add_brief(const ViewContext *context, Strip *strip, const JobRecord *record, int rank);

// Draws one step of a finding's cure, from the pen's column on.
void advice_draw_step(Pen *pen, const Finding *finding, int index);
// The rows that all the steps of a cure take at this pen.
int advice_rows(const Pen *pen, const Finding *finding);
// Draws as much of a cure as the pen's area has room for, and returns whether that was all of it.
bool advice_draw_fitting(Pen *pen, const Finding *finding);

// Draws a rule and under it the heat map of all hosts, in at most so many rows.
void map_draw(const ViewContext *context, Pen *pen, int most_rows);

#define HOST_SORTS 5
extern const char *const HOST_SORT_NAMES[HOST_SORTS];
// Selects the list's first host, unless the user has chosen one that passes the filter.
void hostlist_update_selection(Screen *screen, const Model *model);
// Selects the host that is `step` places down the list.
void hostlist_move(Screen *screen, const Model *model, int step);
// Draws the page of the list that has the selected host, down to the bottom of the pen's area.
void hostlist_draw(const ViewContext *context, Pen *pen);
#define ANY_DEVICE (-1)
#define NO_FINDING FINDING_COUNT
// The current finding that singles out a device of a host, or NO_FINDING. `device` may be ANY_DEVICE.
FindingId hostlist_finding_on(const Model *model, int host, int device);
// Whether there is such a finding.
bool hostlist_is_flagged(const Model *model, int host, int device);
// The mean of the latest MXU readings, stale if any is. A pod's agents are asked once a minute, so they mostly are.
Value hostlist_last_mxu(const Host *hosts, int count);

// These two are the findings view's layout, which the profile view shares. The first draws wrapped text behind a label,
// unless the text is NULL or empty. The second draws a finding's cure in the same columns.
void findings_draw_part(Pen *pen, const char *label, const char *text);
void findings_draw_steps(Pen *pen, const Finding *finding);
