#include "kinship.h"

static bool stands_alone(const Host *host) {
    return !host->slice_worker && host_holding_jobs(host) > 0;
}

static bool differ(const Host *a, const Host *b) {
    bool generations_differ = *a->accelerator && *b->accelerator && !text_equal(a->accelerator, b->accelerator);
    return generations_differ || a->device_count != b->device_count;
}

bool kinship_is_disproved(const Sample *sample) {
    if (sample->host_count == 1)
        return host_holding_jobs(&sample->hosts[0]) > 1;
    const Host *first = NULL;
    for (int i = 0; i < sample->host_count; i++) {
        const Host *host = &sample->hosts[i];
        if (host_is_out_of_sight(host))
            continue;
        first = first ? first : host;
        bool slice_is_too_small = host->slice_size && host->slice_size < sample->host_count;
        if (stands_alone(host) || slice_is_too_small || differ(first, host))
            return true;
    }
    return false;
}
