#include "placement.h"

#include "base/mem.h"
#include "devices.h"

// The devices that a job's runtime counts and that no holder is seen to have.
typedef struct {
    int count;
    const Readings *readings; // that runtime's
} UnseenDevices;

// Whether nothing is known of who has the device, not even that nobody has.
static bool is_unassigned(const Device *device) {
    return !device->pid && !device->job && !device->unowned;
}

static int count_unassigned(const Host *host) {
    int count = 0;
    for (int i = 0; i < host->device_count; i++)
        if (is_unassigned(&host->devices[i]))
            count++;
    return count;
}

// It goes by the job's runtime that counts the most.
static UnseenDevices unseen_devices_of(const Node *node, const LiveJob *job) {
    UnseenDevices unseen = {0};
    if (job->ended_ms)
        return unseen;
    int most = 0;
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (node_job_of_port(node->local, slot) == job && node_port_devices(node, slot) > most) {
            most = node_port_devices(node, slot);
            unseen.readings = &node->runtimes[slot]->readings;
        }
    if (unseen.readings) {
        int seen = node_job_devices(node, job);
        unseen.count = MAX(most - seen, 0);
    }
    return unseen;
}

// If exactly `wanted` devices of the set are unassigned, it gives them to the job, keeps the set as the job's guess and
// returns true. Otherwise the job is left without a guess.
static bool try_guess(Host *host, LiveJob *job, DeviceSet set, int wanted) {
    int unassigned = 0;
    for (int i = 0; i < host->device_count; i++)
        if (device_set_has(&set, i) && is_unassigned(&host->devices[i]))
            unassigned++;
    if (unassigned != wanted) {
        job->guessed = (DeviceSet){0};
        return false;
    }
    for (int i = 0; i < host->device_count; i++)
        if (device_set_has(&set, i) && is_unassigned(&host->devices[i]))
            host->devices[i].job = job->job.id;
    job->guessed = set;
    return true;
}

static bool has_guess(const LiveJob *job) {
    // Only an empty set does not overlap itself.
    return device_set_overlaps(&job->guessed, &job->guessed);
}

// Tries the devices that the runtime's ids name, and else takes the first that are unassigned.
static void guess_anew(Host *host, LiveJob *job, UnseenDevices unseen) {
    const ReadingList *list = &unseen.readings->figures[FIGURE_HBM_USED];
    DeviceSet by_id = {0};
    for (int i = 0; i < list->count; i++)
        if (list->items[i].id >= 0 && list->items[i].id < host->device_count)
            device_set_add(&by_id, (int)list->items[i].id);
    if (try_guess(host, job, by_id, unseen.count))
        return;
    DeviceSet first = {0};
    int taken = 0;
    for (int i = 0; i < host->device_count && taken < unseen.count; i++)
        if (is_unassigned(&host->devices[i])) {
            device_set_add(&first, i);
            taken++;
        }
    try_guess(host, job, first, taken);
}

static void place_counted_devices(const Node *node, Host *host) {
    const LiveJobs *jobs = &node->local->jobs;
    int unassigned = count_unassigned(host);
    if (!unassigned)
        return;
    // The guesses that have been made come first, so that a job's figures do not move when another comes or goes.
    int guessed_jobs = 0, guessed_devices = 0;
    for (int i = 0; i < jobs->count; i++) {
        LiveJob *job = jobs->items[i];
        int wanted = unseen_devices_of(node, job).count;
        if (!wanted)
            continue;
        guessed_jobs++;
        guessed_devices += wanted;
        try_guess(host, job, job->guessed, wanted);
    }
    for (int i = 0; i < jobs->count; i++) {
        UnseenDevices unseen = unseen_devices_of(node, jobs->items[i]);
        if (unseen.count && !has_guess(jobs->items[i]))
            guess_anew(host, jobs->items[i], unseen);
    }
    // One job that takes all the devices that are left involves no guess.
    if (guessed_jobs > 1 || (guessed_jobs == 1 && guessed_devices < unassigned))
        host->placement_inferred = true;
}

// Nothing counts the devices of a job that only libtpu's lock shows. Where it is alone, it is taken to have them all.
static void place_job_known_by_lock(const LiveJobs *jobs, Host *host) {
    const LiveJob *job = host->job_count == 1 ? live_jobs_find(jobs, host->jobs[0].id) : NULL;
    if (!job || !job->hidden || job->slot != NO_SLOT)
        return;
    for (int i = 0; i < host->device_count; i++)
        if (is_unassigned(&host->devices[i])) {
            host->devices[i].job = job->job.id;
            host->placement_inferred = true;
        }
}

void node_place_unseen_devices(const Node *node, Host *host) {
    place_counted_devices(node, host);
    place_job_known_by_lock(&node->local->jobs, host);
}
