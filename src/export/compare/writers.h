// One writer for each format of a comparison of two runs.
#pragma once

#include "comparison.h"

void comparison_text(const RunComparison *comparison, Buf *out);
void comparison_json(const RunComparison *comparison, Buf *out);
