// The reasons for which a reply is refused. A reply that is past a limit is never cut to fit, since the part would pass
// for the whole.
#pragma once

#include "model/sample.h"

#define FAULT_QUOTE(number) #number
#define FAULT_PAST(limit, things) "more than the limit of " FAULT_QUOTE(limit) " " things

#define FAULT_MALFORMED "malformed reply"
#define FAULT_DEVICES FAULT_PAST(HOST_DEVICE_LIMIT, "devices a host")
#define FAULT_POINTS FAULT_PAST(FAMILY_POINT_LIMIT, "points in a metric")
#define FAULT_BUCKETS FAULT_PAST(FAMILY_BUCKET_LIMIT, "buckets in a histogram")
#define FAULT_METRICS FAULT_PAST(FAMILY_LIST_LIMIT, "metrics")
