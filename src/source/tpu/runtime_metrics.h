// The table of what a runtime is asked, how often, and where each answer goes.
#pragma once

#include "runtime.h"

#define QUERY_BIT(id) (UINT32_C(1) << (id))

// These are the first rows of RUNTIME_QUERIES. A round makes its queries in the order of the rows.
typedef enum { QUERY_DUTY, QUERY_HBM_USED, QUERY_HBM_TOTAL, QUERY_UPTIME, QUERY_STATUS, QUERY_LIST } QueryId;

typedef struct RuntimeQuery RuntimeQuery;
struct RuntimeQuery {
    const char *name; // of the metric, or NULL for a query that is a method of its own
    // Takes the answer, or for NULL forgets the last one. Returns whether its numbers changed.
    bool (*take)(Runtime *runtime, const RuntimeQuery *query, Family *family);
    int slot;           // where `take` puts the answer: a Figure or a RuntimeErrorKind
    int local_s;        // the time between calls on this host, or 0 to call only while it is wanted
    int remote_s;       // the same on a remote host
    unsigned wanted_by; // the Want bits that have it called in every window
};

extern const RuntimeQuery RUNTIME_QUERIES[];
extern const int RUNTIME_QUERY_COUNT;

// Whether its answer has a point for each device.
bool runtime_query_is_by_device(const RuntimeQuery *query);
// Drops what was known of the job, because one has appeared, vanished or restarted.
void runtime_forget_job(Runtime *runtime);

// runtime_pace.c

// Whether it is on a remote host that is not open in detail.
bool runtime_in_background(const Runtime *runtime);
// A QUERY_BIT for each query that is due, besides duty.
uint32_t runtime_due_queries(const Runtime *runtime);
// Sets the time of the next round. `changed` says whether the duty cycles have just changed.
void runtime_follow_refresh(Runtime *runtime, bool changed);
