// Listens to the metadata server for the notices of this VM. A notice of preemption comes only 30 s ahead, so a call
// is left waiting for each key that can give one.
#pragma once

#include "net/http.h"

#include <stdint.h>

typedef enum { KEY_PREEMPTED, KEY_MAINTENANCE, KEY_UPCOMING, KEY_PREEMPTIBLE, KEY_TPU_ENV, NOTICE_KEY_COUNT } NoticeKey;

typedef struct {
    VmNotices *notices;
    NoticeKey key;
    Link *link;
    char etag[ETAG_SIZE];
    bool has_value, has_reply; // the second also after a failure
    bool waits;                // the next call waits for a change
    int64_t asked_ms, due_ms;  // on the steady clock
} NoticeCall;

// Zeroed memory asks nothing. It must not move once it is open.
typedef struct {
    VmNotices notices;
    NoticeCall calls[NOTICE_KEY_COUNT];
} NoticeWatch;

void notices_open(NoticeWatch *watch, Http *http);
// Starts the calls that are due.
void notices_tick(NoticeWatch *watch);
// Whether the first answers are on their way, and worth a moment's wait.
bool notices_pending(const NoticeWatch *watch);
