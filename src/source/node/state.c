#include "state.h"

LiveJob *node_job_of_holder(const LocalHost *local, int holder) {
    const Holding *holding = holdings_find(&local->holdings, holder);
    return holding ? live_jobs_find(&local->jobs, holding->process.job) : NULL;
}

bool node_holder_is_of_job(const LocalHost *local, int holder, int job) {
    const LiveJob *live = node_job_of_holder(local, holder);
    return live && live->job.id == job;
}

LiveJob *node_job_of_port(const LocalHost *local, int slot) {
    const RuntimePort *port = &local->ports[slot];
    if (port->tie == TIE_HIDDEN)
        for (int i = 0; i < local->jobs.count; i++)
            if (local->jobs.items[i]->slot == slot)
                return local->jobs.items[i];
    return node_job_of_holder(local, port->holder);
}
