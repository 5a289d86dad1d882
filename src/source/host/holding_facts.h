// Reads what does not change while a holder runs: its user, command, environment and ancestors. These reads can block
// for good, so each is made in the background.
#pragma once

#include "holding.h"

// A first snapshot waits so long for a read that can block.
#define FACTS_IMMINENT_MS 250

// Reads what it can at once of a holder whose pid is set, and asks for the rest.
void holding_identify(Holding *holding, const char *root);
// Asks for the version of the libtpu that it has loaded.
void holding_ask_libtpu(Holding *holding, const char *root);
// Asks for the runtime's port in libtpu's log, unless that has been found.
void holding_ask_log(Holding *holding, const char *root);
// Takes in the facts that have come, and returns whether any may bear on its job or its port.
bool holding_take_facts(Holding *holding);
// Whether facts were asked for so lately that a first snapshot may as well wait for them.
bool holding_facts_imminent(const Holding *holding);
// The port that it names for its runtime, or 0.
int holding_named_port(const Holding *holding);
// The port that libtpu's arguments or TPU_RUNTIME_METRICS_PORTS name, or 0. Either may be NULL.
int metrics_port_in(const char *init_arguments, const char *ports);
