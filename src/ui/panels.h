// The panels that views are put together from. Each group below has a file of its own, named panel_*.c.
#pragma once

#include "view.h"
#include "workers.h"

// From these shares up, HBM and a server's KV cache are drawn as a warning.
#define HBM_NEARLY_FULL_PCT 95
#define CACHE_NEARLY_FULL_PCT 95
// The same for a host's memory and disk.
#define HOST_NEARLY_FULL_PCT 90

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

// Draws the page of runs that has the selected job's, and that run's attempts if it has several. It draws nothing where
// one run has had one attempt. The list of jobs must not be empty.
void runlist_draw(const ViewContext *context, Pen *pen, const JobList *jobs, int most_rows);

// These draw labelled rows with all that is known of a running job, its processes, an ended job and the open host.
void facts_draw_job(const ViewContext *context, Pen *pen, const JobTrack *job);
void facts_draw_processes(const ViewContext *context, Pen *pen, const JobTrack *job);
void facts_draw_ended(const ViewContext *context, Pen *pen, const JobRecord *record);
void facts_draw_host(const ViewContext *context, Pen *pen);

// Whether a job's output has given any figure of progress or of serving.
bool progress_has_figures(const JobRecord *record);
// The rows that a job's progress can fill: 1 to 3 with figures, 1 to say why there are none, or 0.
int progress_rows(const Model *model, const JobRecord *record);
// Draws a job's progress in at most so many rows, and at least one. `graphed` gives the loss a sparkline.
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

// The rows that every core of every host takes, with their rule, or 0 if they need more than
// `most_rows`. With `compact`, a core may keep only its gauge and its sparkline.
int pod_cores_rows(const Model *model, int width, int most_rows, bool compact);
// Draws them in as many rows as that function gave.
void pod_cores_draw(const ViewContext *context, Pen *pen, int height);

// Whether any host lists its jobs, so that its row has enough to fill any width.
bool hostlist_has_jobs(const Model *model);
// The rows that the whole list of hosts takes at a width, with its rule and its titles.
int hostlist_rows(const Model *model, int width);
// Draws the page of the list that has the selected host, in `height` rows with its rule.
void hostlist_draw(const ViewContext *context, Pen *pen, int height);

// These two are the findings view's layout, which the profile view shares. The first draws wrapped text behind a label,
// unless the text is NULL or empty. The second draws a finding's cure in the same columns.
void findings_draw_part(Pen *pen, const char *label, const char *text);
void findings_draw_steps(Pen *pen, const Finding *finding);
