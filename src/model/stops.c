// Moments when a running job's work stops on all its devices, and Orbax's share in them.
#include "tracking.h"

#include "base/mem.h"

// Two whole windows, less the jitter of polling.
#define SHORTEST_STOP_MS (2 * WINDOW_MS - 1500)
// Until a job has worked this long, its pauses are start-up.
#define STARTED_S 30
#define SETTLED_S 120
// A buffered log tells of a stop several stops later.
#define LATE_STOPS 4
// Orbax counts a save when it ends, and its page is read a little later.
#define CHECKPOINT_LAG_MS (30 * SECOND_MS)

static void add_stop(Stops *stops, int64_t now_ms) {
    if (stops->count == STOP_LIMIT)
        REMOVE(stops->items, stops->count, 0);
    Stop *stop = APPEND(stops->items, stops->count);
    *stop = (Stop){stops->open_since_ms, (float)(now_ms - stops->open_since_ms) / 1000, (float)stops->open_checkpoint_s,
                   EVENT_UNKNOWN, stops->worked_s < SETTLED_S && !stops->found_working};
    stops->longest_s = fmax(stops->longest_s, stop->seconds);
}

void stops_explain(const Model *model, JobTrack *job) {
    for (int i = MAX(job->stops.count - LATE_STOPS, 0); i < job->stops.count; i++) {
        Stop *stop = &job->stops.items[i];
        stop->cause = past_events_explain(&model->past_events, job->record.serial, stop->from_ms,
                                          stop->from_ms + llround(stop->seconds * 1000.0));
    }
}

void stops_observe(Model *model, JobTrack *job) {
    Stops *stops = &job->stops;
    bool measured = false, doubtful = false, computing = false, real_work = false;
    for (Core core = model_cores(job); model_next_core(model, job, &core);) {
        double duty = trusted_duty(core.device, core.track);
        measured |= !isnan(duty);
        doubtful |= core.track->suspect;
        computing |= core.track->computing;
        real_work |= duty >= REAL_WORK_PCT;
    }
    int64_t now_ms = model->now.at_ms;
    if (real_work) {
        stops->worked_s += (double)model->step_ms / 1000;
        stops->worked_since_stop = true;
        stops->found_working |= !job->record.seen_starting && now_ms == job->record.first_ms;
    }
    stops->started = stops->found_working || stops->worked_s >= STARTED_S;
    stops->computing = computing;
    bool judged = measured && !doubtful && model->step_ms;
    if (!judged || computing)
        stops->quiet_since_ms = 0;
    else if (!stops->quiet_since_ms && stops->started)
        stops->quiet_since_ms = now_ms;
    if (!judged) {
        stops->open_since_ms = 0;
    } else if (!computing && !stops->open_since_ms && stops->worked_since_stop && stops->worked_s >= STARTED_S) {
        stops->open_since_ms = now_ms;
        stops->open_checkpoint_s = 0;
    } else if (computing && stops->open_since_ms) {
        // Only a stop that ends is a stall: the last one of a run is the job finishing.
        if (now_ms - stops->open_since_ms >= SHORTEST_STOP_MS) {
            add_stop(stops, now_ms);
            stops_explain(model, job);
            jobs_note_stop(model, job, stops->items[stops->count - 1].seconds);
            stops->worked_since_stop = real_work;
        }
        stops->open_since_ms = 0;
    }
}

void stops_add_checkpoint(Stops *stops, int64_t now_ms, double blocked_s) {
    Stop *last = stops->count ? &stops->items[stops->count - 1] : NULL;
    if (last && now_ms - last->from_ms - (int64_t)(last->seconds * 1000) <= CHECKPOINT_LAG_MS &&
        (!stops->open_since_ms || last->checkpoint_s == 0))
        last->checkpoint_s += (float)blocked_s;
    else if (stops->open_since_ms)
        stops->open_checkpoint_s += blocked_s;
}
