#include "hostlist_workers.h"

#include "base/clock.h"
#include "hostlist.h"
#include "metadata.h"

typedef struct {
    Buf text;    // empty unless it came
    Error error; // why it did not
} MetadataAnswer;

static void on_attribute(void *context, Reply *reply) {
    MetadataAnswer *answer = context;
    if (reply->health == HEALTH_OK && reply->status == 200)
        buf_text(&answer->text, text_trim(buf_string(&reply->body)));
    else
        error_set(&answer->error, "%s", http_cause(reply, NULL));
}

static bool ask_metadata_server(Http *http, HostList *workers, const Generation **generation, Error *error) {
    Link *endpoints_link = metadata_link(http);
    Link *accelerator_link = metadata_link(http);
    MetadataAnswer endpoints = {.error = {"its answer lists no hosts"}};
    MetadataAnswer accelerator = {0};
    metadata_get(endpoints_link, METADATA_WORKERS, on_attribute, &endpoints);
    metadata_get(accelerator_link, "instance/attributes/accelerator-type", on_attribute, &accelerator);
    while (http_busy(endpoints_link) || http_busy(accelerator_link))
        http_wait(http, NEVER_MS, -1);
    if (accelerator.text.length)
        *generation = generation_by_name(accelerator.text.data);
    bool found = hostlist_add_workers(workers, buf_string(&endpoints.text), error);
    if (!found && !*error->text)
        error_set(error, "cannot find the pod's workers from the metadata server (%s); name them with --hosts",
                  endpoints.error.text);
    buf_free(&endpoints.text);
    buf_free(&accelerator.text);
    return found;
}

bool hostlist_find_workers(Http *http, HostList *workers, const Generation **generation, Error *error) {
    const char *type = text_env("TPU_ACCELERATOR_TYPE");
    *generation = type ? generation_by_name(type) : NULL;
    if (hostlist_from_environment(workers, error))
        return true;
    if (*error->text)
        return false;
    if (text_env("TPU_SKIP_MDS_QUERY"))
        return FAIL(error, "cannot find the pod's workers: TPU_WORKER_HOSTNAMES lists none and TPU_SKIP_MDS_QUERY is "
                           "set; name them with --hosts");
    return ask_metadata_server(http, workers, generation, error);
}
