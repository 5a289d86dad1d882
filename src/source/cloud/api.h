// Reads from Google Cloud's APIs with gcloud's login, project and endpoints. Calls run side by side, and every page
// of a list is read. It blocks, and a CloudApi belongs to one thread at a time.
#pragma once

#include "token.h"

typedef enum { SERVICE_TPU, SERVICE_COMPUTE, SERVICE_OS_LOGIN, SERVICE_COUNT } CloudService;

typedef struct {
    Token token;
    json_object *settings; // gcloud's
    char project[128];
    int stop_fd; // calls fail once it is readable; -1 unless the caller sets it
} CloudApi;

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

// Asks gcloud for its token and settings. With `project` NULL, that is gcloud's too. Close it even if this fails.
bool cloud_open(CloudApi *api, const char *project, Error *error);
// One of gcloud's settings, such as compute/zone, or NULL.
const char *cloud_setting(const CloudApi *api, const char *section, const char *name);
// Makes the calls, and returns when each has an outcome.
void cloud_run(CloudApi *api, CloudCall *calls, int count);
void cloud_close(CloudApi *api);
