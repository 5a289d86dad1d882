// Which runtimes, pages and agent a host is asked through, by the options and the environment.
#pragma once

#include "state.h"

void node_open_local_pollers(Node *node);
void node_open_remote_pollers(Node *node, const char *name, int64_t phase_ms);
void node_close_pollers(Node *node);
// The port that the user gave for runtimes, or else the usual one.
int node_runtime_port(const SourceOptions *options);

// Starts to poll one more runtime, in the next slot.
Runtime *node_add_runtime(Node *node, const Address *address);
// Starts to poll http://HOST:PORT/metrics, unless that is polled already.
void node_look_for_page(Node *node, const char *host, int port, ScrapeRole role);

// The first runtime that answers well, else the first that is there, else the first. NULL when that source is off.
Runtime *node_runtime(const Node *node);
// The page that has turned out to be the device plugin's, or NULL.
const Scrape *node_plugin(const Node *node);
// Why the agent must not be called now, or NULL if it may be.
const char *node_agent_ban(const Node *node);
// The port of a page on this machine, such as Grain's or Orbax's. It is 0 for a page elsewhere.
int node_loader_port(const Scrape *scrape);
