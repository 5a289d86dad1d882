// Calls Google Cloud's APIs side by side, and reads every page of a list. It blocks.
#pragma once

#include "api.h"

typedef enum {
    CALL_ANSWERED,
    CALL_NOT_FOUND,
    CALL_API_OFF, // the project has not enabled the service
    CALL_FAILED,
} CallOutcome;

typedef struct {
    CloudService service;
    char path[640]; // what follows the service's endpoint; a call without one is not made
    bool posts;     // one call that only reads is a POST
    // For a list, this takes what is wanted from each page. Without it, `answer` is the reply.
    void (*take_page)(void *context, json_object *page);
    void *context;

    CallOutcome outcome;
    Error error;         // the cause and its cure, unless it was answered
    json_object *answer; // the caller releases it
} CloudCall;

// Makes the calls, and returns when each has an outcome.
void cloud_run(CloudApi *api, CloudCall *calls, int count);
