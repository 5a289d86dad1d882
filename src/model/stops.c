// Moments when a running job's work stops on every device, and Orbax's share in them.
#include "tracking.h"

// Two whole windows, less the jitter of polling.
#define SHORTEST_STOP_MS (2 * WINDOW_MS - 1500)
// Until a job has worked this long, its pauses are start-up.
#define STARTED_S 30
// Orbax counts a save when it ends, and its page is read a little later.
#define CHECKPOINT_LAG_MS (30 * SECOND_MS)

void stops_observe(Model *model) {
    Stops *stops = &model->stops;
    bool measured = false, doubtful = false, computing = false, real_work = false;
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        for (int d = 0; d < host->device_count; d++) {
            const DeviceTrack *track = &model->tracks[h].devices[d];
            double duty = trusted_duty(&host->devices[d], track);
            measured |= !isnan(duty);
            doubtful |= track->suspect;
            computing |= track->computing;
            real_work |= duty >= REAL_WORK_PCT;
        }
    }
    int64_t now_ms = model->now.at_ms;
    if (real_work) {
        stops->worked_s += (double)model->step_ms / 1000;
        stops->worked_since_stop = true;
    }
    if (!measured || doubtful || !model->step_ms) {
        stops->open_since_ms = 0;
    } else if (!computing && !stops->open_since_ms && stops->worked_since_stop && stops->worked_s >= STARTED_S) {
        stops->open_since_ms = now_ms;
        stops->open_checkpoint_s = 0;
    } else if (computing && stops->open_since_ms) {
        // Only a stop that ends is a stall: the last one of a run is the job finishing.
        if (now_ms - stops->open_since_ms >= SHORTEST_STOP_MS) {
            stops->items[stops->count++ % STOP_LIMIT] = (Stop){
                stops->open_since_ms, (float)(now_ms - stops->open_since_ms) / 1000, (float)stops->open_checkpoint_s};
            stops->worked_since_stop = real_work;
        }
        stops->open_since_ms = 0;
    }
}

void stops_add_checkpoint(Model *model, double blocked_s) {
    Stops *stops = &model->stops;
    Stop *last = stops->count ? &stops->items[(stops->count - 1) % STOP_LIMIT] : NULL;
    if (last && model->now.at_ms - last->from_ms - (int64_t)(last->seconds * 1000) <= CHECKPOINT_LAG_MS &&
        (!stops->open_since_ms || last->checkpoint_s == 0))
        last->checkpoint_s += (float)blocked_s;
    else if (stops->open_since_ms)
        stops->open_checkpoint_s += blocked_s;
}
