#include "metadata.h"

#include "../host/procfs.h"
#include "base/file.h"

bool metadata_is_there(const char *root) {
    char product[64];
    file_read_short(procfs_path(root, "/sys/class/dmi/id/product_name").text, product, sizeof product);
    return text_starts(product, "Google") && !text_env("TPU_SKIP_MDS_QUERY");
}

Link *metadata_link(Http *http) {
    const char *host = text_env("GCE_METADATA_HOST");
    char url[HOST_NAME_SIZE + 32];
    TEXT_FORMAT(url, "http://%s/computeMetadata/v1/", host ? host : "metadata.google.internal");
    return http_link(http, url, false);
}

void metadata_get(Link *link, const char *path, ReplyHandler *handler, void *context) {
    http_call(link, &(Request){.path = path, .header = METADATA_HEADER, .last = true}, handler, context);
}
