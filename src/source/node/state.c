#include "state.h"

LiveJob *node_job_of_holder(const LocalHost *local, int holder) {
    const Holding *holding = holdings_find(&local->holdings, holder);
    return holding ? live_jobs_find(&local->jobs, holding->process.job) : NULL;
}
