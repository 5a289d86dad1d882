// Whether the later of two runs or traces is the faster one.
#pragma once

#include "base/buf.h"

// TREND_NONE means that no clear change was found.
typedef enum { TREND_NONE, TREND_FASTER, TREND_SLOWER } SpeedTrend;

// Writes "faster" as true or false, or as null for TREND_NONE.
void export_json_trend(SpeedTrend trend, Buf *out);
