// Writes where a job's main thread spends its time, as text or JSON.
#pragma once

#include "export/snapshot.h"
#include "model/stacks.h"

void stacks_write(Format format, const Stacks *stacks, Buf *out);
