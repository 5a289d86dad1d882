#include "presence.h"

#include "model/summary.h"

static bool has_something_to_watch(const Plan *plan, const Host *host) {
    if (host_is_out_of_sight(host))
        return false;
    if (host->device_count > 0 || plan->sources.log)
        return true;
    for (int i = 0; i < host->source_count; i++)
        if (host->sources[i].health == HEALTH_OK)
            return true;
    return false;
}

static const Source *first_source(const Sample *sample) {
    for (int i = 0; i < sample->host_count; i++)
        if (sample->hosts[i].source_count > 0)
            return &sample->hosts[i].sources[0];
    return NULL;
}

static bool names_local_job(const SourceOptions *sources) {
    for (int i = 0; i < sources->choice_count; i++)
        if (sources->choices[i].kind == SOURCE_SERVER)
            return true;
    return sources->log != NULL;
}

// Which of a pod's hosts is this machine is known only once their names have been looked up.
static bool pod_lacks_this_machine(const SourceOptions *sources, const Sample *first) {
    for (int i = 0; i < first->host_count; i++)
        if (first->hosts[i].jobs_listed)
            return false;
    return sources->pod || sources->hosts.count;
}

bool presence_check(const Plan *plan, const Sample *first, Error *error) {
    if (names_local_job(&plan->sources) && pod_lacks_this_machine(&plan->sources, first))
        return FAIL(error, "--log FILE and --source server= are for a job on this machine, which is none of the pod's "
                           "workers; run tputop on a worker, or use --ssh");
    for (int i = 0; i < first->host_count; i++)
        if (has_something_to_watch(plan, &first->hosts[i]))
            return true;
    // Remote hosts may yet come up, and meanwhile the screen says why they do not answer.
    bool can_wait_for_hosts = first->scope != SCOPE_HOST && plan->count != 1;
    if (plan->allows_no_tpu || can_wait_for_hosts)
        return true;
    const Source *link = first->host_count ? host_source(&first->hosts[0], SOURCE_REMOTE) : NULL;
    if (link)
        return FAIL(error, "%s%s: %s", first->host_count > 1 ? "no worker can be reached; " : "", link->address,
                    link->error);
    if (first->scope == SCOPE_POD)
        return FAIL(error, "%s", summary_why_no_host_answers(first));
    const Source *failed = first_source(first);
    bool user_named_sources = first->scope == SCOPE_FLEET || plan->sources.choice_count > 0;
    if (failed && user_named_sources)
        return FAIL(error, "no TPU found: %s %s: %s; check that address, or try --demo", SOURCE_KINDS[failed->kind],
                    failed->address, failed->error);
    return FAIL(error, "no TPU found on this machine, and no source answers; try tputop --demo, tputop doctor, or "
                       "tputop list for those in Google Cloud");
}
