// Makes sense of the gauges of GKE's device plugin, as the plugin and those who pass them on label and number them.
// MXU and bandwidth are numbered from 0 on each host, but duty and memory across the whole slice. An exporter that
// files all five under one id makes up filler points for the ids of the other numbering.
#pragma once

#include "model/merge.h"

#define RAY_PREFIX "ray_tpu_"

// How one exporter writes the gauges.
typedef struct {
    const char *id, *model, *topology; // the names of these labels
    bool padded;                       // a figure that a device lacks is given as 0
} GaugeStyle;

extern const GaugeStyle PLUGIN_GAUGES, RAY_GAUGES;

// Whether a point with this `make` label, which may be NULL, is of a TPU. The plugin has the same gauges for GPUs.
bool gauges_is_tpu(const char *make);
// Reads the N of an id label, which is "INSTANCE-N" or "N" and may be NULL.
bool gauges_device_id(const char *label, int64_t *id);
bool gauges_has_id(const ReadingList *list, int64_t id);
// Drops the points that stand for no device or for no reading. `claimed` has the duty cycles that the plugin lists for
// containers, and may be empty.
void gauges_drop_fillers(Readings *readings, const GaugeStyle *style, const ReadingList *claimed);
