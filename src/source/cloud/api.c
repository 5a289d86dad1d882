#include "api.h"

#include "base/json.h"
#include "model/inventory.h"

#include <ctype.h>
#include <json-c/json.h>
#include <pthread.h>

const CloudServiceFacts CLOUD_SERVICES[SERVICE_COUNT] = {
    [SERVICE_TPU] = {"the TPU API", "tpu", "https://tpu.googleapis.com/", "roles/tpu.viewer"},
    [SERVICE_COMPUTE] = {"Compute Engine", "compute", "https://compute.googleapis.com/compute/v1/",
                         "roles/compute.viewer"},
    [SERVICE_OS_LOGIN] = {"OS Login", "oslogin", "https://oslogin.googleapis.com/", "roles/compute.osLogin"},
};

const char *cloud_setting(const CloudApi *api, const char *section, const char *name) {
    // A variable wins over gcloud's files, as it does in gcloud.
    ShortText variable = text_short("CLOUDSDK_%s_%s", section, name);
    for (char *at = variable.text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    if (text_env(variable.text))
        return text_env(variable.text);
    const char *value = json_as_text(json_member(json_member(api->settings, section), name));
    return value && *value ? value : NULL;
}

// gcloud takes a second to start, so its last answer serves every thread until the token is old or is refused. The
// settings are kept as text, since threads cannot share json-c's trees.
static struct {
    pthread_mutex_t lock;
    Token token;
    Buf settings;
} latest = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool renew_latest(Error *error) {
    json_object *settings = token_wait_with_settings(&latest.token);
    if (!settings)
        return FAIL(error, "%s", latest.token.error.text);
    // A long watch must not move to another project because the user has since given gcloud one.
    if (!latest.settings.length)
        buf_text(&latest.settings, json_object_to_json_string(settings));
    json_object_put(settings);
    return true;
}

bool cloud_log_in(CloudApi *api, Error *error) {
    pthread_mutex_lock(&latest.lock);
    bool was_refused = text_equal(api->token.header.data, latest.token.header.data);
    bool ok = (token_is_good(&latest.token) && !was_refused) || renew_latest(error);
    if (ok) {
        token_forget(&api->token);
        buf_text(&api->token.header, latest.token.header.data);
        json_object_put(api->settings);
        api->settings = json_tokener_parse(latest.settings.data);
    }
    pthread_mutex_unlock(&latest.lock);
    return ok;
}

bool cloud_open(CloudApi *api, const char *project, Error *error) {
    *api = (CloudApi){.stop_fd = -1};
    if (!cloud_log_in(api, error))
        return false;
    if (!project)
        project = cloud_setting(api, "core", "project");
    if (!project)
        return FAIL(error, "no project is chosen: give --project, or run gcloud config set project PROJECT");
    if (!inventory_is_plain_name(project))
        return FAIL(error, "\"%.80s\" is not the id of a project", project);
    TEXT_SET(api->project, project);
    return true;
}

void cloud_close(CloudApi *api) {
    token_free(&api->token);
    json_object_put(api->settings);
    *api = (CloudApi){0};
}
