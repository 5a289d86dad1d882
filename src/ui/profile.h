// The profile view, which shows an XProf trace or the capture of one, and the parts that it is put together from.
#pragma once

#include "frame.h"
#include "panels.h"

// The profile that the view has on show, or NULL while the view is empty or tells of a capture.
const Profile *profile_shown(const Scene *scene);
// Opens the view if there is no other, and keeps its page, op and core among those that the profile has.
void profile_update_choice(Screen *screen, const Scene *scene);
// Turns to the page of reasons, or back from it.
void profile_toggle_reasons(Screen *screen, const Profile *profile);
// The profile's verdict, or how far its capture has come.
Verdict profile_verdict(const Scene *scene);
// Adds a trace's chips, file and framework to the header.
void profile_add_origin(Strip *strip, const Profile *profile);

// Draws a rule and under it the timelines of `count` cores from `first` on, each `height` rows tall. They stand in
// `across` columns, each with its own time axis.
void trace_draw_cores(Pen *pen, const Profile *profile, int first, int count, int height, int across);
// The name of the core at a place in the profile: "3", or with several hosts "3 on worker-1".
ShortText trace_core_name(const Profile *profile, int place);

// Draws the histogram of idle time by gap length, in `height` rows with its rule.
void gaps_draw_histogram(Pen *pen, const Profile *profile, int height);
int gaps_histogram_width(const Profile *profile);
// Draws a rule and under it the longest gaps, with what the host did in each.
void gaps_draw_longest(Pen *pen, const Profile *profile, int most);

// How many orders the list of ops can have.
#define OP_SORTS 7
// The ops that pass the filter, in the order chosen. The caller frees `items`.
typedef struct {
    const ProfileOp **items;
    int count;
} OpList;
OpList ops_list(const Screen *screen, const Profile *profile);
// Draws the page of the list that has the selected op, down to the bottom of the pen's area.
void ops_draw_list(const ViewContext *context, Pen *pen, const OpList *list);
// Draws all that is known of one op.
void ops_draw_one(Pen *pen, const Profile *profile, const ProfileOp *op);

// Draws every finding, figure and note, as a page that scrolls.
void reasons_draw(Pen *pen, const Profile *profile);
// Draws a rule and under it the first `count` of a list of categories or source lines.
void reasons_draw_shares(Pen *pen, const char *title, const ProfileShare *shares, int count);

// Draws the question, the progress or the failure of a capture. Without one, it says how to fill the view.
void capture_draw(const ViewContext *context, Pen *pen);
// Acts on the answer to a capture's question. A no also ends a capture that runs, or dismisses one that failed.
Action capture_answer(Screen *screen, bool yes);
// How far a capture has come, in a few words.
const char *capture_headline(const Scene *scene);
