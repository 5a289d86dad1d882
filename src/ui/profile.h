// The parts of the profile view.
#pragma once

#include "view.h"

// Under a rule, `count` cores from `first` on with `height` rows each, in `across` columns with a time axis each.
void trace_draw_cores(Pen *pen, const Profile *profile, int first, int count, int height, int across);
// "3", or with several hosts "3 on worker-1".
ShortText trace_core_name(const Profile *profile, int place);

// The idle histogram in `height` rows, its rule among them, and the width that it needs.
void gaps_draw_histogram(Pen *pen, const Profile *profile, int height);
int gaps_histogram_width(const Profile *profile);
// Under a rule, what the host did in the longest ones.
void gaps_draw_longest(Pen *pen, const Profile *profile, int most);

#define OP_SORTS 7
// The ops that pass the filter, in the order chosen. The caller frees `items`.
typedef struct {
    const ProfileOp **items;
    int count;
} OpList;
OpList ops_list(const Screen *screen, const Profile *profile);
// The page of the list that has the selected op, down to the bottom of the pen's area.
void ops_draw_list(const ViewContext *context, Pen *pen, const OpList *list);
void ops_draw_one(Pen *pen, const Profile *profile, const ProfileOp *op);

// Every finding, figure and note, as a page that scrolls.
void reasons_draw(Pen *pen, const Profile *profile);
// Under a rule, the first of a list of categories or source lines.
void reasons_draw_shares(Pen *pen, const char *title, const ProfileShare *shares, int count);

// The question, the progress or the failure of a capture; without one, how to fill the view.
void capture_draw(const ViewContext *context, Pen *pen);
// The same in a few words.
const char *capture_headline(const Scene *scene);
