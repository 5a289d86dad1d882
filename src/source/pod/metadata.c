#include "metadata.h"

Link *metadata_link(Http *http) {
    const char *host = text_env("GCE_METADATA_HOST");
    char url[HOST_NAME_SIZE + 32];
    TEXT_FORMAT(url, "http://%s/computeMetadata/v1/", host ? host : "metadata.google.internal");
    return http_link(http, url, false);
}

void metadata_get(Link *link, const char *path, ReplyHandler *handler, void *context) {
    http_call(link, &(Request){.path = path, .header = "Metadata-Flavor: Google", .last = true}, handler, context);
}
