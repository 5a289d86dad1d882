// The way to Google Cloud's APIs: gcloud's token, project and settings. A CloudApi belongs to one thread at a time.
#pragma once

#include "token.h"

typedef enum { SERVICE_TPU, SERVICE_COMPUTE, SERVICE_OS_LOGIN, SERVICE_COUNT } CloudService;

typedef struct {
    const char *title;
    const char *name; // in gcloud's settings, and before ".googleapis.com"
    const char *endpoint;
    const char *role;
} CloudServiceFacts;

extern const CloudServiceFacts CLOUD_SERVICES[SERVICE_COUNT];

typedef struct {
    Token token;
    json_object *settings; // gcloud's
    char project[128];
    int stop_fd; // calls fail once it is readable; -1 unless the caller sets it
} CloudApi;

// Asks gcloud for its token and settings. With `project` NULL, that is gcloud's too. Close it even if this fails.
bool cloud_open(CloudApi *api, const char *project, Error *error);
// One of gcloud's settings, such as compute/zone, or NULL.
const char *cloud_setting(const CloudApi *api, const char *section, const char *name);
// Takes a new token in place of one that has been refused.
bool cloud_log_in(CloudApi *api, Error *error);
void cloud_close(CloudApi *api);
