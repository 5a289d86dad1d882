// The gauges of GKE's device plugin, as it and those who pass them on label and number them.
#pragma once

#include "model/merge.h"

#define RAY_PREFIX "ray_tpu_"

typedef struct {
    const char *id, *model, *topology; // the labels' names
    bool padded;                       // a figure that a device lacks is given as 0
} GaugeStyle;

extern const GaugeStyle PLUGIN_GAUGES, RAY_GAUGES;

// The N of an id label, INSTANCE-N.
bool gauges_device_id(const char *label, int64_t *id);
bool gauges_has_id(const ReadingList *list, int64_t id);
// Drops the points that stand for no device or for no reading.
// `claimed` has the duty cycles that the plugin lists for containers.
void gauges_drop_fillers(Readings *readings, const GaugeStyle *style, const ReadingList *claimed);
