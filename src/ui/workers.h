// What sets one host of a pod or a fleet apart from the others, and what a worker is called.
#pragma once

#include "view.h"

#define ANY_DEVICE (-1)
#define NO_FINDING FINDING_COUNT

// Why a host stands out. The earlier the reason, the higher the host is listed.
typedef enum {
    ODD_CULPRIT, // it broke the attempt, or holds it up
    ODD_FLAGGED, // another finding singles it out
    ODD_SUSPECT, // one of its gauges looks stuck
    ODD_UNSEEN,  // it is out of sight or does not answer, so none of its figures is known
    ODD_ABSENT,  // it takes no part in an attempt that runs
    ODD_NONE,
} Oddity;

// What there is to say of a host beside its figures.
typedef struct {
    Oddity oddity;
    Tone tone;
    FindingId finding; // that singles it out, or NO_FINDING
    char words[240];   // or "". One that is not odd may have some too
} WorkerNews;

WorkerNews workers_news(const Model *model, int host);
// The current finding that singles out a device of a host, or NO_FINDING. `device` may be ANY_DEVICE.
FindingId workers_finding_on(const Model *model, int host, int device);
// Whether a current finding with this id names the host.
bool workers_is_named_by(const Model *model, int host, FindingId id);
// Whether one of a host's busy gauges looks stuck.
bool workers_has_suspect(const Model *model, int host);
// "last seen running 2m ago, at step 41" for a worker that is out of sight and had a job, or else "".
ShortText workers_last_seen(const Model *model, int host);

// "w2", with the number that a verdict gives the worker, or "" for a host that has no number in a slice.
ShortText workers_tag(const Sample *now, int host);
// Draws a host's name in a field. One that is too long loses its start, since a pod's names differ at their ends.
void workers_draw_name(Pen *pen, Ink ink, const char *name, int width);

// The mean of a figure's latest readings, stale if any is. MXU mostly is on a polled pod, whose agents are asked once a
// minute.
Value workers_last_mean(const Host *hosts, int count, Figure figure);
// These two are of a host's cores, and NaN without a reading.
double workers_lowest_duty(const Host *host);
double workers_highest_hbm(const Host *host);
// The share of a host's memory that is in use.
Value workers_memory_pct(const Host *host);
