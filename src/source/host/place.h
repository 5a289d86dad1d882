#pragma once

#include "model/sample.h"

// How this machine's TPU was made, as far as its environment and its name tell. It asks no server.
Platform place_find(const char *root);
