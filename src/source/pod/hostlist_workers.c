// Finds the workers of this slice.
#include "hostlist.h"

#include "base/clock.h"
#include "metadata.h"

typedef struct {
    Buf text;
    Error error;
} MetadataAnswer;

static void on_attribute(void *context, Reply *reply) {
    MetadataAnswer *answer = context;
    if (reply->health == HEALTH_OK && reply->status == 200)
        buf_text(&answer->text, text_trim(buf_string(&reply->body)));
    else
        error_set(&answer->error, "%s", http_cause(reply, NULL));
}

bool hostlist_find_workers(Http *http, HostList *workers, const Generation **generation, Error *error) {
    const char *type = text_env("TPU_ACCELERATOR_TYPE");
    *generation = type ? generation_by_name(type) : NULL;
    if (hostlist_from_environment(workers, error) || *error->text)
        return workers->count > 0;
    if (text_env("TPU_SKIP_MDS_QUERY"))
        return FAIL(error, "cannot find the pod's workers: TPU_WORKER_HOSTNAMES lists none and TPU_SKIP_MDS_QUERY is "
                           "set; name them with --hosts");
    Link *links[] = {metadata_link(http), metadata_link(http)};
    MetadataAnswer endpoints = {.error = {"its answer lists no hosts"}}, accelerator = {0};
    metadata_get(links[0], "instance/attributes/worker-network-endpoints", on_attribute, &endpoints);
    metadata_get(links[1], "instance/attributes/accelerator-type", on_attribute, &accelerator);
    while (http_busy(links[0]) || http_busy(links[1]))
        http_wait(http, NEVER_MS, -1);
    if (accelerator.text.length)
        *generation = generation_by_name(accelerator.text.data);
    if (!hostlist_add_workers(workers, buf_string(&endpoints.text), error) && !*error->text)
        error_set(error, "cannot find the pod's workers from the metadata server (%s); name them with --hosts",
                  endpoints.error.text);
    buf_free(&endpoints.text);
    buf_free(&accelerator.text);
    return workers->count > 0;
}
