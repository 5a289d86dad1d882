// Places what sources report onto a host's devices. Each source has its own ids for the devices, which need not match
// the host's.
#pragma once

#include "model/device_set.h"

// A number under the source's own id for the device. An unusable number stays in its list, so that the readings after
// it keep their places.
typedef struct {
    int64_t id;
    double number;
} Reading;

// The readings of one figure.
typedef struct {
    Reading *items; // sorted by id; equal ids keep the order that they came in
    int count;
    int64_t read_ms;
    bool stale;
} ReadingList;

// The latest readings of one source. Zeroed memory is empty.
typedef struct {
    ReadingList figures[FIGURE_COUNT];
} Readings;

void readings_add(ReadingList *list, int64_t id, double number);
void readings_clear(Readings *readings);
void readings_free(Readings *readings);
// How many devices the readings speak of.
int readings_device_count(const Readings *readings);
// The generation that their HBM size points to, or NULL.
const Generation *readings_generation(const Readings *readings);

// The merges below fill only figures that have no good value yet, so the preferred source goes first.
// The host's devices, chips, owners and accelerator must be set.

// Merges the readings of a runtime, or of a page of per-device gauges. `pid` is the job that answered, or 0 when that
// is not known.
void merge_devices(Host *host, const Readings *readings, SourceKind kind, int pid);
// Merges the readings of a runtime that speaks for the devices in `own` and no others.
void merge_job(Host *host, const Readings *readings, const DeviceSet *own);
// Merges the readings of the monitoring agent. Their order is only a guess, which the duty cycles correct, so merge
// those first.
void merge_agent(Host *host, const Readings *readings);
