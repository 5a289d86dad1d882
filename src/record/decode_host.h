// Applies the part of a recording's line that is about one host.
#pragma once

#include "model/sample.h"
#include "tree.h"

// Whatever the object does not mention stays as it is. `now_ms` is the line's time, from which its ages count.
void decode_host(Host *host, const JsonNode *object, int64_t now_ms);
