// Decides when --on-finding and --webhook fire, which is once for each episode of a finding. They run on the
// collector's thread, and never block it.
#pragma once

#include "live/plan.h"
#include "live/shared.h"

typedef struct Hooks Hooks;

Hooks *hooks_new(const Plan *plan, Shared *shared, Http *http);
// Warns of each hook that could never fire in this run.
void hooks_warn(const Hooks *hooks, const Model *model);
// Fires the hooks that are due, and reports on those that were fired before.
void hooks_check(Hooks *hooks, const Model *model);
// The Want bits for the proof that an `unused` hook waits for.
unsigned hooks_wants(const Hooks *hooks);
// Waits for the commands and posts that are under way. Returns whether any is still under way after `longest_ms`.
bool hooks_wait(Hooks *hooks, int64_t longest_ms);
// At the end of a run, gives the hooks a moment to end, or longer if a wrapped command has ended.
// Commands that are still running then are left to run.
void hooks_finish(Hooks *hooks, bool command_ended);
// Free `http` first, so that no reply can still arrive.
void hooks_free(Hooks *hooks);
