#include "scope.h"

// A slice is often used as so many single hosts, as for a sweep.
static bool a_job_counts_only_own_devices(const Host *host) {
    for (int i = 0; i < host->device_count; i++) {
        const Job *job = host_job(host, host->devices[i].job);
        if (job && value_or_nan(job->figures[JOB_DEVICES]) <= host->device_count)
            return true;
    }
    return false;
}

bool scope_host_stands_alone(const Host *host, bool in_one_slice) {
    bool has_sign_of_slice = in_one_slice || host->slice_worker;
    return !has_sign_of_slice || a_job_counts_only_own_devices(host);
}

static bool are_unlike(const Host *a, const Host *b) {
    bool generations_differ = *a->accelerator && *b->accelerator && !text_equal(a->accelerator, b->accelerator);
    return generations_differ || a->device_count != b->device_count;
}

// Until its job has started, a worker of a multislice knows only its own slice.
static bool is_in_too_small_a_slice(const Host *host, int host_count) {
    return host->slice_size && host->slice_size < host_count;
}

// Returns false if another worker has had that number.
static bool claim_number(bool taken[HOST_LIMIT], Value worker) {
    double number = value_or_nan(worker);
    if (!(number >= 0 && number < HOST_LIMIT))
        return true;
    bool was_free = !taken[(int)number];
    taken[(int)number] = true;
    return was_free;
}

bool scope_hosts_are_unrelated(const Sample *sample) {
    bool taken[HOST_LIMIT] = {false};
    const Host *first = NULL;
    for (int i = 0; i < sample->host_count; i++) {
        const Host *host = &sample->hosts[i];
        if (!host->device_count)
            continue;
        if (!first)
            first = host;
        if (are_unlike(first, host) || is_in_too_small_a_slice(host, sample->host_count))
            return true;
        if (!claim_number(taken, host->worker))
            return true;
    }
    return false;
}
