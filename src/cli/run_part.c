#include "run_part.h"

#include "base/mem.h"

// A job stays listed for a while after its end, until its output has been read.
#define LINGER_MS MINUTE_MS

static int64_t listed_until_ms(const AttemptPlace *place) {
    return place->job_goes_on ? place->to_ms : place->to_ms + LINGER_MS;
}

int64_t run_part_end_ms(const RunTableRow *row) {
    return listed_until_ms(&row->places[row->place_count - 1]);
}

// The last attempt that had begun by a time, or the first.
static const AttemptPlace *place_at(const RunTableRow *row, int64_t at_ms) {
    int low = 0, high = row->place_count;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (row->places[middle].from_ms <= at_ms)
            low = middle;
        else
            high = middle;
    }
    return &row->places[low];
}

static bool is_job_of(const AttemptPlace *place, int job_id, int64_t at_ms) {
    bool is_its_time = at_ms >= place->from_ms && at_ms <= listed_until_ms(place);
    return is_its_time && (job_id == place->job_id || !place->job_id);
}

// A job id of 0 is no job's.
static bool is_foreign(const RunTableRow *row, int job_id, int64_t at_ms) {
    const AttemptPlace *place = place_at(row, at_ms);
    bool is_attempt_before = place > row->places && is_job_of(place - 1, job_id, at_ms);
    return job_id && !is_job_of(place, job_id, at_ms) && !is_attempt_before;
}

// A free device counts only if the run's attempt has it, since the others are not the run's to pay for.
static void keep_own_devices(const RunTableRow *row, int64_t at_ms, Host *host) {
    const DeviceSet *own = &place_at(row, at_ms)->devices;
    if (!device_set_overlaps(own, own))
        return;
    for (int i = host->device_count - 1; i >= 0; i--) {
        Device *device = &host->devices[i];
        if (!device_set_has(own, i))
            REMOVE(host->devices, host->device_count, i);
        else if (is_foreign(row, device->job, at_ms))
            *device = (Device){.chip = device->chip};
    }
}

static void keep_own_jobs(const RunTableRow *row, int64_t at_ms, Host *host) {
    host->unchanged = false;
    keep_own_devices(row, at_ms, host);
    for (int i = host->job_count - 1; i >= 0; i--)
        if (is_foreign(row, host->jobs[i].id, at_ms))
            REMOVE(host->jobs, host->job_count, i);
    for (int i = host->process_count - 1; i >= 0; i--)
        if (is_foreign(row, host->processes[i].job, at_ms))
            REMOVE(host->processes, host->process_count, i);
    for (int i = host->event_count - 1; i >= 0; i--)
        if (is_foreign(row, host->events[i].job, at_ms))
            REMOVE(host->events, host->event_count, i);
}

static void keep_own_host(const char *name, Sample *sample) {
    for (int i = 0; i < sample->host_count; i++) {
        if (!text_equal(sample->hosts[i].name, name))
            continue;
        if (i > 0)
            host_copy(sample->hosts, &sample->hosts[i]);
        sample_resize(sample, 1);
        return;
    }
    sample_resize(sample, 0);
}

// A pod has one attempt at a time, so its times alone tell the run.
void run_part_copy(const RunTableRow *row, Sample *to, const Sample *from) {
    sample_copy(to, from);
    if (*row->host)
        keep_own_host(row->host, to);
    if (to->scope != SCOPE_POD && to->host_count == 1 && to->hosts->jobs_listed)
        keep_own_jobs(row, to->at_ms, to->hosts);
}

bool run_part_is_over(const RunTableRow *row, const Sample *sample) {
    if (sample->at_ms <= row->run.end_ms)
        return false;
    for (int i = 0; i < sample->host_count; i++)
        if (sample->hosts[i].job_count > 0)
            return false;
    return true;
}
