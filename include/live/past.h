// What a live run takes from the history, so that it does not start blind.
#pragma once

#include "history/archive.h"
#include "live/plan.h"
#include "model/keyframes.h"

typedef struct Past Past;

// Tells one choice of this host's sources from another. 0 for the demo and for other hosts.
int64_t past_digest(const SourceOptions *sources);
// Whether these sources could have a history, and none is running.
bool past_could_be_kept(const SourceOptions *sources);

// Puts the history on the clock of a run that starts now, at `origin_ms`. NULL if it has nothing recent of these
// sources. What was skipped is noted in any case.
Past *past_open(const Plan *plan, int64_t origin_ms, Notes *notes);
// Reads the history and then the run's own backlog. Any thread may call it.
Reader *past_read(const Past *past, Backlog *backlog);
// Gives the model as much as the rules and the graphs need, up to the first live sample.
void past_recall(Past *past, Model *model, Keyframes *keyframes, const Sample *first);
// Makes a live sample go on from the history's last: its jobs keep their ids, and no event is told twice.
void past_continue(const Past *past, Sample *sample);
// For a dashboard: reads a slice of the whole last day into another model. Returns whether more is to do.
bool past_load_more(Past *past, Keyframes *keyframes, Backlog *backlog);
// Puts that model in the place of the run's once it has come as far. Returns whether the run's reaches back fully.
bool past_hand_over(Past *past, Model **model);
void past_free(Past *past);
