#include "model/port_cure.h"

#include <string.h>

// Whether one of the job's devices has no duty cycle, not even a stale one.
static bool lacks_duty(const Host *host, const Job *job) {
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].job == job->id && !host->devices[i].figures[FIGURE_DUTY].quality)
            return true;
    return false;
}

static bool has_some_duty(const Host *host, const Job *job) {
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].job == job->id && value_good(host->devices[i].figures[FIGURE_DUTY]))
            return true;
    return false;
}

static int count_holders(const Host *host, const Job *job) {
    int count = 0;
    for (int i = 0; i < host->process_count; i++)
        if (host->processes[i].job == job->id)
            count++;
    return count;
}

// Whether a runtime has answered, but its figures are not used because nothing tells which job they belong to.
static bool has_port_in_doubt(const Host *host) {
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        bool set_aside = source->health == HEALTH_ERROR && source->answered_ms;
        if (source->kind == SOURCE_RUNTIME && !source->job && set_aside)
            return true;
    }
    return false;
}

const char *port_cure(const Host *host, const Job *job) {
    if (!lacks_duty(host, job))
        return NULL;
    bool in_doubt = has_port_in_doubt(host);
    if (count_holders(host, job) < 2)
        return in_doubt ? OWN_PORT_CURE : NULL;
    // Where several processes want one port, the first gets it, and only its devices have a duty cycle.
    if (!in_doubt && !has_some_duty(host, job))
        return NULL;
    if (strcasestr(job->name, "vllm"))
        return "vLLM's data-parallel ranks get no metrics port of their own. Run a `vllm serve` for each rank (for a "
               "mixture of experts, with --data-parallel-rank), each with its own chips and a port from 8431 to 8438, "
               "as with TPU_RUNTIME_METRICS_PORTS=8432.";
    return "Give each of the job's processes a metrics port of its own, from 8431 to 8438, before it loads the "
           "framework, as with TPU_RUNTIME_METRICS_PORTS=8432.";
}
