#include "trend.h"

#include "base/json.h"

void export_json_trend(SpeedTrend trend, Buf *out) {
    if (trend == TREND_NONE)
        json_null(out, "faster");
    else
        json_flag(out, "faster", trend == TREND_FASTER);
}
