// What the runtime is asked, how often, and where each answer goes.
#pragma once

#include "runtime.h"

#define BIT(query) (UINT32_C(1) << (query))

typedef enum {
    QUERY_DUTY,
    QUERY_HBM_USED,
    QUERY_HBM_TOTAL,
    QUERY_UPTIME,
    QUERY_STATUS,
    QUERY_LIST,
    QUERY_OTHERS
} QueryId;

typedef struct RuntimeQuery RuntimeQuery;
struct RuntimeQuery {
    const char *name;
    // Takes the answer, or for NULL forgets the last one. Returns whether its numbers changed.
    bool (*take)(Runtime *runtime, const RuntimeQuery *query, Family *family);
    int slot;           // the Figure, or the place in Runtime.errors
    int local_s;        // between calls on this host; 0 for only while wanted
    int remote_s;       // and on a remote one
    unsigned wanted_by; // Want bits that bring it to every window
};

extern const RuntimeQuery RUNTIME_QUERIES[];
extern const int RUNTIME_QUERY_COUNT;

// Whether its answer has a point for each device.
bool runtime_query_is_by_device(const RuntimeQuery *query);
// A job has appeared, vanished or restarted.
void runtime_forget_job(Runtime *runtime);

// runtime_pace.c
// A remote host that is not open in detail.
bool runtime_in_background(const Runtime *runtime);
// A BIT for each, besides duty.
uint32_t runtime_due_queries(const Runtime *runtime);
// Sets the time of the next round. `changed` says whether the duty cycles just have.
void runtime_follow_refresh(Runtime *runtime, bool changed);
