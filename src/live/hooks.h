// --on-finding and --webhook. They run on the collector's thread, and never block it.
#pragma once

#include "live/plan.h"
#include "live/shared.h"

typedef struct Hooks Hooks;

Hooks *hooks_new(const Plan *plan, Shared *shared, Http *http);
// Warns if this user cannot see enough for an `unused` hook ever to fire.
void hooks_warn(const Hooks *hooks, const Model *model);
// Fires what is due, and reports on what was fired.
void hooks_check(Hooks *hooks, const Model *model);
// The Want bits for the proof that an `unused` hook waits for.
unsigned hooks_wants(const Hooks *hooks);
// Returns whether any command or post is still under way after so long.
bool hooks_wait(Hooks *hooks, int64_t longest_ms);
// Gives what is under way some time to end. Commands that are still running are left to run.
void hooks_linger(Hooks *hooks, int64_t longest_ms);
// Stop `http` first.
void hooks_free(Hooks *hooks);
