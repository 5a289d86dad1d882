// What a live run takes from the history, so that its graphs and findings do not start empty. It reads the last hour at
// once. A dashboard then reads the whole last day into a second model, which replaces the first when it has caught up.
#pragma once

#include "history/archive.h"
#include "live/plan.h"
#include "model/keyframes.h"

typedef struct Past Past;

// A checksum that tells one choice of this host's sources from another. It is 0 for the demo and for other hosts.
int64_t past_digest(const SourceOptions *sources);
// Whether these sources could have a history, and none is running.
bool past_could_be_kept(const SourceOptions *sources);

// Puts the history on the clock of a run that starts now, at `origin_ms`. Gives NULL if the history has nothing recent
// from these sources. Files that were skipped are noted in either case.
Past *past_open(const Plan *plan, int64_t origin_ms, Notes *notes);
// Opens a reader of the history, which goes on into the run's own backlog. Any thread may call it.
Reader *past_read(const Past *past, Backlog *backlog);
// Gives the model the last hour, up to the first live sample. `keyframes` is NULL except in a dashboard.
void past_recall(Past *past, Model *model, Keyframes *keyframes, const Sample *first);
// Makes a live sample continue from the history's last: its jobs keep their ids, and no event comes twice.
void past_continue(const Past *past, Sample *sample);
// The id that the sources have for a job of such a sample.
int past_live_id(const Past *past, int id);
// Reads the next slice of the last day into the second model. Returns whether there is more to read.
bool past_load_more(Past *past, Keyframes *keyframes, Backlog *backlog);
// Replaces the run's model with the second one, if that has caught up.
// Returns whether the run's model now reaches as far back as it ever will.
bool past_hand_over(Past *past, Model **model);
void past_free(Past *past);
