// Polls one host, this machine or a remote one. fill.h puts what has been read into a sample.
#pragma once

#include "state.h"

// `pod_name` is this machine's name in a pod's list, or NULL where it is watched alone.
void node_open_local(Node *node, const Polling *polling, const char *pod_name);
// `phase_ms` is the host's place within the period, which spreads a pod's polls.
void node_open_remote(Node *node, const Polling *polling, const char *name, int64_t phase_ms);
// Starts the polls that are due. `details` are Want bits, and `watched` says that the host is open on the screen.
void node_tick(Node *node, unsigned details, bool watched);
// Does what waits on a timer or on an answer. Returns when it next has to run, on the steady clock.
int64_t node_step(Node *node);
Readiness node_readiness(const Node *node);
// The next tick that can bring news of this machine, on the run's clock, or 0 if any tick can.
int64_t node_calm_until(const Node *node);
// As sampler_slice_key, for the node of this machine.
uint32_t node_slice_key(const Node *node);
void node_close(Node *node);
